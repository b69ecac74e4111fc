"""Nested groups of similar Gaussians: the group that would lose most by merging is always the next to be split.

`groups_reference` states the rule, and `nested_groups` computes it quickly.
"""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.simd import LANES, load, store, total

# How much a difference in colour or in normal counts, against one in position of the group's own radius.
_COLOR_WEIGHT = 8.0
_NORMAL_WEIGHT = 1.3
_POWER_ITERATIONS = 3
_SAMPLED = 256  # members, at most, that a group's principal axis is found from
_LEAST_VARIANCE = np.float32(1e-12)

# A Gaussian's features fill two SIMD values: its position and mass, then its appearance.
_POSITION = slice(0, 3)
_MASS = 3
_APPEARANCE = slice(LANES, LANES + 6)
_WIDTH = 2 * LANES


def nested_groups(
    points: Array, colors: Array, normals: Array, masses: Array, labels: Array, counts: Sequence[int]
) -> tuple[Array, list[Array]]:
    """An order of the Gaussians, and for each count the bounds of about that many runs in it.

    Gaussians with different `labels` [N] never share a group.
    """
    order = np.argsort(labels, kind="stable").astype(np.int32)
    features = np.zeros((len(order), _WIDTH), np.float32)
    features[:, _POSITION] = points
    features[:, _MASS] = masses
    features[:, _APPEARANCE] = _appearance(colors, normals)
    bounds = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
    cuts = _split(features[order], order, bounds, max(counts))
    return order, [np.sort(np.concatenate([bounds, cuts[: max(count - len(bounds) + 1, 0)]])) for count in counts]


def groups_reference(
    points: Array, colors: Array, normals: Array, masses: Array, labels: Array, count: int
) -> list[Array]:
    """The members of each group. It finds axes from all members, so it differs on groups too large for that."""
    appearance = _appearance(colors, normals)

    def features(members: Array) -> Array:
        """About their mean, with appearance in units of the group's radius."""
        away, unlike = (each[members] - np.average(each[members], 0, masses[members]) for each in (points, appearance))
        variance = np.average(np.square(away).sum(axis=1), weights=masses[members])
        return np.hstack([away, np.sqrt(variance) * unlike])

    def loss(members: Array) -> float:
        return masses[members] @ np.square(features(members)).sum(axis=1)

    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    while len(groups) < min(count, len(points)):
        members = groups.pop(int(np.argmax([loss(group) for group in groups])))
        centered = features(members)
        axis = centered[np.square(centered).sum(axis=1).argmax()]
        for _ in range(_POWER_ITERATIONS):
            axis = np.where(centered @ axis > 0, masses[members], -masses[members]) @ centered
        groups += [members[centered @ axis > 0], members[centered @ axis <= 0]]
    return groups


def _appearance(colors: Array, normals: Array) -> Array:
    return np.hstack([_COLOR_WEIGHT * colors, _NORMAL_WEIGHT * normals])


@inline
def _row(features: Array, i: int) -> tuple[Any, Any]:
    return load(features, _WIDTH * i), load(features, _WIDTH * i + LANES)


@inline
def _put_row(features: Array, i: int, position: Any, appearance: Any) -> None:
    store(features, _WIDTH * i, position)
    store(features, _WIDTH * i + LANES, appearance)


@inline
def _from_mean(features: Array, i: int, mean: Array) -> tuple[Any, Any]:
    position, appearance = _row(features, i)
    mean_position, mean_appearance = _row(mean, 0)
    return position - mean_position, appearance - mean_appearance


@kernel
def _split(
    features: Array,  # [N, 16] reordered in place
    order: Array,  # [N] reordered with them
    bounds: Array,  # [labels + 1] of the first groups
    count: int,
) -> Array:
    """Returns where each split cut them, first split first."""
    mean = np.empty((1, _WIDTH), np.float32)
    heap = [(-_loss(features, start, stop, mean), start, stop) for start, stop in zip(bounds[:-1], bounds[1:])]
    heapq.heapify(heap)
    cuts = np.empty(count, np.int64)
    done = 0
    while len(heap) < count and heap[0][0] < 0:
        _, start, stop = heapq.heappop(heap)
        cut = _halve(features, order, start, stop, mean)
        cuts[done] = cut
        done += 1
        heapq.heappush(heap, (-_loss(features, start, cut, mean), start, cut))
        heapq.heappush(heap, (-_loss(features, cut, stop, mean), cut, stop))
    return cuts[:done]


@kernel
def _variances(
    features: Array,  # [N, 16]
    start: int,
    stop: int,
    mean: Array,  # [1, 16] out
) -> tuple[float, float, float]:
    """The group's mass, and its variance in position and in appearance."""
    mass = features[start, _MASS]
    positions, appearances = _row(features, start)
    positions = positions * mass
    appearances = appearances * mass
    for i in range(start + 1, stop):
        position, appearance = _row(features, i)
        mass += features[i, _MASS]
        positions = positions + position * features[i, _MASS]
        appearances = appearances + appearance * features[i, _MASS]
    _put_row(mean, 0, positions / mass, appearances / mass)
    in_position = positions - positions
    in_appearance = in_position
    for i in range(start, stop):
        away, unlike = _from_mean(features, i, mean)
        in_position = in_position + away * away * features[i, _MASS]
        in_appearance = in_appearance + unlike * unlike * features[i, _MASS]
    return mass, total(in_position) / mass + _LEAST_VARIANCE, total(in_appearance) / mass


@kernel
def _loss(
    features: Array,  # [N, 16]
    start: int,
    stop: int,
    mean: Array,  # [1, 16] scratch
) -> float:
    if stop - start < 2:
        return 0.0
    mass, in_position, in_appearance = _variances(features, start, stop, mean)
    return np.float64(mass) * in_position * (1 + in_appearance)


@kernel
def _halve(
    features: Array,  # [N, 16] reordered in place
    order: Array,  # [N] reordered with them
    start: int,
    stop: int,
    mean: Array,  # [1, 16] scratch
) -> int:
    """Cuts a group across its principal axis, found by power iteration from its farthest member."""
    variance = _variances(features, start, stop, mean)[1]
    position_axis, appearance_axis = _from_mean(features, start, mean)
    farthest = np.float32(-1)
    step = (stop - start) // _SAMPLED + 1
    for i in range(start, stop, step):
        away, unlike = _from_mean(features, i, mean)
        distance = total(away * away + unlike * unlike * variance)
        if distance > farthest:
            farthest = distance
            position_axis = away
            appearance_axis = unlike * variance
    for _ in range(_POWER_ITERATIONS if stop - start > 2 else 0):
        position_sum = position_axis - position_axis
        appearance_sum = position_sum
        for i in range(start, stop, step):
            away, unlike = _from_mean(features, i, mean)
            ahead = total(away * position_axis + unlike * appearance_axis) > 0
            weight = features[i, _MASS] if ahead else -features[i, _MASS]
            position_sum = position_sum + away * weight
            appearance_sum = appearance_sum + unlike * weight
        position_axis = position_sum
        appearance_axis = appearance_sum * variance
    cut = start
    for i in range(start, stop):
        away, unlike = _from_mean(features, i, mean)
        if total(away * position_axis + unlike * appearance_axis) > 0:
            position, appearance = _row(features, i)
            displaced_position, displaced_appearance = _row(features, cut)
            _put_row(features, i, displaced_position, displaced_appearance)
            _put_row(features, cut, position, appearance)
            order[i], order[cut] = order[cut], order[i]
            cut += 1
    return cut if start < cut < stop else (start + stop) // 2
