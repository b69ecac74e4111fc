"""From the bind pose, in which clothes are fitted, to SMPL's T-pose, in which avatars rest.

Clothes are made for lowered arms and spread legs, and most poses are nearer to that than to a T. So they are placed
there and then unposed exactly, rather than skinned twice, which would pinch the shoulders.
"""

import numpy as np

from shellsplat.body.joints import FINGERS, SIDES
from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, normalized

SOLE = 0.012  # metres between the floor and the bare foot, which shoes fill


def t_pose(bind: Skeleton) -> tuple[Skeleton, Transforms]:
    """The T-pose skeleton, and the transforms that take it to `bind`. Both stand on z = 0."""
    turns = np.tile(rotations.IDENTITY, (len(bind.names), 1))

    def turn(name: str) -> Array:
        return turns[bind.names.index(name)]

    def aim(name: str, inherited: Array, bone: Array, direction: Array) -> Array:
        turn(name)[:] = rotations.multiply(rotations.between(rotations.rotate(inherited, bone), direction), inherited)
        return turn(name)

    for side, sign in zip(SIDES, (1, -1)):
        at = {name.removeprefix(f"{side}_"): joint for name, joint in zip(bind.names, bind.joints)}
        down, out = np.array([0.0, 0, -1]), np.array([sign, 0.0, 0])
        for joint, child in (("hip", "knee"), ("knee", "ankle")):
            aim(f"{side}_{joint}", rotations.IDENTITY, at[child] - at[joint], down)
        arm = rotations.IDENTITY
        for joint, child in (("shoulder", "elbow"), ("elbow", "wrist"), ("wrist", "middle1")):
            arm = aim(f"{side}_{joint}", arm, at[child] - at[joint], out)
        knuckles = rotations.rotate(arm, at["pinky1"] - at["index1"])
        palm_down = rotations.between(knuckles * (0, 1, 1), np.array([0.0, 1, 0]))
        arm[:] = rotations.multiply(palm_down, arm)
        for finger in FINGERS:
            first, second, third = (at[f"{finger}{bone}"] for bone in (1, 2, 3))
            turn(f"{side}_{finger}1")[:] = turn(f"{side}_{finger}2")[:] = arm
            if finger != "thumb":
                flat = normalized(rotations.rotate(arm, second - first) * (1, 0.4, 0))
                aim(f"{side}_{finger}2", aim(f"{side}_{finger}1", arm, second - first, flat), third - second, flat)
            turn(f"{side}_{finger}3")[:] = turn(f"{side}_{finger}2")

    joints = bind.turned(turns, np.zeros(3)).apply(bind.joints)
    ankle = bind.names.index("left_ankle")
    joints[:, 2] += bind.joints[ankle, 2] - joints[ankle, 2]
    rest = Skeleton(bind.names, bind.parents, joints)
    return rest, rest.turned(rotations.inverse(turns), bind.joints[0] - joints[0])
