"""The joint names of the SMPL family, in the order of its pose vectors, and the role of each."""

from enum import StrEnum

SIDES = ("left", "right")
FINGERS = ("index", "middle", "pinky", "ring", "thumb")

BODY = (
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle", "right_ankle",
    "spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar", "head", "left_shoulder",
    "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
)  # fmt: skip
HANDS = tuple(f"{side}_{finger}{bone}" for side in SIDES for finger in FINGERS for bone in (1, 2, 3))

SMPL = (*BODY, "left_hand", "right_hand")
SMPL_H = (*BODY, *HANDS)
SMPL_X = (*BODY, "jaw", "left_eye", "right_eye", *HANDS)
LAYOUTS = {len(joints): joints for joints in (BODY, SMPL, SMPL_H, SMPL_X)}


class Role(StrEnum):
    SPINE = "spine"
    NECK = "neck"
    HEAD = "head"
    FACE = "face"
    COLLAR = "collar"
    ARM = "arm"
    WRIST = "wrist"
    FINGER = "finger"
    LEG = "leg"
    FOOT = "foot"
    HELPER = "helper"  # copies the local rotation of another joint
    OTHER = "other"


_CENTRAL_ROLES = {
    **dict.fromkeys(("pelvis", "spine1", "spine2", "spine3"), Role.SPINE),
    "neck": Role.NECK,
    "head": Role.HEAD,
    "jaw": Role.FACE,
}
_PAIRED_ROLES = {
    "eye": Role.FACE,
    "collar": Role.COLLAR,
    "shoulder": Role.ARM,
    "elbow": Role.ARM,
    "wrist": Role.WRIST,
    "hand": Role.FINGER,
    **{f"{finger}{bone}": Role.FINGER for finger in FINGERS for bone in (1, 2, 3)},
    "hip": Role.LEG,
    "knee": Role.LEG,
    "ankle": Role.FOOT,
    "foot": Role.FOOT,
}
ROLES = _CENTRAL_ROLES | {f"{side}_{name}": role for side in SIDES for name, role in _PAIRED_ROLES.items()}
# The sign of x at each paired joint.
SIGNS = {f"{side}_{name}": sign for side, sign in zip(SIDES, (1, -1)) for name in _PAIRED_ROLES}


def mirrored(name: str) -> str:
    """The same joint on the other side of the body."""
    side, _, rest = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{rest}" if side in SIDES else name
