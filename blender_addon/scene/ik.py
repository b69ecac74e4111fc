"""Inverse kinematics for hands and feet. Switching it on or off keeps the pose.

There are no pole targets: the solver starts from the limb's own pose, so turning a shoulder or hip swings the elbow
or knee.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

import bpy
import numpy as np
from bpy.types import CopyRotationConstraint, KinematicConstraint, Object, PoseBone
from mathutils import Matrix

from ..errors import Failure
from . import armature
from .modes import edit_bones

_CONSTRAINT = "Shellsplat IK"
_COLLECTION = "IK"
_PREBEND = math.radians(15)  # the solver cannot start from a straight limb
_GREATEST_BEND = math.radians(160)
_CONTROL_LENGTH = 0.22  # metres


class _Limb(NamedTuple):
    root: str
    hinge: str
    tip: str
    bend: int  # the sign of the hinge's rotation about its X axis


_LIMBS = {
    "left_hand_ik": _Limb("left_shoulder", "left_elbow", "left_wrist", 1),
    "right_hand_ik": _Limb("right_shoulder", "right_elbow", "right_wrist", 1),
    "left_foot_ik": _Limb("left_hip", "left_knee", "left_ankle", -1),
    "right_foot_ik": _Limb("right_hip", "right_knee", "right_ankle", -1),
}


def is_on(rig: Object) -> bool:
    bones = armature.pose_bones(rig)
    return any(limb.tip in bones and _CONSTRAINT in bones[limb.tip].constraints for limb in _LIMBS.values())


def switch(rig: Object, on: bool) -> None:
    if on == is_on(rig):
        return
    posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose
    assert posed
    matrices = {bone.name: bone.matrix.copy() for bone in posed.bones}
    if on:
        _add(rig, matrices)
    else:
        _remove(rig, matrices)


def follow_pose(rig: Object) -> None:
    """Moves the controls to where the bones' own rotations put the hands and feet."""
    _place_controls(rig, _unconstrained)


def _unconstrained(bone: PoseBone) -> Matrix:
    """A bone's matrix in the armature's space, from the local transforms alone."""
    return _converted(bone, bone.matrix_basis, _unconstrained, invert=False)


def _converted(bone: PoseBone, matrix: Matrix, posed: Callable[[PoseBone], Matrix], invert: bool) -> Matrix:
    """From a bone's local transform to the armature's space, or back. `posed` gives the matrix of its parent."""
    parent = bone.parent
    if parent is None:
        return bone.bone.convert_local_to_pose(matrix, bone.bone.matrix_local, invert=invert)
    return bone.bone.convert_local_to_pose(
        matrix,
        bone.bone.matrix_local,
        parent_matrix=posed(parent),
        parent_matrix_local=parent.bone.matrix_local,
        invert=invert,
    )


def _place_controls(rig: Object, posed: Callable[[PoseBone], Matrix]) -> None:
    bones = armature.pose_bones(rig)
    for name, limb in _LIMBS.items():
        if {name, limb.hinge, limb.tip} <= bones.keys():
            bones[name].matrix_basis = _converted(bones[name], posed(bones[limb.tip]), posed, invert=True)
            if bones[limb.hinge].matrix_basis.to_quaternion().angle < _PREBEND:
                bones[limb.hinge].matrix_basis = Matrix.Rotation(limb.bend * _PREBEND, 4, "X")


def _add(rig: Object, matrices: dict[str, Matrix]) -> None:
    names = armature.bone_names(rig)
    for limb in _LIMBS.values():
        for joint in (limb.root, limb.hinge, limb.tip):
            if joint not in names:
                raise Failure(f"{rig.name} has lost its {joint} bone; any change of the avatar brings it back")
        if not _chain(armature.pose_bones(rig), limb):
            raise Failure(f"{names[limb.tip]} does not hang from {names[limb.hinge]} and {names[limb.root]}")
    if missing := [name for name in _LIMBS if name not in names]:
        _add_controls(rig, {name: names[_LIMBS[name].tip] for name in missing})
    armature.collection(armature.data_of(rig), _COLLECTION).is_visible = True
    _place_controls(rig, lambda bone: matrices[bone.name])
    bones = armature.pose_bones(rig)
    for name, limb in _LIMBS.items():
        hinge = bones[limb.hinge]
        hinge.lock_ik_y = True
        hinge.lock_ik_z = True
        hinge.use_ik_limit_x = True
        hinge.ik_min_x, hinge.ik_max_x = sorted((0, limb.bend * _GREATEST_BEND))
        chain = _chain(bones, limb)
        for twist in (bone for bone in chain[:-1] if bone != hinge):
            twist.lock_ik_x = twist.lock_ik_y = twist.lock_ik_z = True
        reach = cast(KinematicConstraint, chain[0].constraints.new("IK"))
        reach.chain_count = len(chain)
        aim = cast(CopyRotationConstraint, bones[limb.tip].constraints.new("COPY_ROTATION"))
        for constraint in (reach, aim):
            constraint.name = _CONSTRAINT
            constraint.target = rig
            constraint.subtarget = bones[name].name


def _chain(bones: Mapping[str, PoseBone], limb: _Limb) -> list[PoseBone]:
    """From the tip's parent up to the root, with any twist bones that the artist added. Empty if the limb is broken."""
    ancestors = list(bones[limb.tip].parent_recursive)
    chain = ancestors[: ancestors.index(bones[limb.root]) + 1] if bones[limb.root] in ancestors else []
    return chain if bones[limb.hinge] in chain else []


def _add_controls(rig: Object, tips: dict[str, str]) -> None:
    """`tips` has the name of the bone that each new control moves."""
    length = _CONTROL_LENGTH * abs(np.linalg.det(armature.applied(rig))) ** (1 / 3)
    with edit_bones(rig) as bones:
        for name, tip in tips.items():
            control = bones.new(name)
            control[armature.JOINT] = name
            control.head = bones[tip].head
            control.tail = bones[tip].tail
            control.roll = bones[tip].roll
            control.length = length
            control.use_deform = False
    bpy.context.evaluated_depsgraph_get()  # makes the new pose bones
    for name, bone in armature.bones(rig).items():
        if name in tips:
            armature.collection(armature.data_of(rig), _COLLECTION).assign(bone)
            assert bone.color
            bone.color.palette = "THEME03"
            bone.display_type = "OCTAHEDRAL"


def _remove(rig: Object, matrices: dict[str, Matrix]) -> None:
    """Controls that the artist has built on stay, hidden."""
    assert rig.pose
    for bone in rig.pose.bones:
        if _CONSTRAINT in bone.constraints:
            bone.constraints.remove(bone.constraints[_CONSTRAINT])
    bones = armature.pose_bones(rig)
    for limb in _LIMBS.values():
        for bone in filter(None, map(bones.get, (limb.root, limb.hinge, limb.tip))):
            bone.matrix_basis = _converted(bone, matrices[bone.name], lambda each: matrices[each.name], invert=True)
    unused = [bones[name].name for name in _LIMBS if name in bones and not _is_built_on(rig, bones[name])]
    with edit_bones(rig) as edited:
        for name in unused:
            edited.remove(edited[name])
    data = armature.data_of(rig)
    if controls := data.collections_all.get(_COLLECTION):
        controls.is_visible = False
        if not controls.bones:
            data.collections.remove(controls)


def _is_built_on(rig: Object, control: PoseBone) -> bool:
    if control.constraints or control.children or control.parent or control.custom_shape:
        return True
    if control.name != control.bone.get(armature.JOINT, control.name):
        return True
    if any(child.parent_type == "BONE" and child.parent_bone == control.name for child in rig.children):
        return True
    owners: list[Object | PoseBone] = list(bpy.data.objects)
    owners += [bone for each in bpy.data.objects if each.pose for bone in each.pose.bones]
    return any(
        getattr(constraint, "target", None) == rig and getattr(constraint, "subtarget", "") == control.name
        for owner in owners
        for constraint in owner.constraints
    )
