"""PCK: whether a detector finds a generated person's keypoints where it finds those of the real one."""

from collections.abc import Callable
from pkgutil import resolve_name

import numpy as np

from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.rendering.camera import Camera

Detector = Callable[[Array], Array]  # from 8-bit RGB [H, W, 3] to rows of x, y and confidence
_CONFIDENT = 0.8
_HEAD = 0.22  # metres. A keypoint is correct within half of this, as the picture shows it.


def named_detector(name: str) -> Detector:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ShellsplatError(f"cannot load the detector {name}: {error}") from error


def head_size(body: LinearBodyModel, camera: Camera) -> float:
    """In pixels, at the distance of the pelvis."""
    return _HEAD * camera.focal[1] / camera.project(body.default.skeleton.joints[:1] - body.origin)[0, 2]


def matches(detector: Detector, real: Array, fake: Array, head: float) -> Array:
    """For each keypoint that is found in both pictures, whether it is correct. `head` is in pixels."""
    first, second = (np.asarray(detector(picture), float) for picture in (real, fake))
    if first.shape != second.shape or first.shape[1:] != (3,):
        raise ShellsplatError("a detector must return a row of x, y and confidence for each of its keypoints")
    confident = np.minimum(first[:, 2], second[:, 2]) > _CONFIDENT
    return np.linalg.norm((first - second)[confident, :2], axis=1) < head / 2
