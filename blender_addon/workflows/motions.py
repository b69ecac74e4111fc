"""Posing and animating avatars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Object

from ..backend.process import call
from ..jobs import Steps, scratch
from ..scene import actions, armature, avatars, capture, current, ik, posing
from ..scene.modes import Handle


def pose(clouds: Sequence[Object], name: str, hands: Sequence[str] = ()) -> Steps[None]:
    """A preset for the whole body, or with `hands` (left, right or both of them) for those alone."""
    handles = list(map(Handle, clouds))
    preset = yield call("pose", name=name, hands=bool(hands))
    for cloud in [handle.get() for handle in handles]:
        rig = avatars.rig_of(cloud)
        if hands:
            chosen = {name for name, (side, _) in posing.sides(rig).items() if side in hands}
            joints = [joint for joint, bone in posing.body_bones(rig, preset["quats"]).items() if bone.name in chosen]
            posing.set_joints(rig, {joint: preset["quats"][joint] for joint in joints})
        else:
            joints = avatars.description(cloud)["joints"]
            posing.set_pose(rig, joints, preset)
            if ik.is_on(rig):
                ik.follow_pose(rig)
                joints = [*joints, *armature.CONTROLS]
        if (tools := current.scene().tool_settings) and tools.use_keyframe_insert_auto:
            posing.key(rig, joints)


def animate(clouds: Sequence[Object], source: str | Object, in_place: bool = False, **overrides: Any) -> Steps[None]:
    """`source` is a built-in motion's name, a file, or an armature. `overrides` are a file's `fps` and `up`."""
    handles = list(map(Handle, clouds))
    start = current.scene().frame_start
    rate = current.frame_rate()
    with scratch() as folder:
        if not isinstance(source, str):
            frames = capture.animated_frames(source, current.scene())
            start = frames.start
            overrides = {"armature": source.name}
            yield from capture.record(source, frames, folder / "capture.npz")
            source = str(folder / "capture.npz")
        motion = yield call("motion", output=folder / "motion.npz", source=source, scene_fps=rate, **overrides)
        with np.load(folder / "motion.npz") as file:
            arrays = dict(file)
    for cloud in [handle.get() for handle in handles]:
        rig = avatars.rig_of(cloud)
        ik.switch(rig, False)
        actions.animate(rig, avatars.description(cloud)["joints"], motion, arrays, start, in_place)
    if not motion["loops"]:
        current.scene().frame_end = max(current.scene().frame_end, start + len(arrays["quats"]) - 1)
