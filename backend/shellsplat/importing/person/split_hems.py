"""Finds the hem of a jacket that hangs over trousers of its own colour, by the step in the outline."""

import numpy as np

from shellsplat.body import landmarks
from shellsplat.core.arrays import Array
from shellsplat.importing.person.limbs import ARMS, Footing
from shellsplat.importing.person.nodes import Nodes

_LOWEST = landmarks.CROTCH - 0.16  # metres on the default body
_BAND = 0.015  # metres of height
_HEM_BANDS = 20  # A step above them may be a belt.
_BANDS = 34  # up to above the waist
_SECTORS = 16  # around the hips
_SEEN = 0.15  # exposure
_LEAST_STEP = 0.007  # metres, in half of the sectors
_MOST_WAVE = 2  # bands by which a hem rises or falls around the hips
_SAME_COLOR = 0.09
_UNSTEPPED = 0.6  # how sure it is that clothes of one colour with no step part at the waist


def sides_of_hem(garment: Array, nodes: Nodes, footing: Footing) -> Array:
    """[M] up to 1 above the hem and -1 below it, or 0 where colour tells. `garment` [M] marks the clothes' nodes."""
    x, y, z = footing.sites.T
    bands = (z - _LOWEST) / _BAND
    sectors = (np.arctan2(x, y) / (2 * np.pi) * _SECTORS % _SECTORS).astype(int) % _SECTORS
    seen = garment & (nodes.exposure > _SEEN) & ~np.isin(footing.limbs, ARMS) & (bands < _BANDS)
    rows = seen & nodes.solid & (bands >= 0) & (bands < _HEM_BANDS)
    heights = np.full((_SECTORS, _HEM_BANDS), np.nan)
    np.fmax.at(heights, (sectors[rows], bands[rows].astype(int)), footing.heights[rows])
    hem = _hem_bands(heights)
    stepped = np.isfinite(hem).all()
    above = bands - (hem[sectors] if stepped else _HEM_BANDS)
    samples = [nodes.colors[seen & part] for part in (above < -1, (above > 1) & (above < 5), bands > _BANDS - 4)]
    if not all(map(len, samples)) or np.ptp([np.median(each, axis=0) for each in samples], axis=0).max() > _SAME_COLOR:
        return np.zeros(len(nodes))
    return seen * ((above > 0).astype(float) - (above < -1) if stepped else -_UNSTEPPED * (above < -1))


def _hem_bands(heights: Array) -> Array:
    """[sectors] where heights [sectors, bands] step out more than they slope, nearly all round. NaN if they do not."""
    drops = np.nan_to_num(heights[:, 2:] - heights[:, :-2])
    around = np.pad(drops, ((0, 0), (2, 2)), mode="edge")
    steps = np.pad(drops - np.maximum(around[:, 4:], around[:, :-4]).clip(0), ((0, 0), (_MOST_WAVE, _MOST_WAVE)))
    windows = np.lib.stride_tricks.sliding_window_view(steps, 2 * _MOST_WAVE + 1, axis=1)
    scores = np.median(windows[..., 1:-1].max(axis=2), axis=0)
    best = (scores + windows[..., _MOST_WAVE].mean(axis=0) / 4).argmax()
    if scores[best] <= _LEAST_STEP:
        return np.full(_SECTORS, np.nan)
    found = windows[:, best].max(axis=1) > _LEAST_STEP
    places = best + 1 - _MOST_WAVE + windows[found, best].argmax(axis=1)
    return np.interp(np.arange(_SECTORS), np.flatnonzero(found), places, period=_SECTORS)
