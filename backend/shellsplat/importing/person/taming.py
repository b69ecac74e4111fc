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
from shellsplat.importing.person.figure import subtrees
from shellsplat.importing.person.limbs import LIMBS
from shellsplat.importing.person.nodes import graph, longest_scales
from shellsplat.importing.person.pieces import Surveyed
from shellsplat.importing.person.visibility import shown_shares

_PARTING_RINGS = 3  # of neighbours, around where two limbs meet
_HIDDEN = 0.02  # the share of a Gaussian under which it counts as never seen
_HALF_HIDDEN = 0.1  # the same, for one that sticks out of its limb
_ALONG = np.array([-1.6, 0, 1.6], np.float32)  # standard deviations from a Gaussian's centre to where it is tested
_BENT = 0.6  # by which a joint's weight differs along a Gaussian that lies across it
_SPLITS = 2
# Three Gaussians that add up to one: their places and width in its standard deviations, and their shares of its mass.
_PLACES = np.array([0, -1.19, 1.19], np.float32)
_WIDTH = 0.6
_MASSES = np.array([0.548, 0.226, 0.226], np.float32)
# Metres.
_LONG = 0.007  # of standard deviation
_LARGE = 0.015  # the same, from which a hidden one sticks out of any joint that bends
_VERY_LONG = 0.04  # the same
_STICKING_OUT = 0.018
_FARTHEST = 0.1


def tamed(scan: Surveyed, is_prop: Array) -> Surveyed:
    """Without the hidden Gaussians that a pose would bare. `is_prop` [M] are nodes that come away from any limb."""
    limbs = np.where(is_prop, len(LIMBS), scan.footing.limbs)
    scan = with_needles_placed(_split_at_joints(scan, is_prop), limbs)
    limits = _HIDDEN * (_parting(scan, limbs)[scan.owners] | (longest_scales(scan.gaussians) > _LARGE))
    rows, overhangs = _needles(scan, limbs)
    limits[rows[overhangs.min(axis=1) > _STICKING_OUT]] = _HALF_HIDDEN
    kept = shown_shares(scan.gaussians) >= limits
    if kept.all():
        return scan
    notes = (*scan.notes, f"Removed {np.count_nonzero(~kept):,} hidden Gaussians that a pose would have bared.")
    return replace(scan, gaussians=scan.gaussians[kept], owners=scan.owners[kept], notes=notes)


def with_needles_placed(scan: Surveyed, limbs: Array) -> Surveyed:
    """With each long Gaussian between two of the nodes' limbs [M] on the one that it lies along."""
    rows, overhangs = _needles(scan, limbs)
    nearest = overhangs.argmin(axis=1)
    owners = scan.owners.copy()
    for limb in np.unique(nearest):
        moved = rows[(nearest == limb) & (limbs[owners[rows]] != limb) & (overhangs[:, limb] < _FARTHEST)]
        if len(moved):
            nodes = np.flatnonzero(limbs == limb)
            owners[moved] = nodes[nearest_points(scan.nodes.points[nodes], scan.gaussians.means[moved])]
    return replace(scan, owners=owners)


def _split_at_joints(scan: Surveyed, is_prop: Array) -> Surveyed:
    """With the longest Gaussians in three where they lie across a hip or a knee."""
    skeleton = scan.fitted.body.skeleton
    weights = scan.fitted.body.proxy.skin_weights_at(scan.footing.triangles, scan.footing.barys)
    bending = skeleton.with_roles(Role.LEG)
    shares = (weights.dense(len(skeleton.names)) @ subtrees(skeleton))[:, bending]
    tree = KDTree(scan.nodes.points)
    for _ in range(_SPLITS):
        rows = np.flatnonzero((longest_scales(scan.gaussians) > _VERY_LONG) & ~is_prop[scan.owners])
        along = shares[tree.query(_along(scan.gaussians[rows]))[1]]
        rows = rows[np.ptp(along, axis=1).max(axis=1, initial=0) > _BENT]
        if not len(rows):
            break
        parts = _in_three(scan.gaussians[rows])
        others = np.delete(np.arange(len(scan.owners)), rows)
        owners = np.append(scan.owners[others], tree.query(parts.means)[1].astype(np.int32))
        scan = replace(scan, gaussians=Gaussians.concatenate([scan.gaussians[others], parts]), owners=owners)
    return scan


def _in_three(gaussians: Gaussians) -> Gaussians:
    parts = gaussians[np.arange(len(gaussians)).repeat(len(_PLACES))]
    longest = np.eye(3, dtype=np.float32)[parts.scales.argmax(axis=1)]
    offsets = longest * parts.scales * np.tile(_PLACES, len(gaussians))[:, None]
    means = parts.means + rotations.rotate(parts.quats, offsets)
    opacities = 1 - (1 - parts.opacities) ** (np.tile(_MASSES, len(gaussians)) / _WIDTH)
    return replace(parts, means=means, scales=parts.scales * (1 + (_WIDTH - 1) * longest), opacities=opacities)


def _along(gaussians: Gaussians) -> Array:
    """[N, 3, 3] points along each one's longest axis."""
    axes = rotations.rotate(gaussians.quats, np.eye(3)[gaussians.scales.argmax(axis=1)] * gaussians.scales)
    return gaussians.means[:, None] + _ALONG[:, None] * axes[:, None]


def _needles(scan: Surveyed, limbs: Array) -> tuple[Array, Array]:
    """The rows [R] of long Gaussians where limbs part, and how far each reaches from every limb's nodes [R, limbs]."""
    rows = np.flatnonzero(_parting(scan, limbs)[scan.owners] & (longest_scales(scan.gaussians) > _LONG))
    points = _along(scan.gaussians[rows])
    overhangs = np.empty((len(rows), limbs.max() + 1))
    for limb in range(limbs.max() + 1):
        surface = KDTree(scan.nodes.points[scan.nodes.solid & (limbs == limb)])
        overhangs[:, limb] = surface.query(points, distance_upper_bound=_FARTHEST, workers=-1)[0].max(axis=1)
    return rows, overhangs


def _parting(scan: Surveyed, limbs: Array) -> Array:
    """[M] whether each node is on a hand, or near a node of another limb."""
    near = (limbs[scan.nodes.neighbors] != limbs[:, None]).any(axis=1)
    links = graph(scan.nodes.neighbors, np.ones(scan.nodes.neighbors.shape))
    for _ in range(_PARTING_RINGS):
        near |= links @ near > 0
    hand = scan.fitted.body.proxy.at(
        scan.fitted.share(Role.WRIST, Role.FINGER), scan.footing.triangles, scan.footing.barys
    )
    return near | (hand > 0.5)
