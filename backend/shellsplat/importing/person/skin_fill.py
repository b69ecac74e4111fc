"""The skin that a scan never saw, under its clothes and hair: one of the wardrobe's, matched to what it did see."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dye import Dye, format_color, main_color
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.joints import Role
from shellsplat.body.proxy import Part
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import Footing
from shellsplat.importing.person.nodes import Nodes
from shellsplat.importing.person.vertex_fields import Seen, inpainted, least_around
from shellsplat.wardrobe.model import WardrobeModel

_PLAIN_SKINS = {
    "female": ("young_european_female", "young_asian_female", "young_african_female"),
    "male": ("young_european_male", "young_asian_male", "young_african_male"),
}
# Metres.
_GAP = 0.002  # under the skin that was seen
_UNDER_HAIR = 0.008
_DEEPEST = 0.03
_FEATURE_REACH = 0.014  # from skin that was seen, within which no lip, ear or finger is added
_FADING = 4.0  # edges, over which the colour and the height of the seen skin stop mattering


def skin_fill(
    seen_skin: BoundGaussians, nodes: Nodes, footing: Footing, slots: Array, fitted: Fitted, model: WardrobeModel
) -> Piece:
    """`slots` [M] are the nodes' places in SLOTS."""
    proxy = fitted.body.proxy
    plain = _plain_skin(seen_skin, fitted, model)
    bound = replace(plain.gaussians, albedo=plain.albedo(proxy), attributes={})
    if not len(seen_skin):
        return replace(plain, gaussians=bound, dye=None)
    seen = Seen.of(seen_skin, proxy)
    made = Seen.of(bound, proxy)
    ratios = (seen.albedo * seen.occlusion[:, None]) / (made.albedo * made.occlusion[:, None]).clip(0.02)
    values = np.column_stack([ratios.clip(0.5, 1.5), seen.heights - made.heights - _GAP - seen.depths])
    skin = proxy.vertices_in(Part.SKIN)
    values = inpainted(values, seen.covered & made.covered, skin, np.array([1.0, 1, 1, 0]), _FADING, proxy)
    lifts = np.minimum(values[:, 3], _room_on_head(nodes, footing, slots, fitted)).clip(-_DEEPEST, _DEEPEST)

    enclosed = least_around(seen.covered * 1.0, proxy)
    bound = bound[proxy.at(enclosed, bound.triangles, bound.barys) < 1]
    bound = bound[~_doubles_a_feature(bound, nodes.points[(slots == SLOTS.index("skin")) & nodes.solid], fitted)]
    albedo = (bound.albedo * proxy.at(values[:, :3], bound.triangles, bound.barys)).clip(0, 1)
    offsets = bound.offsets + np.outer(proxy.at(lifts, bound.triangles, bound.barys), (0, 0, 1))
    return replace(plain, gaussians=replace(bound, albedo=albedo, offsets=offsets), dye=None)


def _plain_skin(seen_skin: BoundGaussians, fitted: Fitted, model: WardrobeModel) -> Piece:
    """The nearest in tone, dyed to match."""
    skins = [model.piece(name) for name in _PLAIN_SKINS["male" if fitted.body.shape["sex"] > 0.5 else "female"]]
    if not len(seen_skin):
        return skins[0]
    lit = main_color(seen_skin.albedo * seen_skin.occlusion[:, None])
    tone = lit / np.median(skins[0].gaussians.occlusion)
    nearest = min(skins, key=lambda skin: float(np.linalg.norm(skin.main_color - tone)))
    return replace(nearest, dye=Dye(format_color(tone)))


def _room_on_head(nodes: Nodes, footing: Footing, slots: Array, fitted: Fitted) -> Array:
    """[V] the most that the scalp may be lifted, to stay under whatever was seen on the head."""
    proxy = fitted.body.proxy
    rows = nodes.solid & (nodes.exposure > np.median(nodes.exposure) / 2) & (slots != SLOTS.index("skin"))
    room = np.full(len(proxy.vertices), np.inf)
    np.minimum.at(room, proxy.faces[footing.triangles[rows]], footing.heights[rows, None] - _UNDER_HAIR)
    return np.where(fitted.share(Role.HEAD) > 0.5, least_around(least_around(room, proxy), proxy), np.inf)


def _doubles_a_feature(bound: BoundGaussians, seen_points: Array, fitted: Fitted) -> Array:
    """[N] whether each is on the head or the fingers and close to skin that was seen, which never fits exactly."""
    proxy = fitted.body.proxy
    reaches = _FEATURE_REACH * smoothstep(0.3, 0.8, fitted.share(Role.HEAD, Role.FINGER))
    reach = proxy.at(reaches, bound.triangles, bound.barys)
    rows = np.flatnonzero(reach > 0)
    points = proxy.at(fitted.posed.vertices, bound.triangles[rows], bound.barys[rows])
    doubles = np.zeros(len(bound), bool)
    doubles[rows] = KDTree(seen_points).query(points, distance_upper_bound=_FEATURE_REACH)[0] < reach[rows]
    return doubles
