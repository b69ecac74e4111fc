"""Triangle mesh geometry."""

import math
from typing import NamedTuple

import numpy as np

from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import ONE, TINY, ZERO, cross, plus, put3, row3, unit
from shellsplat.core.vectors import dot as dot3

_PI = np.float32(math.pi)
# acos(x) = sqrt(1 - x) times this cubic, to 0.00007 for x from 0 to 1 (Abramowitz and Stegun, 4.4.45).
_ACOS = (np.float32(1.5707288), np.float32(-0.2121144), np.float32(0.074261), np.float32(-0.0187293))


class Fans(NamedTuple):
    """The triangles around some of a mesh's vertices."""

    centers: Array  # [C] those vertices
    bounds: Array  # [C + 1] where each one's triangles start
    rims: Array  # [R, 2] the other two corners of each triangle, in its order


def face_normals(vertices: Array, faces: Array) -> Array:
    """Each as long as its face's area."""
    a, b, c = np.moveaxis(vertices[faces], 1, 0)
    return np.cross(b - a, c - a) / 2


def vertex_normals(vertices: Array, faces: Array) -> Array:
    """Weighted by the faces' areas. The frames that pieces are stored in are built on these."""
    return normalized(_summed_normals(vertices.astype(np.float32), faces.astype(np.int32)))


def smooth_normals(vertices: Array, faces: Array) -> Array:
    """Weighted by the faces' angles, as Blender's are. This is the reference for `corner_normals`."""
    triangles = vertices.astype(float)[faces]
    to_next = normalized(np.roll(triangles, -1, axis=1) - triangles)
    angles = np.arccos(dot(to_next, -np.roll(to_next, 1, axis=1)).clip(-1, 1))
    totals = np.zeros(vertices.shape)
    np.add.at(totals, faces, angles[..., None] * normalized(face_normals(vertices.astype(float), faces))[:, None])
    return normalized(totals)


def fans_of(faces: Array, wanted: Array) -> Fans:
    """`wanted` [V] says which vertices."""
    rotated = faces[:, [0, 1, 2, 1, 2, 0, 2, 0, 1]].reshape(-1, 3)
    rotated = rotated[wanted[rotated[:, 0]]]
    centers = np.flatnonzero(wanted)
    bounds = np.append(0, np.bincount(rotated[:, 0], minlength=len(wanted))[centers].cumsum())
    return Fans(centers, bounds, np.ascontiguousarray(rotated[np.argsort(rotated[:, 0], kind="stable"), 1:]))


def corner_normals(vertices: Array, fans: Fans) -> Array:
    """`smooth_normals` at the fans' centres, and zero at other vertices."""
    normals = np.zeros_like(vertices)
    in_parallel(_corner_normals, len(fans.centers), vertices, fans, normals)
    return normals


def edges(faces: Array) -> Array:
    """Each edge once, [E, 2], the lower vertex first."""
    pairs = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
    keys = np.sort(pairs[:, 0] << 32 | pairs[:, 1])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1).astype(np.int32)


def interpolate(corners: Array, barys: Array) -> Array:
    """Values inside triangles, from values at their corners [N, 3, D] and the weights of the last two [N, 2]."""
    first = corners[:, 0]
    return first + barys[:, :1] * (corners[:, 1] - first) + barys[:, 1:] * (corners[:, 2] - first)


@kernel
def _summed_normals(
    vertices: Array,  # [V, 3]
    faces: Array,  # [F, 3]
) -> Array:
    totals = np.zeros_like(vertices)
    for f in range(len(faces)):
        origin = row3(vertices, faces[f, 0])
        normal = cross(plus(row3(vertices, faces[f, 1]), origin, -ONE), plus(row3(vertices, faces[f, 2]), origin, -ONE))
        for k in range(3):
            put3(totals, faces[f, k], plus(row3(totals, faces[f, k]), normal, ONE))
    return totals


@inline
def _acos(cosine: float) -> float:
    x = min(abs(cosine), ONE)
    angle = math.sqrt(ONE - x) * (_ACOS[0] + x * (_ACOS[1] + x * (_ACOS[2] + x * _ACOS[3])))
    return angle if cosine > 0 else _PI - angle  # type: ignore[return-value]


@kernel
def _corner_normals(
    start: int,
    stop: int,
    vertices: Array,  # [V, 3]
    fans: Fans,
    normals: Array,  # [V, 3] out
) -> None:
    centers, bounds, rims = fans
    for fan in range(start, stop):
        center = row3(vertices, centers[fan])
        total = (ZERO, ZERO, ZERO)
        for rim in range(np.uint64(bounds[fan]), np.uint64(bounds[fan + 1])):
            first = plus(row3(vertices, np.uint32(rims[rim, 0])), center, -ONE)
            second = plus(row3(vertices, np.uint32(rims[rim, 1])), center, -ONE)
            cosine = dot3(first, second) / math.sqrt(dot3(first, first) * dot3(second, second) + TINY)
            total = plus(total, unit(cross(first, second)), _acos(cosine))
        put3(normals, centers[fan], unit(total))
