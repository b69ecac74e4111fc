"""Ready-made poses."""

import numpy as np

from shellsplat.body.pose import Pose
from shellsplat.body.standard import STANDARD
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.rotations import from_degrees
from shellsplat.motion.limbs import JointRotations, arm, both, gaze, hand, planted, right, trunk

HANDS = {
    "relaxed": hand(0.17, 0.24, 0.29, 0.33, 0.2, -4),
    "flat": hand(0, 0, 0, 0, 0.1, -3),
    "open": hand(0.03, 0.02, 0.04, 0.05, -0.1, 7),
    "fist": hand(1, 1, 1, 1, 1, -3),
    "point": hand(0, 0.95, 1, 1, 0.9),
    "peace": hand(0, 0, 1, 1, 1.1, 14),
    "thumbs_up": hand(1, 1, 1, 1, -0.5),
}
HAND_POSES = {name: Pose(both(fingers)) for name, fingers in HANDS.items()}


def _standing(
    upper: JointRotations,
    sway: tuple[float, ...] = (0, 0, -0.002),
    hips: tuple[float, ...] = (0, 0, 0),
    feet: tuple[tuple[float, ...], ...] = ((0.105, 0, 7), (-0.105, 0, -7)),
) -> Pose:
    """`sway` moves the pelvis, in metres, and `hips` rotates it, in degrees. `feet` are as `planted` takes them."""
    legs = planted(from_degrees(*hips), np.array(sway), *feet)
    return Pose(legs | both(arm() | HANDS["relaxed"]) | upper, np.array(sway) / STANDARD.hip_height)


_AKIMBO = arm(38, -14, 92, 82, palm=0, wrist=-35) | HANDS["flat"]

POSES = {
    "relaxed": _standing({}),
    "t_pose": Pose(),
    "a_pose": _standing(both(arm(48, elbow=6, inward=0))),
    "at_ease": _standing(
        trunk(0, 8, 4) | gaze(0, -4, 6) | arm(69, -3, 14) | right(arm(82, -3)),
        (-0.035, 0, -0.009),
        (0, 5, -4),
        ((0.15, -0.09, 22), (-0.08, 0, -5)),
    ),
    "hands_on_hips": _standing(both(_AKIMBO), (0, 0, -0.006), feet=((0.16, 0, 12), (-0.16, 0, -12))),
    "pointing": _standing(right(arm(88, 84, 10, 0, palm=50) | HANDS["point"]) | trunk(twist=8) | gaze(turn=-8)),
    "cheering": _standing(both(arm(-52, -10, 24, -80) | HANDS["fist"]) | trunk(-5) | gaze(-10)),
    "sitting": _standing(
        both(arm(80, 18, 50, 22, palm=75, wrist=-12)) | trunk(12),
        (0, 0.03, -0.37),
        (-8, 0, 0),
        ((0.12, -0.39, 5), (-0.12, -0.39, -5)),
    ),
}


def preset(name: str, hands: bool = False) -> Pose:
    known = HAND_POSES if hands else POSES
    if name.lower() not in known:
        raise ShellsplatError(f"there is no pose named {name!r}; choose from {', '.join(known)}")
    return known[name.lower()]
