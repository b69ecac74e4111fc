"""Posing and animating avatars."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ..backend.process import call
from ..jobs import Steps, scratch
from ..scene import actions, avatars, capture, ik, posing
from ..scene.modes import Handle


def frame_rate(scene: Any) -> float:
    return scene.render.fps / scene.render.fps_base


def pose(clouds: Sequence[Any], name: str, hands: Sequence[str] = ()) -> Steps[None]:
    """A preset for the whole body, or with `hands` (left, right or both of them) for those alone."""
    handles = list(map(Handle, clouds))
    preset = yield call("pose", name=name, hands=bool(hands))
    scene: Any = bpy.context.scene
    for cloud in [handle.get() for handle in handles]:
        rig, joints = avatars.rig_of(cloud), avatars.description(cloud)["joints"]
        if hands:
            joints = [joint for joint in preset["quats"] if joint.startswith(tuple(hands))]
            posing.set_joints(rig, {joint: preset["quats"][joint] for joint in joints})
        else:
            had_ik = ik.is_on(rig)
            ik.switch(rig, False)
            posing.set_pose(rig, joints, preset)
            ik.switch(rig, had_ik)
        if scene.tool_settings.use_keyframe_insert_auto:
            posing.key(rig, joints)


def animate(clouds: Sequence[Any], source: Any, in_place: bool = False, **overrides: Any) -> Steps[None]:
    """`source` is a built-in motion's name, a file, or an armature. `overrides` are a file's `fps` and `up`."""
    scene: Any = bpy.context.scene
    handles, start, rate = list(map(Handle, clouds)), scene.frame_start, frame_rate(scene)
    with scratch() as folder:
        if not isinstance(source, str):
            frames, overrides = capture.animated_frames(source, scene), {"armature": source.name}
            yield from capture.record(source, frames, folder / "capture.npz")
            source, start = folder / "capture.npz", frames.start
        motion = yield call("motion", output=folder / "motion.npz", source=source, scene_fps=rate, **overrides)
        with np.load(folder / "motion.npz") as file:
            arrays = dict(file)
    for rig in [avatars.rig_of(handle.get()) for handle in handles]:
        ik.switch(rig, False)
        actions.animate(rig, motion, arrays, start, in_place)
    scene = bpy.context.scene
    if not motion["loops"]:
        scene.frame_end = max(scene.frame_end, start + len(arrays["quats"]) - 1)
