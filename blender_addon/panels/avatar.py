"""The panels that change the active avatar: its outfit, body, layers and redressing."""

import bpy
from bpy.types import Context, UILayout

from .. import editing, gallery
from ..backend import catalog
from ..operators.base import selected_avatars
from ..scene import avatars, nodes
from ..settings import Settings
from .base import Panel, button, buttons, paragraph, title

_MENU_ROWS = 14


class SHELLSPLAT_MT_items(bpy.types.Menu):
    """What a slot can hold. The slot is the name of the context's `shellsplat_slot`."""

    bl_idname = "SHELLSPLAT_MT_items"
    bl_label = "Wear"

    def draw(self, context: Context) -> None:
        assert self.layout
        self.layout.operator_context = "INVOKE_DEFAULT"
        control: editing.Control = context.shellsplat_slot  # type: ignore[attr-defined]
        slot = control.name
        names = sorted(name for name, worn_as in catalog.entries["items"].items() if worn_as == slot)
        row = self.layout.row()
        for first in range(0, len(names), _MENU_ROWS):
            column = row.column()
            for name in names[first : first + _MENU_ROWS]:
                button(column, "wear", title(name), item=name)
        column = row.column()
        for item in catalog.entries["library"]:
            if item["slot"] == slot:
                button(column, "wear", item["name"], icon_value=gallery.file_icon(item["thumbnail"]), item=item["key"])
        button(column, "wear_asset", "MakeHuman File...", "FILEBROWSER", slot=slot)
        if slot in avatars.description(avatars.required())["outfit"]:
            button(column, "keep_in_library", "Keep in Library...", "ASSET_MANAGER", slot=slot)
            if slot not in catalog.entries["required"]:
                button(column, "take_off", icon="X", slot=slot)
            for pattern in catalog.entries["patterns"] if slot in catalog.entries["clothes"] else ():
                button(column, "recolor", title(pattern), "TEXTURE", slot=slot, color=control.color, pattern=pattern)


class SHELLSPLAT_PT_outfit(Panel):
    bl_idname = "SHELLSPLAT_PT_outfit"
    bl_label = "Outfit"
    needs_avatar = True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        outfit = avatars.description(avatars.required())["outfit"]
        column = layout.column(align=True)
        for slot in reversed(catalog.entries["slots"]):
            split = column.split(factor=0.24, align=True)
            control = editing.control(slot)
            split.label(text=title(slot))
            split = split.split(factor=0.8, align=True)
            split.context_pointer_set("shellsplat_slot", control)
            split.menu(SHELLSPLAT_MT_items.bl_idname, text=title(outfit.get(slot, "None")))
            if slot in outfit:
                split.prop(control, "color", text="")


class SHELLSPLAT_PT_body(Panel):
    bl_idname = "SHELLSPLAT_PT_body"
    bl_label = "Body"
    needs_avatar = True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        _sliders(layout, [name for name in catalog.entries["sliders"] if name not in catalog.entries["face"]])


class SHELLSPLAT_PT_face(Panel):
    bl_idname = "SHELLSPLAT_PT_face"
    bl_label = "Face"
    bl_parent_id = SHELLSPLAT_PT_body.bl_idname
    bl_options = {"DEFAULT_CLOSED"}
    needs_avatar = True

    def fill(self, layout: UILayout, settings: Settings) -> None:
        _sliders(layout, [name for name in catalog.entries["sliders"] if name in catalog.entries["face"]])


def _sliders(layout: UILayout, names: list[str]) -> None:
    avatars.description(avatars.required())  # raises here, where it is shown, if it is damaged
    column = layout.column(align=True)
    for name in names:
        least = catalog.entries["sliders"][name][0]
        column.prop(editing.control(name), {0: "unit", -1: "signed"}.get(least, "beta"), text=title(name))


class SHELLSPLAT_PT_layers(Panel):
    bl_idname = "SHELLSPLAT_PT_layers"
    bl_label = "Show Alone"
    needs_avatar = True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        cloud = avatars.required()
        described = avatars.description(cloud)
        modifier = nodes.modifier_of(cloud, "Pose")
        buttons(layout, "isolate", "layer", [slot for slot in described["outfit"] if slot != "brows"])
        if modifier:
            layout.prop(*nodes.input_slot(modifier, "Only Shell"), text="Shell (-1 for all)")
        button(layout, "isolate", "Show Everything", "HIDE_OFF")


class SHELLSPLAT_PT_redress(Panel):
    bl_idname = "SHELLSPLAT_PT_redress"
    bl_label = "Redress"
    needs_avatar = True
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: UILayout, settings: Settings) -> None:
        names = [(cloud.parent or cloud).name for cloud in selected_avatars()]
        mode = settings.redress_mode
        layout.row().prop(settings, "redress_mode", expand=True)
        ready = len(names) == 2 or (mode == "GIVE" and len(names) > 2)
        if not ready:
            paragraph(layout, "Shift-click to select two avatars.")
        else:
            verb = {"TAKE": "takes from", "SWAP": "swaps with", "GIVE": "gives to"}[mode]
            paragraph(layout, f"{names[0]} {verb} {names[1] if len(names) == 2 else f'{len(names) - 1} others'}:")
        column = layout.column()
        column.enabled = ready
        regions = [name for name in catalog.entries["regions"] if name not in ("body", "head")]
        buttons(column, "redress", "region", regions, mode=mode)
        buttons(column, "redress", "region", catalog.entries["body_parts"], 4, mode=mode)
        button(column, "redress", "Points Selected in Edit Mode", "EDITMODE_HLT", region="selection", mode=mode)


CLASSES = (
    SHELLSPLAT_MT_items,
    SHELLSPLAT_PT_outfit,
    SHELLSPLAT_PT_body,
    SHELLSPLAT_PT_face,
    SHELLSPLAT_PT_layers,
    SHELLSPLAT_PT_redress,
)
