"""The Crowd panel."""

import bpy
from bpy.types import UILayout

from ..scene import crowds, nodes
from ..settings import CROWD_MOTIONS, CrowdOptions, Settings
from .base import Panel, button


class SHELLSPLAT_PT_crowd(Panel):
    bl_idname = "SHELLSPLAT_PT_crowd"
    bl_label = "Crowd"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        layout.row().prop(settings, "placement", expand=True)
        for names in (("count", "spacing", "crowd_seed"), CROWD_MOTIONS):
            column = layout.column(align=True)
            for name in names:
                column.prop(settings, name)
        layout.prop(settings, "guests")
        row = layout.row()
        row.scale_y = 1.5
        button(
            row, "crowd", icon="COMMUNITY", **{name: getattr(settings, name) for name in CrowdOptions.__annotations__}
        )
        active = bpy.context.active_object
        if crowds.is_crowd(active) and (modifier := nodes.modifier_of(active, "Crowd")):
            for name in ("Quality", "Viewport Gaussians"):
                layout.prop(*nodes.input_slot(modifier, name), text=name)
            button(layout, "promote", icon="USER")


class SHELLSPLAT_PT_crowd_detail(Panel):
    bl_idname = "SHELLSPLAT_PT_crowd_detail"
    bl_label = "Detail"
    bl_parent_id = SHELLSPLAT_PT_crowd.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        for name in ("templates", "finest", "thresholds"):
            layout.prop(settings, name)


CLASSES = (SHELLSPLAT_PT_crowd, SHELLSPLAT_PT_crowd_detail)
