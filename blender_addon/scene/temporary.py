"""Work that leaves nothing behind in the artist's file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Scene

from . import current

_TRANSFORM = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")


@contextmanager
def new_data_removed() -> Iterator[None]:
    """Whatever datablocks are made inside are gone afterwards."""
    known = {block.session_uid for block in _blocks()}
    try:
        yield
    finally:
        bpy.data.batch_remove([block for block in _blocks() if block.session_uid not in known])


@contextmanager
def empty_scene() -> Iterator[Scene]:
    """Operators work in it, for Blender's importers and exporters go by the window's scene. No job may wait inside."""
    window = bpy.context.window or current.window_manager().windows[0]
    scene = window.scene
    view_layer = window.view_layer
    with _unkeyed_kept(), new_data_removed():
        empty = bpy.data.scenes.new("Shellsplat")
        try:
            window.scene = empty
            with bpy.context.temp_override(window=window, scene=empty, view_layer=empty.view_layers[0]):
                yield empty
        finally:
            window.scene = scene
            window.view_layer = view_layer


@contextmanager
def _unkeyed_kept() -> Iterator[None]:
    """Coming back to a scene plays its animation again, which would undo the moves and poses that have no key yet."""
    objects = [each for each in current.scene().objects if each.animation_data]
    posed = [*objects, *(bone for each in objects if each.pose for bone in each.pose.bones)]
    keys = [block for key in bpy.data.shape_keys if key.animation_data for block in key.key_blocks]
    channels = [*((owner, name) for owner in posed for name in _TRANSFORM), *((key, "value") for key in keys)]
    before = [np.array(getattr(owner, name)).tolist() for owner, name in channels]
    try:
        yield
    finally:
        bpy.context.evaluated_depsgraph_get()
        for (owner, name), value in zip(channels, before):
            if np.array(getattr(owner, name)).tolist() != value:
                setattr(owner, name, value)


def _blocks() -> list[ID]:
    """Without shape keys, which go with their meshes."""
    rna: Any = bpy.data.bl_rna
    names = [each.identifier for each in rna.properties if each.type == "COLLECTION"]
    return [block for name in names if name not in ("shape_keys", "all_ids") for block in getattr(bpy.data, name)]
