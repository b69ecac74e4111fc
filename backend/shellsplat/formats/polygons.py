"""Cuts polygons, concave ones included, into triangles."""

import numpy as np

from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.vectors import Vector, cross, dot, plus, row3
from shellsplat.formats.textured_mesh import check_triangle_count

_MOST_CORNERS = 256  # of a polygon that is searched for ears; a larger one becomes a fan


def triangulated(vertices: Array, corners: Array, sizes: Array) -> Array:
    """[F, 3] indices into `corners`, which lists each polygon's vertices in turn. `sizes` counts them."""
    check_indices("faces' corners", corners, len(vertices))
    if (sizes == 3).all():
        return np.arange(len(corners)).reshape(-1, 3)
    count = int((sizes - 2).clip(0).sum())
    check_triangle_count(count)
    triangles = np.empty((count, 3), np.int64)
    _clip_ears(vertices[corners].astype(float), sizes.astype(np.int64), triangles)
    return triangles


@inline
def _turn(points: Array, a: int, b: int, c: int, normal: Vector) -> float:
    origin = row3(points, a)
    return dot(cross(plus(row3(points, b), origin, -1.0), plus(row3(points, c), origin, -1.0)), normal)


@inline
def _is_ear(points: Array, following: Array, a: int, normal: Vector) -> bool:
    """Whether the corner after `a` is convex, and its triangle holds no other."""
    b = following[a]
    c = following[b]
    other = following[c]
    while other != a:
        sides = (_turn(points, a, b, other, normal), _turn(points, b, c, other, normal))
        if min(sides) > 0 and _turn(points, c, a, other, normal) >= 0:
            return False
        other = following[other]
    return _turn(points, a, b, c, normal) >= 0


@kernel
def _clip_ears(
    points: Array,  # [C, 3] of each corner
    sizes: Array,  # [P]
    triangles: Array,  # [F, 3] out
) -> None:
    following = np.arange(1, len(points) + 1)
    start = 0
    filled = 0
    for size in sizes:
        if size >= 3:
            following[start + size - 1] = start
            origin = row3(points, start)
            normal = (0.0, 0.0, 0.0)
            for corner in range(start + 1, start + size - 1):
                sides = (plus(row3(points, corner), origin, -1.0), plus(row3(points, corner + 1), origin, -1.0))
                normal = plus(normal, cross(sides[0], sides[1]), 1.0)
            a = start
            for left in range(size, 2, -1):
                for _ in range(left if size <= _MOST_CORNERS else 0):
                    if _is_ear(points, following, a, normal):
                        break
                    a = following[a]
                b = following[a]
                for place, corner in enumerate((a, b, following[b])):
                    triangles[filled, place] = corner
                following[a] = following[b]
                filled += 1
        start += size
