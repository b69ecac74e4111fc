"""From an avatar to what a crowd draws of it: Gaussians that a small skeleton skins directly, and that take tints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.dye import format_color
from shellsplat.avatar.lod import merge
from shellsplat.avatar.model import Model
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.simplifying import spread_apart
from shellsplat.avatar.slots import BODY, REGIONS, SLOT, SLOTS, Material
from shellsplat.body.joints import Role
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights, unskin
from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians, for_drawing
from shellsplat.motion.presets import POSES
from shellsplat.rendering.instances import SkinnedGaussians, TintMask
from shellsplat.wardrobe import palettes
from shellsplat.wardrobe.draws import Draws

DYES = 16  # alternative colours of each garment
SKIN = SLOTS.index("skin")
HEAD_LAYERS = [SLOTS.index(slot) for slot in {*BODY, *REGIONS["head"]} - {"skin"}]  # which go wherever the head does

# In this pose, skinning a template gives exactly what the avatar's proxy mesh does. Its fingers stay as they are there.
_MATCHED_POSE = POSES["a_pose"]
_UNTINTED = (Material.EYE, Material.HAIR)
_DYE_STEP = 0.1  # by which a dye is changed to see what follows it
_MOST_STRENGTH = 2.0


class Parts(NamedTuple):
    head: SkinnedGaussians
    outfit: SkinnedGaussians  # and the skin below the jaw


@dataclass(frozen=True, eq=False)
class TemplateLevel:
    """One level of detail, in the T-pose."""

    skinned: SkinnedGaussians
    in_head: Array  # [N] whether each Gaussian is of the head, rather than of the outfit or the skin below the jaw

    def parts(self) -> Parts:
        return Parts(self.skinned[self.in_head], self.skinned[~self.in_head])


def crowd_skeleton(skeleton: Skeleton) -> Skeleton:
    """Its trunk and limbs."""
    return replace(STANDARD, joints=np.array([skeleton.joint(name) for name in STANDARD.names]))


def folded_joints(skeleton: Skeleton) -> Array:
    """[J] the joint of the crowd's skeleton that stands for each: itself, a helper's source or the nearest ancestor."""
    folded = np.zeros(len(skeleton.names), np.uint8)
    for joint, stand_in in enumerate(skeleton.drivers):
        while stand_in >= 0 and skeleton.names[stand_in] not in STANDARD.names:
            parent = skeleton.parents[stand_in]
            stand_in = skeleton.drivers[parent] if parent >= 0 else -1
        if stand_in >= 0:  # an added root follows the pelvis
            folded[joint] = STANDARD.names.index(skeleton.names[stand_in])
    return folded


def full_level(avatar: Avatar) -> TemplateLevel:
    gaussians, skin_weights, tint_mask, in_head = _posed(avatar)
    if not avatar.antialiased:
        flags = np.ones(len(gaussians), np.uint8)
        gaussians = replace(gaussians, attributes={**gaussians.attributes, "uncompensated": flags})
    return _unskinned(avatar, gaussians, skin_weights, tint_mask, in_head)


def merged_levels(avatar: Avatar, counts: Sequence[int]) -> list[TemplateLevel]:
    gaussians, skin_weights, tint_mask, in_head = _posed(avatar)
    labels = tint_mask.layers + np.where(in_head, 0, len(SLOTS))
    levels = []
    for level in merge(gaussians, labels, counts, spread_apart(avatar.dressed)):
        merged_mask = TintMask(tint_mask.layers[level.nearest], level.mean(tint_mask.strengths))
        merged_weights = level.skin_weights(skin_weights)
        levels.append(_unskinned(avatar, level.gaussians, merged_weights, merged_mask, in_head[level.nearest]))
    return levels


def own_dyes(avatar: Avatar) -> Array:
    """[slots, DYES, 3] which leave each piece the colour that it has."""
    dyes = np.zeros((len(SLOTS), DYES, 3), np.float32)
    for piece in avatar.pieces:
        dyes[SLOTS.index(piece.slot)] = piece.main_color
    return dyes


def alternative_dyes(avatar: Avatar, model: Model, seed: int) -> Array:
    """[slots, DYES, 3] the colours that each piece may take. The first is the one that it has."""
    dyes = own_dyes(avatar)
    for piece in avatar.pieces:
        layer = SLOTS.index(piece.slot)
        if piece.slot != "skin" and _takes_tints(piece) and (palette := model.items[piece.name].palette):
            for number in range(1, DYES):
                dyes[layer, number] = next(palettes.ranked(palette, Draws(seed).within(f"{piece.slot} {number}"), 1.0))
    return dyes


def tinted(piece: Piece, tint: Array) -> Piece:
    """With `tint` [3] added to its dye."""
    if piece.dye is None:
        return piece
    return replace(piece, dye=replace(piece.dye, color=format_color(piece.main_color + tint)))


def _posed(avatar: Avatar) -> tuple[Gaussians, SkinWeights, TintMask, Array]:
    """In the matched pose. The last is `TemplateLevel.in_head`."""
    dressed = avatar.dressed
    at_sites = dressed.proxy.skin_weights_at(dressed.binding.triangles, dressed.binding.barys)
    skin_weights = SkinWeights(folded_joints(avatar.skeleton)[at_sites.joints], at_sites.weights)
    layers = dressed.labels.layers
    on_head = skin_weights.share(STANDARD.with_roles(Role.HEAD)) > 0.5
    in_head = np.where(layers == SKIN, on_head, np.isin(layers, HEAD_LAYERS))
    # The skin's tint brings the hands of an outfit to the tone of the head that wears it.
    strengths = np.where(in_head & (layers == SKIN), np.float32(0), _tint_strengths(avatar))
    gaussians = for_drawing(dressed.posed(_MATCHED_POSE), "normal")
    return gaussians, skin_weights, TintMask(layers, strengths), in_head


def _unskinned(
    avatar: Avatar, gaussians: Gaussians, skin_weights: SkinWeights, tint_mask: TintMask, in_head: Array
) -> TemplateLevel:
    at_rest = unskin(for_drawing(gaussians), skin_weights, crowd_skeleton(avatar.skeleton).transforms(_MATCHED_POSE))
    return TemplateLevel(SkinnedGaussians(at_rest, skin_weights, tint_mask), in_head)


def _takes_tints(piece: Piece) -> bool:
    return piece.dye is not None and SLOT[piece.slot].material not in _UNTINTED


def _tint_strengths(avatar: Avatar) -> Array:
    """[N] how far each drawn Gaussian's colour moves when its piece's dye does. Buttons and trim do not follow."""
    dressed = avatar.dressed
    if not any(map(_takes_tints, avatar.pieces)):
        return np.zeros(len(dressed.gaussians), np.float32)
    pieces = list(avatar.pieces)
    inverse_steps = np.zeros((len(pieces), 3), np.float32)
    for index, piece in enumerate(avatar.pieces):
        if _takes_tints(piece):
            pieces[index] = tinted(piece, np.where(piece.main_color + _DYE_STEP < 1, _DYE_STEP, -_DYE_STEP))
            inverse_steps[index] = 1 / (pieces[index].main_color - piece.main_color)
    redyed = replace(avatar, pieces=tuple(pieces), known_layers=avatar.layers).dressed
    change = redyed.gaussians.attributes["albedo"] - dressed.gaussians.attributes["albedo"]
    slopes = (change * inverse_steps[dressed.labels.pieces]).mean(axis=1)
    return (slopes * dressed.gaussians.attributes["occlusion"]).clip(0, _MOST_STRENGTH)
