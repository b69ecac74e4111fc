"""The Shellsplat add-on. Operators call workflows, which ask the backend and then change the scene."""

import atexit

import bpy

from . import bone_map, editing, engine, gallery, jobs, operators, panels, settings
from .backend import process
from .scene import appending, families

_CLASSES = (*settings.CLASSES, *bone_map.CLASSES, *editing.CLASSES, *operators.CLASSES, *panels.CLASSES)
_PARTS = (settings, bone_map, editing, engine, gallery, panels, families, appending)


def register() -> None:
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    for part in _PARTS:
        part.register()
    if not bpy.app.binary_path:  # as a Python module, Blender 4.5 hangs at exit while an engine is registered
        atexit.register(engine.unregister)


def unregister() -> None:
    atexit.unregister(engine.unregister)
    for job in list(jobs.running):
        job.cancel()
    process.stop()
    for part in reversed(_PARTS):
        part.unregister()
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
