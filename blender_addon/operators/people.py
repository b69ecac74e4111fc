"""Importing a person, and correcting the result."""

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Object

from ..jobs import Steps
from ..scene import avatars, foreign_files, imported, modes
from ..settings import PersonOptions
from ..workflows import motions
from ..workflows import people as workflows
from .base import DialogOperator, FileOperator, JobOperator, SceneOperator, selected_avatars

_SUFFIXES = (".ply", ".spz", ".glb", ".gltf", ".vrm", ".obj", *foreign_files.SUFFIXES)


class _Importing(JobOperator, PersonOptions):
    bl_options = {"UNDO"}
    activity = "Importing the person"

    def reporting(self, steps: Steps[Object]) -> Steps[None]:
        if notes := imported.record((yield from steps)).notes:
            self.report({"INFO"}, " ".join(notes))


class SHELLSPLAT_OT_import_person(FileOperator, _Importing):
    """Make an avatar from a file with a scan or a character in it"""

    bl_idname = "shellsplat.import_person"
    bl_label = "Import Person"
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in _SUFFIXES), options={"HIDDEN"})

    def steps(self, context: Context) -> Steps[None]:
        return self.reporting(workflows.from_file(self.path, self.height or None))


class SHELLSPLAT_OT_import_selected(_Importing):
    """Make an avatar from the selected meshes or splats, as they are posed. They are hidden, and not changed"""

    bl_idname = "shellsplat.import_selected"
    bl_label = "Import Person from Selection"

    def steps(self, context: Context) -> Steps[None]:
        return self.reporting(workflows.from_objects(modes.selected(), self.height or None))


class SHELLSPLAT_OT_pose_as_scanned(SceneOperator):
    """Put the selected imported avatars in the poses that they came in"""

    bl_idname = "shellsplat.pose_as_scanned"
    bl_label = "Scanned Pose"

    def run(self, context: Context) -> None:
        clouds = selected_avatars()
        for cloud in list(filter(imported.is_imported, clouds)) or clouds:
            motions.take_pose(cloud, imported.record(cloud).pose)


class SHELLSPLAT_OT_color_slots(SceneOperator):
    """Tint each slot of the active avatar, in the viewport only"""

    bl_idname = "shellsplat.color_slots"
    bl_label = "Colour by Slot"
    enable: BoolProperty(name="Enable", default=True)

    def run(self, context: Context) -> None:
        imported.color_slots(avatars.required(), self.enable)


class SHELLSPLAT_OT_select_slot(SceneOperator):
    """Enter Edit Mode with the points of this slot selected"""

    bl_idname = "shellsplat.select_slot"
    bl_label = "Select Slot"
    slot: StringProperty(name="Slot", default="top")

    def run(self, context: Context) -> None:
        imported.select_slot(avatars.required(), self.slot)


class SHELLSPLAT_OT_reassign(JobOperator):
    """Move the points that are selected in Edit Mode to this slot"""

    bl_idname = "shellsplat.reassign"
    bl_label = "Assign Selection to Slot"
    activity = "Splitting"
    needs_avatar = True
    slot: StringProperty(name="Slot", default="top")

    def steps(self, context: Context) -> Steps[object]:
        return workflows.reassign(avatars.required(), self.slot)


class SHELLSPLAT_OT_move_joints(SceneOperator):
    """Enter or leave the armature's Edit Mode, where the head of each bone is its joint"""

    bl_idname = "shellsplat.move_joints"
    bl_label = "Move Joints"

    def run(self, context: Context) -> None:
        rig = avatars.gather(avatars.required())
        rig.show_in_front = rig.mode != "EDIT"
        modes.work_on(rig, "EDIT" if rig.show_in_front else "OBJECT")


class SHELLSPLAT_OT_refit_joints(JobOperator):
    """Fit the body to the scan again, with the joints that you have moved held in their new places"""

    bl_idname = "shellsplat.refit_joints"
    bl_label = "Refit to Moved Joints"
    activity = "Refitting"
    needs_avatar = True

    def steps(self, context: Context) -> Steps[object]:
        return workflows.refit_joints(avatars.required())


def _joints(operator: object, context: Context, typed: str) -> list[str]:
    cloud = avatars.active()
    return avatars.description(cloud)["joints"] if cloud else []


class SHELLSPLAT_OT_keep_prop(DialogOperator):
    """Choose the bone that this prop moves with"""

    bl_idname = "shellsplat.keep_prop"
    bl_label = "Keep on Bone"
    activity = "Placing the prop"
    needs_avatar = True
    prop: StringProperty(name="Prop", options={"HIDDEN"})
    bone: StringProperty(name="Bone", search=_joints, search_options={"SORT"})

    def steps(self, context: Context) -> Steps[object]:
        return workflows.place_prop(avatars.required(), self.prop, self.bone)


class SHELLSPLAT_OT_drop_prop(JobOperator):
    """Take this prop away"""

    bl_idname = "shellsplat.drop_prop"
    bl_label = "Drop"
    activity = "Dropping the prop"
    needs_avatar = True
    prop: StringProperty(name="Prop")

    def steps(self, context: Context) -> Steps[object]:
        return workflows.place_prop(avatars.required(), self.prop, None)


CLASSES = (
    SHELLSPLAT_OT_import_person,
    SHELLSPLAT_OT_import_selected,
    SHELLSPLAT_OT_pose_as_scanned,
    SHELLSPLAT_OT_color_slots,
    SHELLSPLAT_OT_select_slot,
    SHELLSPLAT_OT_reassign,
    SHELLSPLAT_OT_move_joints,
    SHELLSPLAT_OT_refit_joints,
    SHELLSPLAT_OT_keep_prop,
    SHELLSPLAT_OT_drop_prop,
)
