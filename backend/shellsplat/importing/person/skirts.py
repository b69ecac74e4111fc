"""Tells what hangs across both legs from what wraps each.

Trousers have a groove between the thighs or, if they are too wide for that, cloth between the shins.
"""

from collections.abc import Iterator

import numpy as np

from shellsplat.body import landmarks
from shellsplat.body.joints import SIDES
from shellsplat.core.arrays import Array, normalized
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import ARMS, Footing
from shellsplat.importing.person.nodes import Nodes

_HIGHEST = landmarks.CROTCH + 0.05  # on the default body, of what is looked at
# Slices across the legs, where 0 is at the hips, 1 at the knees and 2 at the ankles.
_THIGHS = np.arange(0.3, 1, 0.05)
_SHINS = np.arange(1, 1.7, 0.1)
_HALF_THICKNESS = 0.012  # metres, of a slice
_STRIP = 0.015  # metres, the width of the strips across a slice in which depth is measured
_REACH = 0.45  # metres from between the legs
_LEAST_NODES = 12  # on each side of a slice that the garment reaches
# The depth between the legs, as a share of that at them, from which cloth spans the gap. A low crotch spans the top.
_LEAST_DEPTHS = {3: 0.87, 8: 0.76}  # for a garment that reaches so many slices of the thighs
_SEAM_REACH = 0.03  # metres in front of the legs and behind them
_SEAM_CLEARANCE = 0.015  # metres above the skin
_SEAM_NODES = 4  # in a slice


def is_skirted(rows: Array, nodes: Nodes, footing: Footing, fitted: Fitted) -> bool:
    """Whether the garment of the nodes in the mask `rows` hangs across both legs."""
    rows = rows & nodes.solid & ~np.isin(footing.limbs, ARMS) & (footing.sites[:, 2] < _HIGHEST)
    depths = [
        max(_depth_share(x, side * y, half_gap) for side in (-1, 1))
        for x, y, half_gap in _slices(nodes.points[rows], _THIGHS, fitted)
    ]
    if not depths or np.median(depths) < np.interp(len(depths), list(_LEAST_DEPTHS), list(_LEAST_DEPTHS.values())):
        return False
    loose = nodes.points[rows & (footing.heights > _SEAM_CLEARANCE)]
    inner_seams = [
        np.count_nonzero((np.abs(x) < half_gap) & (np.abs(y) < _SEAM_REACH)) >= _SEAM_NODES
        for x, y, half_gap in _slices(loose, _SHINS, fitted)
    ]
    return bool(2 * sum(inner_seams) < len(_SHINS))


def _slices(points: Array, levels: Array, fitted: Fitted) -> Iterator[tuple[Array, Array, float]]:
    """For each slice that the points [N, 3] reach, their x and y in it, and the half gap: the legs' x."""
    names = fitted.rig.skeleton.names
    legs = fitted.joints[[[names.index(f"{side}_{joint}") for joint in ("hip", "knee", "ankle")] for side in SIDES]]
    for level in levels:
        bone, share = divmod(level, 1)
        starts = legs[:, int(bone)]
        bones = legs[:, int(bone) + 1] - starts
        centers = starts + share * bones
        across = normalized(centers[1] - centers[0])
        forward = normalized(np.cross(across, bones.sum(axis=0)))
        x, y, z = np.array([across, forward, np.cross(across, forward)]) @ (points - centers.mean(axis=0)).T
        sliced = (np.abs(z) < _HALF_THICKNESS) & (np.hypot(x, y) < _REACH)
        if min(np.count_nonzero(sliced & (side * x > 0)) for side in (-1, 1)) >= _LEAST_NODES:
            yield x[sliced], y[sliced], max(_STRIP, float(np.linalg.norm(centers[1] - centers[0])) / 2)


def _depth_share(x: Array, y: Array, half_gap: float) -> float:
    """The least depth of an outline between legs at x = ±half_gap, as a share of the depth at the shallower leg."""
    count = max(2, round(half_gap / _STRIP))
    strips = np.round(x / half_gap * count).astype(int) + count
    between = (strips >= 0) & (strips <= 2 * count)
    outline = np.zeros(2 * count + 1)
    np.maximum.at(outline, strips[between], y[between])
    at_legs = min(outline[:2].max(), outline[-2:].max())
    return float(outline[1:-1].min() / max(at_legs, _STRIP))
