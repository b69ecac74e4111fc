"""Which limb each node belongs to, and where on it. Limbs that touch are told apart by facing, colour and creases."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar.slots import CLOTHES, SLOTS
from shellsplat.body.joints import SIDES, Role
from shellsplat.body.landmarks import mirrored_left
from shellsplat.body.proxy import Part
from shellsplat.body.skeleton import Skeleton
from shellsplat.core.arrays import Array, Table, dot, normalized
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.nodes import Nodes, tints
from shellsplat.importing.unposing import PosedProxy

LIMBS = ("trunk", "left_arm", "right_arm", "left_leg", "right_leg")  # the head is the trunk's
ARMS = (LIMBS.index("left_arm"), LIMBS.index("right_arm"))
_ARM = (Role.ARM, Role.WRIST, Role.FINGER)
_LEG = (Role.LEG, Role.FOOT)
# Metres that a surface usually is from the skin.
_SLACK = {"hand": 0.006, "arm": 0.014, "other": 0.022}
_INSIDE = 1.5  # times as unlikely, for a surface within the skin
_TAIL = 2.5  # the power by which likelihood falls with distance
_FACING = 1.3  # the cost of a normal at a right angle to the skin's
_MOST_COST = 5  # over the best limb's
_ROUNDS = 12
_SURE_MARGIN = 2.5  # of cost, by which a node's limb beats every other, for it to be a sample of that limb's colours
_COLOR_SAMPLES = 60  # nearest to a place on a limb
_TINT_SPREAD = 0.09
_COMMON = 0.15  # the share of those samples, from which a colour is as good as any
_LEAST_LIKENESS = 0.05
_OWN_WEIGHT = 20  # the cost of going against a character's weights
# Metres along an arm from the shoulder, and above its skin.
_RING = 0.025
_SHORTEST_SLEEVE = 0.1
_CUFF = 0.06  # that may hang over bare skin
_ON_SKIN = 0.012


@dataclass(frozen=True, eq=False)
class Footing(Table):
    """Where each node stands over the fitted body's skin."""

    limbs: Array  # [M] places in LIMBS
    triangles: Array  # [M]
    barys: Array  # [M, 2]
    heights: Array  # [M] metres above the skin
    sites: Array  # [M, 3] the same places on the default body, in the bind pose


def limb_table(skeleton: Skeleton) -> Array:
    """[J, limbs] whether each joint is in each limb."""
    table = np.zeros((len(skeleton.names), len(LIMBS)), np.float32)
    for joint, (name, role) in enumerate(zip(skeleton.names, skeleton.roles)):
        side = name.partition("_")[0]
        kind = "arm" if role in _ARM else "leg" if role in _LEG else ""
        table[joint, LIMBS.index(f"{side}_{kind}") if side in SIDES and kind else 0] = 1
    return table


def face_limbs(fitted: Fitted) -> Array:
    """[F] places in LIMBS."""
    proxy = fitted.body.proxy
    table = limb_table(fitted.body.skeleton)
    return (proxy.skin_weights.dense(len(table)) @ table)[proxy.faces].sum(axis=1).argmax(axis=1)


def find_footing(nodes: Nodes, fitted: Fitted, node_weights: Array | None = None) -> Footing:
    """`node_weights` [M, J] are a character's own."""
    posed = fitted.posed
    proxy = posed.proxy
    limbs = np.where(proxy.faces_in(Part.SKIN), face_limbs(fitted), -1)
    hand = fitted.share(Role.WRIST, Role.FINGER)
    arm = fitted.share(Role.ARM)
    slack = hand * _SLACK["hand"] + arm * _SLACK["arm"] + (1 - hand - arm) * _SLACK["other"]
    costs = np.empty((len(nodes), len(LIMBS)), np.float32)
    starts = np.empty(costs.shape, np.int32)
    for limb in range(len(LIMBS)):
        faces = starts[:, limb] = posed.nearest_faces(nodes.points, limbs == limb, roughly=True)
        triangles, barys = posed.beneath(nodes.points, faces, limbs == limb)
        offsets = nodes.points - proxy.at(posed.vertices, triangles, barys)
        normals = normalized(proxy.at(posed.normals, triangles, barys))
        slacks = proxy.at(slack, triangles, barys)
        distances = np.linalg.norm(offsets, axis=1) * np.where(dot(offsets, normals) < 0, _INSIDE, 1)
        costs[:, limb] = np.log(slacks) + _TAIL * np.log1p(distances / slacks)
        costs[:, limb] -= _FACING * dot(nodes.normals, normals)
    if node_weights is not None:
        costs -= _OWN_WEIGHT * node_weights @ limb_table(fitted.body.skeleton)
    costs += _color_costs(nodes, costs - costs.min(axis=1, keepdims=True), posed.centers[starts])
    costs = (costs - costs.min(axis=1, keepdims=True)).clip(None, _MOST_COST)
    chosen = nodes.diffused(costs, _ROUNDS).argmin(axis=1)
    return _footing(chosen, nodes.points, starts[np.arange(len(nodes)), chosen], posed)


def with_sleeves_ended(footing: Footing, nodes: Nodes, slots: Array, fitted: Fitted) -> Footing:
    """With the clothes that touch a bare forearm or hand given back to the trunk and legs. `slots` [M] are in SLOTS."""
    skeleton = fitted.body.skeleton
    shoulder = skeleton.joint("left_shoulder")
    reaches = np.linalg.norm(mirrored_left(footing.sites) - shoulder, axis=1)
    rings = (reaches / _RING).astype(int)
    bare = slots == SLOTS.index("skin")
    strays = np.zeros(len(nodes), bool)
    for arm in ARMS:
        close = (footing.limbs == arm) & (np.abs(footing.heights) < _ON_SKIN)
        is_bare = np.bincount(rings[close], bare[close] - 0.5) > 0
        if is_bare.any():
            end = np.argmax(np.cumsum(np.append(0, 0.5 - is_bare))) * _RING  # that best parts the sleeve from the skin
            strays |= (footing.limbs == arm) & (reaches > max(end, _SHORTEST_SLEEVE) + _CUFF)
    strays &= np.isin(slots, [SLOTS.index(slot) for slot in CLOTHES])
    posed = fitted.posed
    limbs = face_limbs(fitted)
    points = nodes.points[strays]
    starts = posed.nearest_faces(points, posed.proxy.faces_in(Part.SKIN) & ~np.isin(limbs, ARMS))
    moved = _footing(limbs[starts], points, starts, posed)
    columns = {name: column.copy() for name, column in footing.columns().items()}
    for name, column in moved.columns().items():
        columns[name][strays] = column
    return Footing.from_columns(columns)


def _footing(limbs: Array, points: Array, starts: Array, posed: PosedProxy) -> Footing:
    triangles, barys = posed.beneath(points, starts)
    heights = posed.heights(points, triangles, barys)
    return Footing(limbs, triangles, barys, heights, posed.proxy.at(posed.proxy.template, triangles, barys))


def _color_costs(nodes: Nodes, costs: Array, places: Array) -> Array:
    """[M, limbs] how unlike each doubtful node is to the sure nodes near its place [M, limbs, 3] on each limb."""
    sure = np.partition(costs, 1, axis=1)[:, 1] > _SURE_MARGIN
    tint = tints(nodes.colors)
    results = np.full(costs.shape, -np.log(_LEAST_LIKENESS), np.float32)
    for limb in range(len(LIMBS)):
        samples = np.flatnonzero(sure & nodes.solid & (costs[:, limb] == 0))
        rows = np.flatnonzero(costs[:, limb] < _MOST_COST)
        doubtful = rows[~sure[rows]]
        results[rows[costs[rows, limb] == 0], limb] = 0
        if len(samples) >= _COLOR_SAMPLES:
            nearest = KDTree(nodes.points[samples]).query(places[doubtful, limb], _COLOR_SAMPLES, workers=-1)[1]
            differences = tint[samples[nearest]] - tint[doubtful, None]
            likeness = np.exp(-dot(differences, differences) / (2 * _TINT_SPREAD**2)).mean(axis=1)
            results[doubtful, limb] = -np.log(np.minimum(likeness / _COMMON, 1) + _LEAST_LIKENESS)
    return results
