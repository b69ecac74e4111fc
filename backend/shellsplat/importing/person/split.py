"""Splits a scan into an avatar's slots."""

import numpy as np

from shellsplat.avatar.slots import SLOTS
from shellsplat.body import landmarks
from shellsplat.body.joints import Role
from shellsplat.core.arrays import Array
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import Footing
from shellsplat.importing.person.nodes import Nodes

_WAIST = 0.95


def split_slots(nodes: Nodes, footing: Footing, fitted: Fitted) -> Array:
    """[M] each node's place in SLOTS."""
    bare = fitted.share(Role.HEAD, Role.NECK, Role.WRIST, Role.FINGER)
    z = footing.sites[:, 2]
    regions = {
        "skin": fitted.body.proxy.at(bare, footing.triangles, footing.barys) > 0.5,
        "shoes": z < landmarks.INSTEP,
        "bottom": z < _WAIST,
    }
    return np.select(list(regions.values()), [SLOTS.index(slot) for slot in regions], SLOTS.index("top"))


def is_skirted(rows: Array, nodes: Nodes, footing: Footing, fitted: Fitted) -> bool:
    """Whether the garment of the nodes in the mask `rows` hangs across both legs."""
    low = rows & (footing.sites[:, 2] < landmarks.CROTCH - 0.08)
    return bool(np.count_nonzero(low & (footing.heights > 0.06)) > 0.05 * max(low.sum(), 1000))
