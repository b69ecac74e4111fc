"""Named places on the default body, at its default shape and in the bind pose. All are in metres."""

import numpy as np

from shellsplat.core.arrays import Array, dot

SOLE = 0.012  # between the floor and the bare foot, which shoes fill
CROTCH = 0.795  # height
BUST_POINT = np.array([0.103, -0.143, 1.226])  # the left one
EYE_CENTER = np.array([0, -0.118, 1.565])  # midway between the eyeballs
HEAD_AXIS = np.array([0, -0.045], np.float32)  # X and Y of an upright line through the skull
SEAT_POINT = np.array([0.057, 0.093, 0.848])  # the middle of the left buttock
GROIN_POINT = np.array([0, -0.108, 0.837])
BALL_OF_FOOT = -0.155  # along Y
KNEE = 0.48  # height
SHIN_BOTTOM = 0.17  # height, above every shoe but a boot
ANKLE = 0.11  # height
INSTEP = 0.09  # height
HIPS_HALF_WIDTH = 0.3  # beyond which, at their height, there are only hands
ARMPIT_DROP = 0.09  # below the shoulder joint
CROTCH_DROP = 0.07  # below the hip joints


def mirrored_left(points: Array) -> Array:
    """Points [N, 3], with those on the right side mirrored to the left."""
    return np.column_stack([np.abs(points[:, 0]), points[:, 1:]])


def near(points: Array, landmark: Array, radius: float) -> Array:
    """[N] whether each point is within a radius of a landmark on the left side, or of its twin on the right."""
    offsets = mirrored_left(points) - landmark.astype(points.dtype)
    return dot(offsets, offsets) < radius**2
