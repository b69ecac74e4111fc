"""Walking and running, on the spot. Feet roll from heel to ball over a floor that moves at one speed."""

from dataclasses import dataclass

import numpy as np

from shellsplat.body.standard import BALL, HEEL, STANDARD
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.core.rotations import from_degrees, multiply, rotate
from shellsplat.motion.limbs import Turns, leg


@dataclass(frozen=True)
class Gait:
    stride: float  # metres per cycle
    stance: float  # the share of the cycle that a foot is down
    lead: float  # metres ahead of the hip at which the foot lands
    strike: float  # degrees that the toes are up on landing
    push: float  # and the heel on leaving
    lift: float  # metres
    track: float  # metres from the middle to each foot


def stepping(gait: Gait, phase: Array, pelvis: Array, root_motion: Array) -> Turns:
    """The pelvis and legs. The left foot lands at phase 0."""
    turns = {"pelvis": pelvis}
    for side, sign, start in (("left", 1, 0.0), ("right", -1, 0.5)):
        ankle, pitch, toes = _foot(gait, (phase - start) % 1, sign)
        foot = multiply(from_degrees(z=5 * sign), from_degrees(x=pitch))
        turns |= leg(side, pelvis, root_motion, ankle, foot, np.array([0.06 * sign, -1, 0]))
        turns[f"{side}_foot"] = from_degrees(x=-toes)
    return turns


def _grounded(gait: Gait, phase: Array, sign: int) -> tuple[Array, Array]:
    """The ankle and the foot's pitch, while it is down."""
    share = phase / gait.stance
    pitch = gait.push * ((share - 0.48) / 0.52).clip(0) ** 2.2 - gait.strike * (1 - share / 0.2).clip(0) ** 2
    pivot = np.where(pitch[:, None] < 0, HEEL, BALL)
    rolled = rotate(from_degrees(z=5 * sign), pivot - rotate(from_degrees(x=pitch), pivot))
    flat = np.array([sign * gait.track, -gait.lead, STANDARD.joint("left_ankle")[2]])
    return flat + np.outer(phase, (0, gait.stride, 0)) + rolled, pitch


def _foot(gait: Gait, phase: Array, sign: int) -> tuple[Array, Array, Array]:
    """The ankle, the foot's pitch and the toes' bend. The swing leaves and meets the floor without a jolt."""
    down, pitch = _grounded(gait, phase, sign)
    step, span = 1e-4, 1 - gait.stance
    (leaving, left, landed, _), _ = _grounded(gait, np.array([gait.stance - step, gait.stance, 0, step]), sign)
    t = ((phase - gait.stance) / span).clip(0)[:, None]
    swing = left + smoothstep(0, 1, t) * (landed - left)
    swing += t * (1 - t) ** 3 * (left - leaving) / step * span - t**3 * (1 - t) * (0, 0.6 * gait.stride * span, 0)
    swing[:, 2] += gait.lift * np.sin(np.pi * t[:, 0] ** 0.8) ** 2
    t, airborne = t[:, 0], phase > gait.stance
    swung = gait.push + 100 * t * (1 - t) ** 4 - (gait.push + gait.strike) * smoothstep(0.05, 0.95, t)
    toes = np.where(airborne, gait.push * smoothstep(0.4, 0, t), pitch.clip(0))
    return np.where(airborne[:, None], swing, down), np.where(airborne, swung, pitch), toes
