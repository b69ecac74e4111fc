"""Levels of detail: each group of Gaussians becomes one that hides as much, in the same mean colour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.clustering import nested_groups
from shellsplat.body.skinning import JOINTS_PER_GAUSSIAN, SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, normalized, smoothstep
from shellsplat.core.attributes import Merge, attribute
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.vectors import ONE, ZERO, axes, cross, dot, from_axes, plus, put3, put4, row3, row4, scaled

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
_THIRD_AXIS = np.array([0, 0, 1], np.float32)
_NO_MASS = np.float32(1e-12)
_JACOBI_ROTATIONS = 9
_LEAST_VARIANCE = 1e-14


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
        _mean(self.order, self.bounds, self.shares, np.array(values, np.float32).reshape(len(values), -1), means)
        return means.reshape(len(means), *values.shape[1:])

    def merged(self, name: str, values: Array) -> Array:
        """An attribute, by its own rule."""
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


class Moments(NamedTuple):
    """Of M groups of Gaussians, each member weighted by its optical mass."""

    means: Array  # [M, 3]
    quats: Array  # [M, 4] the principal axes of the covariance. The third is on the side of `normals`.
    deviations: Array  # [M, 3] along those axes, largest first
    normals: Array  # [M, 3] the mean of the members' third axes, which is short where the surface curves


def merge(gaussians: Gaussians, labels: Array, counts: Sequence[int], points: Array | None = None) -> list[Level]:
    """A level for each count. Gaussians with different `labels` [N] are never merged.

    `points` [N, 3] stand in for the means in deciding which are neighbours.
    """
    areas = np.prod(gaussians.scales, axis=1) / (gaussians.scales.min(axis=1) + _NO_MASS)
    masses = gaussians.opacities * areas + _NO_MASS
    normals = rotations.rotate(gaussians.quats, _THIRD_AXIS)
    points = gaussians.means if points is None else points
    order, partitions = nested_groups(points, gaussians.colors, normals, masses, labels.astype(int), counts)
    members = replace(gaussians, attributes={})[order]
    masses = masses[order]
    levels = []
    for bounds in partitions:
        sizes = np.diff(bounds)
        totals = np.add.reduceat(masses, bounds[:-1])
        shares = masses / np.repeat(totals, sizes)
        moments, nearest = group_moments(members, shares, bounds)
        merged = _covering(moments, totals, np.linalg.norm(members.means[nearest] - moments.means, axis=1))
        for name in ("means", "quats", "scales", "opacities"):  # a group of one stays as it was
            getattr(merged, name)[sizes == 1] = getattr(members, name)[nearest[sizes == 1]]
        level = Level(merged, order[nearest], order, bounds, shares)
        attributes = {name: level.merged(name, values) for name, values in gaussians.attributes.items()}
        colored = replace(merged, colors=level.mean(gaussians.colors), attributes=attributes)
        levels.append(replace(level, gaussians=colored))
    return levels


def group_moments(members: Gaussians, shares: Array, bounds: Array) -> tuple[Moments, Array]:
    """Of the runs of `members` between `bounds` [M + 1]. Also returns the member that is nearest each one's mean."""
    count = len(bounds) - 1
    moments = Moments(*(np.empty((count, width), np.float32) for width in (3, 4, 3, 3)))
    nearest = np.empty(count, np.int64)
    _group_moments(bounds, members.means, members.quats, members.scales, shares, moments, nearest)
    return moments, nearest


def group_moments_reference(members: Gaussians, shares: Array, bounds: Array) -> tuple[Array, Array, Array]:
    """The means [M, 3], covariances [M, 3, 3] and normals [M, 3] that `group_moments` finds."""

    def mean(values: Array) -> Array:
        return np.add.reduceat(np.einsum("n,n...->n...", shares.astype(float), values), bounds[:-1])

    means = mean(members.means)
    away = members.means - np.repeat(means, np.diff(bounds), axis=0)
    frames = rotations.to_matrices(members.quats)
    spans = frames * members.scales[:, None]
    return means, mean(spans @ spans.mT + away[:, :, None] * away[:, None]), mean(frames[..., 2])


def _covering(moments: Moments, masses: Array, hollows: Array) -> Gaussians:
    """Black Gaussians that hide about what the groups do. With the groups' own moments, they would leave gaps.

    `hollows` [M] are the distances from their means to their nearest members. A few crumbs on each of two legs would
    otherwise be drawn as a streak between them.
    """
    long, wide, thin = moments.deviations.T
    flatness = np.linalg.norm(moments.normals, axis=1)
    spread = np.sqrt(_KEPT_MASS * masses / (long * wide)).clip(1, _MOST_SPREAD)
    shrink = 1 - _CURVED_SHRINK * (1 - flatness)
    length, width = (shrink * side * (1 + (spread - 1) / (1 + (side / _HALF_SPREAD_AT) ** 2)) for side in (long, wide))
    depth = np.maximum(_KEPT_DEPTH * thin, _LEAST_THICKNESS * width)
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


@kernel
def _group_moments(
    bounds: Array,  # [M + 1]
    means: Array,  # [N, 3] group by group
    quats: Array,  # [N, 4]
    scales: Array,  # [N, 3]
    shares: Array,  # [N]
    moments: Moments,  # out
    nearest: Array,  # [M] out
) -> None:
    covariance = np.empty((3, 3))
    frame = np.empty((3, 3))
    for group in range(len(nearest)):
        first = bounds[group]
        end = bounds[group + 1]
        center = (ZERO, ZERO, ZERO)
        for i in range(first, end):
            center = plus(center, row3(means, i), shares[i])
        normal = (ZERO, ZERO, ZERO)
        covariance[:] = 0
        least_distance = np.inf
        nearest[group] = first
        for i in range(first, end):
            directions = axes(row4(quats, i))
            away = plus(row3(means, i), center, -ONE)
            normal = plus(normal, directions[2], shares[i])
            _add_outer(covariance, away, shares[i])
            for k in range(3):
                _add_outer(covariance, directions[k], shares[i] * scales[i, k] ** 2)
            if dot(away, away) < least_distance:
                least_distance = dot(away, away)
                nearest[group] = i
        put3(moments.deviations, group, _principal_axes(covariance, frame))
        x = row3(frame, 0)
        z = scaled(row3(frame, 2), 1.0 if dot(row3(frame, 2), normal) > 0 else -1.0)
        put3(moments.means, group, center)
        put4(moments.quats, group, from_axes(x, cross(z, x), z))
        put3(moments.normals, group, normal)


@inline
def _add_outer(matrix: Array, v: tuple[float, float, float], weight: float) -> None:
    for row in range(3):
        for column in range(3):
            matrix[row, column] += weight * v[row] * v[column]


@kernel
def _principal_axes(
    covariance: Array,  # [3, 3] diagonalised in place
    frame: Array,  # [3, 3] out, an axis in each row
) -> tuple[float, float, float]:
    """Standard deviations, largest first. By Jacobi rotations."""
    frame[:] = 0
    frame[0, 0] = frame[1, 1] = frame[2, 2] = 1
    for rotation in range(_JACOBI_ROTATIONS):
        p = rotation % 3
        q = (rotation + 1) % 3
        gap = covariance[p, p] - covariance[q, q]
        coupling = 2 * covariance[p, q]
        tangent = coupling / (gap + math.copysign(math.sqrt(gap * gap + coupling * coupling) + 1e-30, gap))
        cosine = 1 / math.sqrt(1 + tangent * tangent)
        _turn_rows(frame, p, q, cosine, tangent * cosine)
        _turn_rows(covariance, p, q, cosine, tangent * cosine)
        _turn_rows(covariance.T, p, q, cosine, tangent * cosine)
    for p, q in ((0, 1), (1, 2), (0, 1)):
        if covariance[p, p] < covariance[q, q]:
            covariance[p, p], covariance[q, q] = covariance[q, q], covariance[p, p]
            _turn_rows(frame, p, q, 0.0, 1.0)
    long = math.sqrt(covariance[0, 0] + _LEAST_VARIANCE)
    wide = math.sqrt(covariance[1, 1] + _LEAST_VARIANCE)
    return long, wide, math.sqrt(abs(covariance[2, 2]))


@inline
def _turn_rows(matrix: Array, p: int, q: int, cosine: float, sine: float) -> None:
    for k in range(3):
        first = matrix[p, k]
        second = matrix[q, k]
        matrix[p, k] = cosine * first + sine * second
        matrix[q, k] = cosine * second - sine * first
