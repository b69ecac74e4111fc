"""Soft contact shadows that outer layers cast on inner ones: hair on a brow, a hem on trousers."""

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import in_parallel, kernel
from shellsplat.core.vectors import ONE, plus, row3

_CELL = np.float32(0.011)
_STRENGTH = np.float32(0.3)


class ContactOcclusion:
    """A coarse grid of how much surface each cell holds."""

    def __init__(self, points: Array) -> None:
        self._corner = points.min(axis=0) - np.float32(0.15)
        self._grid = np.zeros(((points.max(axis=0) + 0.15 - self._corner) / _CELL).astype(int), np.float32)

    def cast(self, gaussians: Gaussians) -> None:
        areas = gaussians.scales[:, 0] * gaussians.scales[:, 1] * gaussians.opacities * (2 / _CELL**2)
        _deposit((gaussians.means - self._corner) / _CELL, areas, self._grid)

    def shade(self, points: Array, outwards: Array) -> Array:
        """What to multiply the colours at `points` by, for all that was cast so far."""
        shades = np.empty(len(points), np.float32)
        in_parallel(_shade, len(points), (points - self._corner) / _CELL, outwards, self._grid, shades)
        return shades


@kernel
def _deposit(points: Array, amounts: Array, grid: Array) -> None:
    for i in range(len(points)):
        x, y, z = row3(points, i)
        if 0 <= x < grid.shape[0] - 1 and 0 <= y < grid.shape[1] - 1 and 0 <= z < grid.shape[2] - 1:
            for a in (int(x), int(x) + 1):
                for b in (int(y), int(y) + 1):
                    for c in (int(z), int(z) + 1):
                        grid[a, b, c] += amounts[i] * (1 - abs(x - a)) * (1 - abs(y - b)) * (1 - abs(z - c))


@kernel
def _shade(start: int, stop: int, points: Array, outwards: Array, grid: Array, shades: Array) -> None:
    for i in range(start, stop):
        total = 0.0
        for step in (np.float32(0.7), np.float32(1.9)):
            # Light comes from above, so shadows fall below what casts them.
            x, y, z = plus(row3(points, i), row3(outwards, i), step)
            z += np.float32(0.55) * step
            if 0 <= x < grid.shape[0] - 1 and 0 <= y < grid.shape[1] - 1 and 0 <= z < grid.shape[2] - 1:
                for a in (int(x), int(x) + 1):
                    for b in (int(y), int(y) + 1):
                        for c in (int(z), int(z) + 1):
                            total += grid[a, b, c] * (1 - abs(x - a)) * (1 - abs(y - b)) * (1 - abs(z - c))
        shades[i] = ONE - _STRENGTH * 1.6 * total / (total + 0.8)
