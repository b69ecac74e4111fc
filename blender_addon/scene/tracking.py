"""Where objects and their bones are in many frames. Nothing else is evaluated, unless the scene itself moves them."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ..errors import Failure
from ..jobs import Steps
from . import as_rendered, current
from .clouds import Array

_TURN = 0.25  # seconds between two chances to cancel
_TIMING = ("fps", "fps_base", "frame_map_old", "frame_map_new")


class Track(NamedTuple):
    world: Array  # [T, 4, 4]
    bones: Array  # [T, J, 4, 4] in the object's space. Anything but an armature has one, which stays still


def bone_matrices(evaluated: Object) -> Array:
    """[J, 4, 4] as in `Track`."""
    if not evaluated.pose or not evaluated.pose.bones:
        return np.eye(4, dtype=np.float32)[None]
    matrices = np.empty((len(evaluated.pose.bones), 4, 4), np.float32)
    evaluated.pose.bones.foreach_get("matrix", matrices.ravel())
    return matrices.swapaxes(1, 2)


def with_uids(uids: Collection[int]) -> dict[int, Object]:
    """An undo during a job invalidates references to objects, and leaves their `session_uid`."""
    found = {each.session_uid: each for each in bpy.data.objects if each.session_uid in uids}
    if len(found) < len(uids):
        raise Failure("An object was deleted while the job ran")
    return found


def tracks(uids: Collection[int], frames: Sequence[int]) -> Steps[dict[int, Track]]:
    """By the objects' `session_uid`. Nothing temporary is in the file between two steps."""
    worlds: dict[int, list[Array]] = {uid: [] for uid in uids}
    bones: dict[int, list[Array]] = {uid: [] for uid in uids}
    done = 0
    with as_rendered.playhead() as go:
        while done < len(frames):
            objects = with_uids(uids)
            with ExitStack() as undo:
                scene = None if as_rendered.acts_on_objects(current.scene()) else _scene_of(undo, objects.values())
                for frame in _for_one_turn(frames[done:]):
                    if scene is None:
                        go(frame)
                    depsgraph = bpy.context.evaluated_depsgraph_get() if scene is None else _at(scene, frame)
                    for uid, each in objects.items():
                        worlds[uid].append(np.array(each.evaluated_get(depsgraph).matrix_world))
                        bones[uid].append(bone_matrices(each.evaluated_get(depsgraph)))
                    done += 1
            yield done / len(frames)
    return {uid: Track(np.array(worlds[uid]), np.array(bones[uid])) for uid in uids}


def _for_one_turn(frames: Sequence[int]) -> Iterator[int]:
    """The first does not count, as it builds the depsgraph."""
    yield frames[0]
    deadline = time.monotonic() + _TURN
    for frame in frames[1:]:
        if time.monotonic() > deadline:
            return
        yield frame


def _scene_of(undo: ExitStack, objects: Collection[Object]) -> Scene:
    """A scene whose one empty depends on the objects and each bone, which has them evaluated even if hidden."""
    scene = bpy.data.scenes.new("Tracking")
    probe = bpy.data.objects.new("Tracking", None)
    undo.callback(bpy.data.batch_remove, [scene, probe])
    for name in _TIMING:
        setattr(scene.render, name, getattr(current.scene().render, name))
    scene.collection.objects.link(probe)
    constraints: Any = probe.constraints
    for each in objects:
        constraints.new("COPY_LOCATION").target = each
        if each.pose:
            targets = constraints.new("ARMATURE").targets
            for bone in each.pose.bones:
                target = targets.new()
                target.target = each
                target.subtarget = bone.name
    return scene


def _at(scene: Scene, frame: int) -> Depsgraph:
    scene.frame_set(frame)
    assert scene.view_layers[0].depsgraph
    return scene.view_layers[0].depsgraph
