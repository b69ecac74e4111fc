"""Calls that give poses and motions. Both come as turns relative to the parents, with travel in hip heights."""

from typing import Any

import numpy as np

from shellsplat.core.archives import open_archive, write_archive
from shellsplat.loading import load_motion
from shellsplat.motion import builtin
from shellsplat.motion.capture import Capture
from shellsplat.motion.motion import check_frames
from shellsplat.motion.presets import preset
from shellsplat.motion.retarget import retarget


def pose(name: str, hands: bool = False) -> dict[str, Any]:
    chosen = preset(name, hands)
    return {
        "quats": {joint: quat.tolist() for joint, quat in chosen.quats.items()},
        "travel": chosen.root_motion.tolist(),
    }


def motion(
    output: str, source: str, scene_fps: float, fps: float | None = None, up: str | None = None, armature: str = ""
) -> dict[str, Any]:
    """Writes a motion at the scene's frame rate. With `armature`, `source` holds that object's animation."""
    if armature:
        with open_archive(source, "an armature's animation") as arrays:
            skeleton = tuple(arrays["joints"].tolist()), arrays["parents"], arrays["rest"]
            found = retarget(Capture(armature, *skeleton, arrays["turns"], arrays["positions"], scene_fps), "z")
    elif source in builtin.NAMES:
        found = builtin.built_in(source, scene_fps)
    else:
        found = load_motion(source, fps, up)
    # A loop gets its first pose again at the end, so that it repeats seamlessly.
    frames = check_frames(round((len(found) - 1) / found.fps * scene_fps) + 1 + found.loops)
    sampled = found.at(np.arange(frames) / scene_fps)
    write_archive(output, {"quats": sampled.quats, "travel": sampled.root_motion})
    return {"name": found.name, "joints": found.joints, "loops": found.loops, "stride": found.stride.tolist()}
