"""The scene as F12 evaluates it.

The viewport's depsgraph follows other switches on objects, collections and modifiers, and Blender hands the one for
rendering only to a render engine. So the scene is rendered with our engine, which passes its depsgraph on and draws
nothing. The artist's settings, Render Result and unkeyed poses are left as they are.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import bpy
from bpy.types import Depsgraph, Object, Scene, ViewLayer

from ..errors import Failure
from . import current, nodes

T = TypeVar("T")
ENGINE = "SHELLSPLAT"
_SPARE_SLOT = "Shellsplat"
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

    with ExitStack() as undo:
        scene = _stand_in(undo)
        _prepare(undo, scene, frame, camera)
        _enter_empty_context(undo, frame)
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


def acts_on_objects(scene: Scene) -> bool:
    """Whether it has rigid bodies, or keys and drivers of its own. No other scene can stand for it then."""
    return bool(scene.rigidbody_world or scene.animation_data)


@contextmanager
def playhead() -> Iterator[Callable[[int], None]]:
    """Gives a function that goes to a frame. The playhead comes back, and is not touched if it need not move."""
    name = current.scene().name
    start = current.scene().frame_current
    subframe = current.scene().frame_subframe

    def go(frame: int) -> None:
        if current.scene().name != name:
            raise Failure("The scene was changed while the job ran")
        if frame != current.scene().frame_current:
            _advance(current.scene(), frame)

    try:
        yield go
    finally:
        scene = bpy.data.scenes.get(name)
        if scene and scene.frame_current != start:
            scene.frame_set(start, subframe=subframe)


def _advance(scene: Scene, frame: int) -> None:
    """Only the viewport's evaluation steps unbaked simulations and applies keys to render settings, and it is slow."""
    modifiers = (modifier for each in bpy.data.objects for modifier in each.modifiers)
    if acts_on_objects(scene) or any(
        each.type in _SIMULATIONS or len(getattr(each, "bakes", ())) for each in modifiers
    ):
        scene.frame_set(frame)
    else:
        scene.frame_current = frame


def _stand_in(undo: ExitStack) -> Scene:
    """A copy that shares the scene's objects, and has a Render Result of its own.

    Some scenes stand for themselves. A second rigid body world would take the bodies away and crash Blender, and
    drivers read the original scene, whose keys a render of the copy does not evaluate.
    """
    scene = current.scene()
    if not acts_on_objects(scene):
        copy = scene.copy()
        undo.callback(bpy.data.scenes.remove, copy)
        return copy
    for slots in (image.render_slots for image in bpy.data.images if image.type == "RENDER_RESULT"):
        if _SPARE_SLOT not in [slot.name for slot in slots]:
            slots.new(name=_SPARE_SLOT)
        _change(undo, slots, active_index=[slot.name for slot in slots].index(_SPARE_SLOT))
    return scene


def _prepare(undo: ExitStack, scene: Scene, frame: int, camera: Object | None) -> None:
    shown = _layer().name
    for layer in scene.view_layers:
        _change(undo, layer, use=layer.name == shown, use_grease_pencil=False)
    render = scene.render
    _change(undo, render, engine=ENGINE, **dict.fromkeys(_UNWANTED, False))
    # A corner of two pixels spares the memory of a picture. The resolution stays, as crowds read it.
    corner = min(2 / (min(render.resolution_x, render.resolution_y) * render.resolution_percentage / 100), 1)
    _change(undo, render, use_border=True, use_crop_to_border=True)
    _change(undo, render, border_min_x=0, border_min_y=0, border_max_x=corner, border_max_y=corner)
    _change(undo, scene, frame_current=frame)
    undo.callback(setattr, scene, "camera", scene.camera)  # which markers change too
    if camera:
        scene.collection.objects.link(camera)
        undo.callback(scene.collection.objects.unlink, camera)
        scene.camera = camera
    # Only Cycles and EEVEE need the quads of the Look modifier, which take as long as all the rest.
    for look in filter(None, (nodes.modifier_of(each, "Look") for each in bpy.data.objects)):
        _change(undo, look, show_render=False)


def _layer() -> ViewLayer:
    """The view layer whose picture F12 saves."""
    scene = current.scene()
    if scene.render.use_single_layer and bpy.context.view_layer:
        return bpy.context.view_layer
    for layer in scene.view_layers:
        if layer.use:
            return layer
    raise Failure("No view layer is used for rendering")


def _enter_empty_context(undo: ExitStack, frame: int) -> None:
    """A render takes its frame from the context's scene, and then evaluates that, which would reset unkeyed poses."""
    empty = bpy.data.scenes.new("Empty")
    undo.callback(bpy.data.scenes.remove, empty)
    empty.frame_current = frame
    undo.enter_context(bpy.context.temp_override(scene=empty, view_layer=empty.view_layers[0]))


def _change(undo: ExitStack, owner: object, **values: object) -> None:
    for name, value in values.items():
        if getattr(owner, name) != value:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
