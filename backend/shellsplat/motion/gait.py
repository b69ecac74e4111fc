"""Walking and running, on the spot. Feet roll from heel to ball over a floor that moves at one speed."""

from dataclasses import dataclass

import numpy as np

from shellsplat.body.standard import BALL, HEEL
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.core.rotations import from_degrees, multiply, rotate
from shellsplat.motion.limbs import ANKLE_HEIGHT, JointRotations, leg

_TOE_OUT = 5  # degrees
_KNEE_OUT = 0.06  # sideways, for each unit forwards
# As shares of the stance: the sole is flat between these two.
_SOLE_DOWN = 0.2
_HEEL_OFF = 0.48
_HEEL_RISE_POWER = 2.2
# As shares of the swing.
_TOES_STRAIGHT = 0.4
_PITCH_EASING = (0.05, 0.95)
_LIFT_POWER = 0.8  # under 1, the foot is highest early
_FOLLOW_THROUGH = 100  # scales the pitch that the foot gains after it leaves the floor
_LANDING_SPEED = 0.6  # of the floor's
_STEP = 1e-4  # in phase, for a finite difference


@dataclass(frozen=True)
class Gait:
    stride: float  # metres per cycle
    stance: float  # the share of the cycle that a foot is down
    lead: float  # metres ahead of the hip at which the foot lands
    strike: float  # degrees that the toes are up on landing
    push: float  # and the heel on leaving
    lift: float  # metres
    track: float  # metres from the middle to each foot


def stepping(gait: Gait, phase: Array, pelvis: Array, root_motion: Array) -> JointRotations:
    """The pelvis and legs. The left foot lands at phase 0."""
    rotations = {"pelvis": pelvis}
    for side, sign, start in (("left", 1, 0.0), ("right", -1, 0.5)):
        ankle, pitch, toes = _foot(gait, (phase - start) % 1, sign)
        foot = multiply(from_degrees(z=_TOE_OUT * sign), from_degrees(x=pitch))
        rotations |= leg(side, pelvis, root_motion, ankle, foot, np.array([_KNEE_OUT * sign, -1, 0]))
        rotations[f"{side}_foot"] = from_degrees(x=-toes)
    return rotations


def _grounded(gait: Gait, phase: Array, sign: int) -> tuple[Array, Array]:
    """The ankle and the foot's pitch, while it is down."""
    share = phase / gait.stance
    heel_rise = ((share - _HEEL_OFF) / (1 - _HEEL_OFF)).clip(0) ** _HEEL_RISE_POWER
    toe_rise = (1 - share / _SOLE_DOWN).clip(0) ** 2
    pitch = gait.push * heel_rise - gait.strike * toe_rise
    pivot = np.where(pitch[:, None] < 0, HEEL, BALL)
    rolled = rotate(from_degrees(z=_TOE_OUT * sign), pivot - rotate(from_degrees(x=pitch), pivot))
    flat = np.array([sign * gait.track, -gait.lead, ANKLE_HEIGHT])
    return flat + np.outer(phase, (0, gait.stride, 0)) + rolled, pitch


def _foot(gait: Gait, phase: Array, sign: int) -> tuple[Array, Array, Array]:
    """The ankle, the foot's pitch and the toes' bend. The swing leaves and meets the floor without a jolt."""
    stance_ankle, stance_pitch = _grounded(gait, phase, sign)
    (before_take_off, take_off, landing), _ = _grounded(gait, np.array([gait.stance - _STEP, gait.stance, 0]), sign)
    duration = 1 - gait.stance
    take_off_velocity = (take_off - before_take_off) / _STEP * duration
    landing_velocity = (0, _LANDING_SPEED * gait.stride * duration, 0)

    t = ((phase - gait.stance) / duration).clip(0)
    swing_ankle = take_off + np.outer(smoothstep(0, 1, t), landing - take_off)
    swing_ankle += np.outer(t * (1 - t) ** 3, take_off_velocity) - np.outer(t**3 * (1 - t), landing_velocity)
    swing_ankle[:, 2] += gait.lift * np.sin(np.pi * t**_LIFT_POWER) ** 2
    follow_through = _FOLLOW_THROUGH * t * (1 - t) ** 4
    swing_pitch = gait.push + follow_through - (gait.push + gait.strike) * smoothstep(*_PITCH_EASING, t)

    airborne = phase > gait.stance
    toes = np.where(airborne, gait.push * smoothstep(_TOES_STRAIGHT, 0, t), stance_pitch.clip(0))
    return np.where(airborne[:, None], swing_ankle, stance_ankle), np.where(airborne, swing_pitch, stance_pitch), toes
