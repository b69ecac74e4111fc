"""Poses, as the backend gives them: rotations about the T-pose's axes, and root motion in hip heights."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Bone, Object, PoseBone
from mathutils import Matrix, Quaternion

from . import affine, armature
from .clouds import Array

ROOT = "pelvis"
_ROTATION_PATHS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


class BoneSpace:
    """Converts from avatar space to the bones of an armature, whatever transform has been applied to it."""

    def __init__(self, rig: Object) -> None:
        self._applied = armature.applied(rig)[:3, :3]
        self._hip_height = armature.hip_height(rig)
        orthogonal = affine.orthogonal_part(self._applied)
        self._axis_map = orthogonal * np.linalg.det(orthogonal)  # a reflection reverses the sense of rotation

    def rotations(self, bone: Bone, quats: Array) -> Array:
        """Both are [..., 4]."""
        return np.concatenate([quats[..., :1], quats[..., 1:] @ self._axis_map.T @ _axes(bone)], axis=-1)

    def locations(self, bone: Bone, root_motion: Array) -> Array:
        """Both are [..., 3]."""
        return root_motion * self._hip_height @ self._applied.T @ _axes(bone)


def _axes(bone: Bone) -> Array:
    return np.array(bone.matrix_local)[:3, :3]


def body_bones(rig: Object, joints: Iterable[str]) -> dict[str, PoseBone]:
    """The bones of those `joints` that poses and motions set: all but helpers and the artist's own."""
    bones = armature.pose_bones(rig)
    roles = armature.roles(rig)
    return {joint: bones[joint] for joint in joints if joint in bones and roles.get(joint) not in ("helper", "other")}


def sides(rig: Object) -> dict[str, tuple[str, str]]:
    """By bone name: whether it is `left`, `right` or `middle`, and its mirror image's name, if it has one."""
    bones = armature.data_of(rig).bones
    names = armature.bone_names(rig)
    partners = {bone.name: bpy.utils.flip_name(bone.name) for bone in bones}
    for joint, name in names.items():
        if (flipped := bpy.utils.flip_name(joint)) != joint and flipped in names:
            partners[name] = names[flipped]
    xs = dict(zip(bones.keys(), armature.heads(rig, list(bones))[:, 0]))
    return {
        name: ("middle" if partner == name else "left" if xs[name] > xs[partner] else "right", partner)
        for name, partner in partners.items()
        if partner in bones
    }


def set_joints(rig: Object, quats: Mapping[str, Sequence[float]]) -> None:
    space = BoneSpace(rig)
    for joint, bone in body_bones(rig, quats).items():
        rotation = Quaternion(space.rotations(bone.bone, np.array(quats[joint])).tolist())
        bone.matrix_basis = Matrix.LocRotScale(bone.location, rotation, bone.scale)


def set_pose(rig: Object, joints: Sequence[str], pose: Mapping[str, Any]) -> None:
    for joint, bone in body_bones(rig, joints).items():
        bone.matrix_basis = Matrix()
        if joint == ROOT:
            bone.location = BoneSpace(rig).locations(bone.bone, np.array(pose["travel"])).tolist()
    set_joints(rig, pose["quats"])


def mirror(rig: Object, source: str) -> None:
    """Copies the `left` or `right` side's pose to the other, or with `both` flips the whole pose."""
    assert rig.pose
    bones = rig.pose.bones
    orthogonal = affine.orthogonal_part(armature.applied(rig))
    reflection = orthogonal @ np.diag([-1, 1, 1]) @ orthogonal.T
    before = {bone.name: bone.matrix_basis.copy() for bone in bones}
    for name, (side, partner) in sides(rig).items():
        if source in ("both", side):
            across = Matrix((_axes(bones[partner].bone).T @ reflection @ _axes(bones[name].bone)).tolist()).to_4x4()
            bones[partner].matrix_basis = across @ before[name] @ across.transposed()


def key(rig: Object, joints: Iterable[str]) -> None:
    """Keys joints and IK controls on the current frame, so that an animated rig keeps the pose at the next one."""
    for joint, bone in body_bones(rig, joints).items():
        bone.keyframe_insert(_ROTATION_PATHS.get(bone.rotation_mode, "rotation_euler"), group=bone.name)
        if joint == ROOT or joint in armature.CONTROLS:
            bone.keyframe_insert("location", group=bone.name)
