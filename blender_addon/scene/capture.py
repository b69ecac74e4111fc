"""Records any armature's animation, for the backend's retargeter."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Bone, Depsgraph, Object, Scene

from ..jobs import Steps
from . import armature, current
from .modes import Handle


@contextmanager
def playhead_kept() -> Iterator[Callable[[int], Depsgraph]]:
    """Gives a function that goes to a frame and returns the evaluated scene."""
    name = current.scene().name
    frame = current.scene().frame_current
    subframe = current.scene().frame_subframe

    def go(to: int) -> Depsgraph:
        bpy.data.scenes[name].frame_set(to)
        return bpy.context.evaluated_depsgraph_get()

    try:
        yield go
    finally:
        if name in bpy.data.scenes:
            bpy.data.scenes[name].frame_set(frame, subframe=subframe)


def animated_frames(rig: Object, scene: Scene) -> range:
    """Those of its action, or the scene's where constraints or strips move it."""
    action = rig.animation_data.action if rig.animation_data else None
    first, last = action.frame_range[:] if action else (scene.frame_start, scene.frame_end)
    return range(round(first), round(last) + 1)


def record(rig: Object, frames: range, path: Path) -> Steps[None]:
    joints = _joints(rig)
    names = [bone.name for bone in joints.values()]
    parents = [
        next((names.index(ancestor.name) for ancestor in bone.parent_recursive if ancestor.name in names), -1)
        for bone in joints.values()
    ]
    rest = [rig.matrix_world @ bone.matrix_local for bone in joints.values()]
    inverse_rest = [matrix.to_quaternion().inverted() for matrix in rest]
    rotations = np.empty((len(frames), len(names), 4))
    positions = np.empty((len(frames), len(names), 3))
    handle = Handle(rig)
    with playhead_kept() as go:
        for done, frame in enumerate(frames):
            posed = handle.get().evaluated_get(go(frame))
            assert posed.pose
            matrices = [posed.matrix_world @ posed.pose.bones[name].matrix for name in names]
            rotations[done] = [(matrix.to_quaternion() @ inverse)[:] for matrix, inverse in zip(matrices, inverse_rest)]
            positions[done] = [matrix.translation[:] for matrix in matrices]
            yield done / len(frames)
    heads = np.array([matrix.translation for matrix in rest])
    np.savez(path, joints=list(joints), parents=parents, rest=heads, turns=rotations, positions=positions)


def _joints(rig: Object) -> dict[str, Bone]:
    """Parents first. An avatar's body goes by its joints' names, whatever its bones are called."""
    roles = armature.roles(rig)
    if roles:
        joints = {name: bone for name, bone in armature.bones(rig).items() if roles.get(name, "helper") != "helper"}
    else:
        joints = {bone.name: bone for bone in armature.data_of(rig).bones}
    return dict(sorted(joints.items(), key=lambda item: len(item[1].parent_recursive)))
