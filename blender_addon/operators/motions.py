"""Posing and animating."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ..errors import Failure
from ..jobs import Steps
from ..scene import avatars, ik, modes, posing
from ..settings import SIDES
from ..workflows import motions
from .base import FileOperator, JobOperator, SceneOperator, selected_avatars


class Pose(JobOperator):
    """Put the selected avatars in this pose"""

    bl_idname, bl_label, activity, needs_avatar = "shellsplat.pose", "Pose", "Posing", True
    preset: StringProperty(name="Preset", default="relaxed")

    def steps(self, context: Any) -> Steps[None]:
        return motions.pose(selected_avatars(), self.preset)


class PoseHands(JobOperator):
    """Give the selected avatars' hands this pose"""

    bl_idname, bl_label, activity, needs_avatar = "shellsplat.pose_hands", "Pose Hands", "Posing", True
    preset: StringProperty(name="Preset", default="relaxed")
    side: EnumProperty(name="Hands", items=SIDES)

    def steps(self, context: Any) -> Steps[None]:
        return motions.pose(selected_avatars(), self.preset, ["left", "right"] if self.side == "both" else [self.side])


class PoseMode(SceneOperator):
    """Switch between moving the active avatar's bones and moving objects"""

    bl_idname, bl_label = "shellsplat.pose_mode", "Pose Bones"

    def run(self, context: Any) -> None:
        rig = avatars.gather(selected_avatars()[0])
        rig.show_in_front = modes.leave_mode() != "POSE"
        if rig.show_in_front:
            rig.hide_set(False)
            modes.select([rig], rig)
            bpy.ops.object.mode_set(mode="POSE")


class Mirror(SceneOperator):
    """Copy one side's pose to the other, or flip the whole pose"""

    bl_idname, bl_label = "shellsplat.mirror_pose", "Mirror Pose"
    source: EnumProperty(name="From", items=SIDES)

    def run(self, context: Any) -> None:
        for cloud in selected_avatars():
            posing.mirror(avatars.rig_of(cloud), self.source)


class InverseKinematics(SceneOperator):
    """Move hands and feet by controls. The pose is kept when switching"""

    bl_idname, bl_label = "shellsplat.ik", "Hand and Foot IK"
    enable: BoolProperty(name="Enable", default=True)

    def run(self, context: Any) -> None:
        for cloud in selected_avatars():
            ik.switch(avatars.rig_of(cloud), self.enable)


class _Animating(JobOperator):
    activity, needs_avatar = "Animating", True
    in_place: BoolProperty(name="In Place", description="Keep the avatar on the spot instead of covering ground")


class Animate(_Animating):
    """Give the selected avatars this looping motion as a new action"""

    bl_idname, bl_label = "shellsplat.animate", "Animate"
    motion: StringProperty(name="Motion", default="walk")

    def steps(self, context: Any) -> Steps[None]:
        return motions.animate(selected_avatars(), self.motion, self.in_place)


class ImportMotion(FileOperator, _Animating):
    """Give the selected avatars a BVH or SMPL .npz motion as a new action"""

    bl_idname, bl_label = "shellsplat.import_motion", "Import Motion"
    filter_glob: StringProperty(default="*.bvh;*.npz", options={"HIDDEN"})
    fps: FloatProperty(name="Frame Rate", min=0, description="Of the file. 0 uses the rate that it states")
    up: EnumProperty(
        name="Up Axis", items=[("auto", "Automatic", ""), *((axis, axis.upper(), "") for axis in ("x", "y", "z", "-y"))]
    )

    def steps(self, context: Any) -> Steps[None]:
        overrides = {"fps": self.fps or None, "up": None if self.up == "auto" else self.up}
        return motions.animate(selected_avatars(), self.path, self.in_place, **overrides)


class Retarget(_Animating):
    """Give the selected avatars the animation of the other selected armature, such as an imported Mixamo FBX"""

    bl_idname, bl_label, needs_avatar = "shellsplat.retarget", "Copy from Armature", False
    source: StringProperty(name="Armature", description="Leave empty for the selected one", options={"SKIP_SAVE"})

    def steps(self, context: Any) -> Steps[None]:
        objects, targets = context.view_layer.objects, selected_avatars()
        rigs = [each for each in (objects if self.source else objects.selected) if each.type == "ARMATURE"]
        if self.source:
            sources = [rig for rig in rigs if rig.name == self.source]
        else:  # between two avatars, the active one takes from the other
            sources = [rig for rig in rigs if not avatars.cloud_of(rig)] or [cloud.parent for cloud in targets[1:]]
        if len(sources) != 1:
            raise Failure("Select one animated armature as well as the avatars")
        return motions.animate([cloud for cloud in targets if cloud.parent != sources[0]], sources[0], self.in_place)


CLASSES = (Pose, PoseHands, PoseMode, Mirror, InverseKinematics, Animate, ImportMotion, Retarget)
