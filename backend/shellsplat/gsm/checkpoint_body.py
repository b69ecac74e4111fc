"""The shells, skeleton and anchors in a snapshot of the GSM authors' training code.

Their code regresses SMPL's joints from each shell, and turns the shell about those. So the shell on the skin gets
SMPL's joints here, and every other one a chain of helper joints that copy their rotations.
"""

import numpy as np

from shellsplat.body.joints import SMPL
from shellsplat.body.linear_model import UPRIGHT, LinearBodyModel, Ties, t_posed_body
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.validation import check_body
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, check_indices, normalized
from shellsplat.core.files import library_errors
from shellsplat.core.validation import check_shape
from shellsplat.formats.pickled_values import Attributes, attributes, tensor
from shellsplat.gsm.anchoring import ShellAnchors

_NEIGHBORS = 5  # of SMPL's vertices, whose skinning weights a shell vertex blends
_NEGLIGIBLE_WEIGHT = 1e-5


def read_shells(gaussians: Attributes) -> LinearBodyModel:
    """All the shells as one proxy mesh."""
    smpl = attributes(attributes(gaussians["deformer"])["smplx_model"])
    inflated = tensor(
        gaussians, "smpl_shell_verts", None, None, 3
    )  # [S, 6890, 3] SMPL's template, raised to each shell
    count, smpl_vertex_count, _ = inflated.shape
    skin = count // 2
    chain_order = [skin, *(shell for shell in range(count) if shell != skin)]
    regressor = tensor(smpl, "J_regressor", len(SMPL), smpl_vertex_count)
    shapes = np.moveaxis(tensor(smpl, "shapedirs", smpl_vertex_count, 3, None), 2, 0)  # [betas, 6890, 3]
    correspondence = attributes(gaussians["shells_correspondence"])
    # Each shell vertex stands at a fixed height over a point of one of SMPL's triangles, on the same shell.
    smpl_faces = _indices(smpl, "faces_tensor", smpl_vertex_count, None, 3)
    corners = smpl_faces[_indices(correspondence, "face_idxs", len(smpl_faces), count, None)]  # [S, V, 3]
    barys = tensor(correspondence, "bary_coords", *corners.shape)
    heights = tensor(correspondence, "offset_len").astype(np.float32).ravel()
    check_shape("shells' heights", heights, corners.size // 3)

    def linear_parts(smpl_shells: Array) -> tuple[Array, Array]:
        """Those points and then the joints, [S * (V + J), 3], and the edges of those triangles, [S * V, 2, 3]."""
        triangles = smpl_shells[np.arange(count)[:, None, None], corners]
        points = np.vstack([*np.einsum("svc,svcd->svd", barys, triangles), *(regressor @ smpl_shells[chain_order])])
        edges = (triangles[:, :, 1:] - triangles[:, :, :1]).reshape(-1, 2, 3)
        return _upright(points), _upright(edges)

    points, edges = linear_parts(inflated)
    per_beta = [linear_parts(np.broadcast_to(shape, inflated.shape)) for shape in shapes]
    directions, edge_directions = map(np.array, zip(*per_beta))
    origin = np.array([0, 0, -inflated[skin, :, 1].min()], np.float32)
    on_smpl, joints = np.split(points + origin, [len(heights)])
    vertices = on_smpl + heights[:, None] * normalized(np.cross(edges[:, 0], edges[:, 1]))
    vertex_count = len(vertices) // count
    faces = _indices(gaussians, "shell_faces" if "shell_faces" in gaussians else "_shell_faces", vertex_count, None, 3)
    faces = np.vstack([faces + vertex_count * shell for shell in range(count)]).astype(np.int32)
    smpl_weights = tensor(smpl, "lbs_weights", smpl_vertex_count, len(SMPL))
    skin_weights = _skin_weights(gaussians, smpl_weights, np.argsort(chain_order), vertex_count)
    skeleton = _skeleton(tensor(smpl, "parents", len(SMPL)), joints, chain_order)
    body = t_posed_body(vertices, faces, skin_weights, skeleton)
    check_body(body)
    return LinearBodyModel(body, directions, origin, "smpl", Ties(heights, edges, edge_directions))


def read_anchors(gaussians: Attributes, faces: Array, shell_count: int) -> ShellAnchors:
    """`faces` are those of all the shells. The snapshot names each anchor's triangle by its corners."""
    numbers = {tuple(face): index for index, face in enumerate(faces.tolist())}
    triangles = np.array(
        [numbers.get(tuple(face), -1) for face in tensor(gaussians, "faces", None, 3).tolist()], np.int32
    )
    check_indices("anchors' triangles", triangles, len(faces))
    barys = tensor(gaussians, "bari", None, 3, 1)[:, 1:, 0].astype(np.float32)
    uvs = tensor(gaussians, "point_uv", None, 2, 1)[..., 0].astype(np.float32)
    count = max(len(triangles) // shell_count, 1) * shell_count
    check_shape("anchors", triangles, count)
    check_shape("anchors' weights", barys, count, 2)
    check_shape("anchors' UVs", uvs, count, 2)
    return ShellAnchors("triangles", triangles, barys, np.zeros((count, 3), np.float32), uvs)


def _indices(owner: Attributes, name: str, count: int, *shape: int | None) -> Array:
    indices = tensor(owner, name, *shape)
    check_indices(name, indices, count)
    return indices.astype(np.int64)


def _upright(vectors: Array) -> Array:
    return rotations.rotate(UPRIGHT, vectors).astype(np.float32)


def _skeleton(parents: Array, joints: Array, chain_order: list[int]) -> Skeleton:
    helpers = {f"shell{shell}_{name}": name for shell in chain_order[1:] for name in SMPL}
    chains = [np.where(parents < 0, -1, parents + chain * len(SMPL)) for chain in range(len(chain_order))]
    return Skeleton((*SMPL, *helpers), np.concatenate(chains), joints, helpers)


def _skin_weights(gaussians: Attributes, smpl_weights: Array, chains: Array, vertex_count: int) -> SkinWeights:
    """Every weight that counts is kept. `chains` [S] says which chain of joints each shell follows."""
    shape = (len(chains), vertex_count, _NEIGHBORS)
    neighbors = _indices(gaussians, "point_verts_idxs", len(smpl_weights))
    shares = tensor(gaussians, "point_verts_weights")
    with library_errors("its shells' neighbours do not fit their vertices"):
        neighbors = np.broadcast_to(neighbors, shape)
        shares = np.broadcast_to(shares, shape)
    weights = np.einsum("svnj,svn->svj", smpl_weights[neighbors], shares).reshape(-1, len(SMPL))
    weights[weights < _NEGLIGIBLE_WEIGHT] = 0
    strongest = SkinWeights.strongest(weights, np.count_nonzero(weights, axis=1).max())
    first_joints = np.repeat(chains * len(SMPL), vertex_count)[:, None]
    return SkinWeights((strongest.joints + first_joints).astype(np.uint16), strongest.weights)
