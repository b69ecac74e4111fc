"""Works out which axis of a capture points up."""

import numpy as np

from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.rotations import IDENTITY, from_degrees, inverse, rotate
from shellsplat.motion.capture import Capture, sampled_frames

# How each choice of up axis rotates into ours.
UP_AXES = {"z": IDENTITY, "y": from_degrees(x=90), "x": from_degrees(y=-90), "-y": from_degrees(x=-90)}
_DIRECTIONS = {name: rotate(inverse(turn), np.array([0.0, 0, 1])) for name, turn in UP_AXES.items()}
_COMMONEST = "y"
_UPRIGHT_COSINE = 0.85
_ON_FLOOR = (-0.1, 0.15)  # metres between which the lowest joint lies
_LYING = (0.02, 0.3)  # and the shoulders, hips and ankles of someone who lies there
_MIN_TRAVEL = 0.5  # metres
_MAX_SLOPE = 0.3
# The cost of a guess.
_LEAN_COST = 0.6
_MAX_OFF_FLOOR_COST = 0.35
_UNUSUAL_COST = 0.2


def guess_up(capture: Capture, matches: dict[str, int], scale: float, usual: str | None) -> str:
    """`scale` converts to metres. `usual` is the format's habit, or None if only the zero pose can suggest one.

    A zero pose that stands along an axis settles it, unless the frames show the person standing along another.
    """
    positions = capture.positions[sampled_frames(len(capture.positions))] * scale
    shoulders, hips, ankles = _levels(positions, matches)
    body = normalized(shoulders - ankles)
    declared = None if usual else _zero_pose_up(capture, matches)

    def uprightness(name: str) -> float:
        return float(dot(body, _DIRECTIONS[name]).mean())

    def lowest(name: str) -> Array:
        return (positions @ _DIRECTIONS[name]).min(axis=1)

    def cost(name: str) -> float:
        off_floor = min(np.median(np.abs(lowest(name))), _MAX_OFF_FLOOR_COST)
        unusual = name != (usual or declared or _COMMONEST)
        return _LEAN_COST * (1 - uprightness(name)) + off_floor + _UNUSUAL_COST * unusual

    if declared is None:
        return min(UP_AXES, key=cost)
    standing = max(UP_AXES, key=uprightness)
    if uprightness(standing) < _UPRIGHT_COSINE:
        return declared
    travel = np.ptp(hips, axis=0).max()
    walks = travel > _MIN_TRAVEL and np.ptp(hips @ _DIRECTIONS[standing]) < _MAX_SLOPE * travel
    heights = np.median(np.stack([shoulders, hips, ankles]) @ _DIRECTIONS[declared], axis=1)
    lies = _LYING[0] < heights.min() and heights.max() < _LYING[1]
    stands = _ON_FLOOR[0] < np.median(lowest(standing)) < _ON_FLOOR[1]
    return standing if (walks or stands) and not lies else declared


def _levels(positions: Array, matches: dict[str, int]) -> list[Array]:
    """The middles of the shoulders, the hips and the ankles."""
    pairs = ([matches[f"left_{name}"], matches[f"right_{name}"]] for name in ("shoulder", "hip", "ankle"))
    return [positions[..., pair, :].mean(axis=-2) for pair in pairs]


def _zero_pose_up(capture: Capture, matches: dict[str, int]) -> str | None:
    shoulders, hips, ankles = _levels(capture.rest, matches)
    halves = normalized(np.array([shoulders - hips, hips - ankles]))
    return next((name for name, up in _DIRECTIONS.items() if (halves @ up).min() > _UPRIGHT_COSINE), None)
