"""The built-in motions. Each is a function of the phase, from 0 to 1, and loops.

The numbers in them are animation data: degrees for the terms of limbs.py, and metres for root motion.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.core.rotations import from_degrees
from shellsplat.motion.gait import Gait, stepping
from shellsplat.motion.limbs import ANKLE_HEIGHT, JointRotations, arm, both, gaze, leg, planted, right, trunk
from shellsplat.motion.motion import Motion
from shellsplat.motion.presets import HANDS

_FPS = 30
_WALK = Gait(stride=1.2, stance=0.61, lead=0.255, strike=16, push=50, lift=0.012, track=0.078)
_JOG = Gait(stride=1.75, stance=0.36, lead=0.2, strike=8, push=52, lift=0.17, track=0.065)
_FEET = (0.115, -0.01, 9), (-0.11, 0.01, -8)


def _cycle(phase: Array, times: int = 1, peak: float = 0) -> Array:
    """A wave from -1 to 1, which is highest at the phase `peak`."""
    return np.cos(2 * np.pi * times * (phase - peak))


def _keyed(phase: Array, keys: dict[float, float | tuple[float, ...]]) -> Array:
    """Eases from each key's value to the next."""
    times = list(keys)
    values = np.array(list(keys.values()), float)
    eased = np.stack([smoothstep(a, b, phase) for a, b in zip(times, times[1:])], axis=1)
    return values[0] + eased @ np.diff(values, axis=0)


def _walk(phase: Array) -> tuple[JointRotations, Array]:
    swing = _cycle(phase)
    lag = _cycle(phase, peak=0.06)
    sway = _cycle(phase, peak=0.28)
    root_motion = np.column_stack([0.017 * sway, 0 * phase, -0.0195 + 0.016 * _cycle(phase, 2, 0.285)])
    roll = 2.5 * _cycle(phase, peak=0.16)
    rotations = stepping(_WALK, phase, from_degrees(2, -roll, -5 * swing), root_motion)
    rotations |= trunk(1, roll, 9 * swing) | gaze(-2, 0, -3.5 * swing) | both(HANDS["relaxed"])
    rotations |= arm(77, -4 - 15 * swing, 22 - 10 * lag) | right(arm(77, -4 + 15 * swing, 22 + 10 * lag))
    return rotations, root_motion


def _jog(phase: Array) -> tuple[JointRotations, Array]:
    swing = _cycle(phase, peak=-0.08)
    roll = 3 * _cycle(phase, peak=0.16)
    root_motion = np.column_stack([0.01 * _cycle(phase, peak=0.2), 0 * phase, -0.036 - 0.03 * _cycle(phase, 2, 0.16)])
    rotations = stepping(_JOG, phase, from_degrees(7, -roll, -6 * swing), root_motion)
    rotations |= trunk(3, roll, 17 * swing) | gaze(-7, 0, -10 * swing) | both(HANDS["fist"])
    # An arm turns in only as it comes forward, or its fist would pass through the waist.
    left_arm, right_arm = (arm(72, -13 - 27 * back, 90 - 12 * back, 8 - 14 * back) for back in (swing, -swing))
    rotations |= left_arm | right(right_arm)
    return rotations, root_motion


def _idle(phase: Array) -> tuple[JointRotations, Array]:
    sway = _cycle(phase, peak=0.25)
    breath = _cycle(phase, 2)
    root_motion = np.column_stack([0.018 * sway, 0.005 * _cycle(phase, 2, 0.1), np.full(len(phase), -0.0062)])
    rotations = planted(from_degrees(0, -1.6 * sway, 1.5 * _cycle(phase)), root_motion, *_FEET)
    rotations |= trunk(0.9 * breath, 2 * sway) | gaze(-breath, 0, 9 * _cycle(phase, peak=0.4)) | both(HANDS["relaxed"])
    return rotations | arm(77 + breath, 1, 14 + sway) | right(arm(77 + breath, -1, 13 - sway)), root_motion


def _wave(phase: Array) -> tuple[JointRotations, Array]:
    beat = _cycle(phase, 3)
    sway = _cycle(phase)
    root_motion = np.column_stack([0.015 + 0.006 * sway, 0 * phase, np.full(len(phase), -0.0062)])
    rotations = planted(from_degrees(0, -1.5, 0 * phase), root_motion, *_FEET)
    rotations |= trunk(0, 4 + 0.5 * beat) | gaze(-2, -5, sway)
    waving = arm(38 + 3 * beat, 0, 112, -76 + 13 * _cycle(phase, 3, 0.02), palm=5, wrist=-8) | HANDS["open"]
    return rotations | arm() | HANDS["relaxed"] | right(waving), root_motion


def _kick(phase: Array) -> tuple[JointRotations, Array]:
    """A front snap kick with the rear leg, from a guard and back."""
    shifted = _keyed(phase, {0.08: 0, 0.3: 1, 0.58: 1, 0.86: 0})
    struck = _keyed(phase, {0.3: 0, 0.42: 1, 0.46: 1, 0.6: 0})
    root_motion = np.outer(shifted, (0.06, -0.15, 0.028)) + np.outer(struck, (0, -0.05, 0)) + (0, 0.01, -0.058)
    pelvis = from_degrees(-8 * shifted - 17 * struck, 3 * shifted, -24 + 28 * shifted + 8 * struck)
    rotations = planted(pelvis, root_motion, (0.11, -0.2, 4), (0, 0, 0))
    down = (-0.15, 0.22, ANKLE_HEIGHT)
    chambered = (-0.06, -0.42, 0.62)
    out = (-0.02, -0.98, 1.08)
    ankle = _keyed(phase, {0.18: down, 0.34: chambered, 0.43: out, 0.46: out, 0.58: chambered, 0.78: down})
    ankle[:, 2] += 0.14 * (_keyed(phase, {0.17: 0, 0.25: 1, 0.34: 0, 0.58: 0, 0.7: 1, 0.79: 0}))
    airborne = _keyed(phase, {0.19: 0, 0.34: 1, 0.58: 1, 0.77: 0})
    foot = from_degrees(32 * airborne - 92 * struck, 0, -28 * (1 - airborne))
    knee_towards = np.array([-0.4, -1, 0]) + np.outer(airborne, (0.4, 0.5, 1.5))
    rotations |= leg("right", pelvis, root_motion, ankle, foot, knee_towards)
    rotations |= trunk(8 + 8 * struck, 0, 10 - 16 * shifted) | gaze(8 * shifted, 0, 14 - 14 * shifted)
    rear_arm = arm(76 - 14 * airborne, 20 - 42 * struck, 124 - 44 * struck, 20 - 50 * airborne)  # clear of the knee
    guard = arm(72, 38 - 8 * struck, 108, 16) | right(rear_arm)
    return rotations | guard | both(HANDS["fist"]), root_motion


class _Loop(NamedTuple):
    animate: Callable[[Array], tuple[JointRotations, Array]]  # from phases [T] to rotations, and root motion [T, 3]
    frames: int
    stride: float = 0  # metres that one cycle covers


_MOTIONS = {
    "idle": _Loop(_idle, 180),
    "walk": _Loop(_walk, 32, _WALK.stride),
    "jog": _Loop(_jog, 22, _JOG.stride),
    "wave": _Loop(_wave, 54),
    "kick": _Loop(_kick, 54),
}
NAMES = tuple(_MOTIONS)


@cache
def built_in(name: str, fps: float = _FPS) -> Motion:
    """At another frame rate, the cycle takes the whole number of frames that is nearest its usual time."""
    loop = _MOTIONS[name]
    count = max(2, round(loop.frames * fps / _FPS))
    rotations, root_motion = loop.animate(np.arange(count) / count)
    quats = np.stack([np.broadcast_to(rotation, (count, 4)) for rotation in rotations.values()], axis=1)
    stride = np.array([0, -loop.stride, 0]) / STANDARD.hip_height
    return Motion(name, tuple(rotations), quats, root_motion / STANDARD.hip_height, fps, loops=True, stride=stride)
