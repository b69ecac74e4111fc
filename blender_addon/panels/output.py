"""The Render and Export panels."""

from typing import Any

import bpy

from .. import engine
from .base import Panel, button


class Render(Panel):
    bl_idname, bl_label = "SHELLSPLAT_PT_render", "Render"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        render = settings.id_data.render
        row = layout.row(align=True)
        button(row, "add_camera", icon="VIEW_CAMERA")
        button(row, "turntable", icon="FILE_REFRESH")
        column = layout.column(align=True)
        column.prop(settings, "lit")
        column.prop(render, "film_transparent", text="Transparent Background")
        row = layout.row()
        row.scale_y = 1.5
        button(row, "preview", icon="RENDER_STILL")
        row = layout.row(align=True)
        button(row, "render", "Image...", "FILE_IMAGE", file_format="png")
        button(row, "render", "Video...", "FILE_MOVIE", file_format="mp4")
        if render.engine != engine.NAME:
            button(layout, "use_engine")


class Export(Panel):
    bl_idname, bl_label = "SHELLSPLAT_PT_export", "Import and Export"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        column = layout.column(align=True)
        button(column, "export_splats", "Export Posed Splats...", "EXPORT")
        button(column, "export_avatar", "Export Avatar...", "EXPORT")
        button(column, "import_avatar", "Import Avatar...", "IMPORT")


class Passes(bpy.types.Panel):
    bl_idname, bl_label = "SHELLSPLAT_PT_passes", "Shellsplat"
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "render"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.engine == engine.NAME

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(context.scene.shellsplat, "lit")
        layout.prop(context.scene.render, "film_transparent", text="Transparent Background")
        layout.prop(context.view_layer, "use_pass_z", text="Depth Pass")
        layout.prop(context.view_layer, "use_pass_normal", text="Normal Pass")


CLASSES = (Render, Export, Passes)
