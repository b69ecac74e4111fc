"""Gaussians follow the proxy mesh: they move, turn and stretch with their triangle (the GSM paper's Eq. 6 and 7).

`deform_reference` states the rule. `Deformer` computes it quickly, and the add-on's nodes follow it too.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.placement import corners
from shellsplat.body.mesh import corner_normals, fans_of, smooth_normals
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, Table, dot, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import (
    ONE,
    TWO,
    ZERO,
    Quat,
    Vector,
    axes,
    combine,
    cross,
    from_axes,
    multiply,
    plus,
    put3,
    put4,
    row3,
    row4,
    scaled,
    unit,
)
from shellsplat.core.vectors import dot as dot3

LEAST_STRETCH = 0.5
MOST_STRETCH = 6.0
FLAT_BELOW = 0.003  # metres above the surface within which a Gaussian follows its flat triangle
FLAT_FADE = 0.001  # metres beyond that over which it goes over to the normals, so that rounding makes nothing jump
LEAST_SIDE = 1e-6  # metres. The Gaussians of a thinner triangle stay at its first corner.
_RIGID_BELOW = np.float32(0.01)  # the strain under which a triangle's Gaussians keep their scales
_LEAST_SQUARE: float = np.float32(LEAST_STRETCH**2)  # type: ignore[assignment]
_MOST_SQUARE: float = np.float32(MOST_STRETCH**2)  # type: ignore[assignment]


@dataclass(frozen=True, eq=False)
class Binding(Table):
    """What each Gaussian follows."""

    triangles: Array  # [N] int32
    barys: Array  # [N, 2] the point of the triangle that it stands over
    # [N, 3] its height above that point, shared among the corners. Following their normals, rather than the
    # triangle's own, keeps loose cloth and hair from cracking along the edges of a mesh that bends.
    heights: Array

    @classmethod
    def of(
        cls, means: Array, vertices: Array, normals: Array, faces: Array, triangles: Array, barys: Array
    ) -> "Binding":
        heights = np.empty_like(means)
        in_parallel(_heights, len(means), means, vertices, normals, faces, triangles, barys, heights)
        return cls(triangles, barys, heights)


def deform_reference(gaussians: Gaussians, binding: Binding, faces: Array, before: Array, after: Array) -> Gaussians:
    """The Gaussians once the vertices [V, 3] have gone from `before` to `after`."""
    indices = faces[binding.triangles]
    old, new = (edges_and_normal(vertices.astype(float)[indices]) for vertices in (before, after))
    gradient = new @ np.linalg.inv(old)
    old_rise, new_rise = (
        np.einsum("nc,ncd->nd", binding.heights, smooth_normals(vertices, faces)[indices])
        for vertices in (before, after)
    )
    on_surface = gaussians.means - old_rise - before[indices[:, 0]]
    means = after[indices[:, 0]] + np.einsum("nij,nj->ni", gradient, on_surface) + new_rise
    left, _, right = np.linalg.svd(gradient)
    quats = rotations.multiply(rotations.from_matrices(left @ right), gaussians.quats)
    stretch = np.linalg.norm(gradient @ rotations.to_matrices(gaussians.quats), axis=1)
    return replace(gaussians.moved(means, quats), scales=gaussians.scales * stretch.clip(LEAST_STRETCH, MOST_STRETCH))


def edges_and_normal(triangles: Array) -> Array:
    """From corners [N, 3, 3], matrices whose columns are two edges and the unit normal."""
    first = triangles[:, 1] - triangles[:, 0]
    second = triangles[:, 2] - triangles[:, 0]
    return np.stack([first, second, normalized(np.cross(first, second))], axis=2)


class _Runs(NamedTuple):
    """The T triangles that have Gaussians, and the N Gaussians in their order, in their triangles' frames."""

    faces: Array  # [T, 3]
    bounds: Array  # [T + 1] where each triangle's Gaussians start
    tangents: Array  # [T, 3] the frame's x is the first edge times [0]; its y is the edges times [1] and [2]
    rows: Array  # [N] each Gaussian's place among the results
    positions: Array  # [N, 3] less their heights
    heights: Array  # [N, 3]
    quats: Array  # [N, 4]
    scales: Array  # [N, 3]


class Deformer:
    """Moves one set of Gaussians with any number of deformations of the mesh that they are bound to."""

    def __init__(self, gaussians: Gaussians, binding: Binding, faces: Array, vertices: Array) -> None:
        self._gaussians = gaussians
        rows = np.argsort(binding.triangles, kind="stable").astype(np.int32)
        counts = np.bincount(binding.triangles, minlength=len(faces))
        used = faces[counts > 0]
        columns = (gaussians.means, binding.heights, gaussians.quats, gaussians.scales)
        bounds = np.append(0, counts[counts > 0].cumsum())
        tangents = np.empty((len(used), 3), np.float32)
        self._runs = _Runs(used, bounds, tangents, rows, *(column.take(rows, axis=0) for column in columns))
        raised = binding.triangles[dot(binding.heights, binding.heights) > 0]
        self._fans = fans_of(faces, np.bincount(faces[raised].ravel(), minlength=len(vertices)) > 0)
        vertices = np.array(vertices, np.float32)
        in_parallel(_localize, len(used), vertices, corner_normals(vertices, self._fans), self._runs)

    def __call__(self, vertices: Array) -> Gaussians:
        """`vertices` [V, 3] are the mesh's, deformed."""
        vertices = np.array(vertices, np.float32)
        means, quats, scales = (np.empty((len(self._gaussians), width), np.float32) for width in (3, 4, 3))
        normals = corner_normals(vertices, self._fans)
        in_parallel(_deform, len(means), vertices, normals, self._runs, means, quats, scales)
        return replace(self._gaussians.moved(means, quats), scales=scales)


@kernel
def _heights(
    start: int,
    stop: int,
    means: Array,  # [N, 3]
    vertices: Array,  # [V, 3]
    normals: Array,  # [V, 3]
    faces: Array,  # [F, 3]
    triangles: Array,  # [N]
    barys: Array,  # [N, 2]
    heights: Array,  # [N, 3] out
) -> None:
    for i in range(start, stop):
        weights = (ONE - barys[i, 0] - barys[i, 1], barys[i, 0], barys[i, 1])
        a, b, c = corners(vertices, faces, triangles[i])
        offset = plus(row3(means, i), combine(a, b, c, weights), -ONE)
        a, b, c = corners(normals, faces, triangles[i])
        normal = combine(a, b, c, weights)
        height = dot3(offset, unit(normal))
        raised = min(max((abs(height) - FLAT_BELOW) / FLAT_FADE, 0.0), 1.0)
        put3(heights, i, scaled(weights, np.float32(height * raised)))


@inline
def _conjugate(q: Quat) -> Quat:
    return q[0], -q[1], -q[2], -q[3]


@kernel
def _localize(
    start: int,
    stop: int,
    vertices: Array,  # [V, 3]
    normals: Array,  # [V, 3]
    runs: _Runs,  # whose positions and quaternions are the world's on entry
) -> None:
    for t in range(start, stop):
        origin, b, c = corners(vertices, runs.faces, t)
        first = plus(b, origin, -ONE)
        second = plus(c, origin, -ONE)
        x = unit(first)
        z = unit(cross(first, second))
        y = cross(z, x)
        length = dot3(first, x)
        altitude = dot3(second, y)
        has_area = min(length, altitude) > LEAST_SIDE
        inverse_length = ONE / length if has_area else ZERO
        inverse_altitude = ONE / altitude if has_area else ZERO
        slant = dot3(second, x) * inverse_length
        put3(runs.tangents, t, (inverse_length, -slant * inverse_altitude, inverse_altitude))
        to_frame = _conjugate(from_axes(x, y, z))
        n0, n1, n2 = corners(normals, runs.faces, t)
        for i in range(runs.bounds[t], runs.bounds[t + 1]):
            offset = plus(plus(row3(runs.positions, i), origin, -ONE), combine(n0, n1, n2, row3(runs.heights, i)), -ONE)
            put3(runs.positions, i, (dot3(offset, x), dot3(offset, y), dot3(offset, z)))
            put4(runs.quats, i, multiply(to_frame, row4(runs.quats, i)))


@inline
def _stretch(axis: Vector, strain: Vector) -> float:
    """`strain` holds xx, xy and yy of the triangle's metric, less the identity."""
    square = ONE + (strain[0] * axis[0] + TWO * strain[1] * axis[1]) * axis[0] + strain[2] * axis[1] * axis[1]
    return math.sqrt(min(max(square, _LEAST_SQUARE), _MOST_SQUARE))


@kernel
def _deform(
    start: int,
    stop: int,
    vertices: Array,  # [V, 3]
    normals: Array,  # [V, 3]
    runs: _Runs,
    means: Array,  # [N, 3] out
    quats: Array,  # [N, 4] out
    scales: Array,  # [N, 3] out
) -> None:
    faces, bounds, tangents, rows, positions, heights, local_quats, local_scales = runs
    for t in range(np.searchsorted(bounds, start), np.searchsorted(bounds, stop)):
        origin, b, c = corners(vertices, faces, t)
        first = plus(b, origin, -ONE)
        second = plus(c, origin, -ONE)
        # Where the deformation takes the frame's three axes.
        x = scaled(first, tangents[t, 0])
        y = plus(scaled(first, tangents[t, 1]), second, tangents[t, 2])
        z = unit(cross(first, second))
        polar_x = unit(plus(x, cross(y, z), ONE))
        frame = from_axes(polar_x, cross(z, polar_x), z)
        strain = (dot3(x, x) - ONE, dot3(x, y), dot3(y, y) - ONE)
        rigid = max(abs(strain[0]), abs(strain[1]), abs(strain[2])) < _RIGID_BELOW
        n0, n1, n2 = corners(normals, faces, t)
        for i in range(np.uint64(bounds[t]), np.uint64(bounds[t + 1])):
            row = np.uint64(rows[i])
            on_surface = plus(origin, combine(x, y, z, row3(positions, i)), ONE)
            put3(means, row, plus(on_surface, combine(n0, n1, n2, row3(heights, i)), ONE))
            local = row4(local_quats, i)
            put4(quats, row, multiply(frame, local))
            sx, sy, sz = row3(local_scales, i)
            if not rigid:
                u, v, w = axes(local)
                sx *= _stretch(u, strain)
                sy *= _stretch(v, strain)
                sz *= _stretch(w, strain)
            put3(scales, row, (sx, sy, sz))
