"""The Crowd panel."""

from typing import Any

import bpy

from ..scene import crowds, nodes
from ..settings import CROWD_MOTIONS, Scatter
from .base import Panel, button


class Crowd(Panel):
    bl_idname, bl_label = "SHELLSPLAT_PT_crowd", "Crowd"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        layout.row().prop(settings, "placement", expand=True)
        for names in (("count", "spacing", "crowd_seed"), CROWD_MOTIONS):
            column = layout.column(align=True)
            for name in names:
                column.prop(settings, name)
        header, body = layout.panel("shellsplat_crowd_detail", default_closed=True)
        header.label(text="Detail")
        for name in ("templates", "finest", "thresholds") if body else ():
            body.prop(settings, name)
        row = layout.row()
        row.scale_y = 1.5
        button(row, "crowd", icon="COMMUNITY", **{name: getattr(settings, name) for name in Scatter.__annotations__})
        active = bpy.context.active_object
        if crowds.is_crowd(active) and (modifier := nodes.modifier_of(active, "Crowd")):
            for name in ("Quality", "Viewport Gaussians"):
                layout.prop(*nodes.input_slot(modifier, name), text=name)
            button(layout, "promote", icon="USER")


CLASSES = (Crowd,)
