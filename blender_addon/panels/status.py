"""The backend's state and the running jobs, in the sidebar and in the preferences."""

import bpy
from bpy.types import Context, UILayout

from .. import jobs, locks, preferences
from ..backend import bundle, catalog, environment, folders, process
from ..scene import current
from ..settings import Settings
from .base import Panel, button, paragraph


def _draw_status(layout: UILayout) -> None:
    job = next((job for job in jobs.running if job.exclusive), jobs.running[0] if jobs.running else None)
    if process.command() is not None:
        catalog.keep_fresh()
    if job is not None:
        row = layout.row(align=True)
        row.progress(factor=job.progress, text=job.label)
        if job.exclusive:
            button(row, "cancel", "", "X")
    elif process.command() is None:
        _draw_set_up(layout)
    elif catalog.error:
        paragraph(layout, catalog.error)
        row = layout.row()
        button(row, "reconnect")
        if not preferences.named_python():
            button(row, "set_up", "Repair")
    elif "device" in catalog.entries:
        device = "GPU" if catalog.entries["device"] == "cuda" else "CPU"
        layout.label(text=f"{device}: {catalog.entries['reason']}", icon="CHECKMARK")


def _draw_set_up(layout: UILayout) -> None:
    if bundle.is_offline():
        paragraph(layout, "Set-up unpacks the backend once. It takes a few minutes.")
    else:
        paragraph(layout, f"Set-up downloads the backend once: at most {locks.megabytes(bundle.PLATFORM)} MB.")
        if not bpy.app.online_access:
            layout.prop(current.preferences().system, "use_online_access", text="Allow Online Access")
    row = layout.row()
    row.scale_y = 1.6
    button(row, "set_up", icon="IMPORT")


class SHELLSPLAT_AP_preferences(bpy.types.AddonPreferences, preferences.Preferences):
    bl_idname = preferences.PACKAGE

    def draw(self, context: Context) -> None:
        layout = self.layout
        _draw_status(layout)
        column = layout.column()
        column.use_property_split = True
        for name in ("device", "model", "python", "smplx"):
            column.prop(self, name)
        if process.command() is not None:
            button(layout, "import_checkpoint", icon="IMPORT")
        row = layout.row()
        if environment.installed():
            button(row, "set_up", "Repair Backend", "FILE_REFRESH")
        if environment.removable():
            button(row, "remove_backend", icon="TRASH")
            paragraph(layout, f"The backend is kept in {folders.root()}. Remove it before you uninstall the add-on.")


class SHELLSPLAT_PT_status(Panel):
    bl_idname = "SHELLSPLAT_PT_status"
    bl_label = "Shellsplat"
    needs_backend = False

    def fill(self, layout: UILayout, settings: Settings) -> None:
        _draw_status(layout)


CLASSES = (
    SHELLSPLAT_AP_preferences,
    SHELLSPLAT_PT_status,
)
