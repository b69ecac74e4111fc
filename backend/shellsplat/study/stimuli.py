"""Clips that show an avatar at full detail beside a merged copy."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.core.arrays import Array
from shellsplat.core.colors import flattened
from shellsplat.motion.builtin import built_in
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.pictures import render_frames
from shellsplat.study import HEIGHT

MOTIONS = {"cyclical": "jog", "complex": "kick"}
PRACTICE_MOTION = "walk"  # in no trial, so that practice shows none of them beforehand
LODS = (50_000, 12_000, 3_000)
PIXELS = (100, 80, 60, 50, 40)
FPS = 30
CRF = 1  # the finest H.264 that every browser plays
_FRAME = 520, 440  # of each half; the page has the size of the whole
_DISTANCE = 3.0  # metres, at 100 percent
_AZIMUTH = 0.5  # radians around the figure
_AIM_Y = -0.1  # metres: a little in front of it, where the kick goes


def camera_for(avatar: Avatar, pixels: int) -> Camera:
    """Smaller figures are farther away, and the lens stays the same."""
    height = float(np.ptp(avatar.posed().means[:, 2]))
    distance = _DISTANCE * 100 / pixels
    middle = np.array([0, _AIM_Y, height / 2])
    towards_camera = np.array([math.sin(_AZIMUTH), -math.cos(_AZIMUTH), 0])
    focal = HEIGHT * _DISTANCE / height
    return replace(Camera.look_at(middle + distance * towards_camera, middle, _FRAME), focal=(focal, focal))


def cycle(avatar: Avatar, motion: str, camera: Camera, frames: int) -> list[Array]:
    """One loop of a built-in motion, or its first `frames`, as 8-bit pictures."""
    poses = list(built_in(motion))[:frames]
    return [flattened(frame.rgba) for frame in render_frames(avatar, poses, camera=camera)]


def paired(full: list[Array], merged: list[Array], reference_side: str, frames: int) -> Iterator[Array]:
    left, right = (full, merged) if reference_side == "left" else (merged, full)
    return (np.hstack([left[frame % len(left)], right[frame % len(right)]]) for frame in range(frames))
