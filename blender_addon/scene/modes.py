"""Selection and modes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import cast

import bpy
from bpy.types import Armature, ArmatureEditBones, Object

from ..errors import Failure
from . import current


def select(objects: Iterable[Object], active: Object | None) -> None:
    for other in selected():
        other.select_set(False)
    for chosen in objects:
        chosen.select_set(True)
    current.objects().active = active


def selected() -> list[Object]:
    return list(filter(None, current.objects().selected))  # one that was just removed is listed as None


def link(*objects: Object) -> None:
    collection = bpy.context.collection
    if collection is None or not collection.is_editable:
        collection = current.scene().collection
    for each in objects:
        collection.objects.link(each)


def leave_mode() -> str:
    """Goes to Object Mode, and returns the mode that was left."""
    active = current.objects().active
    mode = active.mode if active else "OBJECT"
    enter_mode("OBJECT")
    return mode


def enter_mode(mode: str) -> None:
    active = current.objects().active
    if active and active.mode != mode:
        bpy.ops.object.mode_set(mode=mode)  # type: ignore[arg-type]


def work_on(target: Object, mode: str) -> None:
    """Shows an object, makes it the active one and enters a mode."""
    if mode != "OBJECT" and not target.is_editable:
        raise Failure(f"{target.name} is linked from another file; make it local to change it")
    if target.name not in current.objects():
        raise Failure(f"{target.name} is not in this view layer")
    leave_mode()
    target.hide_viewport = False
    target.hide_set(False)
    select([target], target)
    enter_mode(mode)


@contextmanager
def edit_bones(rig: Object) -> Iterator[ArmatureEditBones]:
    """An armature's edit bones, even if it is hidden. The artist's selection and mode come back afterwards."""
    active = current.objects().active
    chosen = selected()
    mode = leave_mode()
    data = cast(Armature, rig.data)
    if data.users > 1:
        data = data.copy()
        rig.data = data
    mirrored = data.use_mirror_x
    data.use_mirror_x = False  # or setting one side would overwrite the other
    stand_in = bpy.data.objects.new("Editing", data)
    current.scene().collection.objects.link(stand_in)
    try:
        select([stand_in], stand_in)
        enter_mode("EDIT")
        yield data.edit_bones
    finally:
        leave_mode()
        bpy.data.objects.remove(stand_in)
        data.use_mirror_x = mirrored
        select(chosen, active)
        enter_mode(mode)


class Handle:
    """Finds an object again after a wait, during which it may have been renamed, deleted or reloaded by Undo."""

    def __init__(self, target: Object) -> None:
        self._uid = target.session_uid
        self._name = target.name

    def get(self) -> Object:
        for candidate in bpy.data.objects:
            if candidate.session_uid == self._uid:
                return candidate
        raise Failure(f"{self._name} was deleted while the job ran")
