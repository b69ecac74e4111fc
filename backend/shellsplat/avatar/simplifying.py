"""A dressed avatar with fewer Gaussians, which follow the proxy mesh as the others did."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.dressing import Dressed
from shellsplat.avatar.lod import merge
from shellsplat.avatar.state import Merged
from shellsplat.core.arrays import Array, nearest_points

_DARKEST = 0.01  # occlusion that is divided by
_PIECES_APART = 10.0  # metres, along a fourth axis


def restored(dressed: Dressed, merged: Merged) -> tuple[Dressed, Array]:
    """Like `simplified`, with merged Gaussians that are known already."""
    nearest = merged.nearest.clip(0, len(dressed.gaussians) - 1)
    members = dressed.gaussians[nearest]
    albedo = merged.gaussians.colors / members.attributes["occlusion"].clip(_DARKEST)[:, None]
    gaussians = replace(merged.gaussians, attributes={**members.attributes, "albedo": albedo})
    places = np.column_stack([dressed.gaussians.means, _PIECES_APART * dressed.labels.pieces])
    owners = nearest_points(places[nearest], places)
    owners[nearest] = np.arange(len(nearest))
    labels = dressed.labels[nearest]
    return replace(dressed, gaussians=gaussians, binding=dressed.binding[nearest], labels=labels), owners


def simplified(dressed: Dressed, count: int | None) -> tuple[Dressed, Array]:
    """Merged down to at most `count`. Also returns, for each Gaussian, the merged one that stands for it."""
    if count is None or count >= len(dressed.gaussians):
        return dressed, np.arange(len(dressed.gaussians))
    (level,) = merge(dressed.gaussians, dressed.labels.pieces, [count])
    binding = dressed.binding[level.nearest]
    return replace(
        dressed, gaussians=level.gaussians, binding=binding, labels=dressed.labels[level.nearest]
    ), level.owners
