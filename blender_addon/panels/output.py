"""The Render and Export panels."""

import bpy
from bpy.types import Context, UILayout

from .. import engine
from ..scene import current
from ..settings import Settings
from ..settings import current as current_settings
from .base import Panel, button


class SHELLSPLAT_PT_render(Panel):
    bl_idname = "SHELLSPLAT_PT_render"
    bl_label = "Render"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        render = current.scene().render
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


class SHELLSPLAT_PT_export(Panel):
    bl_idname = "SHELLSPLAT_PT_export"
    bl_label = "Import and Export"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        column = layout.column(align=True)
        button(column, "export_splats", "Export Posed Splats...", "EXPORT")
        button(column, "export_avatar", "Export Avatar...", "EXPORT")
        button(column, "import_avatar", "Import Avatar...", "IMPORT")


class SHELLSPLAT_PT_passes(bpy.types.Panel):
    bl_idname = "SHELLSPLAT_PT_passes"
    bl_label = "Shellsplat"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "render"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.engine == engine.NAME

    def draw(self, context: Context) -> None:
        layout = self.layout
        assert layout
        layout.prop(current_settings(), "lit")
        layout.prop(current.scene().render, "film_transparent", text="Transparent Background")
        layout.prop(context.view_layer, "use_pass_z", text="Depth Pass")
        layout.prop(context.view_layer, "use_pass_normal", text="Normal Pass")


CLASSES = (SHELLSPLAT_PT_render, SHELLSPLAT_PT_export, SHELLSPLAT_PT_passes)
