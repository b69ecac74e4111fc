"""Divides the samples over each site among its depth ranks, each share small and flat enough for one Gaussian."""

from dataclasses import dataclass

import numpy as np

from shellsplat.core.arrays import Array, dot

# Greatest standard deviations of a cluster, in spacings. A site's whole cell has 0.26 each way.
_LONGEST = 0.43
_THICKEST = 0.15
_MOST_HALVINGS = 6
_UPPER_TRIANGLE = np.triu_indices(3)
_SYMMETRIC = [0, 1, 2, 1, 3, 4, 2, 4, 5]  # a 3 x 3 matrix from that triangle


@dataclass(frozen=True, eq=False)
class Clusters:
    labels: Array  # [N] the cluster of each sample
    weights: Array  # [N]
    sites: Array  # [K] the site of each cluster

    def total(self, values: Array) -> Array:
        return np.bincount(self.labels, values, len(self.sites))

    def mean(self, values: Array) -> Array:
        """The weighted mean of `values` [N, D] in each cluster."""
        sums = np.stack([self.total(column * self.weights) for column in values.T], axis=1)
        return sums / np.maximum(self.total(self.weights), 1e-30)[:, None]

    def moments(self, points: Array) -> tuple[Array, Array]:
        """The means [K, 3] and covariances [K, 3, 3]."""
        means = self.mean(points)
        centered = (points - means.astype(np.float32)[self.labels]).T
        rows, columns = _UPPER_TRIANGLE
        products = self.mean((centered[rows] * centered[columns]).T)
        return means, products[:, _SYMMETRIC].reshape(-1, 3, 3)


def cluster(points: Array, weights: Array, sites: Array, spacings: Array, capacity: int) -> Clusters:
    """Starts from one cluster per site, and halves those that are too long or hold two sheets, up to `capacity`."""
    used, labels = np.unique(sites, return_inverse=True)
    clusters = Clusters(labels, weights, used)
    pending = np.arange(len(used))  # the clusters that may still need halving
    active = np.arange(len(points))  # their samples
    for _ in range(_MOST_HALVINGS if capacity > 1 else 0):
        local = Clusters(np.searchsorted(pending, labels[active]), weights[active], clusters.sites[pending])
        means, covariances = local.moments(points[active])
        variances, axes = np.linalg.eigh(covariances)
        spread = np.sqrt(variances.clip(0)) / spacings[local.sites, None]
        excess = np.maximum(spread[:, 2] / _LONGEST, spread[:, 0] / _THICKEST)
        worst_first = np.lexsort((-excess, local.sites))
        room = capacity - np.bincount(clusters.sites)[local.sites[worst_first]]
        halved = np.sort(worst_first[(excess[worst_first] > 1) & (_places(local.sites[worst_first]) < room)])
        if not len(halved):
            break
        twins = np.full(len(pending), -1)
        twins[halved] = len(clusters.sites) + np.arange(len(halved))
        cut_normals = np.where((spread[:, 2] > _LONGEST)[:, None], axes[..., 2], axes[..., 0])
        moving = twins[local.labels] >= 0
        active = active[moving]
        parents = local.labels[moving]
        beyond = dot(points[active] - means[parents], cut_normals[parents]) > 0
        labels[active[beyond]] = twins[parents[beyond]]
        clusters = Clusters(labels, weights, np.append(clusters.sites, local.sites[halved]))
        pending = np.append(pending[halved], twins[halved])
    return clusters


def depth_ranks(sites: Array, heights: Array, rank_heights: Array) -> Array:
    """For each Gaussian, the nearest rank that leaves those of one site in order, on different ranks."""
    count = len(rank_heights)
    order = np.lexsort((heights, sites))
    ordered = sites[order]
    nearest = np.abs(heights[order, None] - rank_heights).argmin(axis=1)
    places = _places(ordered)
    apart = ordered.astype(np.int64) * 4 * count  # keeps the running maximum within each site
    raised = np.maximum.accumulate(nearest - places + apart) - apart + places
    return np.minimum(raised, count - np.bincount(ordered)[ordered] + places)[np.argsort(order)]


def _places(groups: Array) -> Array:
    """Each item's place within its group, for sorted groups."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)
