"""The panels that change the active avatar: its outfit, body, layers and redressing."""

from typing import Any

import bpy

from .. import editing
from ..backend import catalog
from ..operators.base import selected_avatars
from ..scene import avatars, nodes
from .base import Panel, button, buttons, paragraph, title


class Items(bpy.types.Menu):
    """What a slot can hold. The slot is the name of the context's `shellsplat_slot`."""

    bl_idname, bl_label = "SHELLSPLAT_MT_items", "Wear"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        control, known = context.shellsplat_slot, catalog.entries
        names, row = sorted(name for name, slot in known["items"].items() if slot == control.name), layout.row()
        for first in range(0, len(names), 14):
            column = row.column()
            for name in names[first : first + 14]:
                button(column, "wear", title(name), item=name)
        column = row.column()
        button(column, "wear_asset", "MakeHuman File...", "FILEBROWSER", slot=control.name)
        if control.name in avatars.description(avatars.active())["outfit"]:
            if control.name not in known["required"]:
                button(column, "take_off", icon="X", slot=control.name)
            for pattern in known["patterns"] if control.name in known["clothes"] else ():
                button(
                    column,
                    "recolor",
                    title(pattern),
                    "TEXTURE",
                    slot=control.name,
                    color=control.color,
                    pattern=pattern,
                )


class Outfit(Panel):
    bl_idname, bl_label, needs_avatar = "SHELLSPLAT_PT_outfit", "Outfit", True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        outfit, column = avatars.description(avatars.active())["outfit"], layout.column(align=True)
        for slot in reversed(catalog.entries["slots"]):
            split, control = column.split(factor=0.24, align=True), editing.control(slot)
            split.label(text=title(slot))
            split = split.split(factor=0.8, align=True)
            split.context_pointer_set("shellsplat_slot", control)
            split.menu(Items.bl_idname, text=title(outfit.get(slot, "None")))
            if slot in outfit:
                split.prop(control, "color", text="")


class Body(Panel):
    bl_idname, bl_label, needs_avatar = "SHELLSPLAT_PT_body", "Body", True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        avatars.description(avatars.active())
        body = layout.column(align=True)
        header, face = layout.panel("shellsplat_face", default_closed=True)
        header.label(text="Face")
        face = face and face.column(align=True)
        for name, (least, _, _) in catalog.entries["sliders"].items():
            if column := face if name in catalog.entries["face"] else body:
                column.prop(editing.control(name), {0: "unit", -1: "signed"}.get(least, "beta"), text=title(name))


class Layers(Panel):
    bl_idname, bl_label, needs_avatar = "SHELLSPLAT_PT_layers", "Show Alone", True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        cloud = avatars.active()
        described, modifier = avatars.description(cloud), nodes.modifier_of(cloud, "Pose")
        buttons(layout, "isolate", "layer", [slot for slot in described["outfit"] if slot != "brows"])
        if modifier:
            layout.prop(*nodes.input_slot(modifier, "Only Shell"), text="Shell (-1 for all)")
        button(layout, "isolate", "Show Everything", "HIDE_OFF")


class Redress(Panel):
    bl_idname, bl_label, needs_avatar = "SHELLSPLAT_PT_redress", "Redress", True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, settings: Any) -> None:
        names, mode = [(cloud.parent or cloud).name for cloud in selected_avatars()], settings.redress_mode
        layout.row().prop(settings, "redress_mode", expand=True)
        ready = len(names) == 2 or (mode == "GIVE" and len(names) > 2)
        if not ready:
            paragraph(layout, "Shift-click to select two avatars.")
        else:
            verb = {"TAKE": "takes from", "SWAP": "swaps with", "GIVE": "gives to"}[mode]
            paragraph(layout, f"{names[0]} {verb} {names[1] if len(names) == 2 else f'{len(names) - 1} others'}:")
        column = layout.column()
        column.enabled = ready
        buttons(
            column,
            "redress",
            "region",
            [name for name in catalog.entries["regions"] if name not in ("body", "head")],
            mode=mode,
        )
        buttons(column, "redress", "region", catalog.entries["body_parts"], 4, mode=mode)
        button(column, "redress", "Points Selected in Edit Mode", "EDITMODE_HLT", region="selection", mode=mode)


CLASSES = (Items, Outfit, Body, Layers, Redress)
