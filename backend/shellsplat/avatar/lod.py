"""Levels of detail: each group of Gaussians becomes one that hides as much, in the same mean colour."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.clustering import nested_groups
from shellsplat.avatar.dressing import Dressed
from shellsplat.body.skinning import SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.vectors import axes, cross, dot, from_axes, plus, put3, put4, row3, row4, scaled

LEAST = 50
_APART = 0.15  # metres that the legs are taken to be spread by, so that no group spans both
# Found by search against full-detail pictures: how much of its members' optical mass a merged Gaussian keeps, the most
# that it may widen to do so, how much of their depth it keeps, and how far it sinks for its width, so as not to swell.
_TUNING = np.array([0.75, 1.65, 0.7, 0.08], np.float32)


def simplify(avatar: Avatar, count: int) -> Avatar:
    """The avatar drawn with at most `count` Gaussians. Any edit brings back the full detail."""
    if count < LEAST:
        raise ShellsplatError(f"an avatar needs at least {LEAST} Gaussians, not {count}")
    dressed = avatar.dressed
    if count >= len(dressed.gaussians):
        return avatar
    ((gaussians, skin_weights, _, members),) = merged(dressed, dressed.labels.layers, [count])
    simpler = replace(avatar)
    vars(simpler)["dressed"] = Dressed(dressed.skeleton, gaussians, skin_weights, dressed.labels[members])
    return simpler


def merged(
    dressed: Dressed, roots: Array, counts: Sequence[int], extra: Array | None = None
) -> list[tuple[Gaussians, SkinWeights, Array, Array]]:
    """For each count: Gaussians in the order of their `roots`, their influences, mean of `extra`, and one member."""
    own, names = dressed.gaussians, dressed.skeleton.names
    masses = own.opacities * np.prod(own.scales, axis=1) / (own.scales.min(axis=1) + 1e-12) + np.float32(1e-12)
    sides = np.array([("left" in name) - ("right" in name) for name in names], np.float32)
    points = own.means.copy()
    points[:, 0] += _APART * (sides[dressed.skin_weights.joints] * dressed.skin_weights.weights).sum(axis=1)
    normals = rotations.rotate(own.quats, np.array([0, 0, 1], np.float32))
    order, levels = nested_groups(points, own.colors, normals, masses, roots.astype(int), counts)
    extra = np.zeros(len(own), np.float32) if extra is None else extra
    sources = (
        *own[order].columns().values(),
        *dressed.skin_weights[order].columns().values(),
        masses[order],
        extra[order],
    )
    found = []
    for bounds in levels:
        count = len(bounds) - 1
        gaussians = Gaussians(*(np.empty((count, *each.shape[1:]), np.float32) for each in own.columns().values()))
        skin_weights, means = (
            SkinWeights(np.zeros((count, 4), np.uint8), np.zeros((count, 4), "f")),
            np.empty(count, "f"),
        )
        _merge(bounds, _TUNING, *sources, *gaussians.columns().values(), *skin_weights.columns().values(), means)
        found.append((gaussians, skin_weights, means, order[bounds[:-1]]))
    return found


@kernel
def _merge(
    bounds: Array, tuning: Array, means: Array, quats: Array, scales: Array, opacities: Array, colors: Array,
    joints: Array, weights: Array, masses: Array, extra: Array, new_means: Array, new_quats: Array, new_scales: Array,
    new_opacities: Array, new_colors: Array, new_joints: Array, new_weights: Array, new_extra: Array,
) -> None:  # fmt: skip
    kept_mass, most_spread, kept_depth, inset = tuning
    covariance, frame, shares = np.empty((3, 3)), np.empty((3, 3)), np.zeros(joints.max() + 1, np.float32)
    for group in range(len(bounds) - 1):
        a, b = bounds[group], bounds[group + 1]
        mass = masses[a:b].sum()
        center = color = normal = scaled(row3(means, a), np.float32(0))
        covariance[:], shares[:], new_extra[group] = 0, 0, 0
        for i in range(a, b):
            share = masses[i] / mass
            center, color = plus(center, row3(means, i), share), plus(color, row3(colors, i), share)
            new_extra[group] += share * extra[i]
            for k in range(4):
                shares[joints[i, k]] += share * weights[i, k]
        for i in range(a, b):
            share, own = masses[i] / mass, axes(row4(quats, i))
            normal = plus(normal, own[2], share)
            _add_outer(covariance, plus(row3(means, i), center, np.float32(-1)), share)
            for k in range(3):
                _add_outer(covariance, own[k], share * scales[i, k] ** 2)
        for k in range(4):
            new_joints[group, k] = strongest = shares.argmax()
            new_weights[group, k], shares[strongest] = shares[strongest], 0
        new_weights[group] /= new_weights[group].sum()
        put3(new_colors, group, color)
        if b - a == 1:
            new_means[group], new_quats[group], new_scales[group], new_opacities[group] = (
                means[a],
                quats[a],
                scales[a],
                opacities[a],
            )
            continue
        long, wide, thin = _principal_axes(covariance, frame)
        x, z = row3(frame, 0), row3(frame, 2)
        z = scaled(z, 1.0 if dot(z, normal) > 0 else -1.0)
        spread = min(max(math.sqrt(kept_mass * mass / (long * wide)), 1.0), most_spread)
        put3(new_means, group, plus(center, z, -inset * (spread - 1) * wide * dot(z, normal)))
        put4(new_quats, group, from_axes(x, cross(z, x), z))
        put3(new_scales, group, (spread * long, spread * wide, max(kept_depth * thin, 0.12 * spread * wide)))
        new_opacities[group] = min(mass / (spread**2 * long * wide), 1.0)


@inline
def _add_outer(matrix: Array, v: tuple[float, float, float], weight: float) -> None:
    for row in range(3):
        for column in range(3):
            matrix[row, column] += weight * v[row] * v[column]


@kernel
def _principal_axes(covariance: Array, frame: Array) -> tuple[float, float, float]:
    """Standard deviations, largest first, with their axes in the rows of `frame`. By Jacobi rotations."""
    frame[:] = 0
    frame[0, 0] = frame[1, 1] = frame[2, 2] = 1
    for turn in range(9):
        p, q = turn % 3, (turn + 1) % 3
        gap, coupling = covariance[p, p] - covariance[q, q], 2 * covariance[p, q]
        tangent = coupling / (gap + math.copysign(math.sqrt(gap * gap + coupling * coupling) + 1e-30, gap))
        cosine = 1 / math.sqrt(1 + tangent * tangent)
        _turn_rows(frame, p, q, cosine, tangent * cosine)
        _turn_rows(covariance, p, q, cosine, tangent * cosine)
        _turn_rows(covariance.T, p, q, cosine, tangent * cosine)
    for p, q in ((0, 1), (1, 2), (0, 1)):
        if covariance[p, p] < covariance[q, q]:
            covariance[p, p], covariance[q, q] = covariance[q, q], covariance[p, p]
            _turn_rows(frame, p, q, 0.0, 1.0)
    least = 1e-14
    return math.sqrt(covariance[0, 0] + least), math.sqrt(covariance[1, 1] + least), math.sqrt(abs(covariance[2, 2]))


@inline
def _turn_rows(matrix: Array, p: int, q: int, cosine: float, sine: float) -> None:
    for k in range(3):
        first, second = matrix[p, k], matrix[q, k]
        matrix[p, k], matrix[q, k] = cosine * first + sine * second, cosine * second - sine * first
