"""Plain underwear, painted on every skin after its dye, so that no cut or missing garment leaves anyone nude."""

import numpy as np

from shellsplat.body.landmarks import BUST_POINT, CROTCH
from shellsplat.core.arrays import Array, smoothstep

COLOR = np.array([0.17, 0.17, 0.19], np.float32)

# Metres on the default body.
_BRIEFS_TOP = 0.096  # above the crotch
_SEAT_RISE = 0.4  # of the waistband, towards the back
_BRIEFS_LEG = -0.035  # where the leg opening starts, below the crotch
_LEG_SLOPE = 0.3  # of the leg opening, rising outwards
_BAND_HALF_HEIGHT = 0.05
_BUST_RADIUS = 0.02
_TRUNK_HALF_WIDTH = 0.165
_HIPS_HALF_WIDTH = 0.3
_HEM = 0.003  # half the width of the soft edge
_HIDDEN_FROM = 0.012  # this far under a garment's edge, paint cannot be seen


def with_underwear(colors: Array, sites: Array, under_cloth: Array) -> Array:
    """Skin colours [N, 3] with briefs and a band round the chest.

    `sites` [N, 3] are the skin's points on the default body, and `under_cloth` [N] how far each lies inside the edge
    of a garment. While clothes cover the bust, the band stops short of their edges, so it never shows in a neckline.
    """
    mirrored = np.column_stack([np.abs(sites[:, 0]), sites[:, 1:]])
    x = mirrored[:, 0]
    above_crotch = sites[:, 2] - CROTCH
    waistband = _BRIEFS_TOP + _SEAT_RISE * sites[:, 1].clip(0)
    briefs = _within(above_crotch - waistband) * _within(_BRIEFS_LEG + _LEG_SLOPE * x - above_crotch)
    briefs *= x < _HIPS_HALF_WIDTH
    band = _within(np.abs(sites[:, 2] - BUST_POINT[2]) - _BAND_HALF_HEIGHT) * _within(x - _TRUNK_HALF_WIDTH)
    bust = np.linalg.norm(mirrored - BUST_POINT, axis=1) < _BUST_RADIUS
    if (under_cloth[bust] > 0).all():
        band *= _within(_HIDDEN_FROM - under_cloth)
    return colors + np.maximum(briefs, band)[:, None] * (COLOR - colors)


def _within(distance: Array) -> Array:
    """1 where a signed distance is negative and 0 where it is positive, with a soft edge."""
    return smoothstep(_HEM, -_HEM, distance)
