"""Inverse kinematics for hands and feet. Switching it on or off keeps the pose.

There are no pole targets: the solver starts from the limb's own pose, so turning a shoulder or hip swings the elbow
or knee.
"""

import math
from typing import Any

import bpy
from mathutils import Matrix

from . import armature
from .modes import edit_bones

_NAME = "Shellsplat IK"
_PREBEND = math.radians(15)
# Each control's limb, from the root to the tip, and the way that its middle joint bends.
_LIMBS = {
    f"{side}_{control}_ik": (tuple(f"{side}_{joint}" for joint in joints), bend)
    for side in ("left", "right")
    for control, joints, bend in (("hand", ("shoulder", "elbow", "wrist"), 1), ("foot", ("hip", "knee", "ankle"), -1))
}


def is_on(rig: Any) -> bool:
    return any(control in rig.data.bones for control in _LIMBS)


def switch(rig: Any, on: bool) -> None:
    if on != is_on(rig):
        posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
        (_add if on else _remove)(rig, {bone.name: bone.matrix.copy() for bone in posed})


def _add(rig: Any, matrices: dict[str, Any]) -> None:
    with edit_bones(rig) as bones:
        for name, ((_, _, tip), _) in _LIMBS.items():
            control = bones.new(name)
            control.head, control.tail, control.roll = bones[tip].head, bones[tip].tail, bones[tip].roll
            control.use_deform, control.length = False, 0.22
    bpy.context.evaluated_depsgraph_get()  # makes the new pose bones
    for name, ((_, middle, tip), bend) in _LIMBS.items():
        control, hinge = rig.pose.bones[name], rig.pose.bones[middle]
        armature.collection(rig.data, "IK").assign(control.bone)
        control.bone.color.palette, control.bone.display_type = "THEME03", "OCTAHEDRAL"
        control.matrix_basis = control.bone.matrix_local.inverted() @ matrices[tip]
        hinge.lock_ik_y = hinge.lock_ik_z = hinge.use_ik_limit_x = True
        hinge.ik_min_x, hinge.ik_max_x = sorted((0, bend * math.radians(160)))
        if hinge.matrix_basis.to_quaternion().angle < _PREBEND:  # the solver cannot start from a straight limb
            hinge.matrix_basis = Matrix.Rotation(bend * _PREBEND, 4, "X")
        reach, turn = hinge.constraints.new("IK"), rig.pose.bones[tip].constraints.new("COPY_ROTATION")
        reach.chain_count = 2
        for constraint in (reach, turn):
            constraint.name, constraint.target, constraint.subtarget = _NAME, rig, name


def _remove(rig: Any, matrices: dict[str, Any]) -> None:
    for joints, _ in _LIMBS.values():
        for bone in map(rig.pose.bones.get, joints):
            if _NAME in bone.constraints:
                bone.constraints.remove(bone.constraints[_NAME])
            parent = {"parent_matrix": matrices[bone.parent.name], "parent_matrix_local": bone.parent.bone.matrix_local}
            bone.matrix_basis = bone.bone.convert_local_to_pose(
                matrices[bone.name], bone.bone.matrix_local, invert=True, **parent
            )
    with edit_bones(rig) as bones:
        for control in filter(None, map(bones.get, _LIMBS)):
            bones.remove(control)
    if controls := rig.data.collections_all.get("IK"):
        rig.data.collections.remove(controls)
