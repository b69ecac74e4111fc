"""Things that a person holds or carries. Each is a piece of its own, which moves rigidly with one bone."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.body.joints import Role
from shellsplat.core.arrays import Array, nearest_points
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.nodes import graph
from shellsplat.importing.person.pieces import Surveyed
from shellsplat.importing.person.seats import prop_seat

MAX_PROPS = 8
_REACH = 1.6  # metres, the longest offset that an avatar file holds
_LEAST_SHARE = 0.1  # of the largest prop's nodes. A smaller lump is a part of the nearest.
_CONTACT_NODES = 60  # of a prop, nearest to the skin, that say which bone holds it
_GRIP = 3  # times the vote of any other bone, that a hand has
_NOT_RIGID = {"neck": "spine3", "spine1": "pelvis", "left_collar": "spine3", "right_collar": "spine3"}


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


def on_bone(gaussians: Gaussians, bone: str, fitted: Fitted) -> BoundGaussians:
    """Gaussians in the scanned pose, all bound to one triangle."""
    if bone not in fitted.body.skeleton.names:
        raise ShellsplatError(f"there is no joint named {bone!r}; joints have SMPL's names")
    face = prop_seat(bone, fitted)
    if np.linalg.norm(gaussians.means - fitted.posed.centers[face], axis=1).max() > _REACH:
        raise ShellsplatError(f"a prop must lie within {_REACH} m of its bone, and this one is farther from {bone}")
    barys = np.full((len(gaussians), 2), 1 / 3, np.float32)
    return fitted.posed.bound(gaussians, "prop", np.full(len(gaussians), face, np.int32), barys)
