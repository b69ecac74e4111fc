"""Plain underwear, painted on every skin after its dye, so that no cut or missing garment leaves anyone nude.

Where clothes cover what it is there to cover, it shrinks, so that it does not show at a neckline, waist or hem.
"""

import numpy as np

from shellsplat.body.landmarks import BUST_POINT, CROTCH, GROIN_POINT, HIPS_HALF_WIDTH, SEAT_POINT, mirrored_left, near
from shellsplat.core.arrays import Array, smoothstep

COLOR = np.array([0.17, 0.17, 0.19], np.float32)

# Metres on the default body.
_FULL_WAIST = (0.155, 0.12)  # the waistband's height above the crotch, and its slope towards the back
_LOW_WAIST = (0.095, 0.0)  # under clothes
_FULL_LEG = (-0.035, 0.3)  # where the leg opening starts, above the crotch, and its slope outwards
_HIGH_LEG = (-0.017, 0.5)  # under clothes
_BAND_BOTTOM = -0.055  # above the bust
_BAND_TOP = (0.043, 0.0)  # at the front, and from the armpits round the back
_BAND_DIP = (-0.12, -0.03)  # along Y, between which its top comes down
_TRUNK_HALF_WIDTH = 0.175  # below the armpits
_CUP_RADIUS = 0.03  # of all that is left of the band under clothes
_GUARDED_RADIUS = 0.02  # around a landmark, that clothes must cover
_HEM = 0.005  # half the width of the soft edge. One narrower than the skin's Gaussians would be ragged.
_HIDDEN_FROM = 0.012  # this far under a garment's edge, paint cannot be seen
_BAND_END = BUST_POINT[2] + _BAND_TOP[0] + _HEM  # the height above which nothing is painted


def with_underwear(colors: Array, sites: Array, under_cloth: Array) -> Array:
    """Skin colours [N, 3] with briefs and a band round the chest.

    `sites` [N, 3] are the skin's points on the default body, and `under_cloth` [N] how far each lies inside the edge
    of a garment.
    """
    rows = np.flatnonzero((sites[:, 2] > CROTCH + _FULL_LEG[0] - _HEM) & (sites[:, 2] < _BAND_END))
    left = mirrored_left(sites[rows])
    paint = np.maximum(_briefs(left, under_cloth[rows]), _band(left, under_cloth[rows]))
    colors = colors.copy()
    colors[rows] += paint[:, None] * (COLOR - colors[rows])
    return colors


def _briefs(sites: Array, under_cloth: Array) -> Array:
    x, y, z = sites.T
    clothed = _is_clothed(GROIN_POINT, sites, under_cloth) and _is_clothed(SEAT_POINT, sites, under_cloth)
    start, slope = _HIGH_LEG if clothed else _FULL_LEG
    waist, tilt = _LOW_WAIST if clothed else _FULL_WAIST
    above_crotch = z - CROTCH
    return _within(above_crotch - waist - tilt * y) * _within(start + slope * x - above_crotch) * (x < HIPS_HALF_WIDTH)


def _band(sites: Array, under_cloth: Array) -> Array:
    if _is_clothed(BUST_POINT, sites, under_cloth):
        return _within(np.linalg.norm(sites - BUST_POINT, axis=1) - _CUP_RADIUS) * _within(_HIDDEN_FROM - under_cloth)
    x, y, z = sites.T
    above_bust = z - BUST_POINT[2]
    top = _BAND_TOP[0] + (_BAND_TOP[1] - _BAND_TOP[0]) * smoothstep(*_BAND_DIP, y)
    return _within(above_bust - top) * _within(_BAND_BOTTOM - above_bust) * (x < _TRUNK_HALF_WIDTH)


def _is_clothed(landmark: Array, sites: Array, under_cloth: Array) -> bool:
    return bool((under_cloth[near(sites, landmark, _GUARDED_RADIUS)] > 0).all())


def _within(distance: Array) -> Array:
    """1 where a signed distance is negative and 0 where it is positive, with a soft edge."""
    return smoothstep(_HEM, -_HEM, distance)
