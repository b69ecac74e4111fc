"""A dressed avatar with fewer Gaussians, which follow the proxy mesh as the others did."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.dressing import Dressed
from shellsplat.avatar.lod import merge
from shellsplat.avatar.state import Merged
from shellsplat.body.joints import SIGNS
from shellsplat.core.arrays import Array, nearest_points

_LIMBS_APART = 0.15  # metres that each side's limbs are moved outwards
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
    (level,) = merge(dressed.gaussians, dressed.labels.pieces, [count], spread_apart(dressed))
    binding = dressed.binding[level.nearest]
    labels = dressed.labels[level.nearest]
    return replace(dressed, gaussians=level.gaussians, binding=binding, labels=labels), level.owners


def spread_apart(dressed: Dressed) -> Array:
    """[N, 3] the means with the limbs moved outwards, so that no merged Gaussian spans both legs."""
    skeleton = dressed.skeleton
    skin_weights = dressed.rig.skin_weights
    signs = np.array([SIGNS.get(skeleton.names[driver], 0) for driver in skeleton.drivers], np.float32)
    sides = (signs[skin_weights.joints] * skin_weights.weights).sum(axis=1)
    points = dressed.gaussians.means.copy()
    points[:, 0] += _LIMBS_APART * dressed.proxy.at(sides, dressed.binding.triangles, dressed.binding.barys)
    return points
