"""The shells, skeleton and anchors in a snapshot of the GSM authors' training code.

Their code regresses SMPL's joints from each shell, and turns the shell about those. So the shell on the skin gets
SMPL's joints here, and every other one a chain of helper joints that copy their rotations.
"""

import numpy as np

from shellsplat.body.joints import SMPL
from shellsplat.body.linear_model import UPRIGHT, LinearBodyModel, t_posed_body
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.validation import check_body
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, normalized
from shellsplat.core.validation import check_shape
from shellsplat.formats.pickles import attributes, tensor
from shellsplat.gsm.anchoring import ShellAnchors
from shellsplat.gsm.checkpoint_network import Attributes

_NEIGHBORS = 5  # of SMPL's vertices, whose skinning weights a shell vertex blends
_NEGLIGIBLE_WEIGHT = 1e-5


def read_shells(gaussians: Attributes) -> LinearBodyModel:
    """All the shells as one proxy mesh."""
    smpl = attributes(attributes(gaussians["deformer"])["smplx_model"])
    inflated = tensor(gaussians["smpl_shell_verts"])  # [S, 6890, 3] SMPL's template, raised to each shell
    count = len(inflated)
    skin = count // 2
    chain_order = [skin, *(shell for shell in range(count) if shell != skin)]
    regressor = tensor(smpl["J_regressor"])

    def points(shape: Array) -> Array:
        """[S * (V + J), 3] the vertices and then the joints, once `shape` [6890, 3] is added to SMPL's template."""
        vertices = _shell_vertices(gaussians, inflated + shape, tensor(smpl["faces_tensor"]))
        joints = regressor @ (inflated + shape)[chain_order]
        return rotations.rotate(UPRIGHT, np.vstack([*vertices, *joints])).astype(np.float32)

    shapes = np.moveaxis(tensor(smpl["shapedirs"]), 2, 0)
    directions = np.array([(points(shape) - points(-shape)) / 2 for shape in shapes])
    origin = np.array([0, 0, -inflated[skin, :, 1].min()], np.float32)
    vertices, joints = np.split(points(np.zeros(3)) + origin, [-count * len(SMPL)])
    vertex_count = len(vertices) // count
    faces = tensor(gaussians["shell_faces"] if "shell_faces" in gaussians else gaussians["_shell_faces"])
    faces = np.vstack([faces + vertex_count * shell for shell in range(count)]).astype(np.int32)
    skin_weights = _skin_weights(gaussians, tensor(smpl["lbs_weights"]), np.argsort(chain_order), vertex_count)
    body = t_posed_body(vertices, faces, skin_weights, _skeleton(tensor(smpl["parents"]), joints, chain_order))
    check_body(body)
    return LinearBodyModel(body, directions, origin, "smpl")


def read_anchors(gaussians: Attributes, faces: Array, shell_count: int) -> ShellAnchors:
    """`faces` are those of all the shells. The snapshot names each anchor's triangle by its corners."""
    numbers = {tuple(face): index for index, face in enumerate(faces.tolist())}
    triangles = np.array([numbers[tuple(face)] for face in tensor(gaussians["faces"]).tolist()], np.int32)
    barys = tensor(gaussians["bari"])[:, 1:, 0].astype(np.float32)
    uvs = tensor(gaussians["point_uv"])[..., 0].astype(np.float32)
    count = max(len(triangles) // shell_count, 1) * shell_count
    check_shape("anchors", triangles, count)
    check_shape("anchors' weights", barys, count, 2)
    check_shape("anchors' UVs", uvs, count, 2)
    return ShellAnchors("triangles", triangles, barys, np.zeros((count, 3), np.float32), uvs)


def _shell_vertices(gaussians: Attributes, smpl_shells: Array, smpl_faces: Array) -> Array:
    """[S, V, 3]. Each stands at a fixed height over a point of a triangle of SMPL's, on the same shell."""
    ties = gaussians["shells_correspondence"]
    ties = ties if ties.keys() else attributes(ties)
    shells = np.arange(len(smpl_shells))[:, None, None]
    corners = smpl_shells[shells, smpl_faces[tensor(ties["face_idxs"])]]  # [S, V, corner, 3]
    normals = normalized(np.cross(corners[:, :, 1] - corners[:, :, 0], corners[:, :, 2] - corners[:, :, 0]))
    on_smpl = np.einsum("svc,svcd->svd", tensor(ties["bary_coords"]), corners)
    return on_smpl + tensor(ties["offset_len"])[..., None] * normals


def _skeleton(parents: Array, joints: Array, chain_order: list[int]) -> Skeleton:
    helpers = {f"shell{shell}_{name}": name for shell in chain_order[1:] for name in SMPL}
    chains = [np.where(parents < 0, -1, parents + chain * len(SMPL)) for chain in range(len(chain_order))]
    return Skeleton((*SMPL, *helpers), np.concatenate(chains), joints, helpers)


def _skin_weights(gaussians: Attributes, smpl_weights: Array, chains: Array, vertex_count: int) -> SkinWeights:
    """Every weight that counts is kept. `chains` [S] says which chain of joints each shell follows."""
    shape = (len(chains), vertex_count, _NEIGHBORS)
    neighbors = np.broadcast_to(tensor(gaussians["point_verts_idxs"]), shape)
    shares = np.broadcast_to(tensor(gaussians["point_verts_weights"]), shape)
    weights = np.einsum("svnj,svn->svj", smpl_weights[neighbors], shares).reshape(-1, len(SMPL))
    weights[weights < _NEGLIGIBLE_WEIGHT] = 0
    strongest = SkinWeights.strongest(weights, np.count_nonzero(weights, axis=1).max())
    first_joints = np.repeat(chains * len(SMPL), vertex_count)[:, None]
    return SkinWeights((strongest.joints + first_joints).astype(np.uint16), strongest.weights)
