"""Readies trained splats for motion.

Training gives Gaussians that no camera saw any size and colour, and lays long ones in the gaps between limbs. Both
would spray out when an arm is raised.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from shellsplat.body.joints import Role
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, nearest_points
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.limbs import LIMBS
from shellsplat.importing.person.nodes import graph
from shellsplat.importing.person.pieces import Surveyed
from shellsplat.importing.person.visibility import shown_shares

_PARTING_RINGS = 3  # of neighbours, around where two limbs meet
_HIDDEN = 0.03  # the share of a Gaussian under which it counts as never seen
_HALF_HIDDEN = 0.1  # the same, for one that sticks out of its limb
_ALONG = np.array([-1.6, 0, 1.6], np.float32)  # standard deviations from a Gaussian's centre to where it is tested
# Metres.
_LONG = 0.007  # of standard deviation
_LARGE = 0.015  # the same, from which a hidden one sticks out of any joint that bends
_STICKING_OUT = 0.018
_FARTHEST = 0.1


def tamed(scan: Surveyed) -> Surveyed:
    """Without the hidden Gaussians that a pose would bare."""
    scan = with_needles_placed(scan)
    limits = _HIDDEN * (_parting(scan)[scan.owners] | (_lengths(scan.gaussians) > _LARGE))
    rows, overhangs = _needles(scan)
    limits[rows[overhangs.min(axis=1) > _STICKING_OUT]] = _HALF_HIDDEN
    kept = shown_shares(scan.gaussians) >= limits
    if kept.all():
        return scan
    notes = (*scan.notes, f"Removed {np.count_nonzero(~kept):,} hidden Gaussians that a pose would have bared.")
    nodes = replace(scan.nodes, members=scan.nodes.members[kept])
    return replace(scan, gaussians=scan.gaussians[kept], owners=scan.owners[kept], nodes=nodes, notes=notes)


def with_needles_placed(scan: Surveyed) -> Surveyed:
    """With each long Gaussian between two limbs on the one that it lies along."""
    rows, overhangs = _needles(scan)
    limbs = overhangs.argmin(axis=1)
    owners = scan.owners.copy()
    for limb in np.unique(limbs):
        moved = rows[(limbs == limb) & (scan.footing.limbs[owners[rows]] != limb) & (overhangs[:, limb] < _FARTHEST)]
        if len(moved):
            nodes = np.flatnonzero(scan.footing.limbs == limb)
            owners[moved] = nodes[nearest_points(scan.nodes.points[nodes], scan.gaussians.means[moved])]
    return replace(scan, owners=owners)


def _lengths(gaussians: Gaussians) -> Array:
    x, y, z = gaussians.scales.T
    return np.maximum(x, np.maximum(y, z))


def _needles(scan: Surveyed) -> tuple[Array, Array]:
    """The rows [R] of long Gaussians where limbs part, and how far each reaches from every limb's nodes [R, limbs]."""
    rows = np.flatnonzero(_parting(scan)[scan.owners] & (_lengths(scan.gaussians) > _LONG))
    scales = scan.gaussians.scales[rows]
    axes = rotations.rotate(scan.gaussians.quats[rows], np.eye(3)[scales.argmax(axis=1)] * scales)
    points = scan.gaussians.means[rows, None] + _ALONG[:, None] * axes[:, None]
    overhangs = np.empty((len(rows), len(LIMBS)))
    for limb in range(len(LIMBS)):
        surface = KDTree(scan.nodes.points[scan.nodes.solid & (scan.footing.limbs == limb)])
        overhangs[:, limb] = surface.query(points, distance_upper_bound=_FARTHEST, workers=-1)[0].max(axis=1)
    return rows, overhangs


def _parting(scan: Surveyed) -> Array:
    """[M] whether each node is on a hand, or near a node of another limb."""
    limbs = scan.footing.limbs
    near = (limbs[scan.nodes.neighbors] != limbs[:, None]).any(axis=1)
    links = graph(scan.nodes.neighbors, np.ones(scan.nodes.neighbors.shape))
    for _ in range(_PARTING_RINGS):
        near |= links @ near > 0
    hand = scan.fitted.body.proxy.at(
        scan.fitted.share(Role.WRIST, Role.FINGER), scan.footing.triangles, scan.footing.barys
    )
    return near | (hand > 0.5)
