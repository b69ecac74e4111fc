"""Long coats, which the network takes for a top and a skirt, and the trousers under them, which it takes for boots."""

import numpy as np

from shellsplat.avatar.slots import SLOTS
from shellsplat.body.landmarks import ANKLE, CROTCH, INSTEP, SHIN_BOTTOM
from shellsplat.core.arrays import Array
from shellsplat.importing.person.limbs import ARMS, Footing
from shellsplat.importing.person.nodes import Nodes

_SKIN, _SHOES, _BOTTOM, _TOP, _DRESS = map(SLOTS.index, ("skin", "shoes", "bottom", "top", "dress"))
_ALIKE = 0.1  # the distance between the colours of one cloth
_ONE_CLOTH = 0.08  # the same, between medians
_LEAST_NODES = 120
_HEM_QUANTILE = 0.02
_BARE_SHARE = 0.1  # of the legs below a hem, from which they are not in trousers
# Metres.
_BAND = 0.12  # above and below the waist, where a top and a bottom are compared
_HANGING = 0.06  # off the skin


def with_coat_whole(slots: Array, nodes: Nodes, footing: Footing) -> Array:
    """The slots [M] of someone whose clothes hang across both legs."""
    slots = slots.copy()
    z = footing.sites[:, 2]
    seen = nodes.solid & (nodes.exposure > np.median(nodes.exposure) / 2) & ~np.isin(footing.limbs, ARMS)
    if (seen & (slots == _BOTTOM)).sum() > _LEAST_NODES:
        waist = np.quantile(z[seen & (slots == _BOTTOM)], 1 - _HEM_QUANTILE)
        above = _color(nodes, seen & (slots == _TOP) & (z < waist + _BAND))
        below = _color(nodes, seen & (slots == _BOTTOM) & (z > waist - 2 * _BAND))
        if not np.linalg.norm(above - below) < _ONE_CLOTH:
            return slots
        slots[(slots == _BOTTOM) | (slots == _TOP)] = _DRESS  # with whatever shows through its opening

    hanging = seen & (slots == _DRESS) & (footing.heights > _HANGING) & (z < CROTCH)
    if hanging.sum() > _LEAST_NODES:
        hem = np.quantile(z[hanging], _HEM_QUANTILE)
        legs = (z < hem) & (z > ANKLE) & ~np.isin(footing.limbs, ARMS)
        shins = _color(nodes, seen & legs & (z > SHIN_BOTTOM))
        shoes = _color(nodes, seen & (z < INSTEP))
        if np.linalg.norm(shins - shoes) > _ALIKE and (slots[legs & seen] == _SKIN).mean() < _BARE_SHARE:
            nearer = _unlike(nodes, shins) < _unlike(nodes, shoes)
            covered = (slots == _SHOES) | (slots == _DRESS) & (z < hem - _HANGING)
            slots[covered & ((z > SHIN_BOTTOM) | nearer & (z > INSTEP))] = _BOTTOM
            slots[covered & (slots == _DRESS)] = _SHOES
    if (seen & (slots == _BOTTOM)).sum() > _LEAST_NODES:
        return np.where(slots == _DRESS, _TOP, slots)
    return np.where(slots == _BOTTOM, _DRESS, slots) if (slots == _DRESS).any() else slots


def _color(nodes: Nodes, rows: Array) -> Array:
    """Their median, which is NaN if they are few."""
    return np.median(nodes.colors[rows], axis=0) if rows.sum() > _LEAST_NODES / 2 else np.full(3, np.nan)


def _unlike(nodes: Nodes, color: Array) -> Array:
    return np.linalg.norm(nodes.colors - color, axis=1)
