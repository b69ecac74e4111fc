"""The surface that a projector sees of some Gaussians, as one thin sheet of texels. Lengths count texels."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse

from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import kernel

WIDTH = 0.75  # the standard deviation of a texel's Gaussian, at which a square lattice lets almost no light through
STEEPEST = 3.0  # the greatest slope of the sheet
_THICKNESS = 0.1
_MOST_SHARES = 48  # Gaussians that make up one texel
_LEAST_SHARE = 0.004
_MOST_ALPHA = 0.99
_REACH = 3.0  # standard deviations
_BLUR = 0.1  # a variance, which keeps a Gaussian that is seen edge on from being singular
_LEAST_COVER = 0.5
_SOLID = 0.9  # the mean opacity of what shows, below which it is a haze
_HAZE_FRONT = 0.3  # the share of a texel that is met before its surface
_HAZE_ROUNDS = 3
_SMOOTHING_ROUNDS = 6
_DIFFUSION = 0.2  # of the rise to each neighbour, in a round


@dataclass(frozen=True, eq=False)
class Sheet:
    numbers: Array  # [rows, columns] each texel's place in the arrays below, or -1
    heights: Array  # [T]
    spreads: Array  # [T] the standard deviation of the heights that make up each, which is large in a scan
    shares: sparse.csr_array  # [T, N] how much of each texel each Gaussian makes up

    @cached_property
    def points(self) -> Array:
        """[T, 3]"""
        return np.column_stack([np.argwhere(self.numbers >= 0)[:, ::-1], self.heights])

    @cached_property
    def slopes(self) -> Array:
        """[T, 2] along x and y. At a step, they are those of the texel's own side."""
        rises = _rises(self.heights, _neighbours(self.numbers)) * (-1, 1)
        gentlest = np.fmin.reduce(np.abs(rises), axis=2, keepdims=True)
        usable = np.abs(rises) <= gentlest + 1
        return np.where(usable, rises, 0).sum(axis=2) / usable.sum(axis=2).clip(1)

    def at(self, points: Array) -> Array:
        """[M] the texel at each point [M, 3], or -1."""
        rows, columns = self.numbers.shape
        x, y = (np.rint(points[:, :2]).clip(-1, (columns, rows)).astype(int) + 1).T
        return np.pad(self.numbers, 1, constant_values=-1)[y, x]

    def shapes(self, texels: Array) -> tuple[Array, Array]:
        """Quaternions and scales of Gaussians that lie in the sheet and close it. They are longer down its slope."""
        slopes = self.slopes[texels]
        steepness = np.linalg.norm(slopes, axis=1).clip(None, STEEPEST)
        headings = np.degrees(np.arctan2(slopes[:, 1], slopes[:, 0]))
        tilts = rotations.about(1, -np.degrees(np.arctan(steepness)))
        scales = np.tile((WIDTH, WIDTH, _THICKNESS), (len(texels), 1))
        scales[:, 0] *= np.hypot(1, steepness)
        return rotations.multiply(rotations.about(2, headings), tilts), scales


def seen_sheet(means: Array, spreads: Array, opacities: Array, wanted: Array, depth: float) -> Sheet:
    """At the `wanted` texels [rows, columns], of Gaussians with means [N, 3] and covariances [N, 3, 3].

    Among opaque Gaussians, a texel is made of what lies within `depth` of its median height, so it never hangs between
    two layers of cloth. Among the faint ones of a scan, it is made of all that shows, and lies near their front.
    """
    numbers = _numbered(wanted)
    shape = (int(wanted.sum()), _MOST_SHARES)
    owners = np.zeros(shape, np.int32)
    weights = np.zeros(shape, np.float32)
    heights = np.zeros(shape, np.float32)
    order = np.argsort(-means[:, 2], kind="stable")
    floats = (np.ascontiguousarray(each, np.float64) for each in (means, spreads, opacities))
    _composite(order, *floats, numbers, owners, weights, heights)

    covered = weights.sum(axis=1) > _LEAST_COVER
    numbers = _numbered(np.append(covered, False)[numbers])
    owners, weights, heights = (each[covered] for each in (owners, weights, heights))
    if (weights * opacities[owners]).sum() < _SOLID * weights.sum():
        levels = _front_of_haze(numbers, _quantiles(weights, heights, _HAZE_FRONT), depth / 2)
    else:
        weights *= np.abs(heights - _quantiles(weights, heights, 0.5)[:, None]) < depth
        levels = _smoothed(numbers, np.average(heights, axis=1, weights=weights))
    weights /= weights.sum(axis=1, keepdims=True)
    deviations = np.sqrt((weights * (heights - levels[:, None]) ** 2).sum(axis=1))
    texels, places = np.nonzero(weights)
    entries = (weights[texels, places], (texels, owners[texels, places]))
    return Sheet(numbers, levels, deviations, sparse.csr_array(entries, shape=(len(levels), len(means))))


def blurred(numbers: Array, values: Array, radius: float, weights: Array | float = 1) -> Array:
    """[T] a weighted mean of the values around each texel."""
    on_sheet = numbers >= 0
    grid = np.zeros((*numbers.shape, 2), np.float32)
    grid[on_sheet, 0] = weights * values
    grid[on_sheet, 1] = weights
    totals, norms = ndimage.gaussian_filter(grid, radius, axes=(0, 1))[on_sheet].T
    return totals / norms


def _quantiles(weights: Array, heights: Array, share: float) -> Array:
    """[T] the height at which that share of each texel has been met."""
    totals = weights.cumsum(axis=1)
    return heights[np.arange(len(heights)), (totals >= share * totals[:, -1:]).argmax(axis=1)]


def _front_of_haze(numbers: Array, heights: Array, radius: float) -> Array:
    """A smooth surface that spans the pits. Reflections in a scan lie deep inside its cloth."""
    levels = blurred(numbers, heights, radius)
    for _ in range(_HAZE_ROUNDS):
        levels = blurred(numbers, np.maximum(heights, levels), radius)
    return levels


def _numbered(mask: Array) -> Array:
    return np.where(mask, mask.cumsum().reshape(mask.shape) - 1, -1).astype(np.int32)


def _neighbours(numbers: Array) -> Array:
    """[T, 2, 2] along x and y, the texels before and after each, or -1."""
    padded = np.pad(numbers, 1, constant_values=-1)
    y, x = np.nonzero(padded >= 0)
    return np.stack([padded[y, x - 1], padded[y, x + 1], padded[y - 1, x], padded[y + 1, x]], 1).reshape(-1, 2, 2)


def _rises(heights: Array, neighbours: Array) -> Array:
    """[T, 2, 2] from each texel to its neighbours, and NaN where it has none."""
    return np.append(heights, np.float32(np.nan))[neighbours] - heights[:, None, None]


def _smoothed(numbers: Array, heights: Array) -> Array:
    """Without the roughness that would jumble the order of the texels' Gaussians. Steps stay sharp."""
    neighbours = _neighbours(numbers)
    for _ in range(_SMOOTHING_ROUNDS):
        rises = _rises(heights, neighbours)
        bends = np.where((np.abs(rises) < STEEPEST).all(axis=2), rises.sum(axis=2), 0)
        heights = heights + _DIFFUSION * bends.sum(axis=1)
    return heights


@kernel
def _composite(
    order: Array,  # [N] from front to back
    means: Array,  # [N, 3]
    spreads: Array,  # [N, 3, 3]
    opacities: Array,  # [N]
    numbers: Array,  # [rows, columns]
    owners: Array,  # [T, K] out: the Gaussians that show at each texel
    weights: Array,  # [T, K] out: how much of it each makes up
    heights: Array,  # [T, K] out: where the texel's ray passes through each
) -> None:
    light = np.ones(len(owners))
    counts = np.zeros(len(owners), np.int32)
    for i in order:
        xx = spreads[i, 0, 0] + _BLUR
        xy = spreads[i, 0, 1]
        yy = spreads[i, 1, 1] + _BLUR
        determinant = xx * yy - xy * xy
        across = _REACH * math.sqrt(xx)
        up = _REACH * math.sqrt(yy)
        for y in range(max(math.ceil(means[i, 1] - up), 0), min(math.ceil(means[i, 1] + up), len(numbers))):
            for x in range(
                max(math.ceil(means[i, 0] - across), 0), min(math.ceil(means[i, 0] + across), numbers.shape[1])
            ):
                texel = numbers[y, x]
                if texel < 0 or light[texel] < _LEAST_SHARE or counts[texel] == _MOST_SHARES:
                    continue
                dx = x - means[i, 0]
                dy = y - means[i, 1]
                u = (yy * dx - xy * dy) / determinant
                v = (xx * dy - xy * dx) / determinant
                weight = light[texel] * min(opacities[i] * math.exp(-(u * dx + v * dy) / 2), _MOST_ALPHA)
                if weight >= _LEAST_SHARE:
                    owners[texel, counts[texel]] = i
                    weights[texel, counts[texel]] = weight
                    heights[texel, counts[texel]] = means[i, 2] + spreads[i, 2, 0] * u + spreads[i, 2, 1] * v
                    counts[texel] += 1
                    light[texel] -= weight
