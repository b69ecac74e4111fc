"""Tells what hangs across both legs from what wraps each. Trousers have a groove between the legs, however wide."""

import numpy as np

from shellsplat.body.joints import SIDES
from shellsplat.core.arrays import Array, normalized
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import LIMBS, Footing
from shellsplat.importing.person.nodes import Nodes

_ARMS = (LIMBS.index("left_arm"), LIMBS.index("right_arm"))
_LEVELS = np.arange(0.3, 1.7, 0.05)  # of the slices: 0 is at the hips, 1 at the knees and 2 at the ankles
_HALF_THICKNESS = 0.012  # metres, of a slice
_STRIP = 0.015  # metres, the width of the strips across a slice in which depth is measured
_REACH = 0.45  # metres from between the legs
_LEAST_NODES = 25  # in a slice that the garment reaches
_LEAST_DEPTH = 0.7  # between the legs, as a share of the depth at them, where cloth spans the gap
_LEAST_SPANNED = 0.4  # of the lower half of the slices that a skirt reaches


def is_skirted(rows: Array, nodes: Nodes, footing: Footing, fitted: Fitted) -> bool:
    """Whether the garment of the nodes in the mask `rows` hangs across both legs."""
    points = nodes.points[rows & nodes.solid & ~np.isin(footing.limbs, _ARMS)]
    depths = _depths_between_legs(points, fitted)
    lower = depths[len(depths) // 2 :]
    return bool(len(lower) and np.mean(lower > _LEAST_DEPTH) > _LEAST_SPANNED)


def _depths_between_legs(points: Array, fitted: Fitted) -> Array:
    """For each slice that a garment's points [N, 3] reach, from the top, its depth in front or behind if greater."""
    names = fitted.rig.skeleton.names
    legs = fitted.joints[[[names.index(f"{side}_{joint}") for joint in ("hip", "knee", "ankle")] for side in SIDES]]
    depths = []
    for level in _LEVELS:
        bone, share = divmod(level, 1)
        starts = legs[:, int(bone)]
        bones = legs[:, int(bone) + 1] - starts
        centers = starts + share * bones
        across = normalized(centers[1] - centers[0])
        forward = normalized(np.cross(across, bones.sum(axis=0)))
        x, y, z = np.array([across, forward, np.cross(across, forward)]) @ (points - centers.mean(axis=0)).T
        sliced = (np.abs(z) < _HALF_THICKNESS) & (np.hypot(x, y) < _REACH)
        if min(np.count_nonzero(sliced & (side * x > 0)) for side in (-1, 1)) * 2 >= _LEAST_NODES:
            half_gap = float(np.linalg.norm(centers[1] - centers[0])) / 2
            depths.append(max(_depth_share(x[sliced], side * y[sliced], half_gap) for side in (-1, 1)))
    return np.array(depths)


def _depth_share(x: Array, y: Array, half_gap: float) -> float:
    """The least depth of an outline between legs at x = ±half_gap, as a share of the depth at the shallower leg."""
    count = max(2, round(half_gap / _STRIP))
    strips = np.round(x / half_gap * count).astype(int) + count
    between = (strips >= 0) & (strips <= 2 * count)
    outline = np.zeros(2 * count + 1)
    np.maximum.at(outline, strips[between], y[between])
    at_legs = min(outline[:2].max(), outline[-2:].max())
    return float(outline[1:-1].min() / max(at_legs, _STRIP))
