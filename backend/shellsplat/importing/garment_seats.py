"""Where on a posed body each patch of a modelled garment belongs. Lengths are in metres.

The nearest place will not do: a sleeve may lie against the trunk, and a skirt is nearest to one leg or the other.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from shellsplat.avatar.slots import Seat, Slot
from shellsplat.body.joints import SIDES, Role
from shellsplat.body.landmarks import CROTCH
from shellsplat.body.proxy import Part
from shellsplat.body.skeleton import Skeleton
from shellsplat.core.arrays import Array, dot, nearest_points
from shellsplat.importing.mesh_patches import Patches, parts
from shellsplat.importing.person.limbs import LIMBS, limb_table
from shellsplat.importing.person.seats import skirt_top
from shellsplat.importing.unposing import PosedProxy

_ORIENTING_ROUNDS = 150
_SURE_LEAD = 0.05  # of the nearest limb over the next, at which it says in full which side of the cloth is out
_TURN_COST = 0.03  # for facing at a right angle to a limb
_COST_SCALE = 0.01  # that makes a limb e times less likely
_LIMB_ROUNDS = 20
_EVENING_PASSES = 3
_EVENING_ROUNDS = 8
_ARMS = [LIMBS.index(f"{side}_arm") for side in SIDES]
_HEAD_SHARE = 0.8  # of the skin weights of a face that moves with the head
_PROBE_RADIUS = 0.02  # more than half the way between two patches
_HIGHEST_HEM = CROTCH + 0.045  # of a skirt
_SPAN = 0.15  # between the places under neighbours, beyond which cloth spans a gap
_LEAST_SPANNING = 15  # pairs of neighbours that do, from an arm, in a garment that is draped over it
_STILL = 0.02  # the share of a face's skin weights that hardly moves it


class Seating(NamedTuple):
    faces: Array  # [M] of the slot's own part of the proxy mesh, one under each patch
    usable: Array  # [F] the faces that the garment may be bound to
    skirted: Array  # [F] those of them for which the skirt stands in
    is_draped: bool = False  # whether it hangs over the arms, and does not follow them

    def beneath(self, points: Array, starts: Array, body: PosedProxy) -> tuple[Array, Array]:
        """The triangles [N] and barys [N, 2] under points that lie near the faces `starts` [N], in any pose."""
        triangles, barys = body.beneath(points, starts, self.usable)
        if (low := self.skirted[triangles]).any():
            skirt = body.proxy.faces_in(Part.SKIRT)
            triangles[low], barys[low] = body.beneath(points[low], body.nearest_faces(points[low], skirt, True), skirt)
        return triangles, barys


def find_seating(
    patches: Patches, slot: Slot, skeleton: Skeleton, body: PosedProxy, joints: Mapping[str, Array]
) -> Seating:
    """`joints` are in the pose."""
    proxy = body.proxy
    points = patches.points
    usable = proxy.faces_in(slot.part)
    head_shares = proxy.skin_weights.share(skeleton.with_roles(Role.HEAD))[proxy.faces].mean(axis=1)
    if slot.seat in (Seat.HEAD, Seat.CROWN):
        usable &= head_shares > _HEAD_SHARE
    if slot.part is not Part.CLOTH:
        return Seating(body.nearest_faces(points, usable, roughly=True), usable, np.zeros_like(usable))

    table = limb_table(skeleton)
    limb_shares = (proxy.skin_weights.dense(len(table)) @ table)[proxy.faces].mean(axis=1)
    limbs = np.where(usable, limb_shares.argmax(axis=1), -1)
    places = proxy.template[proxy.faces].mean(axis=1)
    faces = _faces_by_limb(patches, limbs, places, body)
    first, second = limbs[faces[patches.links[_spanning(patches, places[faces])]]].T
    for side, arm in zip(SIDES, _ARMS):
        is_joined = ((first == arm) & (second != arm)).sum() > _LEAST_SPANNING
        if is_joined and not _crosses(points, joints[f"{side}_elbow"], joints["spine2"]):
            return _draped(points, limb_shares[:, _ARMS].sum(axis=1), head_shares, body)

    levels = np.where(np.isin(limbs, _ARMS), np.inf, places[:, 2])
    is_forked = _crosses(points, joints["pelvis"], (joints["left_knee"] + joints["right_knee"]) / 2)
    has_skirt = slot.seat is Seat.HIPS and levels[faces].min() < _HIGHEST_HEM and not is_forked
    return Seating(faces, usable, (levels < skirt_top(proxy)) & has_skirt)


def even_places(points: Array, patches: Patches, seating: Seating, body: PosedProxy) -> tuple[Array, Array]:
    """Triangles and barys for points [N, 3] of the cloth, which pass evenly over the hollows that it bridges.

    The nearest places jump across a hollow, as under a bust, and the cloth would split there on a flatter body.
    """
    to_body = np.zeros_like(patches.points)
    for _ in range(_EVENING_PASSES):
        sites = body.proxy.at(body.vertices, *seating.beneath(patches.points + to_body, seating.faces, body))
        to_body = patches.diffused(sites - patches.points, _EVENING_ROUNDS)
    nearest = nearest_points(patches.points, points)
    return seating.beneath(points + to_body[nearest], seating.faces[nearest], body)


def _draped(points: Array, arm_shares: Array, head_shares: Array, body: PosedProxy) -> Seating:
    """The limbs would tear a poncho or a cape. It rests on the shoulders, and hangs from the spine."""
    proxy = body.proxy
    levels = proxy.template[proxy.faces[:, 0], 2]
    hanging = proxy.faces_in(Part.HAIR) & (head_shares < _STILL)
    usable = hanging | proxy.faces_in(Part.CLOTH) & (levels > levels[hanging].max()) & (arm_shares < _STILL)
    return Seating(body.nearest_faces(points, usable, roughly=True), usable, np.zeros_like(usable), is_draped=True)


def _faces_by_limb(patches: Patches, limbs: Array, places: Array, body: PosedProxy) -> Array:
    """[M] a face of the limb that each patch, and the cloth around it, lies near and faces away from."""
    points = patches.points
    candidates = np.column_stack([body.nearest_faces(points, limbs == limb, True) for limb in range(len(LIMBS))])
    distances = np.linalg.norm(points[:, None] - body.centers[candidates], axis=2)
    facing = dot(patches.normals[:, None], body.normals[body.proxy.faces[candidates, 0]])
    nearest, second = np.sort(distances, axis=1)[:, :2].T
    votes = _picked(facing, distances.argmin(axis=1)) * np.minimum(second - nearest, _SURE_LEAD)
    sides = np.sign(patches.diffused(votes, _ORIENTING_ROUNDS))
    costs = distances + _TURN_COST * (1 - sides[:, None] * facing)
    chosen = patches.diffused(softmax(-costs / _COST_SCALE, axis=1), _LIMB_ROUNDS).argmax(axis=1)
    return _picked(candidates, _without_islands(patches, chosen, places[_picked(candidates, chosen)]))


def _without_islands(patches: Patches, limbs: Array, places: Array) -> Array:
    """Cloth that is cut off from a larger part around it, as a skirt is where a hand rests on it, takes its limb."""
    regions = parts(patches.links[~_spanning(patches, places)], len(limbs))
    sizes = np.bincount(regions)[regions]
    inner, outer = patches.links[sizes[patches.links[:, 0]] < sizes[patches.links[:, 1]]].T
    votes = np.zeros((regions.max() + 1, len(LIMBS)))
    np.add.at(votes, (regions[inner], limbs[outer]), 1)
    return np.where(votes.sum(axis=1)[regions] > 0, votes.argmax(axis=1)[regions], limbs)


def _spanning(patches: Patches, places: Array) -> Array:
    """[L] whether each link joins patches whose places [M, 3] on the default body are far apart."""
    return np.linalg.norm(places[patches.links[:, 0]] - places[patches.links[:, 1]], axis=1) > _SPAN


def _crosses(points: Array, start: Array, end: Array) -> bool:
    """Whether cloth lies between two places."""
    way = end - start
    gaps = points - start - ((points - start) @ way / (way @ way)).clip(0, 1)[:, None] * way
    return bool(dot(gaps, gaps).min() < _PROBE_RADIUS**2)


def _picked(table: Array, columns: Array) -> Array:
    return table[np.arange(len(table)), columns]
