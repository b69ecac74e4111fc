"""SMPL, SMPL-H and SMPL-X motions in .npz archives, as AMASS and most pose estimators write them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from shellsplat.body.joints import BODY, HANDS, LAYOUTS
from shellsplat.body.standard import STANDARD
from shellsplat.core import rotations
from shellsplat.core.archives import open_archive
from shellsplat.motion.capture import Capture
from shellsplat.motion.motion import Motion, check_frames
from shellsplat.motion.retarget import UP_AXES, retarget

_RATE_KEYS = ("mocap_frame_rate", "mocap_framerate", "fps")
_ASSUMED_FPS = 30.0


def read_amass(path: Path, up: str | None = None) -> Motion:
    with open_archive(path, "an SMPL motion") as arrays:
        if "poses" not in arrays:
            raise ValueError(f"it has no poses, only {', '.join(list(arrays)[:8]) or 'an empty archive'}")
        poses = np.atleast_2d(np.asarray_chkfinite(arrays["poses"], float))
        poses = poses.reshape(check_frames(len(poses)), -1)
        if poses.shape[1] / 3 not in LAYOUTS:
            raise ValueError(f"its poses have {poses.shape[1]} values instead of 72, 156 or 165")
        trans = np.asarray_chkfinite(arrays.get("trans", np.zeros((len(poses), 3))), float).reshape(len(poses), 3)
        fps = next((float(arrays[key].item()) for key in _RATE_KEYS if key in arrays), _ASSUMED_FPS)

    rotvecs = dict(zip(LAYOUTS[poses.shape[1] // 3], poses.reshape(len(poses), -1, 3).swapaxes(0, 1)))
    # SMPL's own T-pose has Y up, and its hips near the origin.
    rest = rotations.rotate(rotations.inverse(UP_AXES["y"]), STANDARD.joints - STANDARD.joints[0])
    local = rotations.from_rotvecs(np.stack([rotvecs[name] for name in BODY], axis=1))
    body = replace(STANDARD, joints=rest).forward(local, trans)
    motion = retarget(Capture(path.stem, BODY, STANDARD.parents, rest, body.quats, body.apply(rest), fps), up, "z")
    if HANDS[0] in rotvecs and (fingers := np.stack([rotvecs[name] for name in HANDS], axis=1)).any():
        motion.quats[:, len(BODY) :] = rotations.from_rotvecs(rotations.rotate(UP_AXES["y"], fingers))
    return motion
