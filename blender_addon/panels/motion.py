"""The Pose and Motion panels."""

from pathlib import Path
from typing import Any

from bpy.types import UILayout

from .. import bone_map
from ..backend import catalog
from ..scene import avatars, current, ik, imported
from ..settings import Settings
from .base import Panel, button, buttons, paragraph, title

_LISTED_BONES = 30


class SHELLSPLAT_PT_pose(Panel):
    bl_idname = "SHELLSPLAT_PT_pose"
    bl_label = "Pose"
    needs_avatar = True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        rig = avatars.rig_of(avatars.required())
        row = layout.row(align=True)
        button(row, "pose_mode", icon="POSE_HLT", depress=rig.mode == "POSE")
        button(row, "ik", "IK", "CON_KINEMATIC", enable=not ik.is_on(rig), depress=ik.is_on(rig))
        buttons(layout, "pose", "preset", catalog.entries["poses"], 2)
        if imported.is_imported(avatars.required()):
            button(layout, "pose_as_scanned")
        layout.prop(settings, "hands")
        buttons(layout, "pose_hands", "preset", catalog.entries["hands"], 4, side=settings.hands)
        row = layout.row(align=True)
        for source, text in (("left", "Left to Right"), ("both", "Flip"), ("right", "Right to Left")):
            button(row, "mirror_pose", text, source=source)
        row = layout.row()
        row.prop(rig.pose, "use_mirror_x", text="Live Mirror")
        row.prop(rig, "show_in_front")
        _draw_parts(layout)


def _draw_parts(layout: UILayout) -> None:
    active = current.objects().active
    mode = active.mode if active else None
    editing_points = avatars.is_avatar(active) and mode == "EDIT"
    row = layout.row(align=True)
    button(row, "edit_part", "Edit Points", "POINTCLOUD_DATA", editing_points, part="POINTS", mode="EDIT")
    button(row, "refit", "Refit", "FILE_REFRESH")
    layout.label(text="Proxy Mesh", icon="MESH_DATA")
    row = layout.row(align=True)
    for text, wanted in (("Select", "OBJECT"), ("Edit", "EDIT"), ("Sculpt", "SCULPT")):
        button(row, "edit_part", text, depress=avatars.is_proxy(active) and mode == wanted, part="PROXY", mode=wanted)


class SHELLSPLAT_PT_motion(Panel):
    bl_idname = "SHELLSPLAT_PT_motion"
    bl_label = "Motion"
    needs_avatar = True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        buttons(layout, "animate", "motion", catalog.entries["motions"], 5, in_place=settings.in_place)
        column = layout.column(align=True)
        button(column, "import_motion", "Import BVH or SMPL...", "FILEBROWSER", in_place=settings.in_place)
        button(column, "retarget", "Copy from Selected Armature", "ARMATURE_DATA", in_place=settings.in_place)
        layout.prop(settings, "in_place")
        layout.template_action(avatars.rig_of(avatars.required()))


class SHELLSPLAT_PT_bone_map(Panel):
    bl_idname = "SHELLSPLAT_PT_bone_map"
    bl_label = "Bone Map"
    bl_parent_id = SHELLSPLAT_PT_motion.bl_idname
    needs_avatar = True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        shown = bone_map.current()
        if not shown.rows:
            paragraph(layout, "Shows how the bones of an imported BVH or a copied armature were matched")
            return
        if shown.has_source:
            layout.label(text=shown.armature or Path(shown.filepath).name, icon="ARMATURE_DATA", translate=False)
            row = layout.row(align=True)
            button(row, "apply_bone_map", "Apply", in_place=settings.in_place)
            button(row, "reset_bone_map", "Reset", in_place=settings.in_place)
            button(row, "load_bone_map", "Load...", in_place=settings.in_place)
        else:
            paragraph(layout, "The last motion had no bones to match. These choices await their skeleton's next")
            row = layout.row()
        button(row, "save_bone_map", "Save...")
        if unsure := shown.unsure():
            paragraph(layout, f"Unsure: {', '.join(map(title, unsure))}")
        layout.prop(shown, "shows_fingers")
        column = layout.column(align=True)
        for joint in shown.rows:
            if shown.shows_fingers or not joint.is_finger:
                row = column.row(align=True)
                row.alert = joint.is_needed and not joint.bone
                icon: Any = "QUESTION" if joint.name in unsure else "BONE_DATA"
                row.prop_search(joint, "bone", shown, "bones", text=title(joint.name), icon=icon)
                row.prop(joint, "is_chosen", text="", icon="PINNED" if joint.is_chosen else "UNPINNED")
        if unmapped := shown.unmapped():
            more = f" and {len(unmapped) - _LISTED_BONES} more" if len(unmapped) > _LISTED_BONES else ""
            paragraph(layout, f"Unmapped: {', '.join(unmapped[:_LISTED_BONES])}{more}")


CLASSES = (SHELLSPLAT_PT_pose, SHELLSPLAT_PT_motion, SHELLSPLAT_PT_bone_map)
