"""Cameras that frame a figure. They go by its skeleton, so a change of clothes never moves them."""

import math
from collections.abc import Sequence

import numpy as np

from shellsplat.body.pose import Pose
from shellsplat.body.skeleton import Skeleton
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.rendering.camera import Camera

VIEWS = {"front": 0.0, "left": 90.0, "back": 180.0, "right": 270.0}  # the side of the figure that is seen
_FOV = 22.0
_SLOPE = math.tan(math.radians(_FOV) / 2)

# Lengths are in metres.
_ROAMING = 0.15  # that a figure may stray before the camera follows
_FACE_FROM_HEAD_JOINT = (0, -0.03, 0.025)
_PORTRAIT_HALF_WIDTH = 0.16
_PORTRAIT_HALF_HEIGHT = 0.23
_MIN_HALF_WIDTH = 0.44
_ABOVE_RESTING_HEAD = 0.3  # room for hair and a hat
_ABOVE_POSED_HEAD = 0.25
_ABOVE_JOINTS = 0.1
_BESIDE_JOINTS = 0.08
_BELOW_JOINTS = 0.05
_BELOW_FLOOR = 0.075
# How far flesh and clothes reach from a joint: sideways, and up or down.
_AROUND_ANY_JOINT = (0.07, 0.07)
_AROUND_LEG_JOINTS = {"hip": (0.2, 0.2), "knee": (0.24, 0.2), "ankle": (0.13, 0.1), "foot": (0.1, 0.07)}
_AROUND_HEAD = 0.29  # to the top of a bun or a hat, whichever way the head is tilted
_AROUND = {"head": (_AROUND_HEAD, _AROUND_HEAD)} | {
    f"{side}_{joint}": reach for side in ("left", "right") for joint, reach in _AROUND_LEG_JOINTS.items()
}


def frame_figure(
    skeleton: Skeleton,
    poses: Sequence[Pose],
    size: tuple[int, int],
    view: str | float = "front",
    portrait: bool = False,
) -> list[Camera]:
    """A camera for each pose, all at one distance. `view` is a name, or degrees around the figure towards its left."""
    if isinstance(view, str) and view not in VIEWS:
        raise ShellsplatError(f"there is no view named {view!r}; choose from {', '.join(VIEWS)} or give an angle")
    angle = math.radians(VIEWS[view] if isinstance(view, str) else view)
    towards_camera = np.array([math.sin(angle), -math.cos(angle), 0])
    right = np.array([math.cos(angle), math.sin(angle), 0])
    joints = np.array([skeleton.transforms(pose).apply(skeleton.joints) for pose in poses])
    head = skeleton.names.index("head")
    if portrait:
        targets = joints[:, head] + _FACE_FROM_HEAD_JOINT
        half_width = _PORTRAIT_HALF_WIDTH
        half_height = _PORTRAIT_HALF_HEIGHT
    else:
        heights = joints[..., 2]
        top = max(
            skeleton.joints[head, 2] + _ABOVE_RESTING_HEAD,
            heights[:, head].max() + _ABOVE_POSED_HEAD,
            heights.max() + _ABOVE_JOINTS,
        )
        bottom = min(-_BELOW_FLOOR, heights.min() - _BELOW_JOINTS)
        targets = _followed(joints[:, 0] - skeleton.joints[0])
        targets[:, 2] = (top + bottom) / 2
        half_width = max(_MIN_HALF_WIDTH, np.abs((joints - targets[:, None]) @ right).max() + _BESIDE_JOINTS)
        half_height = (top - bottom) / 2
    distance = max(half_height, half_width * size[1] / max(size[0], 1)) / _SLOPE
    if not portrait:
        reach = np.array([_AROUND.get(name, _AROUND_ANY_JOINT) for name in skeleton.names])
        distance = max(distance, _distance_to_hold(joints - targets[:, None], reach, right, towards_camera, size))
    return [Camera.look_at(target + distance * towards_camera, target, size, _FOV) for target in targets]


def _distance_to_hold(points: Array, reach: Array, right: Array, towards_camera: Array, size: tuple[int, int]) -> float:
    """From the target, at which all within `reach` [J, 2] of `points` [T, J, 3] is in view, near or far."""
    across = (np.abs(points @ right) + reach[:, 0]) * size[1] / max(size[0], 1)
    up = np.abs(points[..., 2]) + reach[:, 1]
    return float((np.maximum(across, up) / _SLOPE + points @ towards_camera).max())


def _followed(root_motion: Array) -> Array:
    return root_motion - root_motion.clip(-_ROAMING, _ROAMING)
