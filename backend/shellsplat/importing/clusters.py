"""Divides the samples over each column among its shells, each share small and flat enough for one Gaussian."""

from dataclasses import dataclass

import numpy as np

from shellsplat.core.arrays import Array, dot

# Greatest standard deviations of a cluster, in column spacings. A column's whole cell has 0.26 each way.
_LONGEST, _THICKEST = 0.43, 0.15


@dataclass(frozen=True, eq=False)
class Clusters:
    owners: Array  # [N] the cluster of each sample
    weights: Array  # [N]
    columns: Array  # [K] the column of each cluster

    def total(self, values: Array) -> Array:
        return np.bincount(self.owners, values, len(self.columns))

    def mean(self, values: Array) -> Array:
        """The weighted mean of `values` [N, D] in each cluster."""
        sums = np.stack([self.total(column * self.weights) for column in values.T], axis=1)
        return sums / np.maximum(self.total(self.weights), 1e-30)[:, None]

    def moments(self, points: Array) -> tuple[Array, Array]:
        means = self.mean(points)
        away = (points - means.astype(np.float32)[self.owners]).T
        products = self.mean((away[[0, 0, 0, 1, 1, 2]] * away[[0, 1, 2, 1, 2, 2]]).T)
        return means, products[:, [0, 1, 2, 1, 3, 4, 2, 4, 5]].reshape(-1, 3, 3)


def cluster(points: Array, weights: Array, columns: Array, spacings: Array, capacity: int) -> Clusters:
    """Starts from one cluster per column, and halves those that are too long or hold two sheets."""
    used, owners = np.unique(columns, return_inverse=True)
    clusters = Clusters(owners, weights, used)
    pending, active = np.arange(len(used)), np.arange(len(points))
    for _ in range(6 if capacity > 1 else 0):
        local = Clusters(np.searchsorted(pending, owners[active]), weights[active], clusters.columns[pending])
        means, covariances = local.moments(points[active])
        variances, axes = np.linalg.eigh(covariances)
        spread = np.sqrt(variances.clip(0)) / spacings[local.columns, None]
        excess = np.maximum(spread[:, 2] / _LONGEST, spread[:, 0] / _THICKEST)
        ranked = np.lexsort((-excess, local.columns))
        room = capacity - np.bincount(clusters.columns)[local.columns[ranked]]
        halved = np.sort(ranked[(excess[ranked] > 1) & (_rank(local.columns[ranked]) < room)])
        if not len(halved):
            break
        twins = np.full(len(pending), -1)
        twins[halved] = len(clusters.columns) + np.arange(len(halved))
        cut = np.where((spread[:, 2] > _LONGEST)[:, None], axes[..., 2], axes[..., 0])
        moving = twins[local.owners] >= 0
        active, parents = active[moving], local.owners[moving]
        beyond = dot(points[active] - means[parents], cut[parents]) > 0
        owners[active[beyond]] = twins[parents[beyond]]
        clusters = Clusters(owners, weights, np.append(clusters.columns, local.columns[halved]))
        pending = np.append(pending[halved], twins[halved])
    return clusters


def assign_shells(columns: Array, heights: Array, shells: Array) -> Array:
    """A shell for each Gaussian: the nearest that leaves those of one column in order on shells of their own."""
    order = np.lexsort((heights, columns))
    ordered, count = columns[order], len(shells)
    nearest, rank = np.abs(heights[order, None] - shells).argmin(axis=1), _rank(ordered)
    apart = ordered.astype(np.int64) * 4 * count  # keeps the running maximum within each column
    raised = np.maximum.accumulate(nearest - rank + apart) - apart + rank
    return np.minimum(raised, count - np.bincount(ordered)[ordered] + rank)[np.argsort(order)]


def _rank(groups: Array) -> Array:
    """Each item's place within its group, for sorted groups."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
