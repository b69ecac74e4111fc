"""The mean, covariance and normal of each group of Gaussians."""

import math
from typing import NamedTuple

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians, normals_or
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.vectors import ONE, ZERO, axes, cross, dot, from_axes, plus, put3, put4, row3, row4, scaled

_THIRD_AXIS = np.array([0, 0, 1], np.float32)
_JACOBI_ROTATIONS = 9
_LEAST_VARIANCE = 1e-14


class Moments(NamedTuple):
    """Of M groups of Gaussians, each member weighted by its optical mass."""

    means: Array  # [M, 3]
    quats: Array  # [M, 4] the principal axes of the covariance. The third is on the side of `normals`.
    deviations: Array  # [M, 3] along those axes, largest first
    normals: Array  # [M, 3] the mean of the members' normals, which is short where the surface curves


def surface_normals(gaussians: Gaussians) -> Array:
    """[N, 3]. A generated Gaussian's is its third axis."""
    if "normal" in gaussians.attributes and gaussians.attributes["normal"].any(axis=1).all():
        return gaussians.attributes["normal"]
    return normals_or(gaussians, rotations.rotate(gaussians.quats, _THIRD_AXIS))


def group_moments(members: Gaussians, shares: Array, bounds: Array) -> tuple[Moments, Array]:
    """Of the runs of `members` between `bounds` [M + 1]. Also returns the member that is nearest each one's mean."""
    count = len(bounds) - 1
    moments = Moments(*(np.empty((count, width), np.float32) for width in (3, 4, 3, 3)))
    nearest = np.empty(count, np.int64)
    _group_moments(
        bounds, members.means, members.quats, members.scales, surface_normals(members), shares, moments, nearest
    )
    return moments, nearest


def group_moments_reference(members: Gaussians, shares: Array, bounds: Array) -> tuple[Array, Array, Array]:
    """The means [M, 3], covariances [M, 3, 3] and normals [M, 3] that `group_moments` finds."""

    def mean(values: Array) -> Array:
        return np.add.reduceat(np.einsum("n,n...->n...", shares.astype(float), values), bounds[:-1])

    means = mean(members.means)
    away = members.means - np.repeat(means, np.diff(bounds), axis=0)
    frames = rotations.to_matrices(members.quats)
    spans = frames * members.scales[:, None]
    return means, mean(spans @ spans.mT + away[:, :, None] * away[:, None]), mean(surface_normals(members))


@kernel
def _group_moments(
    bounds: Array,  # [M + 1]
    means: Array,  # [N, 3] group by group
    quats: Array,  # [N, 4]
    scales: Array,  # [N, 3]
    normals: Array,  # [N, 3]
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
            normal = plus(normal, row3(normals, i), shares[i])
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
