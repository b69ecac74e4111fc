"""Several meshes as one list of triangles, each with the spacing that it is to be sampled at."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from shellsplat.body.build.scattering import CELL_AREA
from shellsplat.body.mesh import face_normals, vertex_normals
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.formats.splat_reading import MAX_GAUSSIANS
from shellsplat.formats.textured_mesh import TexturedMesh
from shellsplat.importing.mesh_cells import BARY, CORNER_WIDTH, NORMAL, POINT, TINT, UV, Triangles

_WELD = 0.03  # of the finest spacing
_WELD_BITS = 21  # along each axis
_CREASE = 0.6  # the cosine between a corner's normal and its face's, below which the corner is shaded flat
_LONGEST = 16  # spacings; a longer side is halved, so that the spacing can change along it
_MOST_PARTS = 2_000_000  # of the triangles that are halved
_STEP = 1.3  # between the spacings that are used, at most
_HEM_STEP = 0.5  # spacings between points on a hem
_HEM_REACH = 1.2  # spacings from a hem, within which it counts
_HEM_SHEET = 0.3  # spacings off the plane of a hem's triangle


class Surface(NamedTuple):
    origin: Array  # [3] from which the triangles are measured, so that float32 serves however far off they are
    triangles: Triangles
    normals: Array  # [F, 3]
    mesh_numbers: Array  # [F] in ascending order
    faces: Array  # [F, 3] the face that each is a part of, counting the vertices of all the meshes
    is_hem: Array  # [F, 3] whether the side that starts at each corner has no triangle beyond it
    cell_counts: Array  # [F] about how many cells it holds


def joined_surface(meshes: Sequence[TexturedMesh], spacing: float | Callable[[Array], Array]) -> Surface:
    if not any(len(mesh.faces) for mesh in meshes):
        raise ShellsplatError("there are no triangles to turn into Gaussians")
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts)])
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    origin = vertices.mean(axis=0, dtype=float)
    rows = np.zeros((len(vertices), CORNER_WIDTH), np.float32)
    rows[:, POINT : POINT + 3] = vertices - origin
    for mesh, start, stop in zip(meshes, starts, starts[1:]):
        rows[start:stop, UV : UV + 2] = 0 if mesh.uvs is None else mesh.uvs
        rows[start:stop, TINT:] = np.multiply(mesh.material.color, 1 if mesh.colors is None else mesh.colors)

    def spacings_of(corners: Array) -> Array:
        middles = (corners[:, 0, :3] + corners[:, 1, :3] + corners[:, 2, :3]) / 3 + origin
        spacings = np.asarray(spacing(middles) if callable(spacing) else np.full(len(corners), spacing), np.float32)
        if not (np.isfinite(spacings) & (spacings > 0)).all():
            raise ShellsplatError("the spacing of Gaussians must be more than zero")
        return spacings

    corners = rows[faces]
    points = np.ascontiguousarray(rows[:, :3])
    spacings = spacings_of(corners)
    flat = face_normals(points, faces)
    _cell_counts(flat, spacings)
    flat = normalized(flat)
    welded = _welded(points, _WELD * spacings.min())[faces]
    smooth = vertex_normals(points, welded)[welded]
    corners[..., NORMAL : NORMAL + 3] = np.where(dot(smooth, flat[:, None])[..., None] > _CREASE, smooth, flat[:, None])
    corners[..., BARY : BARY + 2] = np.eye(3)[:, 1:]

    corners, spacings, sources, is_hem = _halved(corners, spacings, _hems(welded), spacings_of)
    spacings = _in_steps(spacings)
    sides = corners[:, 1:, :3] - corners[:, :1, :3]
    counts = _cell_counts(np.cross(sides[:, 0], sides[:, 1]) / 2, spacings)
    numbers = np.repeat(np.arange(len(meshes)), [len(mesh.faces) for mesh in meshes])
    return Surface(
        origin, Triangles(corners, spacings), flat[sources], numbers[sources], faces[sources], is_hem, counts
    )


def hems_beside(surface: Surface, points: Array, triangles: Array) -> tuple[Array, Array, Array]:
    """Of points on those triangles, the ones near a hem of their own sheet; the way out over it; and its distance."""
    corners, spacings = surface.triangles
    owners, sides = np.nonzero(surface.is_hem)
    starts = corners[owners, sides, :3]
    spans = corners[owners, (sides + 1) % 3, :3] - starts
    counts = (np.sqrt(dot(spans, spans)) / (_HEM_STEP * spacings[owners])).astype(int) + 1
    hems = np.repeat(np.arange(len(owners)), counts)
    shares = (np.arange(len(hems)) - (counts.cumsum() - counts)[hems] + 0.5) / counts[hems]
    marks = starts[hems] + shares[:, None] * spans[hems]
    distances, nearest = KDTree(marks, balanced_tree=False).query(
        points, distance_upper_bound=_HEM_REACH * spacings.max()
    )

    near = np.flatnonzero(distances < _HEM_REACH * spacings[triangles])
    hems = hems[nearest[near]]
    normals = surface.normals[owners[hems]]
    outwards = normalized(np.cross(spans[hems], normals))
    offsets = marks[nearest[near]] - points[near]
    is_own = np.abs(dot(offsets, normals)) < _HEM_SHEET * spacings[triangles[near]]
    is_own &= (dot(offsets, outwards) > 0) & (dot(normals, surface.normals[triangles[near]]) > _CREASE)
    return near[is_own], outwards[is_own], dot(offsets, outwards)[is_own]


def _cell_counts(area_normals: Array, spacings: Array) -> Array:
    counts = np.linalg.norm(area_normals.astype(float), axis=1) / (CELL_AREA * spacings.astype(float) ** 2)
    if not counts.sum() <= MAX_GAUSSIANS:
        raise ShellsplatError(f"the surface is so large that it would take more than {MAX_GAUSSIANS:,} Gaussians")
    return counts


def _welded(points: Array, tolerance: float) -> Array:
    """[V] the first vertex that is at the same place as each."""
    steps = np.rint(points / tolerance).astype(np.int64) & ((1 << _WELD_BITS) - 1)
    _, firsts, groups = np.unique(steps @ (1 << _WELD_BITS * np.arange(3)), return_index=True, return_inverse=True)
    return firsts[groups]


def _hems(faces: Array) -> Array:
    following = np.roll(faces, -1, axis=1)
    keys = np.minimum(faces, following) << 32 | np.maximum(faces, following)
    _, groups, counts = np.unique(keys.ravel(), return_inverse=True, return_counts=True)
    return (counts[groups] == 1).reshape(-1, 3) & (faces != following)


def _halved(
    corners: Array, spacings: Array, is_hem: Array, spacings_of: Callable[[Array], Array]
) -> tuple[Array, Array, Array, Array]:
    """Corners, spacings, source faces and hems, once no side is too long. The faces keep their order."""
    sources = np.arange(len(corners))
    finished = []
    while len(corners):
        sides = corners[:, [1, 2, 0], :3] - corners[..., :3]
        squares = dot(sides, sides)
        parts = np.sqrt(np.maximum.reduce(list(squares.T))) / (_LONGEST * spacings)
        is_long = parts > 1
        if parts[is_long].sum() > _MOST_PARTS:
            raise ShellsplatError("the triangles are too long and thin to turn into Gaussians")
        finished.append([each[~is_long] for each in (corners, spacings, sources, is_hem)])
        long = np.flatnonzero(is_long)[:, None]
        order = (squares[is_long].argmax(axis=1)[:, None] + np.arange(3)) % 3  # the longest side first
        corners = np.tile(corners[long, order], (2, 1, 1))
        is_hem = np.tile(is_hem[long, order], (2, 1))
        sources = np.tile(sources[is_long], 2)
        middles = (corners[: len(long), 0] + corners[: len(long), 1]) / 2
        corners[: len(long), 1] = middles
        corners[len(long) :, 0] = middles
        is_hem[: len(long), 1] = False
        is_hem[len(long) :, 2] = False
        spacings = spacings_of(corners) if len(corners) else spacings
    corners, spacings, sources, is_hem = map(np.concatenate, zip(*finished))
    order = np.argsort(sources, kind="stable")
    return corners[order], spacings[order], sources[order], is_hem[order]


def _in_steps(spacings: Array) -> Array:
    """Rounded to a few values, which include the least and the greatest."""
    logarithms = np.log(spacings / spacings.min())
    if not logarithms.any():
        return spacings
    step = logarithms.max() / np.ceil(logarithms.max() / np.log(_STEP))
    return (spacings.min() * np.exp(step * np.rint(logarithms / step))).astype(np.float32)
