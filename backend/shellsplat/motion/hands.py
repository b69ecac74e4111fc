"""The standard body with its fingers, and the spheres that stand in for its hands."""

import numpy as np

from shellsplat.body.joints import BODY, FINGERS, HANDS, SIDES, SIGNS
from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import Array
from shellsplat.core.rotations import rotate

# The default body's left hand in the T-pose, in metres from the wrist: each finger's three joints and its tip.
_FINGERS = {
    "index": ((0.103, -0.026, -0.005), (0.129, -0.028, -0.005), (0.152, -0.029, -0.005), (0.17, -0.03, -0.005)),
    "middle": ((0.102, 0, 0), (0.136, 0.002, 0), (0.164, 0.003, 0), (0.182, 0.004, 0)),
    "pinky": ((0.087, 0.038, -0.005), (0.108, 0.042, -0.005), (0.123, 0.045, -0.005), (0.137, 0.047, -0.005)),
    "ring": ((0.097, 0.019, 0), (0.126, 0.023, 0), (0.151, 0.027, 0), (0.168, 0.029, 0)),
    "thumb": ((0.037, -0.024, -0.003), (0.048, -0.044, -0.025), (0.073, -0.063, -0.043), (0.089, -0.075, -0.054)),
}
# Centres and radii.
_PALM = (
    (0, 0, -0.003, 0.022), (0.04, -0.01, -0.009, 0.022), (0.04, 0.02, -0.008, 0.02), (0.075, -0.018, -0.009, 0.016),
    (0.075, 0.008, -0.009, 0.016), (0.072, 0.032, -0.009, 0.015),
)  # fmt: skip
_FINGER_RADIUS = 0.009
_FINGER_PAD = (0, 0, -0.005)  # from a finger's joints to the middle of its flesh
PALM_CENTRE = np.array([0.08, 0.005, -0.01])


def on_side(side: str, offsets: Array) -> Array:
    """Offsets [..., 3] that are given for the left side."""
    return offsets * (SIGNS[f"{side}_wrist"], 1, 1)


def finger_points(side: str, finger: str) -> Array:
    """[4, 3] from the wrist: three joints and the tip."""
    return on_side(side, np.array(_FINGERS[finger]))


def with_fingers(body: Skeleton) -> Skeleton:
    """The trunk and limbs of `body`, with the standard fingers at its size."""
    joints = [body.joint(name) for name in BODY]
    parents = list(STANDARD.parents)
    for side in SIDES:
        for finger in FINGERS:
            parents += [BODY.index(f"{side}_wrist"), len(joints), len(joints) + 1]
            joints += list(body.joint(f"{side}_wrist") + hand_size(body) * finger_points(side, finger)[:3])
    return Skeleton(BODY + HANDS, np.array(parents), np.array(joints))


def hand_size(body: Skeleton) -> float:
    """Times the standard body's."""
    own, standard = (
        np.linalg.norm(each.joint("left_wrist") - each.joint("left_shoulder")) for each in (body, STANDARD)
    )
    return float(own / standard)


def hand_spheres(body: Skeleton, transforms: Transforms, side: str) -> tuple[Array, Array]:
    """Centres [T, N, 3] and radii [N], for a skeleton from `with_fingers`."""
    palm = np.array(_PALM)
    fingers = [finger_points(side, finger) + _FINGER_PAD for finger in FINGERS]
    offsets = np.vstack([on_side(side, palm[:, :3]), *fingers])
    radii = np.append(palm[:, 3], np.full(len(offsets) - len(palm), _FINGER_RADIUS))
    names = [f"{side}_wrist"] * len(palm) + [f"{side}_{finger}{bone}" for finger in FINGERS for bone in (1, 2, 3, 3)]
    joints = [body.names.index(name) for name in names]
    centres = body.joint(f"{side}_wrist") + hand_size(body) * offsets
    return rotate(transforms.quats[:, joints], centres) + transforms.translations[:, joints], hand_size(body) * radii
