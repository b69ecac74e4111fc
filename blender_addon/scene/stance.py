"""How an avatar stands at present, for work that the artist has placed around it."""

from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from . import affine, armature, avatars, posing, spaces
from .clouds import Array


class Stance(NamedTuple):
    """In avatar space, with the pelvis at rest."""

    turns: dict[str, list[float]]  # a quaternion for each joint, from the T-pose, with its parents' turns in it
    to_world: Array  # [4, 4]


def of(cloud: Object) -> Stance:
    rig = avatars.rig_of(cloud)
    posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    applied = armature.applied(rig)
    moves = {
        joint: np.linalg.inv(applied) @ posed.pose.bones[bone.name].matrix @ bone.matrix_local.inverted() @ applied
        for joint, bone in armature.bones(rig).items()
    }
    root = moves.get(posing.ROOT, np.eye(4))
    turns = {
        joint: list(Matrix(affine.orthogonal_part(np.linalg.pinv(root) @ move).tolist()).to_quaternion()[:])
        for joint, move in moves.items()
    }
    return Stance(turns, np.array(cloud.matrix_world) @ spaces.of(cloud, avatars.proxy_of(cloud)).cloud @ root)
