"""Poses, as the backend gives them: turns about the T-pose's world axes, and the pelvis's travel in hip heights."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Quaternion

from .armature import hip_height
from .clouds import Array


def in_bone_space(bone: Any, quats: Array) -> Array:
    return np.concatenate([quats[..., :1], quats[..., 1:] @ np.array(bone.matrix_local.to_3x3())], axis=-1)


def pelvis_location(rig: Any, travel: Array) -> Array:
    return travel * hip_height(rig) @ np.array(rig.data.bones["pelvis"].matrix_local.to_3x3())


def set_joints(rig: Any, quats: Mapping[str, Sequence[float]]) -> None:
    for name, quat in quats.items():
        if bone := rig.pose.bones.get(name):
            turn = Quaternion(in_bone_space(bone.bone, np.array(quat)).tolist())
            bone.matrix_basis = Matrix.LocRotScale(bone.location, turn, bone.scale)


def set_pose(rig: Any, joints: Sequence[str], pose: Mapping[str, Any]) -> None:
    for name in joints:
        if bone := rig.pose.bones.get(name):
            bone.matrix_basis = Matrix()
    rig.pose.bones["pelvis"].location = pelvis_location(rig, np.array(pose["travel"]))
    set_joints(rig, pose["quats"])


def mirror(rig: Any, source: str) -> None:
    """Copies the `left` or `right` side's pose to the other, or with `both` flips the whole pose."""
    flip, bones = Matrix.Diagonal((-1, 1, 1, 1)), rig.pose.bones
    before = {bone.name: bone.matrix_basis.copy() for bone in bones}
    for name, basis in before.items():
        if (source == "both" or name.startswith(f"{source}_")) and (other := bones.get(bpy.utils.flip_name(name))):
            other.matrix_basis = flip @ basis @ flip


def key(rig: Any, names: Sequence[str]) -> None:
    """Keys bones on the current frame, so that an animated rig does not drop the pose at the next one."""
    paths = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    for bone in filter(None, map(rig.pose.bones.get, names)):
        bone.keyframe_insert(paths.get(bone.rotation_mode, "rotation_euler"), group=bone.name)
        if bone.parent is None:
            bone.keyframe_insert("location", group=bone.name)
