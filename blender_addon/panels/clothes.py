"""The panels for the artist's own clothes: the library, garments from meshes, and prints."""

import math

from bpy.types import UILayout

from .. import gallery
from ..backend import catalog
from ..scene import avatars, modes, projectors
from ..settings import PrintOptions, Settings
from .base import Panel, button, buttons, paragraph

_PAGE = 9


class SHELLSPLAT_PT_library(Panel):
    bl_idname = "SHELLSPLAT_PT_library"
    bl_label = "Library"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        items = catalog.entries["library"]
        pages = math.ceil(len(items) / _PAGE)
        first = (min(settings.library_page, pages) - 1) * _PAGE
        grid = layout.grid_flow(row_major=True, columns=3, even_columns=True, even_rows=True)
        for item in items[first : first + _PAGE]:
            cell = grid.column(align=True)
            cell.template_icon(gallery.file_icon(item["thumbnail"]), scale=4)
            row = cell.row(align=True)
            button(row, "wear", item["name"], item=item["key"])
            button(row, "remove_from_library", "", "X", name=item["name"])
        if not items:
            paragraph(layout, "Make a garment, or choose Keep in Library in a menu under Outfit.")
        for problem in catalog.entries["library_problems"]:
            paragraph(layout, problem)
        row = layout.row()
        if pages > 1:
            row.prop(settings, "library_page")
        button(row, "refresh_library", icon="FILE_REFRESH")


class SHELLSPLAT_PT_garment(Panel):
    bl_idname = "SHELLSPLAT_PT_garment"
    bl_label = "Make Garment"
    bl_parent_id = SHELLSPLAT_PT_library.bl_idname

    def fill(self, layout: UILayout, settings: Settings) -> None:
        has_meshes = any(avatars.cloud_of(each) is None for each in modes.selected())
        ready = has_meshes and bool(avatars.active() or avatars.selected())
        paragraph(layout, "Wear the selected meshes as:" if ready else "Select meshes, and the avatar that they fit.")
        column = layout.column()
        column.enabled = ready
        buttons(column, "make_garment", "slot", catalog.entries["garment_slots"])


class SHELLSPLAT_PT_prints(Panel):
    bl_idname = "SHELLSPLAT_PT_prints"
    bl_label = "Prints"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        if (cloud := projectors.target()) is None:
            paragraph(layout, "Select an avatar.")
            return
        worn = [slot for slot in catalog.entries["printable"] if slot in avatars.description(cloud)["outfit"]]
        if projectors.selected():
            layout.label(text="Project the Empty on", icon="EMPTY_SINGLE_ARROW")
            buttons(layout, "project_image", "slot", worn)
            return
        layout.row().prop(settings, "side", expand=True)
        column = layout.column(align=True)
        column.prop(settings, "width")
        column.prop(settings, "rotation")
        column.row(align=True).prop(settings, "offset", text="")
        layout.label(text="Print an Image on", icon="IMAGE_DATA")
        placing = {name: getattr(settings, name) for name in PrintOptions.__annotations__}
        buttons(layout, "print_image", "slot", worn, **placing)
        button(layout, "add_print_empty", "Place by Hand...", "OUTLINER_OB_IMAGE")
        button(layout, "remove_prints", icon="X")


CLASSES = (SHELLSPLAT_PT_library, SHELLSPLAT_PT_garment, SHELLSPLAT_PT_prints)
