"""What rasterisers draw: Gaussians at rest, and the poses and tints of each copy of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, Table
from shellsplat.core.gaussians import Gaussians


@dataclass(frozen=True, eq=False)
class TintMask(Table):
    """A tint changes a Gaussian's colour by `strength` times the tint of its layer."""

    layers: Array  # [N] uint8
    strengths: Array  # [N] float32


@dataclass(frozen=True, eq=False)
class SkinnedGaussians:
    """Without influences, Gaussians are drawn where they are."""

    gaussians: Gaussians
    skin_weights: SkinWeights | None = None
    tint_mask: TintMask | None = None


class Instances(NamedTuple):
    rigged: SkinnedGaussians
    tables: Array = np.zeros((1, 0, 16), np.float32)  # [copies, J, 16] from `joint_table`, its first 12 times the size
    sizes: Array = np.ones(1, np.float32)  # [copies]
    tints: Array = np.zeros((1, 0, 3), np.float32)  # [copies, layers, 3]
