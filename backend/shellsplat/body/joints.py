"""The joint names of the SMPL family, in the order of its pose vectors."""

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


def mirrored(name: str) -> str:
    """The same joint on the other side of the body."""
    side, _, rest = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{rest}" if side in SIDES else name
