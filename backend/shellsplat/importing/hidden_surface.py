"""Finds the parts of a surface that can never be seen, by casting rays through a tree of boxes."""

import math
from typing import NamedTuple

import numpy as np

from shellsplat.body.build.scattering import curve_order
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import ONE, ZERO, Vector, combine, cross, dot, plus, row3, scaled, unit

_LEAF = 4  # triangles
_RAYS = 24  # on each side
_LOWEST = 0.15  # the cosine of the ray that is farthest from the normal
_GOLDEN_ANGLE = math.pi * (3 - 5**0.5)
_ROOM = 0.45  # of the scene's size: a ray that flies so far from a surface's front is in the open, though indoors
_LIFT = np.float32(0.02)  # spacings off the surface, at which rays start
_CLOSE = np.float32(2.5)  # spacings, within which a layer would show through the one over it
_PARALLEL = 0.5  # the least cosine between two such layers
_COVER_TILT = 0.9  # the tangent of the rays that find whether a layer's cover reaches well past it
_FAR = np.float32(1e30)
_NO_SLOPE = np.float32(1e-20)


class Visibility(NamedTuple):
    sides: Array  # [N] 1 where the front can be seen, -1 where only the back can, and 0 for neither
    depths: Array  # [N] to the next surface behind that side, up to a few spacings


class _Tree(NamedTuple):
    boxes: Array  # [2 * leaves, 2, 3] lows and highs. The root is 1, and the children of n are 2n and 2n + 1.
    triangles: Array  # [F, 3, 3] a corner and two sides of each, in the leaves' order
    numbers: Array  # [F] of those triangles


def find_visible(
    points: Array, normals: Array, spacings: Array, own: Array, corners: Array, blocks: Array
) -> Visibility:
    """`points` lie on the triangles `own` of `corners` [F, 3, 3], whose `normals` they have. Some triangles block."""
    found = Visibility(np.ones(len(points), np.int8), (_CLOSE * spacings).astype(np.float32))
    if blocks.any() and len(points):
        room = np.float32(_ROOM * max(np.ptp(corners[..., axis]) for axis in range(3)))
        arrays = (np.ascontiguousarray(each, np.float32) for each in (points, normals, spacings))
        in_parallel(_look_out, len(points), *arrays, own, _tree(corners, blocks), _directions(), room, *found)
    return found


def _tree(corners: Array, blocks: Array) -> _Tree:
    numbers = np.flatnonzero(blocks)
    if len(numbers) > _LEAF:
        numbers = numbers[
            curve_order(np.vstack([corners[numbers, 0], corners[numbers[0], 1]])).clip(0, len(numbers) - 1)
        ]
    triangles = corners[numbers].astype(np.float32)
    leaves = 1 << ((len(numbers) - 1) // _LEAF).bit_length()
    boxes = np.empty((2 * leaves, 2, 3), np.float32)
    _bound(triangles, boxes)
    triangles[:, 1:] -= triangles[:, :1]
    return _Tree(boxes, triangles, numbers)


def _directions() -> Array:
    """[_RAYS, 3] in a spiral from the normal, which is the third axis, towards the horizon."""
    heights = np.linspace(1, _LOWEST, _RAYS)
    radii = np.sqrt(1 - heights**2)
    angles = _GOLDEN_ANGLE * np.arange(_RAYS)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights]).astype(np.float32)


@kernel
def _bound(
    corners: Array,  # [F, 3, 3]
    boxes: Array,  # [2 * leaves, 2, 3] out
) -> None:
    leaves = len(boxes) // 2
    for node in range(len(boxes) - 1, 0, -1):
        for axis in range(3):
            low = _FAR
            high = -_FAR
            if node < leaves:
                low = min(boxes[2 * node, 0, axis], boxes[2 * node + 1, 0, axis])
                high = max(boxes[2 * node, 1, axis], boxes[2 * node + 1, 1, axis])
            else:
                for f in range((node - leaves) * _LEAF, min((node - leaves + 1) * _LEAF, len(corners))):
                    low = min(low, corners[f, 0, axis], corners[f, 1, axis], corners[f, 2, axis])
                    high = max(high, corners[f, 0, axis], corners[f, 1, axis], corners[f, 2, axis])
            boxes[node, 0, axis] = low
            boxes[node, 1, axis] = high


@inline
def _part(triangles: Array, f: int, row: int) -> Vector:
    return (triangles[f, row, 0], triangles[f, row, 1], triangles[f, row, 2])


@inline
def _distance(triangles: Array, f: int, origin: Vector, direction: Vector) -> float:
    """Along a ray to a triangle, by Möller and Trumbore's method; negative for a miss."""
    first = _part(triangles, f, 1)
    second = _part(triangles, f, 2)
    offset = plus(origin, _part(triangles, f, 0), -ONE)
    p = cross(direction, second)
    q = cross(offset, first)
    inverse = ONE / dot(first, p)
    b = dot(offset, p) * inverse
    c = dot(direction, q) * inverse
    return dot(second, q) * inverse if b >= 0 and c >= 0 and b + c <= 1 else -ONE


@kernel
def _cast(tree: _Tree, origin: Vector, direction: Vector, reach: float, own: int, nearest: bool) -> tuple[int, float]:
    """The nearest triangle that a ray hits, or else any, and its distance; or -1 and the reach."""
    boxes, triangles, numbers = tree
    slopes = (ONE / (direction[0] + _NO_SLOPE), ONE / (direction[1] + _NO_SLOPE), ONE / (direction[2] + _NO_SLOPE))
    entries = (int(slopes[0] < 0), int(slopes[1] < 0), int(slopes[2] < 0))
    leaves = len(boxes) // 2
    hit = -1
    node = 1
    while True:
        near = ZERO
        far = reach
        for axis in range(3):
            near = max(near, (boxes[np.uint64(node), np.uint64(entries[axis]), axis] - origin[axis]) * slopes[axis])
            far = min(far, (boxes[np.uint64(node), np.uint64(1 - entries[axis]), axis] - origin[axis]) * slopes[axis])
        if near <= far:
            if node < leaves:
                node *= 2
                continue
            for f in range((node - leaves) * _LEAF, min((node - leaves + 1) * _LEAF, len(numbers))):
                distance = _distance(triangles, f, origin, direction)
                if 0 < distance < reach and numbers[f] != own:
                    if not nearest:
                        return f, distance
                    hit = f
                    reach = distance
        while node & 1:
            node >>= 1
        if node == 0:
            return hit, reach
        node += 1


@kernel
def _look_out(
    start: int,
    stop: int,
    points: Array,  # [N, 3]
    normals: Array,  # [N, 3]
    spacings: Array,  # [N]
    own: Array,  # [N]
    tree: _Tree,
    directions: Array,  # [_RAYS, 3]
    room: float,
    sides: Array,  # [N] out
    depths: Array,  # [N] out
) -> None:
    for i in range(start, stop):
        sides[i] = 0
        for side in (1, -1):
            normal = scaled(row3(normals, i), np.float32(side))
            across = unit(cross(normal, (ZERO, ZERO, ONE) if abs(normal[2]) < _PARALLEL else (ONE, ZERO, ZERO)))
            along = cross(normal, across)
            origin = plus(row3(points, i), normal, _LIFT * spacings[i])
            close = _CLOSE * spacings[i]
            for ray in range(len(directions)):
                direction = combine(across, along, normal, row3(directions, ray))
                if _cast(tree, origin, direction, room if side > 0 else _FAR, own[i], False)[0] < 0:
                    sides[i] = side
                    break
            if not sides[i]:
                continue

            # What is glimpsed under a hem is left out too, unlike a surface that another only touches face to face.
            if ray > 0:
                cover = _cast(tree, origin, normal, close, own[i], True)[0]
                facing = cross(_part(tree.triangles, cover, 1), _part(tree.triangles, cover, 2))
                is_covered = cover >= 0 and side * dot(unit(facing), normal) > _PARALLEL
                for sign in (-_COVER_TILT, _COVER_TILT):
                    for sideways in (across, along):
                        aside = plus(origin, sideways, np.float32(sign) * spacings[i])
                        is_covered = is_covered and _cast(tree, aside, normal, close, own[i], False)[0] >= 0
                if is_covered:
                    sides[i] = 0
                    break
            depths[i] = _cast(tree, origin, scaled(normal, -ONE), close, own[i], True)[1]
            break
