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
from shellsplat.gsm.posed_renderer import skeleton_of

CONDITIONS = 3 * len(BODY)
# The joint that carries each crop, the crop's middle from that joint in the T-pose, and its side, in metres.
_CROPS = (
    ("head", (0, -0.02, 0.06), 0.42),
    ("left_wrist", (0.09, 0, 0), 0.28),
    ("right_wrist", (-0.09, 0, 0), 0.28),
    ("left_ankle", (0, -0.06, -0.03), 0.34),
    ("right_ankle", (0, -0.06, -0.03), 0.34),
)
PARTS = {"face": [0], "hands": [1, 2], "feet": [3, 4]}


class Landmarks(NamedTuple):
    """Pictures run from -1 to 1 both ways."""

    conditions: Array  # [B, CONDITIONS] the joints' places, and their depths behind the pelvis
    boxes: Array  # [B, crop, 4] middle, then half the width and height


def landmarks(body: LinearBodyModel, labels: Sequence[Label]) -> Landmarks:
    carriers, (_, reaches, sides) = [BODY.index(crop[0]) for crop in _CROPS], map(np.array, zip(*_CROPS))
    conditions, boxes = [], []
    for label in labels:
        skeleton, camera = skeleton_of(body, label), label.camera((2, 2))
        transforms = skeleton.transforms(label.pose)
        joints = transforms.apply(skeleton.joints)[: len(BODY)] - body.origin
        places = camera.project(joints)
        conditions.append((places - (1, 1, places[0, 2])).clip(-3, 3).ravel())
        middles = camera.project(joints[carriers] + rotations.rotate(transforms.quats[carriers], reaches))
        boxes.append(np.hstack([middles[:, :2] - 1, np.outer(sides / 2 / middles[:, 2].clip(0.1), camera.focal)]))
    return Landmarks(np.array(conditions, np.float32), np.array(boxes, np.float32))


def crops(pictures: Tensor, boxes: Tensor, side: int) -> Tensor:
    """K crops [B * K, C, side, side] of each picture, from boxes [B, K, 4]. Outside a picture they are zero."""
    steps = (torch.arange(side, device=boxes.device) * 2 + 1) / side - 1
    square = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)
    grid = boxes[:, :, None, None, :2] + boxes[:, :, None, None, 2:] * square
    stacked = functional.grid_sample(pictures, grid.flatten(1, 2), align_corners=False)
    return stacked.unflatten(2, (-1, side)).transpose(1, 2).flatten(0, 1)
