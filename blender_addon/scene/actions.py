"""Motions as ordinary actions."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, cast

import bpy
import numpy as np
from bpy.types import ActionChannelbag, ActionKeyframeStrip, FCurve, FModifierCycles, Object

from ..errors import Failure
from . import posing
from .clouds import Array

Cycle = Literal["REPEAT", "REPEAT_OFFSET"]
_LINEAR = 1  # as foreach_set numbers interpolations
_STILL = 1e-7  # a curve that changes less gets one key
_TRANSFORM = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")


def new_channels(owner: Object, name: str, replaced: Collection[str] = ()) -> ActionChannelbag:
    """Gives an object a new action, and returns the bag for its curves.

    The action that it had stays in the file. Its curves are carried over, but for those whose paths are `replaced`.
    """
    animation = owner.animation_data or owner.animation_data_create()
    assert animation
    if animation.use_tweak_mode:
        raise Failure(f"Leave Tweak Mode in the NLA editor before giving {owner.name} a motion")
    if animation.action:
        animation.action.use_fake_user = True
    if animation.action and animation.action_slot:
        action = animation.action.copy()
        slot = action.slots[animation.action_slot.identifier]
        for other in [each for each in action.slots if each != slot]:
            action.slots.remove(other)
        action.name = name
        action.use_fake_user = False
        action.use_frame_range = False
    else:
        action = bpy.data.actions.new(name)
        slot = action.slots.new("OBJECT", owner.name)
    animation.action = action
    animation.action_slot = slot
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    bag = cast(ActionKeyframeStrip, strip).channelbag(slot, ensure=True)
    for curve in [curve for curve in bag.fcurves if curve.data_path in replaced]:
        bag.fcurves.remove(curve)
    return bag


def add_curve(
    bag: ActionChannelbag, path: str, index: int, frames: Array, values: Array, cycle: Cycle | None = None
) -> FCurve:
    curve = bag.fcurves.new(path, index=index)
    keys = np.column_stack([frames, values]).astype(np.float32)
    if np.ptp(values) < _STILL:
        keys = keys[:1]
    elif cycle:
        repeat = cast(FModifierCycles, curve.modifiers.new("CYCLES"))
        repeat.mode_before = cycle
        repeat.mode_after = cycle
    curve.keyframe_points.add(len(keys))
    curve.keyframe_points.foreach_set("co", keys.ravel())
    curve.keyframe_points.foreach_set("interpolation", np.full(len(keys), _LINEAR, np.int32))
    curve.update()
    return curve


def animate(
    rig: Object,
    joints: Sequence[str],
    motion: Mapping[str, Any],
    arrays: Mapping[str, Array],
    start: int,
    in_place: bool = False,
) -> ActionChannelbag:
    """Replaces the keys of an avatar's `joints` by a motion, and returns the bag of the new action's curves.

    `motion` and `arrays` are the backend's answer. The keys of the object itself and of other bones stay.
    """
    loops = motion.get("loops", False)
    root_motion = arrays["travel"]
    if in_place and not loops:
        root_motion = root_motion * (0, 0, 1)
    elif loops and not in_place:
        root_motion = root_motion + np.outer(np.linspace(0, 1, len(root_motion)), motion["stride"])
    bones = posing.body_bones(rig, joints)
    replaced = {bone.path_from_id(channel) for bone in bones.values() for channel in _TRANSFORM}
    bag = new_channels(rig, motion["name"], replaced)
    frames = start + np.arange(len(root_motion))
    space = posing.BoneSpace(rig)
    for joint, quats in zip(motion["joints"], arrays["quats"].swapaxes(0, 1)):
        if (bone := bones.get(joint)) is None:
            continue
        bone.rotation_mode = "QUATERNION"
        group = bag.groups.get(bone.name) or bag.groups.new(bone.name)
        channels: list[tuple[str, Array, Cycle]] = [
            ("rotation_quaternion", space.rotations(bone.bone, _continuous(quats)), "REPEAT")
        ]
        if joint == posing.ROOT:
            channels.append(("location", space.locations(bone.bone, root_motion), "REPEAT_OFFSET"))
        for channel, values, cycle in channels:
            for index, column in enumerate(values.T):
                curve = add_curve(bag, bone.path_from_id(channel), index, frames, column, cycle if loops else None)
                curve.group = group
    return bag


def _continuous(quats: Array) -> Array:
    """A quaternion and its negative are one rotation, but the way from one to the other is a full turn."""
    signs = np.cumprod(np.where((quats[1:] * quats[:-1]).sum(axis=1) < 0, -1, 1))
    return quats * np.append(1, signs)[:, None]
