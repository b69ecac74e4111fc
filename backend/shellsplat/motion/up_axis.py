"""Works out which axis of a capture points up."""

import numpy as np

from shellsplat.body.joints import BODY, SIDES
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.rotations import IDENTITY, from_degrees, inverse, rotate
from shellsplat.motion.capture import Capture, sampled_frames

# How each choice of up axis rotates into ours.
UP_AXES = {"z": IDENTITY, "y": from_degrees(x=90), "x": from_degrees(y=-90), "-y": from_degrees(x=-90)}
_DIRECTIONS = {name: rotate(inverse(turn), np.array([0.0, 0, 1])) for name, turn in UP_AXES.items()}
_COMMONEST = "y"
_UPRIGHT_COSINE = 0.85
_ON_FEET_COSINE = 0.5
_ON_FLOOR = (-0.1, 0.18)  # metres between which a joint that bears weight lies
_HIGHEST_SOLE = 0.5  # SMPL's origin is above its pelvis, so its figures seem to float
_LYING = (-0.03, 0.12)  # and the lowest one of someone who lies on the floor
_LOWEST_HIPS = 0.06
_MIN_TRAVEL = 0.5  # metres
_WALKING_SLOPE = 0.3  # at most, as a share of the travel
_CLIMBING_SLOPE = 0.8  # at least
# The cost of a guess. Standing on the floor along the usual axis is free.
_LEAN_COST = 0.6  # on the feet, for each unit by which the cosine falls
_ON_ARMS_COST = 0.45
_OFF_FLOOR_COST = 0.35
_TOPPLING_ANGLE = 40  # degrees of lean off the floor, which cost 1 - 1/e
_CLIMBING_COST = 0.3
_UNUSUAL_COST = 0.2


def guess_up(capture: Capture, matches: dict[str, int], scale: float, usual: str | None) -> str:
    """`scale` converts to metres. `usual` is the format's habit, or None if only the zero pose can suggest one.

    A zero pose that stands along an axis settles it, unless the frames show the person standing along another.
    Without one, people are taken to be upright, unless they lie or lean on the floor.
    """
    bones = {joint: bone for joint, bone in matches.items() if joint in BODY}
    positions = capture.positions[sampled_frames(len(capture.positions))] * scale
    guesses = {name: _Guess(positions, bones, direction) for name, direction in _DIRECTIONS.items()}
    declared = None if usual else _zero_pose_up(capture, bones)
    if declared is None:
        return min(guesses, key=lambda name: guesses[name].cost() + _UNUSUAL_COST * (name != (usual or _COMMONEST)))
    standing = max(guesses, key=lambda name: guesses[name].cosines.mean())
    return standing if guesses[standing].stands_or_walks() and not guesses[declared].lies() else declared


class _Guess:
    """How the person in `positions` [T, J, 3] would lie if `up` were up."""

    def __init__(self, positions: Array, bones: dict[str, int], up: Array) -> None:
        shoulders, hips, ankles = _levels(positions, bones)
        self.heights = {joint: positions[:, bone] @ up for joint, bone in bones.items()}
        self.lowest = np.min(list(self.heights.values()), axis=0)
        self.hip_heights = hips @ up
        self.cosines = dot(normalized(shoulders - ankles), up)
        travel = np.ptp(hips, axis=0).max()
        self.slope = np.ptp(self.hip_heights) / travel if travel > _MIN_TRAVEL else None

    def cost(self) -> float:
        leans = np.degrees(np.arccos(self.cosines.clip(0, 1)))
        costs = _OFF_FLOOR_COST + 1 - np.exp(-leans / _TOPPLING_ANGLE)
        costs[self._is_on_arms()] = _ON_ARMS_COST
        is_on_feet = (self.cosines > _ON_FEET_COSINE) & (self.lowest > _ON_FLOOR[0]) & (self.lowest < _HIGHEST_SOLE)
        costs[is_on_feet] = _LEAN_COST * (1 - self.cosines[is_on_feet])
        climbs = self.slope is not None and self.slope > _CLIMBING_SLOPE
        return float(costs.mean() + _CLIMBING_COST * climbs)

    def stands_or_walks(self) -> bool:
        stands = _ON_FLOOR[0] < np.median(self.lowest) < _ON_FLOOR[1]
        walks = self.slope is not None and self.slope < _WALKING_SLOPE
        return bool(self.cosines.mean() > _UPRIGHT_COSINE and (stands or walks))

    def lies(self) -> bool:
        """Or crawls, or stands on the hands."""
        is_inverted = self.cosines < -_UPRIGHT_COSINE
        return bool(np.median(self._is_on_arms() & (self._touches_floor("hip", "knee", "ankle") | is_inverted)))

    def _is_on_arms(self) -> Array:
        is_on_floor = (self.lowest > _LYING[0]) & (self.lowest < _LYING[1]) & (self.hip_heights > _LOWEST_HIPS)
        return is_on_floor & self._touches_floor("elbow", "wrist")

    def _touches_floor(self, *joints: str) -> Array:
        return np.min([self.heights[f"{side}_{joint}"] for side in SIDES for joint in joints], axis=0) < _ON_FLOOR[1]


def _levels(positions: Array, matches: dict[str, int]) -> list[Array]:
    """The middles of the shoulders, the hips and the ankles."""
    pairs = ([matches[f"left_{name}"], matches[f"right_{name}"]] for name in ("shoulder", "hip", "ankle"))
    return [positions[..., pair, :].mean(axis=-2) for pair in pairs]


def _zero_pose_up(capture: Capture, matches: dict[str, int]) -> str | None:
    shoulders, hips, ankles = _levels(capture.rest, matches)
    halves = normalized(np.array([shoulders - hips, hips - ankles]))
    return next((name for name, up in _DIRECTIONS.items() if (halves @ up).min() > _UPRIGHT_COSINE), None)
