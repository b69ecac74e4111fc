"""The Pose and Motion panels."""

from typing import Any

from ..backend import catalog
from ..scene import avatars, ik
from .base import Panel, button, buttons


class Pose(Panel):
    bl_idname, bl_label, needs_avatar = "SHELLSPLAT_PT_pose", "Pose", True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        rig = avatars.rig_of(avatars.active())
        row = layout.row(align=True)
        button(row, "pose_mode", icon="POSE_HLT", depress=rig.mode == "POSE")
        button(row, "ik", "IK", "CON_KINEMATIC", enable=not ik.is_on(rig), depress=ik.is_on(rig))
        buttons(layout, "pose", "preset", catalog.entries["poses"], 2)
        layout.prop(settings, "hands")
        buttons(layout, "pose_hands", "preset", catalog.entries["hands"], 4, side=settings.hands)
        row = layout.row(align=True)
        for source, text in (("left", "Left to Right"), ("both", "Flip"), ("right", "Right to Left")):
            button(row, "mirror_pose", text, source=source)
        row = layout.row()
        row.prop(rig.pose, "use_mirror_x", text="Live Mirror")
        row.prop(rig, "show_in_front")


class Motion(Panel):
    bl_idname, bl_label, needs_avatar = "SHELLSPLAT_PT_motion", "Motion", True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        buttons(layout, "animate", "motion", catalog.entries["motions"], 5, in_place=settings.in_place)
        column = layout.column(align=True)
        button(column, "import_motion", "Import BVH or SMPL...", "FILEBROWSER", in_place=settings.in_place)
        button(column, "retarget", "Copy from Selected Armature", "ARMATURE_DATA", in_place=settings.in_place)
        layout.prop(settings, "in_place")
        layout.template_action(avatars.rig_of(avatars.active()))


CLASSES = (Pose, Motion)
