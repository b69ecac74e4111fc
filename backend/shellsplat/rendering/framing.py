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
_ROAMING = 0.15  # metres that a figure may stray before the camera follows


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
    toward, right = np.array([math.sin(angle), -math.cos(angle), 0]), np.array([math.cos(angle), math.sin(angle), 0])
    joints = np.array([skeleton.transforms(pose).apply(skeleton.joints) for pose in poses])
    head = skeleton.names.index("head")
    if portrait:
        targets, half_width, half_height = joints[:, head] + (0, -0.03, 0.025), 0.16, 0.23
    else:
        targets = _followed(joints[:, 0] - skeleton.joints[0])
        top = max(skeleton.joints[head, 2] + 0.3, joints[:, head, 2].max() + 0.25, joints[..., 2].max() + 0.1)
        bottom = min(-0.075, joints[..., 2].min() - 0.05)
        targets[:, 2], half_height = (top + bottom) / 2, (top - bottom) / 2
        half_width = max(0.44, np.abs((joints - targets[:, None]) @ right).max() + 0.08)
    distance = max(half_height, half_width * size[1] / max(size[0], 1)) / math.tan(math.radians(_FOV) / 2)
    return [Camera.look_at(target + distance * toward, target, size, _FOV) for target in targets]


def _followed(root_motion: Array) -> Array:
    return root_motion - root_motion.clip(-_ROAMING, _ROAMING)
