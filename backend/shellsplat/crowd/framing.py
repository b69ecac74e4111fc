"""The default camera of a crowd."""

import math

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.rendering.camera import Camera

_FOV = 32.0  # degrees
_PITCH = 30.0
_EXTENT = np.array([(0, 0, -0.15), (0, 0, 2.0)])  # from a person's place to below their feet and above their head
_HALF_WIDTH = 0.3  # metres, of a person
_SAMPLED = 2000  # people, at most
_SMALL_CROWD = 40  # up to which everyone is in view
_IN_VIEW = 0.9  # of a larger crowd
_TARGETS = np.linspace(0, -0.4, 9)  # that are tried, in depths of the crowd from its middle


def frame_crowd(positions: Array, size: tuple[int, int]) -> Camera:
    """Raised in front of people at `positions` [N, 3], and just far enough to see nine in ten."""
    points = positions[:: len(positions) // _SAMPLED + 1]
    ends = points[:, None] + _EXTENT
    back = np.array([0, -math.cos(math.radians(_PITCH)), math.sin(math.radians(_PITCH))])
    up = np.cross(back, (1, 0, 0))
    slope = math.tan(math.radians(_FOV) / 2)
    width, height = size

    def distance(target: Array) -> float:
        away = ends - target
        across = (np.abs(away[..., 0]) + _HALF_WIDTH) * height / max(width, 1)
        needed = np.maximum(np.abs(away @ up), across) / slope + away @ back
        return float(np.quantile(needed.max(axis=1), _IN_VIEW if len(positions) > _SMALL_CROWD else 1))

    targets = ends.mean(axis=(0, 1)) + np.outer(_TARGETS * np.ptp(points[:, 1]), (0, 1, 0))
    target = min(targets, key=distance)
    return Camera.look_at(target + distance(target) * back, target, size, _FOV)
