"""Terms in which poses and motions are written. Angles are degrees, and may be arrays over time.

Limbs are described for the left side and mirrored for the right.
"""

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.body.joints import mirrored
from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.rotations import between, from_degrees, from_rotvecs, inverse, multiply, rotate

JointRotations = dict[str, Array]  # by joint: [4] or [T, 4], relative to the parent
ANKLE_HEIGHT = STANDARD.joint("left_ankle")[2]
_DOWN = np.array([0.0, 0, -1])
_FORWARD = np.array([0.0, -1, 0])

_COLLAR_SHARE = 0.2  # of the arm's lowering
_LEVEL_COLLAR = 40  # the lowering at which the collar is level
_FINGER_FANS = {"index": -1, "middle": 0, "ring": 0.8, "pinky": 1.8}  # each one's share of the spread
_FIST_BENDS = (80, 95, 62)  # of a finger's joints, from the knuckle
_FIST_CLOSING = 6  # of the spread
_THUMB_BENDS = {"left_thumb2": 38, "left_thumb3": 50}
_THUMB_HINGE = normalized(np.array([0.7, 0.35, 0.6]))
_MIN_LEG_REACH = 0.05  # metres
_NEARLY_STRAIGHT = 1e-5  # metres


def right(rotations: JointRotations) -> JointRotations:
    return {mirrored(name): quats * (1, 1, -1, -1) for name, quats in rotations.items()}


def both(rotations: JointRotations) -> JointRotations:
    return rotations | right(rotations)


def arm(
    lower: ArrayLike = 77, forward: ArrayLike = 0, elbow: ArrayLike = 12, inward: ArrayLike = 10,
    palm: ArrayLike = 0, wrist: ArrayLike = 0,
) -> JointRotations:  # fmt: skip
    """Lowered from the T and swung forward, with the forearm bent and turned in. `palm` turns it to face backwards."""
    collar = from_degrees(y=np.subtract(lower, _LEVEL_COLLAR) * _COLLAR_SHARE)
    upper_arm = multiply(from_degrees(x=np.negative(forward)), from_degrees(x=inward, y=lower))
    half_twist = np.divide(palm, 2)  # the elbow and the wrist share it
    return {
        "left_collar": collar,
        "left_shoulder": multiply(inverse(collar), upper_arm),
        "left_elbow": from_degrees(x=half_twist, z=np.negative(elbow)),
        "left_wrist": multiply(from_degrees(x=half_twist), from_degrees(y=wrist)),
    }


def hand(index: float, middle: float, ring: float, pinky: float, thumb: float, spread: float = 0) -> JointRotations:
    """Each finger's curl, from 0 when straight to 1 in a fist."""
    rotations = {}
    for (finger, fan), curl in zip(_FINGER_FANS.items(), (index, middle, ring, pinky)):
        knuckle, second, third = (from_degrees(y=curl * bend) for bend in _FIST_BENDS)
        rotations[f"left_{finger}1"] = multiply(knuckle, from_degrees(z=fan * (spread - _FIST_CLOSING * curl)))
        rotations[f"left_{finger}2"] = second
        rotations[f"left_{finger}3"] = third
    opposed = min(max(thumb + 0.4, 0), 0.7)  # the thumb swings across the palm before it bends
    rotations["left_thumb1"] = from_degrees(x=10 * thumb, y=-30 * opposed, z=14 * thumb + 8 * opposed - spread)
    for joint, bend in _THUMB_BENDS.items():
        rotations[joint] = from_rotvecs(np.radians(bend * thumb) * _THUMB_HINGE)
    return rotations


def trunk(bend: ArrayLike = 0, lean: ArrayLike = 0, twist: ArrayLike = 0) -> JointRotations:
    """Forward, to the left, and turning left, shared among the spine's joints."""
    return dict.fromkeys(("spine1", "spine2", "spine3"), from_degrees(*(np.divide(a, 3) for a in (bend, lean, twist))))


def gaze(nod: ArrayLike = 0, tilt: ArrayLike = 0, turn: ArrayLike = 0) -> JointRotations:
    return dict.fromkeys(("neck", "head"), from_degrees(*(np.divide(angle, 2) for angle in (nod, tilt, turn))))


def leg(side: str, pelvis: Array, root_motion: Array, ankle: Array, foot: Array, knee_towards: Array) -> JointRotations:
    """Two-bone IK on the standard body: the ankle goes to `ankle`, and the foot takes the world rotation `foot`."""
    hip, knee, rest_ankle = (STANDARD.joint(f"{side}_{name}") for name in ("hip", "knee", "ankle"))
    thigh = hip[2] - knee[2]
    shin = knee[2] - rest_ankle[2]
    reach = ankle - (STANDARD.joints[0] + root_motion + rotate(pelvis, hip - STANDARD.joints[0]))
    length = np.sqrt(dot(reach, reach)).clip(_MIN_LEG_REACH, thigh + shin - _NEARLY_STRAIGHT)
    raised = np.degrees(np.arccos((thigh**2 + length**2 - shin**2) / (2 * thigh * length)))
    bent = 180 - np.degrees(np.arccos((thigh**2 + shin**2 - length**2) / (2 * thigh * shin)))

    axis = normalized(reach)
    aimed = between(_DOWN, axis)
    front = rotate(aimed, _FORWARD)
    roll = np.arctan2(dot(np.cross(front, knee_towards), axis), dot(front, knee_towards))
    upper = multiply(multiply(from_rotvecs(axis * roll[..., None]), aimed), from_degrees(x=-raised))
    hinge = from_degrees(x=bent)
    return {
        f"{side}_hip": multiply(inverse(pelvis), upper),
        f"{side}_knee": hinge,
        f"{side}_ankle": multiply(inverse(multiply(upper, hinge)), foot),
    }


def planted(pelvis: Array, root_motion: Array, left: tuple[float, ...], right: tuple[float, ...]) -> JointRotations:
    """The pelvis and both legs, with each foot flat at (x, y, degrees turned to the left)."""
    rotations = {"pelvis": pelvis}
    for side, (x, y, heading) in (("left", left), ("right", right)):
        foot = from_degrees(z=heading)
        rotations |= leg(side, pelvis, root_motion, np.array([x, y, ANKLE_HEIGHT]), foot, rotate(foot, _FORWARD))
    return rotations
