"""Finds the parts of a surface that can never be seen."""

import math
from typing import NamedTuple

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import ONE, ZERO, Vector, combine, cross, dot, plus, row3, scaled, unit
from shellsplat.importing.ray_casting import FAR, Tree, area_normal, build_tree, cast, distance_to

_RAYS = 16
_BACK_STRIDE = 4  # only every fourth leaves a surface's back
_LOWEST = 0.15  # the cosine of the ray that is farthest from the normal
_GOLDEN_ANGLE = math.pi * (3 - 5**0.5)
_ROOM = 0.45  # of the scene's size: a ray that flies so far from a surface's front is in the open, though indoors
_LIFT = np.float32(0.02)  # spacings off the surface, at which rays start
_CLOSE = np.float32(2.5)  # spacings, within which a layer would show through the one over it
_BEHIND = np.float32(1.5)  # spacings, within which the next surface is looked for
_PARALLEL = 0.5  # the least cosine between two such layers
_AROUND = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]], np.float32)  # spacings, where it must be covered


class Visibility(NamedTuple):
    sides: Array  # [N] 1 where the front can be seen, -1 where only the back can, and 0 for neither
    depths: Array  # [N] to the next surface behind that side, up to _BEHIND spacings
    behind: Array  # [N] that surface's triangle, or -1


def find_visible(
    points: Array, normals: Array, spacings: Array, own: Array, corners: Array, blocks: Array
) -> Visibility:
    """`points` lie on the triangles `own` of `corners` [F, 3, 3], whose `normals` they have. Some triangles block."""
    found = Visibility(np.ones(len(points), np.int8), (_BEHIND * spacings).astype(np.float32), np.full(len(own), -1))
    if blocks.any() and len(points):
        room = np.float32(_ROOM * max(np.ptp(corners[..., axis]) for axis in range(3)))
        arrays = (np.ascontiguousarray(each, np.float32) for each in (points, normals, spacings))
        tree = build_tree(corners, np.flatnonzero(blocks))
        in_parallel(_look_out, len(points), *arrays, own, tree, _directions(), room, *found)
    return found


def _directions() -> Array:
    """[_RAYS, 3] in a spiral from the normal, which is the third axis, towards the horizon."""
    heights = np.linspace(1, _LOWEST, _RAYS)
    radii = np.sqrt(1 - heights**2)
    angles = _GOLDEN_ANGLE * np.arange(_RAYS)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights]).astype(np.float32)


@inline
def _is_covered(tree: Tree, origin: Vector, frame: tuple[Vector, Vector, Vector], spacing: float, own: int) -> bool:
    """By a layer just over it, as under a hem. A surface that only touches it face to face does not count."""
    across, along, normal = frame
    for step in range(len(_AROUND)):
        start = plus(plus(origin, across, _AROUND[step, 0] * spacing), along, _AROUND[step, 1] * spacing)
        cover = cast(tree, start, normal, _CLOSE * spacing, own, True)[0]
        if cover < 0 or dot(unit(area_normal(tree, cover)), cross(across, along)) < _PARALLEL:
            return False
    return True


@kernel
def _look_out(
    start: int,
    stop: int,
    points: Array,  # [N, 3]
    normals: Array,  # [N, 3]
    spacings: Array,  # [N]
    own: Array,  # [N]
    tree: Tree,
    directions: Array,  # [_RAYS, 3]
    room: float,
    sides: Array,  # [N] out
    depths: Array,  # [N] out
    behind: Array,  # [N] out
) -> None:
    blockers = np.zeros((2, _RAYS), np.int64)  # what last stopped each ray, and is likely to stop its neighbour's
    for i in range(start, stop):
        front = row3(normals, i)
        across = unit(cross(front, (ZERO, ZERO, ONE) if abs(front[2]) < _PARALLEL else (ONE, ZERO, ZERO)))
        along = cross(front, across)
        sides[i] = 0
        for back in range(2):
            normal = scaled(front, -ONE if back else ONE)
            origin = plus(row3(points, i), normal, _LIFT * spacings[i])
            reach = FAR if back else room
            escaped = -1
            for ray in range(0, _RAYS, _BACK_STRIDE if back else 1):
                direction = combine(across, along, normal, row3(directions, ray))
                if not 0 < distance_to(tree, blockers[back, ray], origin, direction) < reach:
                    blocker = cast(tree, origin, direction, reach, own[i], False)[0]
                    if blocker < 0:
                        escaped = ray
                        break
                    blockers[back, ray] = blocker
            if escaped >= 0:
                if escaped == 0 or not _is_covered(tree, origin, (across, along, normal), spacings[i], own[i]):
                    sides[i] = -1 if back else 1
                    hit, depths[i] = cast(tree, origin, scaled(normal, -ONE), depths[i], own[i], True)
                    behind[i] = tree.numbers[hit] if hit >= 0 else -1
                break
