"""Calls that give poses and motions, as rotations relative to the parents and root motion in hip heights."""

import numpy as np

from shellsplat.core.archives import open_archive, write_archive
from shellsplat.loading import load_motion
from shellsplat.motion import builtin
from shellsplat.motion.capture import Capture
from shellsplat.motion.motion import check_frames
from shellsplat.motion.presets import preset
from shellsplat.motion.retarget import retarget


def pose(name: str, hands: bool = False) -> dict[str, object]:
    chosen = preset(name, hands)
    return {
        "quats": {joint: quat.tolist() for joint, quat in chosen.quats.items()},
        "travel": chosen.root_motion.tolist(),
    }


def motion(
    output: str, source: str, scene_fps: float, fps: float | None = None, up: str | None = None, armature: str = ""
) -> dict[str, object]:
    """Writes a motion at the scene's frame rate. With `armature`, `source` holds that object's animation."""
    if armature:
        clip = retarget(_read_capture(source, armature, scene_fps), "z")
    elif source in builtin.NAMES:
        clip = builtin.built_in(source, scene_fps)
    else:
        clip = load_motion(source, fps, up)
    frames = round((len(clip) - 1) / clip.fps * scene_fps) + 1
    if clip.loops:
        frames += 1  # its first pose again, so that it repeats seamlessly
    sampled = clip.at(np.arange(check_frames(frames)) / scene_fps)
    write_archive(output, {"quats": sampled.quats, "travel": sampled.root_motion})
    return {"name": clip.name, "joints": clip.joints, "loops": clip.loops, "stride": clip.stride.tolist()}


def _read_capture(path: str, name: str, fps: float) -> Capture:
    with open_archive(path, "an armature's animation") as arrays:
        joints = tuple(arrays["joints"].tolist())
        return Capture(name, joints, arrays["parents"], arrays["rest"], arrays["turns"], arrays["positions"], fps)
