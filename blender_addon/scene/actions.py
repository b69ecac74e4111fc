"""Motions as ordinary actions."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from . import posing
from .clouds import Array

_LINEAR = 1  # as foreach_set numbers interpolations


def new_channels(owner: Any, name: str) -> Any:
    """Gives an object a new action, and returns the bag for its curves. The action it had stays in the file."""
    animation = owner.animation_data or owner.animation_data_create()
    if animation.action:
        animation.action.use_fake_user = True
    action: Any = bpy.data.actions.new(name)
    slot = action.slots.new("OBJECT", owner.name)
    animation.action, animation.action_slot = action, slot
    return action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)


def add_curve(bag: Any, path: str, index: int, frames: Array, values: Array, cycle: str | None) -> Any:
    curve = bag.fcurves.new(path, index=index)
    if np.ptp(values) < 1e-7:
        frames, values = frames[:1], values[:1]
    elif cycle:
        repeat = curve.modifiers.new("CYCLES")
        repeat.mode_before = repeat.mode_after = cycle
    curve.keyframe_points.add(len(frames))
    curve.keyframe_points.foreach_set("co", np.column_stack([frames, values]).astype(np.float32).ravel())
    curve.keyframe_points.foreach_set("interpolation", np.full(len(frames), _LINEAR, np.int32))
    curve.update()
    return curve


def animate(rig: Any, motion: Mapping[str, Any], arrays: Mapping[str, Array], start: int, in_place: bool) -> Any:
    """`motion` and `arrays` are the backend's answer. Returns the bag of the new action's curves."""
    quats, travel, loops = arrays["quats"], arrays["travel"], motion["loops"]
    if in_place and not loops:
        travel = travel * (0, 0, 1)
    elif not in_place:
        travel = travel + np.outer(np.linspace(0, 1, len(travel)), motion["stride"])
    bag, frames = new_channels(rig, motion["name"]), start + np.arange(len(quats))
    for name, turns in zip(motion["joints"], quats.swapaxes(0, 1)):
        if (bone := rig.pose.bones.get(name)) is None:
            continue
        # A quaternion and its negative are one rotation, but the way from one to the other is a full turn.
        signs = np.cumprod(np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1, 1))
        channels = {"rotation_quaternion": posing.in_bone_space(bone.bone, turns * np.append(1, signs)[:, None])}
        if name == "pelvis":
            channels["location"] = posing.pelvis_location(rig, travel)
        bone.rotation_mode, group = "QUATERNION", bag.groups.new(name)
        for channel, values in channels.items():
            cycle = None if not loops else "REPEAT_OFFSET" if channel == "location" else "REPEAT"
            for index, column in enumerate(values.T):
                add_curve(bag, bone.path_from_id(channel), index, frames, column, cycle).group = group
    return bag
