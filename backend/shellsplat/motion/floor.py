"""Stands a motion on the floor."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shellsplat.body.standard import STANDARD, clearance
from shellsplat.core.arrays import Array
from shellsplat.motion.motion import Motion
from shellsplat.motion.smoothing import smoothed

_REACH = 0.5  # seconds either way, within which even someone who leaps touches the ground
_SMOOTHING = 0.2  # seconds: the deviation of a Gaussian that is too wide to pass the rhythm of steps
_WINDOW_SAMPLES = 30  # either way, at most
_CONTACT = 0.035  # metres above the lowest clearance nearby
_STANDING = 0.25  # metres that the knees are above the lowest part of someone who is on their feet
# Other proportions and a tilted capture leave the ground a little off the floor. Only a real step leaves it.
_LEVELS = (0.06, 0.12, 1e6)  # metres
_KEPT_LEVELS = (0, 0.12, 1e6)
_CUT = 0.25  # metres that a joint jumps between two frames
_CUT_RATIO = 3  # to its next move


def grounded(motion: Motion) -> Motion:
    """Moved to start over the origin, with the lowest ground that it stands on as the floor.

    The height changes only slowly, so the hips stay as smooth as they were, and leaps and climbs stay as high.
    """
    transforms = motion.transforms(STANDARD)
    joints = transforms.apply(STANDARD.joints)
    heights = clearance(transforms)
    knees = joints[:, [STANDARD.names.index("left_knee"), STANDARD.names.index("right_knee")], 2]
    is_standing = knees.min(axis=1) - heights > _STANDING
    first = int(_opens_with_cut(joints))
    drops = np.append(heights[:first], _drops(heights[first:], is_standing[first:], motion.fps))
    start = motion.root_motion[min(1, len(motion) - 1)]
    root_motion = motion.root_motion - start * (1, 1, 0) - np.outer(drops, (0, 0, 1)) / STANDARD.hip_height
    return replace(motion, root_motion=root_motion)


def _opens_with_cut(joints: Array) -> bool:
    """Many captures open with one frame of a T-pose, somewhere else."""
    moves = np.linalg.norm(np.diff(joints[:3], axis=0), axis=-1).max(axis=-1)
    return len(moves) == 2 and moves[0] > max(_CUT, _CUT_RATIO * moves[1])


def _drops(heights: Array, is_standing: Array, fps: float) -> Array:
    """How far to lower each frame."""
    reach = round(_REACH * fps)
    windows = sliding_window_view(np.pad(heights, reach, "reflect"), 2 * reach + 1)[:, :: reach // _WINDOW_SAMPLES + 1]
    ground = windows.mean(axis=1, where=windows <= windows.min(axis=1, keepdims=True) + _CONTACT)
    floor = ground[is_standing].min() if is_standing.any() else ground.min()
    drops = ground - np.interp(ground - floor, _LEVELS, _KEPT_LEVELS)
    return smoothed(drops, _SMOOTHING * fps)
