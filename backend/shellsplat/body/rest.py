"""From the bind pose, in which clothes are fitted, to SMPL's T-pose, in which avatars rest.

Clothes are made for lowered arms and spread legs, and most poses are nearer to that than to a T. So the proxy mesh is
built there and then unposed exactly, rather than skinned twice, which would pinch the shoulders.
"""

from dataclasses import replace

import numpy as np

from shellsplat.body.joints import FINGERS, SIDES, SIGNS
from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, normalized

_DOWN = np.array([0.0, 0, -1])
_BACK = np.array([0.0, 1, 0])
_FINGER_SPREAD = 0.4  # the share of their sideways fan that fingers keep


def t_pose(bind: Skeleton) -> tuple[Skeleton, Transforms]:
    """The T-pose skeleton, and the transforms that take it to `bind`. Both stand on z = 0."""
    straightening = {name: quat for side in SIDES for name, quat in _straight_limbs(bind, side).items()}
    world = np.array([straightening.get(name, rotations.IDENTITY) for name in bind.names])
    joints = bind.turned(world, np.zeros(3)).apply(bind.joints)
    ankle = bind.names.index("left_ankle")
    joints[:, 2] += bind.joints[ankle, 2] - joints[ankle, 2]
    rest = replace(bind, joints=joints)
    return rest, rest.turned(rotations.inverse(world), bind.joints[0] - joints[0])


def _straight_limbs(bind: Skeleton, side: str) -> dict[str, Array]:
    """The rotations in the world that straighten one side's leg, arm and fingers."""

    def bone(head: str, tail: str) -> Array:
        return bind.joint(f"{side}_{tail}") - bind.joint(f"{side}_{head}")

    outwards = np.array([SIGNS[f"{side}_wrist"], 0.0, 0])
    world = {
        "hip": _aimed(rotations.IDENTITY, bone("hip", "knee"), _DOWN),
        "knee": _aimed(rotations.IDENTITY, bone("knee", "ankle"), _DOWN),
        "shoulder": _aimed(rotations.IDENTITY, bone("shoulder", "elbow"), outwards),
    }
    world["elbow"] = _aimed(world["shoulder"], bone("elbow", "wrist"), outwards)
    hand = _aimed(world["elbow"], bone("wrist", "middle1"), outwards)
    knuckles = rotations.rotate(hand, bone("index1", "pinky1"))
    palm_down = rotations.multiply(rotations.between(knuckles * (0, 1, 1), _BACK), hand)
    world["wrist"] = palm_down
    for finger in FINGERS:
        first, second, third = (f"{finger}{number}" for number in (1, 2, 3))
        world[first] = world[second] = palm_down
        if finger != "thumb":
            flat = normalized(rotations.rotate(palm_down, bone(first, second)) * (1, _FINGER_SPREAD, 0))
            world[first] = _aimed(palm_down, bone(first, second), flat)
            world[second] = _aimed(world[first], bone(second, third), flat)
        world[third] = world[second]
    return {f"{side}_{name}": quat for name, quat in world.items()}


def _aimed(inherited: Array, bone: Array, direction: Array) -> Array:
    """The rotation nearest to `inherited` that points a bone in a direction."""
    return rotations.multiply(rotations.between(rotations.rotate(inherited, bone), direction), inherited)
