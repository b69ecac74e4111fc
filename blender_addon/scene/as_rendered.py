"""The scene as F12 evaluates it.

The viewport's depsgraph follows other switches on objects, collections and modifiers, and Blender hands the one for
rendering only to a render engine. So a copy of the scene is rendered with our engine, which passes its depsgraph on and
draws nothing. The artist's scene, Render Result and unkeyed poses are left as they are.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import bpy
from bpy.types import Depsgraph, Object, Scene, ViewLayer

from ..errors import Failure
from . import current, nodes

T = TypeVar("T")
ENGINE = "SHELLSPLAT"
_SIMULATIONS = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID"}
_UNWANTED = (
    "use_compositing",
    "use_sequencer",
    "use_freestyle",
    "use_multiview",
    "use_persistent_data",
    "use_single_layer",
    "use_stamp",
)
reader: Callable[[Depsgraph, Object], None] | None = None  # while set, the engine calls it instead of rendering


def evaluate(read: Callable[[Depsgraph, Object], T], frame: int, camera: Object | None = None) -> T:
    """Calls `read` with the depsgraph and the camera, which is the scene's unless one that is in no scene is given."""
    global reader
    if bpy.app.is_job_running("RENDER"):
        raise Failure("Blender is rendering; wait for it to finish")
    results: list[T] = []
    errors: list[Exception] = []

    def keep(depsgraph: Depsgraph, viewpoint: Object) -> None:
        try:
            results.append(read(depsgraph, viewpoint))
        except Exception as error:  # Blender would only print it
            errors.append(error)

    with _copy(camera) as scene, _without_quads(), _empty_context(frame):
        reader = keep
        try:
            bpy.ops.render.render(scene=scene.name)
        except RuntimeError as error:
            raise Failure(str(error).strip().removeprefix("Error: ")) from error
        finally:
            reader = None
    if not results:
        raise errors[0] if errors else Failure("Blender did not render the scene")
    return results[0]


def advance(scene: Scene, frame: int) -> None:
    """Moves the playhead. Only the viewport's evaluation steps simulations that are not baked, and it is slow."""
    modifiers = (modifier for each in bpy.data.objects for modifier in each.modifiers)
    if scene.rigidbody_world or any(each.type in _SIMULATIONS or len(getattr(each, "bakes", ())) for each in modifiers):
        scene.frame_set(frame)
    else:
        scene.frame_current = frame


def _layer(scene: Scene) -> ViewLayer:
    """The view layer whose picture F12 saves."""
    if scene.render.use_single_layer and bpy.context.view_layer:
        return bpy.context.view_layer
    for layer in scene.view_layers:
        if layer.use:
            return layer
    raise Failure("No view layer is used for rendering")


@contextmanager
def _copy(camera: Object | None) -> Iterator[Scene]:
    """It shares its objects and collections with the artist's scene."""
    shown = _layer(current.scene()).name
    scene: Any = current.scene().copy()
    try:
        render = scene.render
        render.engine = ENGINE
        for setting in _UNWANTED:
            setattr(render, setting, False)
        for layer in scene.view_layers:
            layer.use = layer.name == shown
            layer.use_grease_pencil = False
        render.use_border = render.use_crop_to_border = True
        render.border_min_x = render.border_min_y = 0
        render.border_max_x = render.border_max_y = _border(scene)
        if camera:
            scene.timeline_markers.clear()
            scene.collection.objects.link(camera)
            scene.camera = camera
        yield scene
    finally:
        bpy.data.scenes.remove(scene)


def _border(scene: Scene) -> float:
    """Small, so that no whole picture is allocated, yet two pixels each way. Crowds read the resolution."""
    render = scene.render
    side = min(render.resolution_x, render.resolution_y) * render.resolution_percentage / 100
    return min(2 / side, 1)


@contextmanager
def _without_quads() -> Iterator[None]:
    """Only Cycles and EEVEE need those of the Look modifier, which take as long as all the rest."""
    looks = [look for each in bpy.data.objects if (look := nodes.modifier_of(each, "Look")) and look.show_render]
    with ExitStack() as undo:
        for look in looks:
            look.show_render = False
            undo.callback(setattr, look, "show_render", True)
        yield


@contextmanager
def _empty_context(frame: int) -> Iterator[None]:
    """A render takes its frame from the context's scene, and then evaluates that, which would reset unkeyed poses."""
    empty = bpy.data.scenes.new("Empty")
    empty.frame_current = frame
    try:
        with bpy.context.temp_override(scene=empty, view_layer=empty.view_layers[0]):
            yield
    finally:
        bpy.data.scenes.remove(empty)
