"""Records any armature's animation, for the backend's retargeter."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..jobs import Steps
from .modes import Handle


@contextmanager
def playhead_kept() -> Iterator[Any]:
    """Gives a function that goes to a frame and returns the evaluated scene."""
    scene: Any = bpy.context.scene
    name, frame, subframe = scene.name, scene.frame_current, scene.frame_subframe

    def go(to: int) -> Any:
        bpy.data.scenes[name].frame_set(to)
        return bpy.context.evaluated_depsgraph_get()

    try:
        yield go
    finally:
        if name in bpy.data.scenes:
            bpy.data.scenes[name].frame_set(frame, subframe=subframe)


def animated_frames(rig: Any, scene: Any) -> range:
    """Those of its action, or the scene's where constraints or strips move it."""
    action = rig.animation_data and rig.animation_data.action
    first, last = action.frame_range if action else (scene.frame_start, scene.frame_end)
    return range(round(first), round(last) + 1)


def record(rig: Any, frames: range, path: Path) -> Steps[None]:
    bones = sorted(rig.data.bones, key=lambda bone: len(bone.parent_recursive))
    names, handle, world = [bone.name for bone in bones], Handle(rig), rig.matrix_world.copy()
    parents = [names.index(bone.parent.name) if bone.parent else -1 for bone in bones]
    rest: list[Matrix] = [world @ bone.matrix_local for bone in bones]
    unturn = [matrix.to_quaternion().inverted() for matrix in rest]
    turns, positions = np.empty((len(frames), len(names), 4)), np.empty((len(frames), len(names), 3))
    with playhead_kept() as go:
        for done, frame in enumerate(frames):
            posed = handle.get().evaluated_get(go(frame))
            matrices = [posed.matrix_world @ posed.pose.bones[name].matrix for name in names]
            turns[done] = [matrix.to_quaternion() @ back for matrix, back in zip(matrices, unturn)]
            positions[done] = [matrix.translation for matrix in matrices]
            yield done / len(frames)
    joints = np.array([matrix.translation for matrix in rest])
    np.savez(path, joints=names, parents=parents, rest=joints, turns=turns, positions=positions)
