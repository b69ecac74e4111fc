"""Soft contact shadows that outer layers cast on inner ones: hair on a brow, a hem on trousers."""

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import in_parallel, kernel
from shellsplat.core.vectors import ONE, plus, row3

_CELL = np.float32(0.011)  # metres
_PADDING = np.float32(0.15)  # metres around the proxy mesh, for hair and loose clothes
_AREA_PER_VARIANCE = 2  # of a flat Gaussian
_PROBES = (np.float32(0.7), np.float32(1.9))  # cells off the surface, at which the grid is read
_PROBE_RISE = np.float32(0.55)  # for each cell out. Light comes from above, so shadows fall below what casts them.
_DEEPEST_SHADE = 0.48  # the share of light that is lost under any amount of surface
_HALF_SHADE = 0.8  # the amount, in cell faces, that takes half as much


class ContactOcclusion:
    """A coarse grid of how much surface each cell holds."""

    def __init__(self, points: Array) -> None:
        self._corner = points.min(axis=0) - _PADDING
        extent = points.max(axis=0) + _PADDING - self._corner
        self._grid = np.zeros((extent / _CELL).astype(int), np.float32)

    def cast(self, gaussians: Gaussians) -> None:
        areas = gaussians.scales[:, 0] * gaussians.scales[:, 1] * gaussians.opacities * (_AREA_PER_VARIANCE / _CELL**2)
        _deposit((gaussians.means - self._corner) / _CELL, areas, self._grid)

    def shade(self, points: Array, outwards: Array) -> Array:
        """[N] what to multiply the colours at `points` by, for all that was cast so far."""
        shades = np.empty(len(points), np.float32)
        in_parallel(_shade, len(points), (points - self._corner) / _CELL, outwards, self._grid, shades)
        return shades


@kernel
def _deposit(
    points: Array,  # [N, 3] in cells
    amounts: Array,  # [N]
    grid: Array,  # [X, Y, Z] added to
) -> None:
    for i in range(len(points)):
        x, y, z = row3(points, i)
        if 0 <= x < grid.shape[0] - 1 and 0 <= y < grid.shape[1] - 1 and 0 <= z < grid.shape[2] - 1:
            for a in (int(x), int(x) + 1):
                for b in (int(y), int(y) + 1):
                    for c in (int(z), int(z) + 1):
                        grid[a, b, c] += amounts[i] * (1 - abs(x - a)) * (1 - abs(y - b)) * (1 - abs(z - c))


@kernel
def _shade(
    start: int,
    stop: int,
    points: Array,  # [N, 3] in cells
    outwards: Array,  # [N, 3]
    grid: Array,  # [X, Y, Z]
    shades: Array,  # [N] out
) -> None:
    for i in range(start, stop):
        total = 0.0
        for distance in _PROBES:
            x, y, z = plus(row3(points, i), row3(outwards, i), distance)
            z += _PROBE_RISE * distance
            if 0 <= x < grid.shape[0] - 1 and 0 <= y < grid.shape[1] - 1 and 0 <= z < grid.shape[2] - 1:
                for a in (int(x), int(x) + 1):
                    for b in (int(y), int(y) + 1):
                        for c in (int(z), int(z) + 1):
                            total += grid[a, b, c] * (1 - abs(x - a)) * (1 - abs(y - b)) * (1 - abs(z - c))
        shades[i] = ONE - _DEEPEST_SHADE * total / (total + _HALF_SHADE)
