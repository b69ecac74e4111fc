"""Measures where a piece lies above each vertex of the scaffold, by marching the vertex's normal through a grid."""

import math
from typing import NamedTuple

import numpy as np

from shellsplat.body.proxy import ProxyMesh
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import in_parallel, kernel
from shellsplat.core.vectors import HALF, ONE, dot, plus, row3, scaled

_VOXEL = np.float32(0.006)
_BELOW = np.float32(0.06)  # how far beneath the scaffold a piece is looked for
_ABOVE = 0.14


class HeightField(NamedTuple):
    """Heights along each vertex's normal, NaN where the piece is not met."""

    top: Array  # of the piece's outermost surface
    bottom: Array  # of its innermost


def measure_heights(means: Array, outwards: Array, proxy: ProxyMesh, reach: float = _ABOVE) -> HeightField:
    """`outwards` is the scaffold's normal under each Gaussian, which tells this limb's sleeve from the next one's."""
    found = HeightField(*np.full((2, len(proxy.vertices)), np.nan, np.float32))
    if len(means):
        corner, grid = _voxelize(means)
        probes = proxy.vertices, proxy.normals, np.float32(reach)
        in_parallel(_march, len(proxy.vertices), *probes, corner, grid, means, outwards, *found)
    return found


@kernel
def _voxelize(means: Array) -> tuple[Array, Array]:
    """Each voxel holds the number, from 1, of a Gaussian in it or else of one beside it, so that rays meet no gaps."""
    corner = np.array([means[:, axis].min() - _VOXEL for axis in range(3)])
    nx, ny, nz = [int((means[:, axis].max() - corner[axis]) / _VOXEL) + 2 for axis in range(3)]
    grid = np.zeros((nx, ny, nz), np.int32)
    for i in range(len(means)):
        x, y, z = scaled(plus(row3(means, i), (corner[0], corner[1], corner[2]), -ONE), ONE / _VOXEL)
        for a in (int(x - 0.4), int(x + 0.4)):
            for b in (int(y - 0.4), int(y + 0.4)):
                for c in (int(z - 0.4), int(z + 0.4)):
                    if grid[a, b, c] == 0:
                        grid[a, b, c] = i + 1
        grid[int(x), int(y), int(z)] = i + 1
    return corner, grid


@kernel
def _march(
    start: int, stop: int, vertices: Array, normals: Array, reach: float, corner: Array, grid: Array, means: Array,
    outwards: Array, tops: Array, bottoms: Array,
) -> None:  # fmt: skip
    for v in range(start, stop):
        vertex, normal = row3(vertices, v), row3(normals, v)
        origin = scaled(plus(vertex, (corner[0], corner[1], corner[2]), -ONE), ONE / _VOXEL)
        enter, leave = -_BELOW / _VOXEL, reach / _VOXEL
        for axis in range(3):
            slope = normal[axis] if abs(normal[axis]) > 1e-6 else np.float32(1e-6)
            a, b = (HALF - origin[axis]) / slope, (np.float32(grid.shape[axis]) - HALF - origin[axis]) / slope
            enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
        while enter < leave:
            x, y, z = plus(origin, normal, enter)
            enter += np.float32(0.8)
            i = grid[int(x), int(y), int(z)] - 1
            if i < 0:
                continue
            height, agreement = dot(plus(row3(means, i), vertex, -ONE), normal), dot(row3(outwards, i), normal)
            if agreement > 0.25:
                if math.isnan(tops[v]):
                    tops[v] = bottoms[v] = height
                tops[v], bottoms[v] = max(tops[v], height), min(bottoms[v], height)
            elif agreement < -0.25 and height > 0:
                break
