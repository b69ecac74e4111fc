"""The names of keypoints, in the order of MediaPipe's models. Left and right are the person's own."""

from shellsplat.body.joints import SIDES

_EYE = ("eye_inner", "eye", "eye_outer")
_ARM = ("shoulder", "elbow", "wrist", "pinky", "index", "thumb")
_LEG = ("hip", "knee", "ankle", "heel", "foot_index")
_FINGERS = ("thumb", "index", "middle", "ring", "pinky")

FACE = (
    "nose",
    *(f"{side}_{part}" for side in SIDES for part in _EYE),
    "left_ear",
    "right_ear",
    "mouth_left",
    "mouth_right",
)
ARMS = tuple(f"{side}_{part}" for part in _ARM for side in SIDES)
LEGS = tuple(f"{side}_{part}" for part in _LEG for side in SIDES)
BODY = (*FACE, *ARMS, *LEGS)

# Along a finger, 1 is the knuckle (the base of the thumb) and 4 is the tip.
HAND = ("wrist", *(f"{finger}{number}" for finger in _FINGERS for number in (1, 2, 3, 4)))
HANDS = {side: tuple(f"{side}_hand_{part}" for part in HAND) for side in SIDES}


def opposite(name: str) -> str:
    """The same keypoint on the other side of the body."""
    return name.replace("left", "right") if "left" in name else name.replace("right", "left")
