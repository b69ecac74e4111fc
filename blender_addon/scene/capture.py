"""Records any armature's animation, for the backend's retargeter."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Bone, Depsgraph, Object, Scene
from mathutils import Matrix

from ..errors import Failure
from ..jobs import Steps
from . import armature, current
from .modes import Handle

_OBJECT = "(object)"
_MIRROR = Matrix.Diagonal((-1, 1, 1, 1))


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
    """Those of its own and its parents' actions and strips, or the scene's where only constraints move it."""
    spans = []
    owner: Object | None = rig
    while owner:
        spans += _animated_spans(owner)
        owner = owner.parent
    moving = [(first, last) for first, last in spans if last > first] or [(scene.frame_start, scene.frame_end)]
    firsts, lasts = zip(*moving)
    return range(round(min(firsts)), round(max(lasts)) + 1)


def _animated_spans(owner: Object) -> list[tuple[float, float]]:
    animation = owner.animation_data
    if animation is None:
        return []
    tracks = [track for track in animation.nla_tracks if animation.use_nla and not track.mute]
    solo = [track for track in tracks if track.is_solo]
    spans = [
        (strip.frame_start, strip.frame_end) for track in solo or tracks for strip in track.strips if not strip.mute
    ]
    if animation.action and not solo and not animation.use_tweak_mode:  # a tweaked action is one of the strips'
        spans.append((animation.action.frame_range[0], animation.action.frame_range[1]))
    return spans


def record(rig: Object, frames: range, path: Path) -> Steps[bool]:
    """Writes the arrays of the backend's `Capture`, and returns whether they show the armature's mirror image in X.

    They do if a negative scale mirrors it, because no rotation describes a mirrored bone.
    """
    joints = _joints(rig)
    if not joints:
        raise Failure(f"{rig.name} has no bones")
    names = [bone.name for bone in joints.values()]
    parents = [
        next((names.index(ancestor.name) for ancestor in bone.parent_recursive if ancestor.name in names), -1)
        for bone in joints.values()
    ]
    rest = [bone.matrix_local.copy() for bone in joints.values()]
    # FBX files may make the object itself the hips. It is then the first joint.
    has_one_root = parents.count(-1) == 1
    if not has_one_root:
        parents = [-1, *(parent + 1 for parent in parents)]
        rest = [Matrix(), *rest]
    inverse_rest = [matrix.to_quaternion().inverted() for matrix in rest]
    rotations = np.empty((len(frames), len(rest), 4))
    positions = np.empty((len(frames), len(rest), 3))
    handle = Handle(rig)
    is_mirrored = False
    with playhead_kept() as go, _evaluated(handle):
        for done, frame in enumerate(frames):
            posed = handle.get().evaluated_get(go(frame))
            assert posed.pose
            size = posed.matrix_world.median_scale
            matrices = [] if has_one_root else [posed.matrix_world]
            matrices += [posed.matrix_world @ posed.pose.bones[name].matrix for name in names]
            if not done:
                is_mirrored = 2 * sum(matrix.is_negative for matrix in matrices) > len(matrices)
            if is_mirrored:
                matrices = [_MIRROR @ matrix for matrix in matrices]
            rotations[done] = [(matrix.to_quaternion() @ inverse)[:] for matrix, inverse in zip(matrices, inverse_rest)]
            positions[done] = [matrix.translation[:] for matrix in matrices]
            yield done / len(frames)
    heads = np.array([matrix.translation for matrix in rest]) * size
    labels = list(joints) if has_one_root else [_OBJECT, *joints]
    np.savez(path, joints=labels, parents=parents, rest=heads, turns=rotations, positions=positions)
    return is_mirrored


@contextmanager
def _evaluated(handle: Handle) -> Iterator[None]:
    """Blender does not pose an armature that is in its rest position, or disabled with or without its collection."""
    rig = handle.get()
    scene = current.scene().name
    was_hidden = rig.hide_viewport
    position = armature.data_of(rig).pose_position
    was_linked = rig in current.scene().collection.objects.values()
    rig.hide_viewport = False
    armature.data_of(rig).pose_position = "POSE"
    if not was_linked:
        current.scene().collection.objects.link(rig)
    try:
        yield
    finally:
        with suppress(Failure):  # it was deleted meanwhile
            rig = handle.get()
            rig.hide_viewport = was_hidden
            armature.data_of(rig).pose_position = position
            if not was_linked and scene in bpy.data.scenes and rig.name in bpy.data.scenes[scene].collection.objects:
                bpy.data.scenes[scene].collection.objects.unlink(rig)


def _joints(rig: Object) -> dict[str, Bone]:
    """Parents first. An avatar's body goes by its joints' names, whatever its bones are called."""
    roles = armature.roles(rig)
    if roles:
        joints = {name: bone for name, bone in armature.bones(rig).items() if roles.get(name, "helper") != "helper"}
    else:
        joints = {bone.name: bone for bone in armature.data_of(rig).bones}
    return dict(sorted(joints.items(), key=lambda item: len(item[1].parent_recursive)))
