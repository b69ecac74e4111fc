"""What the panels share."""

import textwrap
from collections.abc import Iterable
from typing import Any

import bpy

from ..backend import catalog, process
from ..errors import Failure
from ..scene import avatars


class Panel(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Shellsplat"
    needs_backend, needs_avatar = True, False
    layout: Any

    @classmethod
    def poll(cls, context: Any) -> bool:
        ready = not cls.needs_backend or ("items" in catalog.entries and process.command() is not None)
        return ready and (not cls.needs_avatar or avatars.active() is not None)

    def draw(self, context: Any) -> None:
        try:
            self.fill(self.layout, context.scene.shellsplat)
        except Failure as failure:
            paragraph(self.layout, str(failure))

    def fill(self, layout: Any, settings: Any) -> None:
        raise NotImplementedError


def title(name: str) -> str:
    return name.replace("_", " ").title()


def button(layout: Any, operator: str, text: str | None = None, icon: str = "NONE", **properties: Any) -> None:
    looks = {"icon": icon, "depress": properties.pop("depress", False)} | ({} if text is None else {"text": text})
    chosen = layout.operator(f"shellsplat.{operator}", **looks)
    for name, value in properties.items():
        setattr(chosen, name, value)


def buttons(layout: Any, operator: str, key: str, names: Iterable[str], columns: int = 3, **properties: Any) -> Any:
    grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True, align=True)
    for name in names:
        button(grid, operator, title(name), **{key: name}, **properties)
    return grid


def paragraph(layout: Any, text: str) -> None:
    context: Any = bpy.context
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(
        text, max(20, int(context.region.width / (context.preferences.system.ui_scale or 1) / 7) - 4)
    ):
        column.label(text=line, translate=False)
