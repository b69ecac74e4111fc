"""Nested groups of similar Gaussians: the group that would lose most by merging is always the next to be split."""

import heapq
from collections.abc import Sequence

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import kernel
from shellsplat.core.simd import load, store, total

# How much a difference in colour or in normal counts, against one in position of the group's own radius.
_COLOR, _NORMAL = 8.0, 1.3


def nested_groups(
    points: Array, colors: Array, normals: Array, masses: Array, roots: Array, counts: Sequence[int]
) -> tuple[Array, list[Array]]:
    """An order of the Gaussians, and for each count the bounds of about that many runs in it.

    Gaussians with different `roots` never share a group.
    """
    order = np.argsort(roots, kind="stable").astype(np.int32)
    rows = np.zeros((len(order), 16), np.float32)  # two registers: position and mass, then colour and normal
    rows[:, :3], rows[:, 3], rows[:, 8:11], rows[:, 11:14] = points, masses, _COLOR * colors, _NORMAL * normals
    bounds = np.flatnonzero(np.diff(roots[order], prepend=-1, append=-1))
    cuts = _split(rows[order], order, bounds, max(counts))
    return order, [np.sort(np.concatenate([bounds, cuts[: max(count - len(bounds) + 1, 0)]])) for count in counts]


@kernel
def _split(rows: Array, order: Array, bounds: Array, count: int) -> Array:
    """Reorders `rows` and `order` in place. Returns where each split cut them, first split first."""
    work = np.empty((3, 16), np.float32)
    heap = [(-_loss(rows, a, b, work), a, b) for a, b in zip(bounds[:-1], bounds[1:])]
    heapq.heapify(heap)
    cuts = np.empty(count, np.int64)
    done = 0
    while len(heap) < count and heap[0][0] < 0:
        _, a, b = heapq.heappop(heap)
        cuts[done] = cut = _halve(rows, order, a, b, work)
        done += 1
        heapq.heappush(heap, (-_loss(rows, a, cut, work), a, cut))
        heapq.heappush(heap, (-_loss(rows, cut, b, work), cut, b))
    return cuts[:done]


@kernel
def _spread(rows: Array, a: int, b: int, work: Array) -> tuple[float, float, float]:
    """The group's mass, and its variance in position and in look. Leaves its mean in `work[0]`."""
    mass = rows[a, 3]
    place, look = load(rows, 16 * a) * mass, load(rows, 16 * a + 8) * mass
    for i in range(a + 1, b):
        mass += rows[i, 3]
        place, look = place + load(rows, 16 * i) * rows[i, 3], look + load(rows, 16 * i + 8) * rows[i, 3]
    place, look = place / mass, look / mass
    store(work, 0, place)
    store(work, 8, look)
    places = looks = place - place
    for i in range(a, b):
        away, unlike = load(rows, 16 * i) - place, load(rows, 16 * i + 8) - look
        places, looks = places + away * away * rows[i, 3], looks + unlike * unlike * rows[i, 3]
    return mass, total(places) / mass + np.float32(1e-12), total(looks) / mass


@kernel
def _loss(rows: Array, a: int, b: int, work: Array) -> float:
    if b - a < 2:
        return 0.0
    mass, in_place, in_look = _spread(rows, a, b, work)
    return np.float64(mass) * in_place * (1 + in_look)


@kernel
def _halve(rows: Array, order: Array, a: int, b: int, work: Array) -> int:
    """Cuts a group across its principal axis, found by power iteration from its farthest member."""
    size = _spread(rows, a, b, work)[1]
    place, look = load(work, 0), load(work, 8)
    along, tone, farthest = place - place, place - place, np.float32(-1)
    step = (b - a) // 256 + 1
    for i in range(a, b, step):
        away, unlike = load(rows, 16 * i) - place, load(rows, 16 * i + 8) - look
        distance = total(away * away + unlike * unlike * size)
        if distance > farthest:
            along, tone, farthest = away, unlike * size, distance
    for _ in range(3 * (b - a > 2)):
        pull = tug = place - place
        for i in range(a, b, step):
            away, unlike = load(rows, 16 * i) - place, load(rows, 16 * i + 8) - look
            side = rows[i, 3] if total(away * along + unlike * tone) > 0 else -rows[i, 3]
            pull, tug = pull + away * side, tug + unlike * side
        along, tone = pull, tug * size
    cut = a
    for i in range(a, b):
        first, second = load(rows, 16 * i), load(rows, 16 * i + 8)
        if total((first - place) * along + (second - look) * tone) > 0:
            store(rows, 16 * i, load(rows, 16 * cut))
            store(rows, 16 * i + 8, load(rows, 16 * cut + 8))
            store(rows, 16 * cut, first)
            store(rows, 16 * cut + 8, second)
            order[i], order[cut] = order[cut], order[i]
            cut += 1
    return cut if a < cut < b else (a + b) // 2
