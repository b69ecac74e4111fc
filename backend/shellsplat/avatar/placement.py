"""Between the surface's frames and a body in the bind pose."""

import math
from dataclasses import replace

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.body.proxy import ProxyMesh
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, read_only
from shellsplat.core.gaussians import Gaussians, turned_attributes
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
    unit_quat,
)

Triangle = tuple[Vector, Vector, Vector]
_DOWN = (np.float32(0.003), np.float32(0.02), np.float32(-1))  # askew, so that no flat face is square to it
_MOST_STRETCH: float = np.float32(2.5)  # type: ignore[assignment]
_LEAST_STRETCH = 1e-3  # that `bind` divides by


def place(bound: BoundGaussians, proxy: ProxyMesh, lift: Array | None = None) -> Gaussians:
    """Gaussians in the bind pose, with their albedo as their colour. They stretch as the body does.

    `lift` [V] raises the proxy's vertices along their normals.
    """
    vertices = proxy.vertices if lift is None else proxy.vertices + lift[:, None] * proxy.normals
    return place_on(bound, proxy, vertices, proxy.normals)


def place_on(bound: BoundGaussians, proxy: ProxyMesh, vertices: Array, normals: Array) -> Gaussians:
    """As `place`, with other vertices [V, 3] and normals [V, 3] for the proxy's."""
    local = (bound.offsets, bound.quats, bound.scales)
    means, quats, scales = _placed(proxy, vertices, normals, bound.triangles, bound.barys, *local)
    attributes = turned_attributes(bound.attributes, bound.quats, quats)
    return Gaussians(means, quats, scales, bound.opacities, bound.albedo, attributes)


def bind(
    gaussians: Gaussians, proxy: ProxyMesh, triangles: Array, barys: Array, normals: Array | None = None
) -> BoundGaussians:
    """The inverse of `place`, or of `place_on` with those normals: bound to the given points of the proxy mesh."""
    normals = proxy.normals if normals is None else normals
    origins, frames = surface_frames(proxy, triangles, barys, normals)
    offsets = rotations.rotate(rotations.inverse(frames), gaussians.means - origins)
    quats = rotations.multiply(rotations.inverse(frames), gaussians.quats)
    attributes = turned_attributes(gaussians.attributes, gaussians.quats, quats)
    occlusion = np.ones(len(gaussians))
    unit_scales = np.ones_like(gaussians.scales)
    bound = BoundGaussians(
        triangles, barys, offsets, quats, unit_scales, gaussians.opacities, gaussians.colors, occlusion, attributes
    )
    stretch = _placed(proxy, proxy.vertices, normals, triangles, barys, offsets, quats, unit_scales)[2]
    return replace(bound, scales=gaussians.scales / stretch.clip(_LEAST_STRETCH))


def surface_frames(
    proxy: ProxyMesh, triangles: Array, barys: Array, normals: Array | None = None
) -> tuple[Array, Array]:
    """The origins [N, 3] and orientations [N, 4] of the frames at points on the proxy mesh."""
    zeros = np.zeros((len(triangles), 3))
    unturned = np.tile(rotations.IDENTITY, (len(triangles), 1))
    normals = proxy.normals if normals is None else normals
    origins, quats, _ = _placed(proxy, proxy.vertices, normals, triangles, barys, zeros, unturned, zeros)
    return origins, quats


def _placed(proxy: ProxyMesh, vertices: Array, normals: Array, triangles: Array, *local: Array) -> tuple[Array, ...]:
    """Means, quaternions and scales, from barycentric weights, offsets, quaternions and scales."""
    count = len(triangles)
    means, quats, scales = (np.empty((count, width), np.float32) for width in (3, 4, 3))
    floats = [read_only(np.ascontiguousarray(column, np.float32)) for column in (vertices, *local)]
    indices = read_only(np.ascontiguousarray(triangles, np.int32))
    normals = read_only(np.ascontiguousarray(normals, np.float32))
    in_parallel(_place, count, proxy.template, normals, proxy.faces, indices, *floats, means, quats, scales)
    return means, quats, scales


@inline
def corners(values: Array, faces: Array, face: int) -> Triangle:
    return row3(values, faces[face, 0]), row3(values, faces[face, 1]), row3(values, faces[face, 2])


@inline
def _carried(v: Vector, old: Triangle, new: Triangle) -> Vector:
    """Where the vector v in the plane of the `old` triangle ends up in the `new` one."""
    first = plus(old[1], old[0], -ONE)
    second = plus(old[2], old[0], -ONE)
    normal = cross(first, second)
    dual = scaled(normal, ONE / (dot(normal, normal) + TINY))
    a = dot(cross(v, second), dual)
    b = dot(cross(first, v), dual)
    return combine(new[0], new[1], new[2], (-a - b, a, b))


@inline
def _stretch(axis: Vector, along: Vector, across: Vector, normal: Vector) -> float:
    stretched = combine(along, across, normal, axis)
    return min(math.sqrt(dot(stretched, stretched)), _MOST_STRETCH)


@kernel
def _place(
    start: int,
    stop: int,
    template: Array,  # [V, 3]
    normals: Array,  # [V, 3]
    faces: Array,  # [F, 3]
    triangles: Array,  # [N]
    vertices: Array,  # [V, 3]
    barys: Array,  # [N, 2]
    offsets: Array,  # [N, 3]
    local_quats: Array,  # [N, 4]
    local_scales: Array,  # [N, 3]
    means: Array,  # [N, 3] out
    quats: Array,  # [N, 4] out
    scales: Array,  # [N, 3] out
) -> None:
    face = -1
    for i in range(start, stop):
        if i == start or triangles[i] != face:
            face = triangles[i]
            old = corners(template, faces, face)
            new = corners(vertices, faces, face)
            up = corners(normals, faces, face)
            flat = unit(cross(plus(old[1], old[0], -ONE), plus(old[2], old[0], -ONE)))
            sideways = unit(cross(flat, _DOWN))
            along = _carried(cross(sideways, flat), old, new)
            across = _carried(sideways, old, new)
        weights = (ONE - barys[i, 0] - barys[i, 1], barys[i, 0], barys[i, 1])
        z = unit(combine(up[0], up[1], up[2], weights))
        y = unit(cross(z, along))
        x = cross(y, z)
        local = unit_quat(row4(local_quats, i))
        put3(means, i, plus(combine(new[0], new[1], new[2], weights), combine(x, y, z, row3(offsets, i)), ONE))
        put4(quats, i, multiply(from_axes(x, y, z), local))
        a, b, c = axes(local)
        scales[i, 0] = local_scales[i, 0] * _stretch(a, along, across, z)
        scales[i, 1] = local_scales[i, 1] * _stretch(b, along, across, z)
        scales[i, 2] = local_scales[i, 2] * _stretch(c, along, across, z)
