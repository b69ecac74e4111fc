"""Selection and modes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

from ..errors import Failure


def select(objects: Sequence[Any], active: Any) -> None:
    layer: Any = bpy.context.view_layer
    for other in list(filter(None, layer.objects.selected)):  # one that was just removed is listed as None
        other.select_set(False)
    for chosen in objects:
        chosen.select_set(True)
    layer.objects.active = active


def link(*objects: Any) -> None:
    context: Any = bpy.context
    collection = context.collection if context.collection.is_editable else context.scene.collection
    for each in objects:
        collection.objects.link(each)


def leave_mode() -> str:
    """Goes to Object Mode, and returns the mode that was left."""
    layer: Any = bpy.context.view_layer
    mode = layer.objects.active.mode if layer.objects.active else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    return mode


@contextmanager
def edit_bones(rig: Any) -> Iterator[Any]:
    """An armature's edit bones, even if it is hidden. The artist's selection and mode come back afterwards."""
    context: Any = bpy.context
    objects, root = context.view_layer.objects, context.scene.collection.objects
    active, selected, mode = objects.active, list(objects.selected), leave_mode()
    if rig.data.users > 1:
        rig.data = rig.data.copy()
    stand_in = bpy.data.objects.new("Editing", rig.data)
    root.link(stand_in)
    try:
        select([stand_in], stand_in)
        bpy.ops.object.mode_set(mode="EDIT")
        yield rig.data.edit_bones
    finally:
        leave_mode()
        bpy.data.objects.remove(stand_in)
        select(selected, active)
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)  # type: ignore[arg-type]


class Handle:
    """Finds an object again after a wait, during which it may have been renamed, deleted or reloaded by Undo."""

    def __init__(self, target: Any) -> None:
        self._uid, self._name = target.session_uid, target.name

    def get(self) -> Any:
        for candidate in bpy.data.objects:
            if candidate.session_uid == self._uid:
                return candidate
        raise Failure(f"{self._name} was deleted while the job ran")
