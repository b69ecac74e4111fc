"""Anchors: the fixed places on the shells where a model may put a Gaussian."""

from dataclasses import dataclass, replace

import numpy as np

from shellsplat.body.mesh import interpolate
from shellsplat.core.arrays import Array, Table


@dataclass(frozen=True, eq=False)
class BoundGaussians(Table):
    """Gaussians in the frames of their anchors, which lets them fit any body.

    A frame's x runs down the default body, its z is the scaffold's normal, and its origin is on the scaffold.
    """

    anchors: Array  # [N] int32
    triangles: Array  # [N] int32, of the scaffold
    barys: Array  # [N, 2] weights of the triangle's second and third corner
    offsets: Array  # [N, 3] metres, the shell's height included
    quats: Array  # [N, 4]
    scales: Array  # [N, 3]
    opacities: Array  # [N]
    colors: Array  # [N, 3] sRGB, unlit
    shades: Array  # [N] soft daylight and occlusion, which multiply the colour

    def rounded(self) -> "BoundGaussians":
        """As an avatar file keeps them, so that saving changes nothing."""
        floats = {name: column for name, column in self.columns().items() if column.dtype.kind == "f"}
        return replace(self, **{name: column.astype(np.float16).astype(np.float32) for name, column in floats.items()})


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
