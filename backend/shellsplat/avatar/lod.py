"""Levels of detail: each group of Gaussians becomes one that hides as much, in the same mean colour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shellsplat.avatar.clustering import nested_groups
from shellsplat.avatar.moments import Moments, group_moments, surface_normals
from shellsplat.body.skinning import JOINTS_PER_GAUSSIAN, SkinWeights
from shellsplat.core import harmonics
from shellsplat.core.arrays import Array, normalized, smoothstep
from shellsplat.core.attributes import Merge, attribute
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import kernel

# Found by search against full-detail pictures.
_KEPT_MASS = 0.62  # of its members' optical mass, by a merged Gaussian
_MOST_SPREAD = 1.77  # that it may widen by to keep that
_HALF_SPREAD_AT = 0.04  # metres. Larger ones widen less, as they would stand out from the silhouette.
_CURVED_SHRINK = 0.25  # of the size of one whose members wrap right round a limb
_KEPT_DEPTH = 0.38  # of its members' depth
_LEAST_THICKNESS = 0.23  # of its width
_INSET_FOR_WIDTH = 0.09  # how far it sinks for the width that it gains, so that the figure does not swell
_INSET_FOR_DEPTH = 0.45
_HOLLOW = (2.0, 4.0)  # widths from its nearest member, over which it fades out
# A scan's Gaussians are faint and overlap many deep. Groups that kept their colours apart would cover one another.
_SCANNED_SHARE = 0.1  # of a piece, at least. The rest fills in what was never seen.
_SCAN_COLOR_WEIGHT = 0.13  # of the usual one
_SCAN_KEPT_MASS = 0.45
_SCAN_KEPT_DEPTH = 0.6
_NO_MASS = np.float32(1e-12)


@dataclass(frozen=True, eq=False)
class Level:
    """M merged Gaussians, in the order of their labels, and the N that they came from."""

    gaussians: Gaussians
    nearest: Array  # [M] the member that is nearest each one's centre
    order: Array  # [N] the members, group by group
    bounds: Array  # [M + 1] where each group starts among them
    shares: Array  # [N] of its group's optical mass that each of them has

    @property
    def owners(self) -> Array:
        """[N] the merged Gaussian that stands for each original one."""
        owners = np.empty(len(self.order), np.int64)
        owners[self.order] = np.repeat(np.arange(len(self.nearest)), np.diff(self.bounds))
        return owners

    def least(self, costs: Array) -> Array:
        """[M] the member of each group whose cost [N] is lowest."""
        ordered = costs[self.order]
        lowest = np.repeat(np.minimum.reduceat(ordered, self.bounds[:-1]), np.diff(self.bounds))
        candidates = np.flatnonzero(ordered == lowest)
        return self.order[candidates[np.searchsorted(candidates, self.bounds[:-1])]]

    def mean(self, values: Array) -> Array:
        """From a value for each original Gaussian, [N] or [N, D], to one for each merged one."""
        means = np.zeros((len(self.nearest), values[:1].size), np.float32)
        columns = np.require(values, np.float32, ["C", "W"]).reshape(len(values), means.shape[1])
        _mean(self.order, self.bounds, self.shares, columns, means)
        return means.reshape(len(means), *values.shape[1:])

    def merged(self, name: str, values: Array) -> Array:
        """An attribute other than harmonics, by its own rule."""
        rule = attribute(name).merge
        if rule is Merge.NEAREST:
            return values[self.nearest]
        return normalized(self.mean(values)) if rule is Merge.DIRECTION else self.mean(values)

    def skin_weights(self, members: SkinWeights) -> SkinWeights:
        """For skinning the merged Gaussians directly."""
        joints = np.zeros((len(self.nearest), JOINTS_PER_GAUSSIAN), members.joints.dtype)
        weights = np.zeros(joints.shape, np.float32)
        _strongest_joints(self.order, self.bounds, self.shares, members.joints, members.weights, joints, weights)
        return SkinWeights(joints, weights)


def merge(gaussians: Gaussians, labels: Array, counts: Sequence[int], points: Array | None = None) -> list[Level]:
    """A level for each count. Gaussians with different `labels` [N] are never merged.

    `points` [N, 3] stand in for the means in deciding which are neighbours.
    """
    areas = np.prod(gaussians.scales, axis=1) / (gaussians.scales.min(axis=1) + _NO_MASS)
    masses = gaussians.opacities * areas + _NO_MASS
    normals = surface_normals(gaussians)
    points = gaussians.means if points is None else points
    labels = labels.astype(int)
    in_scan = _in_scan(gaussians, labels)
    colors = gaussians.colors * np.where(in_scan, np.float32(_SCAN_COLOR_WEIGHT), np.float32(1))[:, None]
    order, partitions = nested_groups(points, colors, normals, masses, labels, counts)
    members = replace(gaussians, attributes={"normal": normals})[order]
    coefficients = harmonics.world_coefficients(gaussians.attributes, gaussians.quats)
    masses = masses[order]
    levels = []
    for bounds in partitions:
        sizes = np.diff(bounds)
        totals = np.add.reduceat(masses, bounds[:-1])
        shares = masses / np.repeat(totals, sizes)
        moments, nearest = group_moments(members, shares, bounds)
        hollows = np.linalg.norm(members.means[nearest] - moments.means, axis=1)
        merged = _covering(moments, totals, hollows, in_scan[order[nearest]])
        for name in ("means", "quats", "scales", "opacities"):  # a group of one stays as it was
            getattr(merged, name)[sizes == 1] = getattr(members, name)[nearest[sizes == 1]]
        level = Level(merged, order[nearest], order, bounds, shares)
        others = harmonics.without_bands(gaussians.attributes)
        attributes = {name: level.merged(name, values) for name, values in others.items()}
        attributes |= harmonics.own_frame_attributes(level.mean(coefficients), merged.quats)
        if "uncompensated" in attributes:  # merged ones are seen from afar, where they would swell
            attributes["uncompensated"][sizes > 1] = 0
        colored = replace(merged, colors=level.mean(gaussians.colors), attributes=attributes)
        levels.append(replace(level, gaussians=colored))
    return levels


def _in_scan(gaussians: Gaussians, labels: Array) -> Array:
    """[N] whether those with the same label come from a scan."""
    flags = gaussians.attributes.get("uncompensated", gaussians.default("uncompensated"))
    return (np.bincount(labels, flags) > _SCANNED_SHARE * np.bincount(labels))[labels]


def _covering(moments: Moments, masses: Array, hollows: Array, in_scan: Array) -> Gaussians:
    """Black Gaussians that hide about what the groups do. With the groups' own moments, they would leave gaps.

    `hollows` [M] are the distances from their means to their nearest members. A few crumbs on each of two legs would
    otherwise be drawn as a streak between them.
    """
    long, wide, thin = moments.deviations.T
    flatness = np.linalg.norm(moments.normals, axis=1)
    kept_mass = np.where(in_scan, np.float32(_SCAN_KEPT_MASS), np.float32(_KEPT_MASS))
    kept_depth = np.where(in_scan, np.float32(_SCAN_KEPT_DEPTH), np.float32(_KEPT_DEPTH))
    spread = np.sqrt(kept_mass * masses / (long * wide)).clip(1, _MOST_SPREAD)
    shrink = 1 - _CURVED_SHRINK * (1 - flatness)
    length, width = (shrink * side * (1 + (spread - 1) / (1 + (side / _HALF_SPREAD_AT) ** 2)) for side in (long, wide))
    depth = np.maximum(kept_depth * thin, _LEAST_THICKNESS * width)
    inset = _INSET_FOR_WIDTH * (width - wide) + _INSET_FOR_DEPTH * thin
    means = moments.means - inset[:, None] * moments.normals
    opacities = (masses / (length * width)).clip(None, 1) * (1 - smoothstep(*_HOLLOW, hollows / wide))
    return Gaussians(means, moments.quats, np.column_stack([length, width, depth]), opacities, np.zeros_like(means))


@kernel
def _mean(
    order: Array,  # [N]
    bounds: Array,  # [M + 1]
    shares: Array,  # [N]
    values: Array,  # [N, D]
    means: Array,  # [M, D] out, zero on entry
) -> None:
    for group in range(len(means)):
        for i in range(bounds[group], bounds[group + 1]):
            for d in range(values.shape[1]):
                means[group, d] += shares[i] * values[order[i], d]


@kernel
def _strongest_joints(
    order: Array,  # [N]
    bounds: Array,  # [M + 1]
    shares: Array,  # [N]
    member_joints: Array,  # [N, K]
    member_weights: Array,  # [N, K]
    joints: Array,  # [M, 4] out
    weights: Array,  # [M, 4] out
) -> None:
    totals = np.zeros(int(member_joints.max()) + 1, np.float32)
    for group in range(len(joints)):
        totals[:] = 0
        for i in range(bounds[group], bounds[group + 1]):
            for k in range(member_joints.shape[1]):
                totals[member_joints[order[i], k]] += shares[i] * member_weights[order[i], k]
        for k in range(joints.shape[1]):
            strongest = totals.argmax()
            joints[group, k] = strongest
            weights[group, k] = totals[strongest]
            totals[strongest] = 0
        weights[group] /= weights[group].sum()
