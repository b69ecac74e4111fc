"""What rasterisers draw: Gaussians at rest, and the poses and tints of each copy of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, Table
from shellsplat.core.gaussians import Gaussians

# Where the parts of a transform are in a row of `joint_table`.
AXES = slice(0, 9)
TRANSLATION = slice(9, 12)
QUAT = slice(12, 16)


@dataclass(frozen=True, eq=False)
class TintMask(Table):
    """A tint changes a Gaussian's colour by `strength` times the tint of its layer."""

    layers: Array  # [N] uint8
    strengths: Array  # [N] float32


@dataclass(frozen=True, eq=False)
class SkinnedGaussians:
    """Without skin weights, Gaussians are drawn where they are."""

    gaussians: Gaussians
    skin_weights: SkinWeights | None = None
    tint_mask: TintMask | None = None

    def columns(self) -> dict[str, Array]:
        tables = [table for table in (self.gaussians, self.skin_weights, self.tint_mask) if table is not None]
        return {name: column for table in tables for name, column in table.columns().items()}

    def __getitem__(self, rows: Array) -> "SkinnedGaussians":
        skin_weights = None if self.skin_weights is None else self.skin_weights[rows]
        tint_mask = None if self.tint_mask is None else self.tint_mask[rows]
        return SkinnedGaussians(self.gaussians[rows], skin_weights, tint_mask)


class Instances(NamedTuple):
    skinned: SkinnedGaussians
    tables: Array = np.zeros((1, 0, QUAT.stop), np.float32)  # [copies, J, 16] from `joint_table`, scaled by the size
    sizes: Array = np.ones(1, np.float32)  # [copies]
    tints: Array = np.zeros((1, 0, 3), np.float32)  # [copies, layers, 3]
