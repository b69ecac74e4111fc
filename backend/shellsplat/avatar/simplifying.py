"""A dressed avatar with fewer Gaussians, which follow the proxy mesh as the others did."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.dressing import Dressed
from shellsplat.avatar.lod import merge
from shellsplat.core.arrays import Array


def simplified(dressed: Dressed, count: int | None) -> tuple[Dressed, Array]:
    """Merged down to at most `count`. Also returns, for each Gaussian, the merged one that stands for it."""
    if count is None or count >= len(dressed.gaussians):
        return dressed, np.arange(len(dressed.gaussians))
    (level,) = merge(dressed.gaussians, dressed.labels.pieces, [count])
    binding = dressed.binding[level.nearest]
    return replace(
        dressed, gaussians=level.gaussians, binding=binding, labels=dressed.labels[level.nearest]
    ), level.owners
