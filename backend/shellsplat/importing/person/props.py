"""Things that a person holds or carries. Each is a piece of its own, which moves rigidly with one bone."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.captures import is_filled
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.joints import ROLES, Role
from shellsplat.body.proxy import Part, VertexRanges
from shellsplat.core.arrays import Array, nearest_points
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.figure import subtrees
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.nodes import graph
from shellsplat.importing.person.pieces import Surveyed
from shellsplat.importing.person.seats import prop_seat

MAX_PROPS = 8
_REACH = 1.6  # metres, the longest offset that an avatar file holds
_GRIP_REACH = 0.08  # metres
_ON_HAND = 0.8  # of the weights
_WRIST = 0.2  # the same, where a hand begins
_LEAST_SHARE = 0.1  # of the largest prop's nodes. A smaller lump is a part of the nearest.
_CONTACT_NODES = 60  # of a prop, nearest to the skin, that say which bone holds it
_GRIP = 3  # times the vote of any other bone, that a hand has
_NOT_RIGID = {"neck": "spine3", "spine1": "pelvis", "left_collar": "spine3", "right_collar": "spine3"}


def with_grips(slots: Array, scan: Surveyed) -> Array:
    """The nodes' slots [M], with what was taken for cloth on a hand given to the prop that it touches."""
    is_prop = slots == SLOTS.index("prop")
    if not is_prop.any():
        return slots
    hand = scan.fitted.share(Role.WRIST, Role.FINGER)
    on_hand = scan.fitted.body.proxy.at(hand, scan.footing.triangles, scan.footing.barys) > _ON_HAND
    touching = KDTree(scan.nodes.points[is_prop]).query(scan.nodes.points, distance_upper_bound=_GRIP_REACH)[0] < np.inf
    return np.where(on_hand & touching & (slots != SLOTS.index("skin")), np.uint8(SLOTS.index("prop")), slots)


def prop_numbers(scan: Surveyed, rows: Array) -> Array:
    """For those Gaussians, the number of the prop that each is part of, from 0 for the largest."""
    nodes, places = np.unique(scan.owners[rows], return_inverse=True)
    links = graph(scan.nodes.neighbors, np.ones(scan.nodes.neighbors.shape))[nodes][:, nodes]
    lumps = connected_components(links, directed=False)[1]
    sizes = np.bincount(lumps)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))[lumps]
    kept = (sizes[lumps] > _LEAST_SHARE * sizes.max()) & (ranks < MAX_PROPS)
    points = scan.nodes.points[nodes]
    return ranks[kept][nearest_points(points[kept], points)][places]


def holding_bone(scan: Surveyed, rows: Array) -> str:
    """The bone under the part of a prop that is nearest to the body."""
    skeleton = scan.fitted.body.skeleton
    footing = scan.footing[np.unique(scan.owners[rows])]
    footing = footing[np.argsort(footing.heights)[:_CONTACT_NODES]]
    skin_weights = scan.fitted.body.proxy.skin_weights_at(footing.triangles, footing.barys)
    votes: dict[str, float] = {}
    for name, role, weight in zip(skeleton.names, skeleton.roles, skin_weights.dense(len(skeleton.names)).sum(axis=0)):
        in_hand = role in (Role.WRIST, Role.FINGER)
        bone = f"{name.partition('_')[0]}_wrist" if in_hand else _NOT_RIGID.get(name, name)
        votes[bone] = votes.get(bone, 0) + weight * (_GRIP if in_hand else 1)
    return max(votes, key=votes.__getitem__)


def gripped_skin(bone: str, skin: BoundGaussians, fitted: Fitted) -> VertexRanges:
    """What was never seen of the hand that holds a prop. It shows only once the prop is put down."""
    proxy = fitted.body.proxy
    skeleton = fitted.body.skeleton
    if ROLES.get(bone) is not Role.WRIST:
        return ()
    carried = np.flatnonzero(subtrees(skeleton)[:, skeleton.names.index(bone)]).tolist()
    hidden = proxy.skin_weights.share(carried) > _WRIST
    hidden[proxy.faces[np.unique(skin.triangles[~is_filled(skin)])]] = False
    bounds = np.flatnonzero(np.diff(hidden[proxy.vertices_in(Part.SKIN)], prepend=False, append=False)).reshape(-1, 2)
    return tuple((int(first), int(stop) - 1) for first, stop in bounds)


def on_bone(gaussians: Gaussians, bone: str, fitted: Fitted) -> BoundGaussians:
    """Gaussians in the scanned pose, all bound to one triangle."""
    if bone not in fitted.body.skeleton.names:
        raise ShellsplatError(f"there is no joint named {bone!r}; joints have SMPL's names")
    face = prop_seat(bone, fitted)
    if np.linalg.norm(gaussians.means - fitted.posed.centers[face], axis=1).max() > _REACH:
        raise ShellsplatError(f"a prop must lie within {_REACH} m of its bone, and this one is farther from {bone}")
    barys = np.full((len(gaussians), 2), 1 / 3, np.float32)
    return fitted.posed.bound(gaussians, "prop", np.full(len(gaussians), face, np.int32), barys)
