"""Anchors: the fixed places above the proxy mesh where the wardrobe may put a Gaussian."""

from dataclasses import dataclass

import numpy as np

from shellsplat.body.mesh import interpolate
from shellsplat.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Anchors:
    """Columns stand on the scaffold, and each has an anchor where it crosses each shell.

    With C columns, anchor `shell * C + column`. Neighbouring columns mostly have neighbouring numbers.
    """

    heights: Array  # [S] of the shells above the scaffold, ascending, metres
    triangles: Array  # [C] int32
    barys: Array  # [C, 2]
    spacings: Array  # [C] metres to the neighbouring columns
    face_uvs: Array  # [F, 3, 2] where the scaffold's faces lie in the shell maps

    def split(self, anchors: Array) -> tuple[Array, Array]:
        """The shells and the columns of anchors."""
        return np.divmod(anchors, len(self.triangles))

    def uvs(self) -> Array:
        """Where each column lies in the shell maps, [C, 2]."""
        return interpolate(self.face_uvs.take(self.triangles, axis=0), self.barys)
