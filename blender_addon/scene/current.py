"""The parts of Blender's context that always exist, although its type stubs allow None."""

import bpy
from bpy.types import Area, LayerObjects, Preferences, Scene, WindowManager


def scene() -> Scene:
    assert bpy.context.scene
    return bpy.context.scene


def objects() -> LayerObjects:
    """Those of the view layer."""
    assert bpy.context.view_layer
    return bpy.context.view_layer.objects


def window_manager() -> WindowManager:
    assert bpy.context.window_manager
    return bpy.context.window_manager


def areas() -> list[Area]:
    """Those of all windows."""
    return [area for window in window_manager().windows for area in window.screen.areas]


def preferences() -> Preferences:
    assert bpy.context.preferences
    return bpy.context.preferences


def is_lit() -> bool:
    """Whether the scene's lights shine on its avatars."""
    return scene().shellsplat.lit  # type: ignore[attr-defined]


def frame_rate() -> float:
    render = scene().render
    return render.fps / render.fps_base


def metre() -> float:
    """A metre in the scene's units. Unit Scale has no effect without a unit system."""
    units = scene().unit_settings
    return 1.0 if units is None or units.system == "NONE" else 1 / units.scale_length
