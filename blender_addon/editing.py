"""Sliders and colour swatches that show the active avatar, and change it once the artist pauses.

They store nothing: values are read from the avatar's description, or from the edits that are still on their way.
"""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import bpy
from bpy.props import CollectionProperty, FloatProperty, FloatVectorProperty

from . import jobs
from .backend import catalog
from .scene import avatars, current

_PAUSE = 0.25  # seconds
_TICK = 0.05  # seconds between two looks at the waiting edits
_unsent: dict[int, dict[str, dict[str, Any]]] = defaultdict(lambda: {"shape": {}, "colors": {}})  # by session_uid
_sent: dict[int, dict[str, dict[str, Any]]] = {}
_last_change = 0.0


def _value(kind: str, name: str, default: Any) -> Any:
    if (cloud := avatars.active()) is None:
        return default
    sources = (_unsent.get(cloud.session_uid), _sent.get(cloud.session_uid), avatars.description(cloud))
    return next((source[kind][name] for source in sources if source and name in source[kind]), default)


def _change(kind: str, name: str, value: Any) -> None:
    global _last_change
    if cloud := avatars.active():
        _unsent[cloud.session_uid][kind][name] = value
        _last_change = time.monotonic()
        if not bpy.app.timers.is_registered(flush):
            bpy.app.timers.register(flush)


def flush() -> float | None:
    if jobs.busy() or time.monotonic() - _last_change < _PAUSE:
        return _TICK
    _sent.clear()
    if not _unsent:
        return None
    uid, edits = _unsent.popitem()
    _sent[uid] = edits
    with bpy.context.temp_override(window=bpy.context.window or current.window_manager().windows[0]):
        bpy.ops.shellsplat.edit("INVOKE_DEFAULT", True, uid=uid, edits=json.dumps(edits))  # type: ignore[attr-defined]
    return _TICK


def _get_shape(control: "Control") -> float:
    return _value("shape", control.name, 0.0)


def _set_shape(control: "Control", value: float) -> None:
    _change("shape", control.name, value)


def _get_color(control: "Control") -> list[float]:
    return [byte / 255 for byte in bytes.fromhex(_value("colors", control.name, "#808080")[1:])]


def _set_color(control: "Control", color: Sequence[float]) -> None:
    _change("colors", control.name, hex_color(color))


def hex_color(color: Sequence[float]) -> str:
    return "#" + bytes(round(255 * channel) for channel in color).hex()


class Control(bpy.types.PropertyGroup):
    """Named after a shape slider or a slot."""

    unit: FloatProperty(name="Amount", min=0, max=1, subtype="FACTOR", get=_get_shape, set=_set_shape)
    signed: FloatProperty(name="Amount", min=-1, max=1, subtype="FACTOR", get=_get_shape, set=_set_shape)
    beta: FloatProperty(name="Amount", min=-5, max=5, subtype="FACTOR", get=_get_shape, set=_set_shape)
    color: FloatVectorProperty(name="Colour", min=0, max=1, subtype="COLOR_GAMMA", get=_get_color, set=_set_color)


def control(name: str) -> Control:
    controls = bpy.context.window_manager.shellsplat_controls  # type: ignore[union-attr]
    if name not in controls:
        for each in (*catalog.entries.get("sliders", ()), *catalog.entries.get("slots", ()), name):
            if each not in controls:
                controls.add().name = each
    return controls[name]


CLASSES = (Control,)


def register() -> None:
    bpy.types.WindowManager.shellsplat_controls = CollectionProperty(type=Control)  # type: ignore[attr-defined]


def unregister() -> None:
    if bpy.app.timers.is_registered(flush):
        bpy.app.timers.unregister(flush)
    del bpy.types.WindowManager.shellsplat_controls  # type: ignore[attr-defined]
