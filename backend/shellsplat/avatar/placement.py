"""Between the frames of anchors and the world."""

import math
from typing import Any

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.body.proxy import ProxyMesh
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import (
    ONE,
    TINY,
    Vector,
    axes,
    combine,
    cross,
    dot,
    from_axes,
    multiply,
    plus,
    put3,
    put4,
    row3,
    row4,
    scaled,
    unit,
)  # fmt: skip

_DOWN = np.float32(0.003), np.float32(0.02), np.float32(-1)  # askew, so that no flat face is square to it
_MOST_STRETCH: Any = np.float32(2.5)


def place(anchored: BoundGaussians, proxy: ProxyMesh, lift: Array | None = None) -> Gaussians:
    """Gaussians in the bind pose, on a scaffold whose vertices are raised by `lift`. They stretch as it does."""
    vertices = proxy.vertices if lift is None else proxy.vertices + lift[:, None] * proxy.normals
    means, quats, scales = map(np.empty_like, (anchored.offsets, anchored.quats, anchored.scales))
    surface = proxy.template, vertices.astype(np.float32), proxy.normals, proxy.faces
    local = anchored.triangles, anchored.barys, anchored.offsets, anchored.quats, anchored.scales
    in_parallel(_place, len(anchored), *surface, *local, means, quats, scales)
    return Gaussians(means, quats, scales, anchored.opacities, anchored.colors)


def frames(proxy: ProxyMesh, triangles: Array, barys: Array) -> tuple[Array, Array]:
    """The origins and orientations of the frames at points on the scaffold."""
    zeros = np.zeros((len(triangles), 4), np.float32)
    upright, naught = zeros + np.array([1, 0, 0, 0], np.float32), zeros[:, :3].copy()
    placed = place(BoundGaussians(triangles, triangles, barys, naught, upright, naught, zeros, zeros, zeros), proxy)
    return placed.means, placed.quats


@inline
def _corners(values: Array, faces: Array, face: int) -> tuple[Vector, Vector, Vector]:
    return row3(values, faces[face, 0]), row3(values, faces[face, 1]), row3(values, faces[face, 2])


@inline
def _carried(v: Vector, old: tuple[Vector, Vector, Vector], new: tuple[Vector, Vector, Vector]) -> Vector:
    """Where the vector v in the plane of the `old` triangle ends up in the `new` one."""
    first, second = plus(old[1], old[0], -ONE), plus(old[2], old[0], -ONE)
    normal = cross(first, second)
    dual = scaled(normal, ONE / (dot(normal, normal) + TINY))
    a, b = dot(cross(v, second), dual), dot(cross(first, v), dual)
    return combine(new[0], new[1], new[2], (-a - b, a, b))


@inline
def _stretch(axis: Vector, along: Vector, across: Vector, normal: Vector) -> float:
    stretched = combine(along, across, normal, axis)
    return min(math.sqrt(dot(stretched, stretched)), _MOST_STRETCH)


@kernel
def _place(
    start: int, stop: int, template: Array, vertices: Array, normals: Array, faces: Array, triangles: Array,
    barys: Array, offsets: Array, quats: Array, scales: Array, means: Array, placed_quats: Array, placed_scales: Array,
) -> None:  # fmt: skip
    face = -1
    for i in range(start, stop):
        if i == start or triangles[i] != face:
            face = triangles[i]
            old, new, up = (
                _corners(template, faces, face),
                _corners(vertices, faces, face),
                _corners(normals, faces, face),
            )
            flat = unit(cross(plus(old[1], old[0], -ONE), plus(old[2], old[0], -ONE)))
            sideways = unit(cross(flat, _DOWN))
            along, across = _carried(cross(sideways, flat), old, new), _carried(sideways, old, new)
        weights = ONE - barys[i, 0] - barys[i, 1], barys[i, 0], barys[i, 1]
        z = unit(combine(up[0], up[1], up[2], weights))
        y = unit(cross(z, along))
        x = cross(y, z)
        put3(means, i, plus(combine(new[0], new[1], new[2], weights), combine(x, y, z, row3(offsets, i)), ONE))
        put4(placed_quats, i, multiply(from_axes(x, y, z), row4(quats, i)))
        a, b, c = axes(row4(quats, i))
        placed_scales[i, 0] = scales[i, 0] * _stretch(a, along, across, z)
        placed_scales[i, 1] = scales[i, 1] * _stretch(b, along, across, z)
        placed_scales[i, 2] = scales[i, 2] * _stretch(c, along, across, z)
