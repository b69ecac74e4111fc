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
_CUT = 0.1  # metres that the pelvis jumps between two frames
_OPENING_CUT = 0.25  # or any joint after the first
_CUT_RATIO = 3  # to the usual move around it
_CUT_REACH = 3  # frames either way
_LONGEST_GLITCH = 0.2  # seconds


def grounded(motion: Motion) -> Motion:
    """Moved to start over the origin, with the lowest ground that it stands on as the floor.

    The height changes only slowly, so the hips stay as smooth as they were, and leaps and climbs stay as high.
    """
    transforms = motion.transforms(STANDARD)
    joints = transforms.apply(STANDARD.joints)
    heights = clearance(transforms)
    knees = joints[:, [STANDARD.names.index("left_knee"), STANDARD.names.index("right_knee")], 2]
    is_standing = knees.min(axis=1) - heights > _STANDING
    sound = np.flatnonzero(~_glitches(joints, motion.fps))
    clearances = heights[sound] - _drops(heights[sound], is_standing[sound], motion.fps)
    drops = heights - np.interp(np.arange(len(motion)), sound, clearances)
    start = motion.root_motion[max(sound[0], min(1, len(motion) - 1))]
    root_motion = motion.root_motion - start * (1, 1, 0) - np.outer(drops, (0, 0, 1)) / STANDARD.hip_height
    return replace(motion, root_motion=root_motion)


def _glitches(joints: Array, fps: float) -> Array:
    """[T] marks the few frames between two cuts: an opening T-pose, a row of zeros, or a tracker's slip."""
    moves = np.linalg.norm(np.diff(joints, axis=0), axis=-1)  # [T - 1, J]
    around = sliding_window_view(np.pad(moves[:, 0], _CUT_REACH + 1), 2 * _CUT_REACH + 1)[1:-1]
    is_cut = moves[:, 0] > np.maximum(_CUT, _CUT_RATIO * np.median(around, axis=1))
    if len(moves) > 1:  # a T-pose may have its pelvis in the right place
        is_cut[0] |= moves[0].max() > max(_OPENING_CUT, _CUT_RATIO * moves[1].max())
    takes = np.append(0, np.cumsum(is_cut))
    lengths = np.bincount(takes)
    return ((lengths <= max(_LONGEST_GLITCH * fps, 1)) & (lengths < lengths.max()))[takes]


def _drops(heights: Array, is_standing: Array, fps: float) -> Array:
    """How far to lower each frame."""
    reach = round(_REACH * fps)
    windows = sliding_window_view(np.pad(heights, reach, "reflect"), 2 * reach + 1)[:, :: reach // _WINDOW_SAMPLES + 1]
    ground = windows.mean(axis=1, where=windows <= windows.min(axis=1, keepdims=True) + _CONTACT)
    floor = ground[is_standing].min() if is_standing.any() else ground.min()
    drops = ground - np.interp(ground - floor, _LEVELS, _KEPT_LEVELS)
    return smoothed(drops, _SMOOTHING * fps)
