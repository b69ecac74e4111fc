"""Patterns for dyes. They are functions of points [N, 3] on the default body in the bind pose, in metres."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shellsplat.body.landmarks import BUST_POINT
from shellsplat.core.arrays import Array, smoothstep


class _Bars(NamedTuple):
    period: float
    duty: float  # the share of it in the accent colour


_SOFT_EDGE = 0.003  # half its width
_STRIPES = _Bars(0.06, 0.42)
_PINSTRIPES = _Bars(0.028, 0.3)
_CHECK = _Bars(0.055, 0.45)
_SLEEVE_CHECK = _Bars(0.05, 0.45)
_CHECK_STRENGTH = 0.45  # of one bar, which doubles where two cross
_BAND_CENTER = float(BUST_POINT[2]) + 0.019
_BAND_HALF_HEIGHT = 0.05

_TRUNK_AXIS = -0.03  # along Y
_TRUNK_RADIUS = 0.14
_SLEEVE_START = 0.19  # from the middle of the body
_SLEEVE_SHARPNESS = 60  # of the bend there, for each metre
_SLEEVE_FADE = 0.03  # along the arm, over which the trunk's check gives way to the sleeve's
_ARM_SLOPE = 0.6
_HIPS_TO_ARMS = (1.13, 1.2)  # of |X| + Z, a diagonal that passes between them
_AROUND_SLEEVE = np.array([0.3, 1, 0.5], np.float32)  # a direction across the left arm

_BLOTCH_SEED = 5
_BLOTCH_WAVES = 14
_BLOTCH_FREQUENCY = 140  # radians a metre
_BLOTCH_EDGE = (1.2, 2.2)  # of the waves' sum

_CROWN = -0.04  # along Y
_STRAND_COUNTS = (23, 47, 83, 139)  # around the head, for each of the waves that are summed
_STRAND_STRENGTH = np.float32(0.55)
_STRAND_WAVINESS = np.float32(0.03)  # radians around the head
_STRAND_WAVE_FREQUENCY = 25  # radians for each metre down


def pattern_shares(name: str, points: Array) -> Array:
    """[N] how much of the accent colour each point takes."""
    return _PATTERNS[name](points)


def strands(points: Array) -> Array:
    """[N] fine streaks of about unit strength that run down from the crown."""
    x, y, z = points.T
    around = np.arctan2(x, _CROWN - y) + _STRAND_WAVINESS * np.sin(_STRAND_WAVE_FREQUENCY * z)
    return _STRAND_STRENGTH * np.sum([np.sin(count * around + count) for count in _STRAND_COUNTS], axis=0)


def _bars(positions: Array, bars: _Bars) -> Array:
    from_middle = np.abs(positions / bars.period % 1 - 0.5) * bars.period
    return _within(from_middle, bars.period * bars.duty / 2)


def _within(distances: Array, limit: float) -> Array:
    return smoothstep(limit + _SOFT_EDGE, limit - _SOFT_EDGE, distances)


def _along_arm(points: Array) -> Array:
    """How far out along a sleeve each point is. It is zero on the trunk and the legs."""
    x = np.abs(points[:, 0])
    beyond_shoulder = np.logaddexp(0, (x - _SLEEVE_START) * _SLEEVE_SHARPNESS) / _SLEEVE_SHARPNESS
    return beyond_shoulder * smoothstep(*_HIPS_TO_ARMS, x + points[:, 2])


def _levels(points: Array) -> Array:
    """Heights whose contours ring the trunk, and also the arms, which slope down and out."""
    return points[:, 2] - _ARM_SLOPE * _along_arm(points)


def _check(points: Array) -> Array:
    x, y, z = points.T
    on_trunk = _bars(np.arctan2(x, _TRUNK_AXIS - y) * _TRUNK_RADIUS, _CHECK)
    on_sleeve = _bars(np.column_stack([np.abs(x), y, z]) @ _AROUND_SLEEVE, _SLEEVE_CHECK)
    upright = on_trunk + smoothstep(0, _SLEEVE_FADE, _along_arm(points)) * (on_sleeve - on_trunk)
    return _CHECK_STRENGTH * (_bars(_levels(points), _CHECK) + upright)


def _blotches(points: Array) -> Array:
    waves = np.random.default_rng(_BLOTCH_SEED).normal(size=(3, _BLOTCH_WAVES)).astype(np.float32)
    waves *= _BLOTCH_FREQUENCY / np.linalg.norm(waves, axis=0)
    phases = waves[0]
    return smoothstep(*_BLOTCH_EDGE, np.sin(points @ waves + phases).sum(axis=1))


_PATTERNS: dict[str, Callable[[Array], Array]] = {
    "plain": lambda points: np.zeros(len(points), np.float32),
    "stripes": lambda points: _bars(_levels(points), _STRIPES),
    "pinstripes": lambda points: _bars(_levels(points), _PINSTRIPES),
    "check": _check,
    "band": lambda points: _within(np.abs(points[:, 2] - _BAND_CENTER), _BAND_HALF_HEIGHT),
    "blotches": _blotches,
}
PATTERNS = tuple(_PATTERNS)
