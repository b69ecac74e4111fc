"""Packs a ground with standing places and closed walking routes.

Everyone on a route moves at one speed and no two routes cross, so people never meet, however long the shot.
"""

import math
from dataclasses import dataclass

import numpy as np

from shellsplat.core.arrays import Array, Table, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.crowd.grounds import Lattice, is_firm, usable

SAMPLE = 0.12  # metres between a route's points, roughly
ROOM = 0.7  # metres that people keep between their centres
_TRIES = 12  # at a route from one corner, each smaller than the last
_BROAD_TRIES = 4  # the first of them, which may be more than two places across
_BREADTHS = (2, 2, 3, 4)  # places
_LONGEST = 14  # places
_LONGEST_ON_A_PATH = 40
_CROSSWISE = 0.45  # the share of routes that run along the columns
_ROUTE_LAG = 8  # places by which a motion may have to be behind its share, since a route takes many at once
_HIGHEST_STEP = 0.25  # metres
_SLACK = 1 / 2.6  # the share of the spare distance between places by which anyone may stray from theirs
_LEAST_HEADWAY = 1.2 * ROOM  # between walkers who are spread evenly
_SAFE_HEADWAY = 1.25 * ROOM  # beyond which they are spread unevenly
_CORNER_POINTS = 12
_LEAST_SAMPLES = 8
_MOST_SAMPLES = 4000
_WALKING_PACES = (0.82, 1.12)
_STANDING_PACES = (0.8, 1.2)


@dataclass(frozen=True, eq=False)
class Routes(Table):
    """The points of all routes, one after another. A standing place is a route of one point."""

    points: Array  # [P, 3]
    directions: Array  # [P, 2] unit


@dataclass(frozen=True, eq=False)
class Places(Table):
    """Where each person is on a route."""

    motions: Array  # [N] which motion
    firsts: Array  # [N] the route's first point
    samples: Array  # [N] how many points it has
    lengths: Array  # [N] metres around it
    starts: Array  # [N] the share of the way around at time 0
    paces: Array  # [N] of the motion's own speed


def pack(
    lattice: Lattice, count: int, shares: Array, travels: Array, random: np.random.Generator
) -> tuple[Routes, Places]:
    """`shares` is how common each motion is, and `travels` whether it covers ground."""
    free = usable(lattice)
    taken = np.zeros(len(shares))
    slack = min((lattice.step - ROOM) * _SLACK, 0.5 * lattice.step)  # how far anyone may be from their place
    loops: list[tuple[Array, int, int]] = []
    standing: list[tuple[int, int, int]] = []
    for row, column in np.argwhere(free).tolist():
        if lattice.filled and taken.sum() >= count:
            break
        if not free[row, column]:
            continue
        lack = shares * (taken.sum() + 1) - taken - np.where(travels, random.uniform(0, _ROUTE_LAG), 0)
        motion = int(np.argmax(np.where(shares > 0, lack, -np.inf)))
        if travels[motion] and (route := _loop(lattice, free, row, column, count - taken.sum(), random)):
            points, walkers = route
            loops.append((points, walkers, motion))
            taken[motion] += walkers
            continue
        if travels[motion] and shares[~travels].any():
            motion = int(np.argmax(np.where(~travels & (shares > 0), lack, -np.inf)))
        if not travels[motion]:
            standing.append((column, row, motion))
            taken[motion] += 1
    if taken.sum() < count:
        raise ShellsplatError(f"there is room for only {taken.sum():.0f} of {count} people at this spacing")
    parts = [_standing(lattice, np.array(standing), slack, random)] if standing else []
    parts += [_walking(*loop, slack, random) for loop in loops]
    offsets = np.cumsum([0, *(len(routes) for routes, _ in parts)])
    for offset, (_, places) in zip(offsets, parts):
        places.firsts[:] += offset
    places = Places.concatenate([places for _, places in parts])
    return Routes.concatenate([routes for routes, _ in parts]), places[np.sort(random.permutation(len(places))[:count])]


def _loop(
    lattice: Lattice, free: Array, row: int, column: int, wanted: float, random: np.random.Generator
) -> tuple[Array, int] | None:
    """A route around a free rectangle with that corner, and how many people it holds."""
    for attempt in range(_TRIES):
        longest = max(2, int((_LONGEST_ON_A_PATH if lattice.lengthwise else _LONGEST) * (1 - attempt / (_TRIES - 1))))
        width = int(random.integers(longest // 2, longest) + 1)
        height = 2 if lattice.lengthwise or attempt >= _BROAD_TRIES else int(random.choice(_BREADTHS))
        if not lattice.lengthwise and random.uniform() < _CROSSWISE:
            width, height = height, width
        if lattice.filled:  # keep the far edge of a grid tidy
            height = min(height, max(2, math.ceil(wanted / lattice.shape[1])))
        block = free[row : row + height, column : column + width]
        rim = np.ones((height, width), bool)
        rim[1:-1, 1:-1] = False
        if block.shape == rim.shape and block[rim].all():
            points = lattice.world(_outline(width - 1, height - 1, SAMPLE / 2 / lattice.step) + np.array([column, row]))
            if np.abs(points[:, 2] - np.roll(points[:, 2], 1)).max() < _HIGHEST_STEP:
                block[rim] = False
                length = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum()
                return points[:: random.choice((-1, 1))], min(int(rim.sum()), int(length / _LEAST_HEADWAY))
    return None


def _outline(width: int, height: int, step: float) -> Array:
    """Points around a rectangle whose corners are rounded by half a place."""
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, _CORNER_POINTS)) * np.pi / 2
    centers = np.array([(width - 0.5, height - 0.5), (0.5, height - 0.5), (0.5, 0.5), (width - 0.5, 0.5)])
    arcs = centers[:, None] + 0.5 * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return _evenly(arcs.reshape(-1, 2), step)[0]


def _evenly(loop: Array, step: float) -> tuple[Array, float]:
    """Points about `step` apart around a closed line, and its length."""
    closed = np.vstack([loop, loop[:1]])
    lengths = np.append(0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum())
    along = np.linspace(0, lengths[-1], int(np.clip(lengths[-1] / step, _LEAST_SAMPLES, _MOST_SAMPLES)), endpoint=False)
    return np.column_stack([np.interp(along, lengths, axis) for axis in closed.T]), lengths[-1]


def _walking(loop: Array, places: int, motion: int, slack: float, random: np.random.Generator) -> tuple[Routes, Places]:
    points, length = _evenly(loop, SAMPLE)
    directions = normalized((np.roll(points, -2, axis=0) - np.roll(points, 2, axis=0))[:, :2])
    play = min(max(length / places - _SAFE_HEADWAY, 0) / 2, 2 * slack)
    starts = (np.arange(places) / places + random.uniform(-play, play, places) / length + random.uniform()) % 1
    return Routes(points, directions), Places(
        motions=np.full(places, motion),
        firsts=np.zeros(places, int),
        samples=np.full(places, len(points)),
        lengths=np.full(places, length),
        starts=starts,
        paces=np.full(places, random.uniform(*_WALKING_PACES)),
    )


def _standing(lattice: Lattice, cells: Array, slack: float, random: np.random.Generator) -> tuple[Routes, Places]:
    """`cells` [N, 3] hold a column, a row and a motion."""
    count = len(cells)
    angles = random.uniform(0, 2 * np.pi, (2, count))
    away, facing = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    shifted = cells[:, :2] + away * slack / lattice.step * np.sqrt(random.uniform(size=(count, 1)))
    points = np.where(is_firm(lattice, shifted)[:, None], lattice.world(shifted), lattice.world(cells[:, :2] * 1.0))
    return Routes(points, facing), Places(
        motions=cells[:, 2],
        firsts=np.arange(count),
        samples=np.ones(count, int),
        lengths=np.zeros(count),
        starts=np.zeros(count),
        paces=random.uniform(*_STANDING_PACES, count),
    )
