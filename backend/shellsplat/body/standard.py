"""The trunk and limbs of the default body, which motions are made on and retargeted to without loading a model."""

import numpy as np

from shellsplat.body.joints import BODY
from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.core import rotations
from shellsplat.core.arrays import Array

_PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19)
_PLACES = {
    "pelvis": (0, -0.017, 0.931), "spine1": (0, -0.022, 1.035), "spine2": (0, -0.009, 1.136),
    "spine3": (0, 0.019, 1.256), "neck": (0, -0.005, 1.431), "head": (0, -0.021, 1.482),
    "hip": (0.101, -0.005, 0.883), "knee": (0.101, -0.005, 0.489), "ankle": (0.101, -0.005, 0.081),
    "foot": (0.101, -0.138, 0.038), "collar": (0.06, -0.014, 1.4), "shoulder": (0.17, -0.019, 1.337),
    "elbow": (0.412, -0.019, 1.337), "wrist": (0.651, -0.019, 1.337),
}  # fmt: skip

STANDARD = Skeleton(
    BODY,
    np.array(_PARENTS),
    np.array([np.multiply(_PLACES[name.split("_")[-1]], (-1 if "right" in name else 1, 1, 1)) for name in BODY]),
)
HEEL = np.array([0, 0.05, -0.081])  # from the ankle to where the heel meets the floor
BALL = np.array([0, -0.133, -0.043])  # from the ankle to the toes' joint

# How far flesh and soles reach below joints that may bear weight.
_PADDING = {"pelvis": 0.12, "spine3": 0.11, "head": 0.09, "knee": 0.055, "foot": 0.038, "elbow": 0.04, "wrist": 0.025}


def clearance(transforms: Transforms) -> Array:
    """The height of the lowest part of the standard body in each of several poses."""
    heights = transforms.apply(STANDARD.joints)[..., 2]
    lowest = (heights - [_PADDING.get(name.split("_")[-1], 0) for name in BODY]).min(axis=-1)
    ankles = [BODY.index("left_ankle"), BODY.index("right_ankle")]
    heels = heights[..., ankles] + rotations.rotate(transforms.quats[..., ankles, :], HEEL)[..., 2]
    return np.minimum(lowest, heels.min(axis=-1))
