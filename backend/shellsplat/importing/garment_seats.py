"""Where on a posed body each Gaussian of a modelled garment is bound. Lengths are in metres.

The nearest place will not do: a sleeve may lie against the trunk, and a skirt is nearest to one leg or the other.
"""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from shellsplat.avatar.slots import Seat, Slot
from shellsplat.body.joints import SIDES, Role
from shellsplat.body.landmarks import CROTCH
from shellsplat.body.proxy import Part
from shellsplat.body.skeleton import Skeleton
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, nearest_points
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.limbs import LIMBS, limb_table
from shellsplat.importing.person.nodes import graph
from shellsplat.importing.person.seats import skirt_top
from shellsplat.importing.unposing import PosedProxy

_NODES = 8000  # Gaussians that stand for all
_NEIGHBOURS = 10
_NORMAL_LENGTH = 0.015  # that a unit normal counts as, so that cloth which touches face to face is not joined
_ORIENTING_ROUNDS = 100
_SURE_LEAD = 0.05  # of the nearest limb over the next, at which it says in full which side of the cloth is out
_TURN_COST = 0.03  # for facing at a right angle to a limb
_COST_SCALE = 0.01  # that makes a limb e times less likely
_LIMB_ROUNDS = 12
_ARMS = [LIMBS.index(f"{side}_arm") for side in SIDES]
_HEAD_SHARE = 0.8  # of the skin weights of a face that moves with the head
_PROBE_RADIUS = 0.01
_HIGHEST_HEM = CROTCH + 0.045  # of a skirt
_SPAN = 0.15  # between the places under neighbours, over which cloth spans from an arm to the trunk
_LEAST_SPANNING = 0.002  # of all pairs of neighbours
_STILL = 0.02  # the arms' share of a face that they hardly move


def seats(
    gaussians: Gaussians, slot: Slot, skeleton: Skeleton, body: PosedProxy, joints: Mapping[str, Array]
) -> tuple[Array, Array]:
    """Triangles [N] and barys [N, 2]. `joints` are in the pose."""
    proxy = body.proxy
    points = gaussians.means
    usable = proxy.faces_in(slot.part)
    if slot.seat in (Seat.HEAD, Seat.CROWN):
        usable &= proxy.skin_weights.share(skeleton.with_roles(Role.HEAD))[proxy.faces].min(axis=1) > _HEAD_SHARE
    if slot.part is not Part.CLOTH:
        return body.beneath(points, body.nearest_faces(points, usable, roughly=True), usable)

    table = limb_table(skeleton)
    limb_shares = (proxy.skin_weights.dense(len(table)) @ table)[proxy.faces].mean(axis=1)
    limbs = np.where(usable, limb_shares.argmax(axis=1), -1)
    normals = rotations.to_matrices(gaussians.quats)[..., 2]
    features = np.column_stack([points, _NORMAL_LENGTH * normals])
    nodes = np.random.default_rng(0).permutation(len(points))[:_NODES]
    neighbours = KDTree(features[nodes]).query(features[nodes], np.arange(min(_NEIGHBOURS, len(nodes))) + 1)[1]
    faces = _faces_by_limb(points[nodes], normals[nodes], neighbours, limbs, body)
    draped = [
        arm
        for side, arm in zip(SIDES, _ARMS)
        if _spans(faces, neighbours, limbs == arm, body)
        and not _crosses(points, joints[f"{side}_elbow"], joints["spine2"])
    ]
    if draped:
        usable &= limb_shares[:, draped].sum(axis=1) < _STILL
        faces = np.where(usable[faces], faces, body.nearest_faces(points[nodes], usable, roughly=True))
    triangles, barys = body.beneath(points, faces[nearest_points(features[nodes], features)], usable)

    levels = np.where(np.isin(limbs[triangles], _ARMS), np.inf, proxy.at(proxy.template, triangles, barys)[:, 2])
    between_knees = (joints["left_knee"] + joints["right_knee"]) / 2
    if slot.seat is Seat.HIPS and levels.min() < _HIGHEST_HEM and not _crosses(points, joints["pelvis"], between_knees):
        low = levels < skirt_top(proxy)
        triangles[low], barys[low] = _on_skirt(points[low], body)
    return triangles, barys


def _faces_by_limb(points: Array, normals: Array, neighbours: Array, limbs: Array, body: PosedProxy) -> Array:
    """[M] a face of the limb that each point, and the cloth around it, lies near and faces away from."""
    candidates = np.column_stack([body.nearest_faces(points, limbs == limb, True) for limb in range(len(LIMBS))])
    distances = np.linalg.norm(points[:, None] - body.centers[candidates], axis=2)
    facing = dot(normals[:, None], body.normals[body.proxy.faces[candidates, 0]])
    nearest, second = np.sort(distances, axis=1)[:, :2].T
    votes = _picked(facing, distances.argmin(axis=1)) * np.minimum(second - nearest, _SURE_LEAD)
    sides = np.sign(_diffused(votes, neighbours, _ORIENTING_ROUNDS))
    costs = distances + _TURN_COST * (1 - sides[:, None] * facing)
    likelihoods = softmax(-costs / _COST_SCALE, axis=1)
    return _picked(candidates, _diffused(likelihoods, neighbours, _LIMB_ROUNDS).argmax(axis=1))


def _on_skirt(points: Array, body: PosedProxy) -> tuple[Array, Array]:
    skirt = body.proxy.faces_in(Part.SKIRT)
    return body.beneath(points, body.nearest_faces(points, skirt, roughly=True), skirt)


def _spans(faces: Array, neighbours: Array, arm: Array, body: PosedProxy) -> bool:
    """Whether cloth runs from the faces of an arm [F] to others far from them, as a poncho's does."""
    places = body.proxy.template[body.proxy.faces[faces, 0]]
    apart = np.linalg.norm(places[neighbours] - places[:, None], axis=2) > _SPAN
    return bool((apart & arm[faces, None] & ~arm[faces[neighbours]]).mean() > _LEAST_SPANNING)


def _crosses(points: Array, start: Array, end: Array) -> bool:
    """Whether cloth lies between two places."""
    way = end - start
    gaps = points - start - ((points - start) @ way / (way @ way)).clip(0, 1)[:, None] * way
    return bool(dot(gaps, gaps).min() < _PROBE_RADIUS**2)


def _diffused(values: Array, neighbours: Array, rounds: int) -> Array:
    mean = graph(neighbours, np.full(neighbours.shape, 1 / neighbours.shape[1]))
    for _ in range(rounds):
        values = mean @ values
    return values


def _picked(table: Array, columns: Array) -> Array:
    return table[np.arange(len(table)), columns]
