"""The Generate panel."""

from typing import Any

from .. import gallery
from ..settings import Steering
from .base import Panel, button


def _chosen(settings: Any) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in Steering.__annotations__} | {
        "replace": settings.target == "ACTIVE"
    }


class Generate(Panel):
    bl_idname, bl_label = "SHELLSPLAT_PT_generate", "Generate"

    def fill(self, layout: Any, settings: Any) -> None:
        layout.row().prop(settings, "target", expand=True)
        row = layout.row(align=True)
        row.scale_y = 1.5
        button(row, "generate", icon="USER", **_chosen(settings))
        button(row, "generate", "Random", "FILE_REFRESH", **_chosen(settings), randomize=True)
        layout.prop(settings, "seed")
        if settings.target == "ACTIVE":
            layout.label(text="Keep (Shift-click for several)", icon="LOCKED")
            layout.grid_flow(row_major=True, columns=3, even_columns=True, align=True).prop(settings, "lock")


class Gallery(Panel):
    bl_idname, bl_label, bl_parent_id = "SHELLSPLAT_PT_gallery", "Gallery", Generate.bl_idname

    def fill(self, layout: Any, settings: Any) -> None:
        grid = layout.grid_flow(row_major=True, columns=3, even_columns=True, even_rows=True)
        for seed, icon in gallery.icons((settings.page - 1) * gallery.PAGE, settings.truncation).items():
            cell = grid.column(align=True)
            cell.template_icon(icon, scale=4)
            button(cell, "generate", str(seed), **dict[str, Any](_chosen(settings), seed=seed))
        layout.prop(settings, "page")


class Steer(Panel):
    bl_idname, bl_label, bl_parent_id = "SHELLSPLAT_PT_steer", "Blend and Vary", Generate.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        layout.prop(settings, "truncation", slider=True)
        for name in ("blend", "variation"):
            row = layout.row(align=True)
            row.prop(settings, name)
            row.prop(settings, f"{name}_seed", text="Seed")


CLASSES = (Generate, Gallery, Steer)
