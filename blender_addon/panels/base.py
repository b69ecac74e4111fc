"""What the panels share."""

import textwrap
from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..backend import catalog, process
from ..errors import Failure
from ..scene import avatars, current
from ..settings import Settings
from ..settings import current as current_settings

_CHARACTER_WIDTH = 7  # pixels, on average
_MARGIN = 4  # characters
_SHORTEST_LINE = 20  # characters


class Panel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Shellsplat"
    needs_backend = True
    needs_avatar = False

    @classmethod
    def poll(cls, context: Context) -> bool:
        ready = not cls.needs_backend or ("items" in catalog.entries and process.command() is not None)
        return ready and (not cls.needs_avatar or avatars.active() is not None)

    def draw(self, context: Context) -> None:
        assert self.layout
        try:
            self.fill(self.layout, current_settings())
        except Failure as failure:
            paragraph(self.layout, str(failure))

    def fill(self, layout: UILayout, settings: Settings) -> None:
        raise NotImplementedError


def title(name: str) -> str:
    return name.replace("_", " ").title()


def button(
    layout: UILayout,
    operator: str,
    text: str | None = None,
    icon: Any = "NONE",
    depress: bool = False,
    icon_value: int = 0,
    **properties: Any,
) -> None:
    chosen = layout.operator(f"shellsplat.{operator}", text=text, icon=icon, depress=depress, icon_value=icon_value)
    for name, value in properties.items():
        setattr(chosen, name, value)


def buttons(
    layout: UILayout, operator: str, key: str, names: Iterable[str], columns: int = 3, **properties: Any
) -> None:
    """One for each of the `names`, which it passes as the property `key`."""
    grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True, align=True)
    for name in names:
        properties[key] = name
        button(grid, operator, title(name), **properties)


def paragraph(layout: UILayout, text: str) -> None:
    pixels = bpy.context.region.width / (current.preferences().system.ui_scale or 1) if bpy.context.region else 0
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(_SHORTEST_LINE, int(pixels / _CHARACTER_WIDTH) - _MARGIN)):
        column.label(text=line, translate=False)
