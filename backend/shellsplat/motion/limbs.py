"""Terms in which poses and motions are written. Angles are degrees, and may be arrays over time.

Limbs are described for the left side and mirrored for the right.
"""

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.body.joints import mirrored
from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.rotations import between, from_degrees, from_rotvecs, inverse, multiply, rotate

Turns = dict[str, Array]
_DOWN = np.array([0.0, 0, -1])


def right(turns: Turns) -> Turns:
    return {mirrored(name): quats * (1, 1, -1, -1) for name, quats in turns.items()}


def both(turns: Turns) -> Turns:
    return turns | right(turns)


def arm(
    lower: ArrayLike = 77, forward: ArrayLike = 0, elbow: ArrayLike = 12, inward: ArrayLike = 10,
    palm: ArrayLike = 0, wrist: ArrayLike = 0,
) -> Turns:  # fmt: skip
    """Lowered from the T and swung forward, with the forearm bent and turned in. `palm` turns it to face backwards."""
    down, ahead, twist = np.asarray(lower, float), np.asarray(forward, float), np.asarray(palm, float)
    collar = from_degrees(y=(down - 40) * 0.2)
    upper = multiply(from_degrees(x=-ahead), from_degrees(x=inward, y=down))
    return {
        "left_collar": collar,
        "left_shoulder": multiply(inverse(collar), upper),
        "left_elbow": from_degrees(x=0.5 * twist, z=-np.asarray(elbow)),
        "left_wrist": multiply(from_degrees(x=0.5 * twist), from_degrees(y=wrist)),
    }


def hand(index: float, middle: float, ring: float, pinky: float, thumb: float, spread: float = 0) -> Turns:
    """Each finger's curl, from 0 when straight to 1 in a fist."""
    turns = {}
    for finger, curl, fan in zip(("index", "middle", "ring", "pinky"), (index, middle, ring, pinky), (-1, 0, 0.8, 1.8)):
        turns[f"left_{finger}1"] = multiply(from_degrees(y=curl * 80), from_degrees(z=fan * (spread - 6 * curl)))
        turns[f"left_{finger}2"], turns[f"left_{finger}3"] = from_degrees(y=curl * 95), from_degrees(y=curl * 62)
    closed = min(max(thumb + 0.4, 0), 0.7)
    turns["left_thumb1"] = from_degrees(x=10 * thumb, y=-30 * closed, z=14 * thumb + 8 * closed - spread)
    for bone, bend in ((2, 38), (3, 50)):
        turns[f"left_thumb{bone}"] = from_rotvecs(np.radians(bend * thumb) * normalized(np.array([0.7, 0.35, 0.6])))
    return turns


def trunk(bend: ArrayLike = 0, lean: ArrayLike = 0, twist: ArrayLike = 0) -> Turns:
    """Forward, to the left, and turning left, shared among the spine's joints."""
    return dict.fromkeys(("spine1", "spine2", "spine3"), from_degrees(*(np.divide(a, 3) for a in (bend, lean, twist))))


def gaze(nod: ArrayLike = 0, tilt: ArrayLike = 0, turn: ArrayLike = 0) -> Turns:
    return dict.fromkeys(("neck", "head"), from_degrees(*(np.divide(angle, 2) for angle in (nod, tilt, turn))))


def leg(side: str, pelvis: Array, root_motion: Array, ankle: Array, foot: Array, knee_towards: Array) -> Turns:
    """Bends a leg of the standard body so that its ankle is at `ankle`, with the foot turned by `foot` in the world."""
    hip, knee, rest_ankle = (STANDARD.joint(f"{side}_{name}") for name in ("hip", "knee", "ankle"))
    thigh, shin = hip[2] - knee[2], knee[2] - rest_ankle[2]
    reach = ankle - (STANDARD.joints[0] + root_motion + rotate(pelvis, hip - STANDARD.joints[0]))
    length = np.sqrt(dot(reach, reach)).clip(0.05, thigh + shin - 1e-5)
    raised = np.degrees(np.arccos((thigh**2 + length**2 - shin**2) / (2 * thigh * length)))
    bent = 180 - np.degrees(np.arccos((thigh**2 + shin**2 - length**2) / (2 * thigh * shin)))

    axis = normalized(reach)
    aimed = between(_DOWN, axis)
    front = rotate(aimed, np.array([0.0, -1, 0]))
    roll = np.arctan2(dot(np.cross(front, knee_towards), axis), dot(front, knee_towards))
    upper = multiply(multiply(from_rotvecs(axis * roll[..., None]), aimed), from_degrees(x=-raised))
    hinge = from_degrees(x=bent)
    return {
        f"{side}_hip": multiply(inverse(pelvis), upper),
        f"{side}_knee": hinge,
        f"{side}_ankle": multiply(inverse(multiply(upper, hinge)), foot),
    }


def planted(pelvis: Array, root_motion: Array, left: tuple[float, ...], right: tuple[float, ...]) -> Turns:
    """The pelvis and both legs, with each foot flat at (x, y, degrees turned to the left)."""
    turns = {"pelvis": pelvis}
    for side, (x, y, heading) in (("left", left), ("right", right)):
        foot, ankle = from_degrees(z=heading), np.array([x, y, STANDARD.joint("left_ankle")[2]])
        turns |= leg(side, pelvis, root_motion, ankle, foot, rotate(foot, np.array([0.0, -1, 0])))
    return turns
