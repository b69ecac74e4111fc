"""The skin that a scan never saw, under its clothes and hair: one of the wardrobe's, matched to what it did see."""

from dataclasses import dataclass, replace

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dye import Dye, format_color
from shellsplat.avatar.piece import Piece
from shellsplat.body.joints import Role
from shellsplat.body.landmarks import CROTCH
from shellsplat.body.proxy import Part
from shellsplat.core.arrays import Array
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.vertex_fields import Seen, inpainted, least_around, nearest_along, vertex_areas
from shellsplat.wardrobe.model import WardrobeModel

_PLAIN_SKINS = {
    "female": ("young_european_female", "young_asian_female", "young_african_female"),
    "male": ("young_european_male", "young_asian_male", "young_african_male"),
}
# Metres.
_GAP = 0.001  # under the skin that was seen
_MOST_LIFT = 0.02
_BORDER = 0.015  # around the skin that was seen, within which the fill is sunk out of sight
_DEEPEST_IN_HAND = 0.005  # that it may be sunk there, short of turning a finger inside out
# Edges, over which the colour and the height of the seen skin stop mattering.
_COLOR_FADING = 8.0
_HEIGHT_FADING = 4.0
_RATIOS = (0.6, 1.4)  # of the seen skin's colour to the wardrobe's
_LIT_QUANTILES = np.linspace(0.35, 0.8, 20)  # of the seen skin's area, by lightness
_LEAST_HAND_NODES = 300  # about a fifth of a hand
_DARKEST = 0.02


@dataclass(frozen=True, eq=False)
class SkinFill:
    """Before it is sunk out of sight."""

    plain: Piece
    gaussians: BoundGaussians
    wanted: Array  # [V] where nothing but the scan itself can hide it. Under clothes, layering does.
    heights: Array  # [V]
    lifts: Array  # [V] the part of those that its Gaussians do not have yet

    def sunk(self, depths: Array, holes: Array, fitted: Fitted) -> BoundGaussians:
        """`depths` [V] are NaN where nothing hides it. There it stays only in the `holes` [V] of the scan."""
        proxy = fitted.body.proxy
        on_hand = fitted.share(Role.WRIST, Role.FINGER) > 0.5
        exposed = np.where(on_hand, ~(depths < _DEEPEST_IN_HAND), np.isnan(depths) & ~holes)
        bound = self.gaussians[proxy.at(exposed, self.gaussians.triangles, self.gaussians.barys) == 0]
        lifts = proxy.at(self.lifts - np.nan_to_num(depths), bound.triangles, bound.barys)
        return replace(bound, offsets=bound.offsets + np.outer(lifts, (0, 0, 1)))


def skin_fill(seen_skin: BoundGaussians, triangles: Array, fitted: Fitted, model: WardrobeModel) -> SkinFill:
    """`triangles` are those of the skin under each of the person's nodes."""
    proxy = fitted.body.proxy
    skin = proxy.vertices_in(Part.SKIN)
    seen = Seen.of(seen_skin, proxy)
    enclosed = least_around(seen.covered * 1.0, proxy) > 0
    plains = [model.piece(name) for name in _PLAIN_SKINS["male" if fitted.body.shape["sex"] > 0.5 else "female"]]
    made = Seen.of(plains[0].gaussians, proxy)
    known = seen.covered & made.covered
    albedo = seen.albedo * (seen.occlusion / made.occlusion.clip(_DARKEST))[:, None]
    upper = known & (proxy.template[:, 2] > CROTCH)  # since legs may be in sheer tights
    plain = _dyed_like(plains, albedo[upper], vertex_areas(proxy)[upper]) if upper.any() else plains[0]
    bound = replace(plain.gaussians, albedo=plain.albedo(proxy), attributes={})
    ratios = (albedo / Seen.of(bound, proxy).albedo.clip(_DARKEST)).clip(*_RATIOS)
    ratios = inpainted(ratios, known & enclosed, skin, np.ones(3), _COLOR_FADING, proxy)
    lifts = inpainted((seen.heights - made.heights - _GAP)[:, None], known, skin, np.zeros(1), _HEIGHT_FADING, proxy)
    lifts = lifts[:, 0].clip(-_MOST_LIFT, _MOST_LIFT)

    enclosed[proxy.faces[fitted.opening]] = False
    bound = bound[proxy.at(enclosed, bound.triangles, bound.barys) < 1]
    albedo = (bound.albedo * proxy.at(ratios, bound.triangles, bound.barys)).clip(0, 1)
    bare = nearest_along(proxy, seen.covered | (fitted.share(Role.HEAD, Role.WRIST, Role.FINGER) > 0.5))[0] < _BORDER
    bare &= ~_unseen_hands(triangles, fitted)
    return SkinFill(
        plain,
        replace(bound, albedo=albedo),
        skin & bare & (least_around(enclosed * 1.0, proxy) == 0),
        made.heights + lifts,
        lifts,
    )


def _unseen_hands(triangles: Array, fitted: Fitted) -> Array:
    """[V] whether each vertex is on a hand that was hidden, as in a pocket or a helmet. Such a hand is added whole."""
    proxy = fitted.body.proxy
    on_hand = fitted.share(Role.WRIST, Role.FINGER) > 0.5
    hands = [on_hand & (sign * proxy.template[:, 0] > 0) for sign in (1, -1)]
    return np.any([hand & (hand[proxy.faces[triangles, 0]].sum() < _LEAST_HAND_NODES) for hand in hands], axis=0)


def _dyed_like(skins: list[Piece], colors: Array, areas: Array) -> Piece:
    """The nearest in tone, dyed to the colours [N, 3] that are neither in shadow nor a highlight."""
    order = np.argsort(colors.sum(axis=1))
    tone = colors[order[np.searchsorted(areas[order].cumsum(), areas.sum() * _LIT_QUANTILES)]].mean(axis=0)
    nearest = min(skins, key=lambda skin: float(np.linalg.norm(skin.main_color - tone)))
    return replace(nearest, dye=Dye(format_color(tone)))
