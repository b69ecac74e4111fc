"""Levels of detail: each group of Gaussians becomes one that hides as much, in the same mean colour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shellsplat.avatar.clustering import nested_groups
from shellsplat.body.skinning import JOINTS_PER_GAUSSIAN, SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, normalized
from shellsplat.core.attributes import Merge, attribute
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.vectors import axes, cross, dot, from_axes, plus, put3, put4, row3, row4, scaled

# Found by search against full-detail pictures.
_KEPT_MASS = 0.75  # of its members' optical mass, by a merged Gaussian
_MOST_SPREAD = 1.65  # that it may widen by to keep that
_KEPT_DEPTH = 0.7  # of its members' depth
_INSET = 0.08  # how far it sinks for its width, so that the figure does not swell
_LEAST_THICKNESS = 0.12  # of its width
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


def merge(gaussians: Gaussians, labels: Array, counts: Sequence[int], points: Array | None = None) -> list[Level]:
    """A level for each count. Gaussians with different `labels` [N] are never merged.

    `points` [N, 3] stand in for the means in deciding which are neighbours.
    """
    areas = np.prod(gaussians.scales, axis=1) / (gaussians.scales.min(axis=1) + _NO_MASS)
    masses = gaussians.opacities * areas + _NO_MASS
    normals = rotations.rotate(gaussians.quats, np.array([0, 0, 1], np.float32))
    points = gaussians.means if points is None else points
    order, partitions = nested_groups(points, gaussians.colors, normals, masses, labels.astype(int), counts)
    columns = (gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities, masses)
    members = [column.take(order, axis=0) for column in columns]
    levels = []
    for bounds in partitions:
        count = len(bounds) - 1
        means, quats, scales = (np.empty((count, width), np.float32) for width in (3, 4, 3))
        opacities = np.empty(count, np.float32)
        nearest = np.empty(count, np.int64)
        shares = np.empty(len(order), np.float32)
        _match_moments(bounds, *members, means, quats, scales, opacities, nearest, shares)
        uncolored = Gaussians(means, quats, scales, opacities, np.zeros((count, 3), np.float32))
        level = Level(uncolored, order[nearest], order, bounds, shares)
        attributes = {name: level.merged(name, values) for name, values in gaussians.attributes.items()}
        merged = replace(uncolored, colors=level.mean(gaussians.colors), attributes=attributes)
        levels.append(replace(level, gaussians=merged))
    return levels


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
def _match_moments(
    bounds: Array,  # [M + 1]
    member_means: Array,  # [N, 3] group by group
    member_quats: Array,  # [N, 4]
    member_scales: Array,  # [N, 3]
    member_opacities: Array,  # [N]
    masses: Array,  # [N]
    means: Array,  # [M, 3] out
    quats: Array,  # [M, 4] out
    scales: Array,  # [M, 3] out
    opacities: Array,  # [M] out
    nearest: Array,  # [M] out
    shares: Array,  # [N] out
) -> None:
    covariance = np.empty((3, 3))
    frame = np.empty((3, 3))
    for group in range(len(means)):
        first = bounds[group]
        end = bounds[group + 1]
        if end - first == 1:
            means[group] = member_means[first]
            quats[group] = member_quats[first]
            scales[group] = member_scales[first]
            opacities[group] = member_opacities[first]
            nearest[group] = first
            shares[first] = 1
            continue
        mass = masses[first:end].sum()
        center = normal = scaled(row3(member_means, first), np.float32(0))
        for i in range(first, end):
            shares[i] = masses[i] / mass
            center = plus(center, row3(member_means, i), shares[i])
        covariance[:] = 0
        least_distance = np.inf
        nearest[group] = first
        for i in range(first, end):
            directions = axes(row4(member_quats, i))
            away = plus(row3(member_means, i), center, np.float32(-1))
            normal = plus(normal, directions[2], shares[i])
            _add_outer(covariance, away, shares[i])
            for k in range(3):
                _add_outer(covariance, directions[k], shares[i] * member_scales[i, k] ** 2)
            if dot(away, away) < least_distance:
                least_distance = dot(away, away)
                nearest[group] = i
        long, wide, thin = _principal_axes(covariance, frame)
        x = row3(frame, 0)
        z = scaled(row3(frame, 2), 1.0 if dot(row3(frame, 2), normal) > 0 else -1.0)
        spread = min(max(math.sqrt(_KEPT_MASS * mass / (long * wide)), 1.0), _MOST_SPREAD)
        put3(means, group, plus(center, z, -_INSET * (spread - 1) * wide * dot(z, normal)))
        put4(quats, group, from_axes(x, cross(z, x), z))
        put3(scales, group, (spread * long, spread * wide, max(_KEPT_DEPTH * thin, _LEAST_THICKNESS * spread * wide)))
        opacities[group] = min(mass / (spread**2 * long * wide), 1.0)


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
