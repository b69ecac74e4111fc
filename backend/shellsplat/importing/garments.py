"""A garment from any mesh that was modelled around an avatar. docs/clothes.md describes it. Lengths are in metres."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import SLOT, Slot, check_slot
from shellsplat.body.body import Body
from shellsplat.body.build.scattering import CELL_AREA, face_areas
from shellsplat.body.pose import Pose
from shellsplat.body.proxy import Part
from shellsplat.body.skinning import SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.gltf import read_gltf
from shellsplat.formats.obj import read_obj
from shellsplat.formats.textured_mesh import Contents, TexturedMesh
from shellsplat.importing.covariances import decompose, stretch_margin
from shellsplat.importing.fitting_in import posed_joints, posed_proxy, unposing_matrices
from shellsplat.importing.garment_seats import even_places, find_seating
from shellsplat.importing.mesh_patches import patches_of, subdivided
from shellsplat.importing.mesh_sampling import sample_meshes
from shellsplat.importing.unposing import PosedProxy

_READERS = {".glb": read_gltf, ".gltf": read_gltf, ".obj": read_obj}
_ANKLES = ("left_ankle", "right_ankle")
# For each slot that a mesh can fill, the spacing of its Gaussians and the joints that it is worn near.
_BAKES = {
    "top": (0.004, ("spine3",)),
    "bottom": (0.0045, ("pelvis",)),
    "dress": (0.0045, ("spine2",)),
    "coat": (0.0045, ("spine3",)),
    "shoes": (0.004, _ANKLES),
    "socks": (0.004, _ANKLES),
    "hat": (0.0025, ("head",)),
    "glasses": (0.0012, ("head",)),
    "hair": (0.003, ("head",)),
    "beard": (0.0015, ("head",)),
}
GARMENT_SLOTS = tuple(_BAKES)
_MOST_GAUSSIANS = 150_000  # about; a larger surface gets larger ones
_SIZE_RANGE = (0.02, 3.0)  # of a mesh's longest side
_NEAR_JOINT = 0.25  # within which the box around a mesh comes
_FARTHEST = 0.8  # from the body
_BURIED = 0.015  # under the skin
_MOST_BURIED = 0.8  # of the surface
_LONGEST_SIDE = 0.2  # of a triangle. Others stay whole, since halving them would show their facets.
_ROUNDS = 4  # of smoothing the way back from the pose


def bake_garment(path: PathLike, slot: str, avatar: Avatar, pose: Pose | None = None, name: str | None = None) -> Piece:
    """From a GLB, glTF or OBJ, whose meshes lie around `avatar.posed(pose)`. The piece fits every body.

    The file has Y up, as Blender's exporters write it.
    """
    path = Path(path)
    if check_slot(slot) not in _BAKES:
        raise ShellsplatError(f"a mesh cannot be baked as {slot}; choose from {', '.join(_BAKES)}")
    proxy = avatar.body.proxy
    if not proxy.faces_in(Part.CLOTH).any():
        raise ShellsplatError("this avatar's model makes whole people, so it cannot wear a garment from a mesh")
    contents = _read(path)
    to_life_size = np.diag([*[1 / avatar.rig_edits.size] * 3, 1])
    meshes = [mesh.transformed(to_life_size) for mesh in contents.meshes if len(mesh.faces)]
    try:
        bound = _baked(meshes, SLOT[slot], avatar, pose or Pose())
    except ShellsplatError as error:
        raise ShellsplatError(f"cannot bake {path}: {error}") from error
    return Piece(slot, name or path.stem, bound.rounded(), proxy.parts, contents.credits)


def _read(path: Path) -> Contents:
    if path.suffix.lower() not in _READERS:
        raise ShellsplatError(f"a garment is baked from a {', '.join(_READERS)} file, not {path.name}")
    with reading(path, "a mesh"):
        contents = _READERS[path.suffix.lower()](path)
        if not any(len(mesh.faces) for mesh in contents.meshes):
            raise ValueError("it has no triangles")
    return contents


def _baked(meshes: Sequence[TexturedMesh], slot: Slot, avatar: Avatar, pose: Pose) -> BoundGaussians:
    spacing, near = _BAKES[slot.name]
    joints = posed_joints(avatar, pose)
    _check_place(meshes, slot, [joints[name] for name in near])
    meshes = subdivided(meshes, _LONGEST_SIDE)
    patches = patches_of(meshes)
    posed = posed_proxy(avatar, pose)
    seating = find_seating(patches, slot, avatar.body.skeleton, posed, joints)
    triangles, barys = seating.beneath(patches.points, seating.faces, posed)
    _check_fit(patches.points, posed, triangles, barys)

    # Sampled in the bind pose, the cloth is as fine in an armpit as elsewhere, and no limb hides or shades it.
    matrices = patches.diffused(posed.proxy.at(unposing_matrices(avatar, pose), triangles, barys), _ROUNDS)
    starts = np.cumsum([len(mesh.vertices) for mesh in meshes])[:-1]
    meshes = [
        replace(mesh, vertices=_moved(mesh.vertices, each), holds_light=mesh.material.is_unlit)
        for mesh, each in zip(meshes, np.split(patches.to_vertices @ matrices, starts))
    ]
    area = sum(face_areas(mesh.vertices, mesh.faces).sum() for mesh in meshes)
    spacing = max(spacing, float(np.sqrt(area / CELL_AREA / _MOST_GAUSSIANS)))
    gaussians = sample_meshes(meshes, spacing).gaussians
    body = PosedProxy(posed.proxy, posed.proxy.vertices)
    unposed = replace(patches, points=_moved(patches.points, matrices))
    triangles, barys = even_places(gaussians.means, unposed, seating, body)
    if slot.part is Part.CLOTH:
        gaussians = _with_stretch_margin(gaussians, body.proxy.skin_weights_at(triangles, barys), avatar.body)
    bound = body.bound(gaussians, slot.name, triangles, barys)
    return (
        replace(bound, attributes={**bound.attributes, "draped": np.ones(len(bound))}) if seating.is_draped else bound
    )


def _check_place(meshes: Sequence[TexturedMesh], slot: Slot, joints: list[Array]) -> None:
    points = np.concatenate([mesh.vertices[np.unique(mesh.faces)] for mesh in meshes])
    size = np.ptp(points, axis=0).max()
    if not _SIZE_RANGE[0] < size < _SIZE_RANGE[1]:
        raise ShellsplatError(f"it is {size:.3g} m across on a body of life size; check that its units are metres")
    distance = np.linalg.norm(joints - np.clip(joints, points.min(axis=0), points.max(axis=0)), axis=1).min()
    if distance > _NEAR_JOINT:
        raise ShellsplatError(
            f"it is {distance:.2f} m from where this avatar wears its {slot.name}; check its place, units and up axis"
        )


def _check_fit(points: Array, body: PosedProxy, triangles: Array, barys: Array) -> None:
    if np.linalg.norm(points - body.proxy.at(body.vertices, triangles, barys), axis=1).max() > _FARTHEST:
        raise ShellsplatError(f"it reaches more than {_FARTHEST} m from the body; is anything else in the file?")
    if (body.heights(points, triangles, barys) < -_BURIED).mean() > _MOST_BURIED:
        raise ShellsplatError("it lies inside the body; fit it around this avatar, in this pose")


def _moved(points: Array, matrices: Array) -> Array:
    """Each by its own affine matrix, [N, 12]."""
    affine = matrices.reshape(-1, 3, 4)
    return np.einsum("nij,nj->ni", affine[..., :3], points) + affine[..., 3]


def _with_stretch_margin(gaussians: Gaussians, skin_weights: SkinWeights, body: Body) -> Gaussians:
    """Wider where everyday poses would part them."""
    margins = stretch_margin(gaussians.means, rotations.to_matrices(gaussians.quats), skin_weights, body)
    widths, twists = decompose(margins + gaussians.scales[:, :2, None] ** 2 * np.eye(2))
    quats = rotations.multiply(gaussians.quats, rotations.about(2, np.degrees(twists)))
    scales = np.column_stack([widths, gaussians.scales[:, 2]])
    return replace(gaussians, quats=quats.astype(np.float32), scales=scales.astype(np.float32))
