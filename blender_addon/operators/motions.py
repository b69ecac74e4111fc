"""Posing and animating."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context

from ..errors import Failure
from ..jobs import Steps
from ..scene import avatars, current, ik, modes, posing
from ..settings import SIDES
from ..workflows import motions
from .base import FileOperator, JobOperator, SceneOperator, WritingOperator, selected_avatars


class SHELLSPLAT_OT_pose(JobOperator):
    """Put the selected avatars in this pose"""

    bl_idname = "shellsplat.pose"
    bl_label = "Pose"
    activity = "Posing"
    needs_avatar = True
    preset: StringProperty(name="Preset", default="relaxed")

    def steps(self, context: Context) -> Steps[None]:
        return motions.pose(selected_avatars(), self.preset)


class SHELLSPLAT_OT_pose_hands(JobOperator):
    """Give the selected avatars' hands this pose"""

    bl_idname = "shellsplat.pose_hands"
    bl_label = "Pose Hands"
    activity = "Posing"
    needs_avatar = True
    preset: StringProperty(name="Preset", default="relaxed")
    side: EnumProperty(name="Hands", items=SIDES)

    def steps(self, context: Context) -> Steps[None]:
        return motions.pose(selected_avatars(), self.preset, ["left", "right"] if self.side == "both" else [self.side])


class SHELLSPLAT_OT_pose_mode(SceneOperator):
    """Switch between moving the active avatar's bones and moving objects"""

    bl_idname = "shellsplat.pose_mode"
    bl_label = "Pose Bones"

    def run(self, context: Context) -> None:
        rig = avatars.gather(selected_avatars()[0])
        rig.show_in_front = modes.leave_mode() != "POSE"
        if rig.show_in_front:
            modes.work_on(rig, "POSE")


class SHELLSPLAT_OT_edit_part(SceneOperator):
    """Work on the active avatar's proxy mesh, which carries its splats along, or on its points"""

    bl_idname = "shellsplat.edit_part"
    bl_label = "Edit Proxy or Points"
    part: EnumProperty(name="Part", items=[("PROXY", "Proxy Mesh", ""), ("POINTS", "Points", "")])
    mode: EnumProperty(name="Mode", items=[(mode, mode.title(), "") for mode in ("OBJECT", "EDIT", "SCULPT")])

    def run(self, context: Context) -> None:
        cloud = selected_avatars()[0]
        part = cloud if self.part == "POINTS" else next(filter(avatars.is_proxy, avatars.family(cloud)), None)
        if part is None:
            raise Failure(f"{cloud.name} has no proxy mesh; any change of the avatar gives it one")
        if self.part == "POINTS" and self.mode == "SCULPT":
            raise Failure("Points cannot be sculpted; sculpt the proxy mesh instead")
        if part.mode == self.mode != "OBJECT":
            modes.leave_mode()
        else:
            modes.work_on(part, self.mode)


class SHELLSPLAT_OT_mirror_pose(SceneOperator):
    """Copy one side's pose to the other, or flip the whole pose"""

    bl_idname = "shellsplat.mirror_pose"
    bl_label = "Mirror Pose"
    source: EnumProperty(name="From", items=SIDES)

    def run(self, context: Context) -> None:
        for cloud in selected_avatars():
            posing.mirror(avatars.rig_of(cloud), self.source)


class SHELLSPLAT_OT_ik(SceneOperator):
    """Move hands and feet by controls. The pose is kept when switching"""

    bl_idname = "shellsplat.ik"
    bl_label = "Hand and Foot IK"
    enable: BoolProperty(name="Enable", default=True)

    def run(self, context: Context) -> None:
        for cloud in selected_avatars():
            ik.switch(avatars.rig_of(cloud), self.enable)


class _Animating(JobOperator):
    activity = "Animating"
    needs_avatar = True
    in_place: BoolProperty(name="In Place", description="Keep the avatar on the spot instead of covering ground")

    def warn_if_unsure(self, steps: Steps[list[str]]) -> Steps[None]:
        if unsure := (yield from steps):
            self.report({"WARNING"}, f"Unsure which bones are the {', '.join(unsure)}. Check Motion > Bone Map")


class SHELLSPLAT_OT_animate(_Animating):
    """Give the selected avatars this looping motion as a new action"""

    bl_idname = "shellsplat.animate"
    bl_label = "Animate"
    motion: StringProperty(name="Motion", default="walk")

    def steps(self, context: Context) -> Steps[None]:
        return self.warn_if_unsure(motions.animate(selected_avatars(), self.motion, self.in_place))


class _Retargeting(_Animating):
    bones: StringProperty(name="Bone Map", description="A saved bone map's file", options={"SKIP_SAVE", "HIDDEN"})

    @property
    def bones_path(self) -> str | None:
        return str(Path(bpy.path.abspath(self.bones)).absolute()) if self.bones else None


class SHELLSPLAT_OT_import_motion(FileOperator, _Retargeting):
    """Give the selected avatars a motion file, such as a BVH or what a video-to-motion tool wrote, as a new action"""

    bl_idname = "shellsplat.import_motion"
    bl_label = "Import Motion"
    filter_glob: StringProperty(default="*.bvh;*.npz;*.smpl;*.pkl;*.pt;*.pth;*.npy;*.json", options={"HIDDEN"})
    fps: FloatProperty(name="Frame Rate", min=0, description="Of the file. 0 uses the rate that it states")
    up: EnumProperty(
        name="Up Axis", items=[("auto", "Automatic", ""), *((axis, axis.upper(), "") for axis in ("x", "y", "z", "-y"))]
    )

    def steps(self, context: Context) -> Steps[None]:
        overrides = {"fps": self.fps or None, "up": None if self.up == "auto" else self.up, "bones": self.bones_path}
        return self.warn_if_unsure(
            motions.animate(selected_avatars(), self.path, self.in_place, replaces=False, **overrides)
        )


class SHELLSPLAT_OT_retarget(_Retargeting):
    """Give the selected avatars the animation of the other selected armature, such as an imported Mixamo FBX"""

    bl_idname = "shellsplat.retarget"
    bl_label = "Copy from Armature"
    needs_avatar = False
    source: StringProperty(name="Armature", description="Leave empty for the selected one", options={"SKIP_SAVE"})

    def steps(self, context: Context) -> Steps[None]:
        targets = selected_avatars()
        objects = current.scene().objects if self.source else modes.selected()
        rigs = [each for each in objects if each.type == "ARMATURE"]
        if self.source:
            sources = [rig for rig in rigs if rig.name == self.source]
        else:  # between two avatars, the active one takes from the other
            sources = [rig for rig in rigs if not avatars.cloud_of(rig)] or [*map(avatars.rig_of, targets[1:])]
        if len(sources) != 1:
            raise Failure("Select one animated armature as well as the avatars")
        targets = [cloud for cloud in targets if cloud.parent != sources[0]]
        return self.warn_if_unsure(motions.animate(targets, sources[0], self.in_place, bones=self.bones_path))


class SHELLSPLAT_OT_apply_bone_map(_Animating):
    """Give the selected avatars the last motion again, with these bones"""

    bl_idname = "shellsplat.apply_bone_map"
    bl_label = "Apply Bone Map"

    def steps(self, context: Context) -> Steps[None]:
        return self.warn_if_unsure(motions.animate_again(selected_avatars(), self.in_place))


class SHELLSPLAT_OT_reset_bone_map(_Animating):
    """Drop the chosen bones, and give the selected avatars the last motion again with those that are found"""

    bl_idname = "shellsplat.reset_bone_map"
    bl_label = "Reset Bone Map"

    def steps(self, context: Context) -> Steps[None]:
        return self.warn_if_unsure(motions.animate_again(selected_avatars(), self.in_place, choices={}))


class SHELLSPLAT_OT_load_bone_map(FileOperator, _Animating):
    """Give the selected avatars the last motion again, with the bones of a saved map"""

    bl_idname = "shellsplat.load_bone_map"
    bl_label = "Load Bone Map"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def steps(self, context: Context) -> Steps[None]:
        return self.warn_if_unsure(motions.animate_again(selected_avatars(), self.in_place, bones=self.path))


class SHELLSPLAT_OT_save_bone_map(WritingOperator):
    """Save the chosen bones, for other motions of the same skeleton"""

    bl_idname = "shellsplat.save_bone_map"
    bl_label = "Save Bone Map"
    activity = "Saving"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggestion(self) -> str:
        return "bones.json"

    def steps(self, context: Context) -> Steps[None]:
        return motions.save_bone_map(self.path)


CLASSES = (
    SHELLSPLAT_OT_pose,
    SHELLSPLAT_OT_pose_hands,
    SHELLSPLAT_OT_pose_mode,
    SHELLSPLAT_OT_edit_part,
    SHELLSPLAT_OT_mirror_pose,
    SHELLSPLAT_OT_ik,
    SHELLSPLAT_OT_animate,
    SHELLSPLAT_OT_import_motion,
    SHELLSPLAT_OT_retarget,
    SHELLSPLAT_OT_apply_bone_map,
    SHELLSPLAT_OT_reset_bone_map,
    SHELLSPLAT_OT_load_bone_map,
    SHELLSPLAT_OT_save_bone_map,
)
