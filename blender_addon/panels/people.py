"""The panels that import a person, and correct the result."""

from bpy.types import Context, UILayout

from ..errors import Failure
from ..scene import avatars, imported
from ..settings import Settings
from .base import Panel, button, buttons, paragraph, title


class SHELLSPLAT_PT_import(Panel):
    bl_idname = "SHELLSPLAT_PT_import"
    bl_label = "Import Person"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        row = layout.row(align=True)
        row.scale_y = 1.5
        button(row, "import_person", "From File", "FILEBROWSER", height=settings.height)
        button(row, "import_selected", "From Selection", "RESTRICT_SELECT_OFF", height=settings.height)
        layout.prop(settings, "height", text="Height" if settings.height else "Height (0 works it out)")


class SHELLSPLAT_PT_imported(Panel):
    bl_idname = "SHELLSPLAT_PT_imported"
    bl_label = "Imported Person"
    needs_avatar = True

    @classmethod
    def poll(cls, context: Context) -> bool:
        try:
            return super().poll(context) and imported.is_imported(avatars.required())
        except Failure:  # the other panels show it
            return False

    def fill(self, layout: UILayout, settings: Settings) -> None:
        cloud = avatars.required()
        record = imported.record(cloud)
        for note in record.notes:
            paragraph(layout, note)
        button(layout, "pose_as_scanned", icon="ARMATURE_DATA")
        _draw_split(layout)
        layout.label(text="Joints", icon="BONE_DATA")
        column = layout.column(align=True)
        button(column, "move_joints", depress=avatars.rig_of(cloud).mode == "EDIT")
        button(column, "refit_joints")
        worn = avatars.description(cloud)["outfit"].get("prop", "").split("+")
        for name, bone in record.props.items():
            if name in worn:
                layout.label(text=f"{title(name)}, on {bone}", icon="OBJECT_DATA")
                row = layout.row(align=True)
                button(row, "keep_prop", "Keep on Bone...", prop=name, bone=bone)
                button(row, "drop_prop", icon="X", prop=name)


def _draw_split(layout: UILayout) -> None:
    cloud = avatars.required()
    worn = [slot for slot in imported.SLOT_COLORS if slot in avatars.description(cloud)["outfit"]]
    is_colored = imported.is_colored(cloud)
    button(layout, "color_slots", icon="COLOR", depress=is_colored, enable=not is_colored)
    if is_colored:
        paragraph(layout, ", ".join(f"{title(slot)} is {imported.SLOT_COLORS[slot][0]}" for slot in worn))
    layout.label(text="Select in Edit Mode", icon="EDITMODE_HLT")
    buttons(layout, "select_slot", "slot", worn)
    layout.label(text="Assign Selection to Slot", icon="FORWARD")
    buttons(layout, "reassign", "slot", imported.SLOT_COLORS)


CLASSES = (SHELLSPLAT_PT_import, SHELLSPLAT_PT_imported)
