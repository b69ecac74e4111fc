"""Points from their places in several orthographic views, some of which are wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shellsplat.core.arrays import Array

_ANNEALING = (6, 4, 3, 2, 1.5, 1, 1, 1)  # times the tolerance, round by round
_PRIOR = 1e-3  # the weight of the first guess, which settles what no view does


class Sightings(NamedTuple):
    points: Array  # [views, K, 3] anywhere on each line of sight
    directions: Array  # [views, 3] of those lines
    weights: Array  # [views, K]


class Triangulated(NamedTuple):
    points: Array  # [K, 3]
    shares: Array  # [K] of the sightings' weight that agrees with each point
    swapped: Array  # [views, K] whether each view knew the point by another label


def triangulate(sightings: Sightings, guess: Array, tolerance: float, swaps: Sequence[Array] = ()) -> Triangulated:
    """Views agree if they pass within about `tolerance` of a point.

    Each of `swaps` is a permutation [K] of labels, such as the left leg's with the right's, that any view may need.
    """
    across = np.eye(3) - sightings.directions[:, :, None] * sightings.directions[:, None, :]
    seen = sightings.points.copy()
    weights = sightings.weights.copy()
    labels = np.tile(np.arange(len(guess)), (len(seen), 1))
    points = guess

    def agreement(candidates: Array, scale: float) -> Array:
        misses = (candidates - points) @ across
        return 1 / (1 + np.square(misses).sum(axis=-1) / scale**2)

    for factor in _ANNEALING:
        scale = factor * tolerance
        for swap in swaps:
            better = agreement(seen[:, swap], scale).sum(axis=1) > agreement(seen, scale).sum(axis=1)
            for table in (seen, weights, labels):
                table[better] = table[better][:, swap]
        robust = weights * agreement(seen, scale) ** (1 if factor > 2 else 2)
        matrices = np.einsum("vk,vij->kij", robust, across) + _PRIOR * np.eye(3)
        sums = np.einsum("vk,vki->ki", robust, seen @ across) + _PRIOR * points
        points = np.linalg.solve(matrices, sums[..., None])[..., 0]
    shares = (weights * agreement(seen, tolerance)).sum(axis=0) / np.maximum(weights.sum(axis=0), _PRIOR)
    return Triangulated(points, shares, labels != np.arange(len(guess)))
