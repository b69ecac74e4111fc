"""Where a label puts the body in its picture: what conditions the discriminator, and where parts are cropped."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shellsplat.body.joints import BODY
from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.gsm.labels import Label


class _Crop(NamedTuple):
    """In metres."""

    joint: str  # which carries it
    middle: tuple[float, float, float]  # from that joint, in the T-pose
    side: float


CONDITIONS = 3 * len(BODY)
_MAX_CONDITION = 3
_NEAREST_CROP = 0.1  # metres from the camera
_CROPS = (
    _Crop("head", (0, -0.02, 0.06), 0.42),
    _Crop("left_wrist", (0.09, 0, 0), 0.28),
    _Crop("right_wrist", (-0.09, 0, 0), 0.28),
    _Crop("left_ankle", (0, -0.06, -0.03), 0.34),
    _Crop("right_ankle", (0, -0.06, -0.03), 0.34),
)
PARTS = {"face": [0], "hands": [1, 2], "feet": [3, 4]}


class Landmarks(NamedTuple):
    """Pictures run from -1 to 1 both ways."""

    conditions: Array  # [B, CONDITIONS] the joints' places, and their depths behind the pelvis
    boxes: Array  # [B, crop, 4] middle, then half the width and height


def landmarks(body: LinearBodyModel, labels: Sequence[Label]) -> Landmarks:
    carriers = [BODY.index(crop.joint) for crop in _CROPS]
    offsets = np.array([crop.middle for crop in _CROPS])
    half_sides = np.array([crop.side for crop in _CROPS]) / 2
    conditions = []
    boxes = []
    for label in labels:
        skeleton = body.skeleton(label.betas)
        camera = label.camera((2, 2))
        transforms = skeleton.transforms(label.pose)
        joints = transforms.apply(skeleton.joints)[: len(BODY)] - body.origin
        projected = camera.project(joints)
        conditions.append((projected - (1, 1, projected[0, 2])).clip(-_MAX_CONDITION, _MAX_CONDITION).ravel())
        middles = camera.project(joints[carriers] + rotations.rotate(transforms.quats[carriers], offsets))
        half_sizes = np.outer(half_sides / middles[:, 2].clip(_NEAREST_CROP), camera.focal)
        boxes.append(np.hstack([middles[:, :2] - 1, half_sizes]))
    return Landmarks(np.array(conditions, np.float32), np.array(boxes, np.float32))


def crops(pictures: Tensor, boxes: Tensor, side: int) -> Tensor:
    """K crops [B * K, C, side, side] of each picture, from boxes [B, K, 4]. Outside a picture they are zero."""
    steps = (torch.arange(side, device=boxes.device) * 2 + 1) / side - 1
    square = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)
    grid = boxes[:, :, None, None, :2] + boxes[:, :, None, None, 2:] * square
    stacked = functional.grid_sample(pictures, grid.flatten(1, 2), align_corners=False)
    return stacked.unflatten(2, (-1, side)).transpose(1, 2).flatten(0, 1)
