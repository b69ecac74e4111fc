"""Anchors: the fixed places above the proxy mesh where the wardrobe may put a Gaussian."""

from dataclasses import dataclass

import numpy as np

from shellsplat.body.mesh import interpolate
from shellsplat.core.arrays import Array, check_indices


@dataclass(frozen=True, eq=False)
class Anchors:
    """Sites lie on the proxy mesh. Each has one anchor for each depth rank, so several Gaussians can stand over it.

    With C sites, an anchor's number is `rank * C + site`. Neighbouring sites mostly have neighbouring numbers.
    """

    heights: Array  # [S] the usual height of each depth rank above the proxy mesh, ascending, metres
    triangles: Array  # [C] int32
    barys: Array  # [C, 2]
    spacings: Array  # [C] metres to the neighbouring sites
    face_uvs: Array  # [F, 3, 2] where the proxy mesh's faces lie in one atlas

    def split(self, anchors: Array) -> tuple[Array, Array]:
        """The depth ranks and the sites of anchors."""
        return np.divmod(anchors, len(self.triangles))

    def binding(self, anchors: Array) -> dict[str, Array]:
        """The columns of `BoundGaussians` that follow from their anchors."""
        check_indices("anchors", anchors, len(self.heights) * len(self.triangles))
        ranks, sites = self.split(anchors)
        barys = self.barys.take(sites, axis=0)
        return {"triangles": self.triangles[sites], "barys": barys, "anchors": anchors, "shells": ranks}

    def uvs(self) -> Array:
        """Where each site lies in the atlas, [C, 2]."""
        return interpolate(self.face_uvs.take(self.triangles, axis=0), self.barys)
