"""Calls that give poses and motions, as rotations relative to the parents and root motion in hip heights."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from shellsplat.body.joints import BODY, HANDS, ROLES, Role, mirrored
from shellsplat.body.standard import STANDARD
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.arrays import Array
from shellsplat.formats.bvh import read_bvh
from shellsplat.loading import load_motion
from shellsplat.motion import builtin
from shellsplat.motion.bone_map import BoneMap, chosen_bones
from shellsplat.motion.capture import Capture
from shellsplat.motion.matching import bone_names, matched_bones
from shellsplat.motion.motion import Motion, check_frames
from shellsplat.motion.presets import preset
from shellsplat.motion.retarget import retarget

_ARMS = tuple(joint for joint in BODY if ROLES[joint] in (Role.ARM, Role.WRIST))


def pose(name: str, hands: bool = False) -> dict[str, object]:
    chosen = preset(name, hands)
    return {
        "quats": {joint: quat.tolist() for joint, quat in chosen.quats.items()},
        "travel": chosen.root_motion.tolist(),
    }


def motion(
    output: str,
    source: str,
    scene_fps: float,
    fps: float | None = None,
    up: str | None = None,
    armature: str = "",
    is_mirrored: bool = False,
    bodies: list[dict[str, list[float]]] | None = None,
    bones: str | None = None,
    known_bones: list[str] | None = None,
    choices: dict[str, str] | None = None,
) -> dict[str, object]:
    """Writes a motion at the scene's frame rate. With `armature`, `source` holds that object's animation.

    An armature that `is_mirrored` is recorded as its mirror image in X, which is then mirrored back.
    `bodies` are the joints of avatars in the T-pose, each of which gets its own rotations of the arms. `bones` is a
    bone map's file. Without one, the artist's `choices` count if the skeleton's bones are the `known_bones`.
    If the answer's `bone_map` has joints missing, nothing is written.
    """
    answer: dict[str, object] = {}
    if armature or Path(source).suffix.lower() == ".bvh":
        capture = _read_capture(source, armature, scene_fps) if armature else read_bvh(Path(source))
        chosen = chosen_bones(bones or (choices if set(known_bones or ()) == set(bone_names(capture)) else None))
        found = matched_bones(capture, chosen)
        joints = {joint: found.joints.get(joint) for joint in BODY + HANDS}
        answer["bone_map"] = asdict(found) | {"joints": joints, "missing": found.missing}
        if found.missing:
            return answer
        clip = retarget(replace(capture, fps=fps or capture.fps), "z" if armature else up, bones=chosen)
        if is_mirrored:
            clip = _mirror_image(clip)
    elif source in builtin.NAMES:
        clip = builtin.built_in(source, scene_fps)
    else:
        clip = load_motion(source, fps, up, bones)
    frames = round((len(clip) - 1) / clip.fps * scene_fps) + 1
    if clip.loops:
        frames += 1  # its first pose again, so that it repeats seamlessly
    sampled = replace(clip.at(np.arange(check_frames(frames)) / scene_fps), fps=scene_fps)
    arms = np.array([_arms(sampled, body) for body in bodies or ()])
    write_archive(output, {"quats": sampled.quats, "travel": sampled.root_motion, "arms": arms})
    description = {"name": clip.name, "joints": clip.joints, "loops": clip.loops, "stride": clip.stride.tolist()}
    return answer | description | {"arms": _ARMS}


def save_bone_map(output: str, joints: dict[str, str], bones: list[str], chosen: list[str]) -> None:
    BoneMap(joints, tuple(bones), tuple(chosen)).save(output)


def _mirror_image(clip: Motion) -> Motion:
    opposite = [clip.joints.index(mirrored(joint)) for joint in clip.joints]
    return replace(clip, quats=clip.quats[:, opposite] * (1, 1, -1, -1), root_motion=clip.root_motion * (-1, 1, 1))


def _arms(clip: Motion, body: Mapping[str, list[float]]) -> Array:
    """[T, 6, 4]"""
    if body.keys() >= set(BODY):
        clip = clip.fitted(replace(STANDARD, joints=np.array([body[joint] for joint in BODY])))
    return clip.local(STANDARD)[:, [BODY.index(joint) for joint in _ARMS]]


def _read_capture(path: str, name: str, fps: float) -> Capture:
    with open_archive(path, "an armature's animation") as arrays:
        joints = tuple(arrays["joints"].tolist())
        return Capture(name, joints, arrays["parents"], arrays["rest"], arrays["turns"], arrays["positions"], fps)
