"""Tells a person, with what they wear and hold, from all else. Space is in metres, with Z roughly up."""

import numpy as np
from scipy import ndimage

from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.floor import Floor, standing_on
from shellsplat.importing.person.furniture import without_furniture
from shellsplat.importing.person.stick_figure import StickFigure

REACH = 1.6  # from the hips along each axis, beyond which nothing is the person's
_CELL = 0.025
_SIDE = round(2 * REACH / _CELL)
_SOLID = 0.3  # of a cell's face, that its Gaussians must cover
_LARGEST_COVER = _CELL / 2  # the standard deviation beyond which a Gaussian covers no more of its own cell
_HUGE = 0.3  # a standard deviation that no part of a person has
_LARGE = 0.06  # nor any in a scene that is known to hold other things
_CLEAN_SHARE = 0.95  # of the Gaussians, that are the person's in a scan that was cleaned already
_CLEAN_MARGIN = 6  # cells round the person in such a scan
_WELL_INSIDE = -0.015  # a clearance
_ALL_ROUND = np.ones((3, 3, 3), bool)


def person_mask(gaussians: Gaussians, figure: StickFigure, floor: Floor | None, total: int) -> Array:
    """[N] of Gaussians within `REACH` of the origin, which are taken from `total` in all."""
    _, middle, large = np.sort(gaussians.scales, axis=1).T
    cells = np.ravel_multi_index(tuple(((gaussians.means + REACH) / _CELL).astype(int).T), (_SIDE,) * 3, mode="clip")
    areas = 2 * np.pi * middle.clip(max=_LARGEST_COVER) * large.clip(max=_LARGEST_COVER)
    covers = gaussians.opacities * areas * (large < _LARGE)
    is_small = (middle < _LARGE) & (large < _HUGE)

    def joined(among: Array, margin: int = 1) -> Array:
        solid = np.bincount(cells, covers * among, _SIDE**3) > _SOLID * _CELL**2
        body = _joined_to(figure, solid.reshape((_SIDE,) * 3))
        return among & ndimage.maximum_filter(body, 2 * margin + 1).ravel()[cells]

    if floor is None:
        mask = joined(is_small)
        return joined(large < _HUGE, _CLEAN_MARGIN) if mask.sum() > _CLEAN_SHARE * total else mask
    heights = floor.heights(gaussians.means)
    mask = joined(is_small & (heights > floor.top))
    alone = without_furniture(gaussians, figure, mask, heights)
    return standing_on(floor, gaussians, joined(alone) if alone.sum() < mask.sum() else mask)


def _joined_to(figure: StickFigure, solid: Array) -> Array:
    """The solid cells that are connected to one inside the figure's capsules."""
    labels = ndimage.label(solid, _ALL_ROUND)[0]
    centers = (np.argwhere(solid) + 0.5) * _CELL - REACH
    own = np.zeros(labels.max() + 1, bool)
    own[labels[solid][figure.clearance(centers) < _WELL_INSIDE]] = True
    return own[labels]
