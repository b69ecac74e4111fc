"""The Generate panel."""

from typing import Any

from bpy.types import UILayout

from .. import gallery
from ..scene import avatars, imported
from ..settings import GenerateOptions, Settings
from .base import Panel, button, paragraph


def _chosen(settings: Settings) -> dict[str, Any]:
    options = {name: getattr(settings, name) for name in GenerateOptions.__annotations__}
    return options | {"replace": settings.target == "ACTIVE"}


class SHELLSPLAT_PT_generate(Panel):
    bl_idname = "SHELLSPLAT_PT_generate"
    bl_label = "Generate"

    def fill(self, layout: UILayout, settings: Settings) -> None:
        layout.row().prop(settings, "target", expand=True)
        if settings.target == "ACTIVE" and (cloud := avatars.active()) and imported.is_imported(cloud):
            paragraph(layout, "The active avatar was imported, so it has no seed to change.")
            return
        row = layout.row(align=True)
        row.scale_y = 1.5
        button(row, "generate", icon="USER", **_chosen(settings))
        button(row, "generate", "Random", "FILE_REFRESH", **_chosen(settings), randomize=True)
        layout.prop(settings, "seed")
        if settings.target == "ACTIVE":
            layout.label(text="Keep (Shift-click for several)", icon="LOCKED")
            layout.grid_flow(row_major=True, columns=3, even_columns=True, align=True).prop(settings, "lock")


class SHELLSPLAT_PT_gallery(Panel):
    bl_idname = "SHELLSPLAT_PT_gallery"
    bl_label = "Gallery"
    bl_parent_id = SHELLSPLAT_PT_generate.bl_idname

    def fill(self, layout: UILayout, settings: Settings) -> None:
        grid = layout.grid_flow(row_major=True, columns=3, even_columns=True, even_rows=True)
        for seed, icon in gallery.icons((settings.page - 1) * gallery.PAGE, settings.truncation).items():
            cell = grid.column(align=True)
            cell.template_icon(icon, scale=4)
            button(cell, "generate", str(seed), **dict[str, Any](_chosen(settings), seed=seed))
        layout.prop(settings, "page")


class SHELLSPLAT_PT_blend(Panel):
    bl_idname = "SHELLSPLAT_PT_blend"
    bl_label = "Blend and Vary"
    bl_parent_id = SHELLSPLAT_PT_generate.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        layout.prop(settings, "truncation", slider=True)
        for name in ("blend", "variation"):
            row = layout.row(align=True)
            row.prop(settings, name)
            row.prop(settings, f"{name}_seed", text="Seed")


CLASSES = (SHELLSPLAT_PT_generate, SHELLSPLAT_PT_gallery, SHELLSPLAT_PT_blend)
