"""Posing and animating avatars."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import Object

from .. import bone_map
from ..backend.process import call
from ..errors import Failure
from ..jobs import Steps, scratch
from ..scene import actions, armature, avatars, capture, current, ik, posing, pristine_actions
from ..scene.modes import Handle


def pose(clouds: Sequence[Object], name: str, hands: Sequence[str] = ()) -> Steps[None]:
    """A preset for the whole body, or with `hands` (left, right or both of them) for those alone."""
    handles = list(map(Handle, clouds))
    preset = yield call("pose", name=name, hands=bool(hands))
    for cloud in [handle.get() for handle in handles]:
        take_pose(cloud, preset, hands)


def take_pose(cloud: Object, preset: Mapping[str, Any], hands: Sequence[str] = ()) -> None:
    """IK controls follow, and Auto Keying keys it."""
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


def animate(
    clouds: Sequence[Object], source: str | Object, in_place: bool = False, replaces: bool = False, **overrides: Any
) -> Steps[list[str]]:
    """`source` is a built-in motion's name, a file, or an armature. Returns the joints whose bones are doubtful.

    With `replaces`, an unedited action from the same source is deleted. `overrides` are a file's `fps` and `up`,
    `bones`, the file of a bone map, and `choices` in place of the panel's.
    """
    handles = list(map(Handle, clouds))
    start = current.scene().frame_start
    origin = source if isinstance(source, str) else source.name
    request = {"scene_fps": current.frame_rate(), "bodies": list(map(_body, clouds)), **bone_map.current().request()}
    with scratch() as folder:
        if not isinstance(source, str):
            frames = capture.animated_frames(source, current.scene())
            start = frames.start
            overrides["armature"] = source.name
            overrides["is_mirrored"] = yield from capture.record(source, frames, folder / "capture.npz")
            source = str(folder / "capture.npz")
        motion = yield call("motion", output=folder / "motion.npz", source=source, **(request | overrides))
        if found := motion.get("bone_map"):
            bone_map.current().show(found, overrides if "armature" in overrides else {"filepath": source, **overrides})
            if found["missing"]:
                raise Failure(
                    f"Cannot tell which bones are the {', '.join(found['missing'])}. "
                    "Choose the wrists and ankles under Motion > Bone Map, and press Apply"
                )
        else:
            bone_map.current().forget_source()
        with np.load(folder / "motion.npz") as file:
            arrays = dict(file)
    arm_joints = [motion["joints"].index(joint) for joint in motion["arms"]]
    for cloud, arms in zip([handle.get() for handle in handles], arrays["arms"]):
        rig = avatars.rig_of(cloud)
        outdated = pristine_actions.replaceable(rig, origin) if replaces else None
        ik.switch(rig, False)
        arrays["quats"][:, arm_joints] = arms
        actions.animate(rig, avatars.description(cloud)["joints"], motion, arrays, start, in_place)
        if outdated:
            pristine_actions.replace(outdated, rig)
        if found:
            pristine_actions.mark(rig, origin)
    if not motion["loops"]:
        current.scene().frame_end = max(current.scene().frame_end, start + len(arrays["quats"]) - 1)
    return found["unsure"] if found else []


def animate_again(clouds: Sequence[Object], in_place: bool = False, **overrides: Any) -> Steps[list[str]]:
    """From the source that the bone map shows. `overrides` are `bones` or `choices`, as for `animate`."""
    shown = bone_map.current()
    if shown.filepath:
        overrides |= {"fps": shown.fps or None, "up": shown.up or None}
        return animate(clouds, shown.filepath, in_place, replaces=True, **overrides)
    rig = current.scene().objects.get(shown.armature)
    if rig is None or rig.type != "ARMATURE":
        raise Failure("Import a BVH, or copy a motion from its armature, first")
    return animate([cloud for cloud in clouds if cloud.parent != rig], rig, in_place, replaces=True, **overrides)


def save_bone_map(path: str) -> Steps[None]:
    shown = bone_map.current()
    if not shown.rows:
        raise Failure("Import a motion, or copy one from an armature, first")
    yield call("save_bone_map", output=path, joints=shown.joints(), bones=shown.bones.keys(), chosen=[*shown.choices()])


def _body(cloud: Object) -> dict[str, list[float]]:
    """An avatar's joints in the T-pose."""
    rig = avatars.rig_of(cloud)
    bones = armature.bones(rig)
    return dict(zip(bones, armature.heads(rig, list(bones.values())).tolist()))
