"""From a figure and its pieces to the Gaussians that are drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from shellsplat.avatar.contact_occlusion import ContactOcclusion
from shellsplat.avatar.layering import Layering
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import SLOTS
from shellsplat.avatar.underwear import with_underwear
from shellsplat.body.body import Body
from shellsplat.body.rest import t_pose
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights, skin
from shellsplat.core.arrays import Array, Table
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import in_background

MOST_GAUSSIANS = 250_000


@dataclass(frozen=True, eq=False)
class Labels(Table):
    """Where each drawn Gaussian comes from. The rows of a piece that are not listed are the covered ones."""

    layers: Array  # [N] uint8, places in SLOTS
    rows: Array  # [N] int32, in that slot's piece
    shells: Array  # [N] uint8


@dataclass(frozen=True, eq=False)
class Dressed:
    skeleton: Skeleton
    gaussians: Gaussians  # in the T-pose
    skin_weights: SkinWeights
    labels: Labels


def worn(pieces: Mapping[str, Piece]) -> dict[str, Piece]:
    """The pieces that show, from the inside out. A dress stows the top and bottom, which return when it comes off."""
    stowed = ("top", "bottom") if "dress" in pieces else ()
    return {slot: pieces[slot] for slot in SLOTS if slot in pieces and slot not in stowed}


def dress(figure: Body, pieces: Mapping[str, Piece]) -> Dressed:
    proxy, worn_pieces = figure.proxy, worn(pieces)
    dyed = in_background(lambda: {slot: piece.colors(proxy) for slot, piece in worn_pieces.items()})
    pieces = {slot: piece for slot, piece in worn_pieces.items() if slot != "brows"}
    layering, shadows = Layering(figure, pieces), ContactOcclusion(proxy.vertices)
    drawn, skin_weights, labels = [], [], []
    for slot in reversed(pieces):
        gaussians, visible = layering.fitted(slot)
        own, rows = pieces[slot].gaussians, np.flatnonzero(visible).astype(np.int32)
        bound = proxy.skin_weights_at(own.triangles[rows], own.barys.take(rows, axis=0))
        # Runs of Gaussians with one, two and more joints are much quicker to skin than a jumble, above all in Blender.
        order = np.argsort((bound.weights[:, 1] > 0).view(np.uint8) + (bound.weights[:, 2] > 0), kind="stable")
        rows, colors = rows[order], dyed.result()[slot]
        if slot == "skin" and "brows" in worn_pieces:
            colors = painted(colors, pieces[slot], worn_pieces["brows"], dyed.result()["brows"])
        if slot == "skin" and "hair" in pieces:  # so that partings and thin hair show roots, not a bald head
            roots = 0.85 * proxy.at(layering.scalp(), own.triangles, own.barys)[:, None]
            colors = colors + roots * (0.8 * pieces["hair"].main_color - colors)
        if slot == "skin":
            sites = proxy.at(proxy.template, own.triangles, own.barys)
            colors = with_underwear(colors, sites, layering.under_cloth(own.triangles, own.barys))
        shown, triangles, barys = (
            replace(gaussians, colors=colors)[rows],
            own.triangles[rows],
            own.barys.take(rows, axis=0),
        )
        shades = own.shades[rows] * shadows.shade(shown.means, proxy.at(proxy.normals, triangles, barys))
        if slot not in ("skin", "eyes"):
            shadows.cast(shown)
        drawn.append(replace(shown, colors=(shown.colors * shades[:, None]).clip(0, 1).astype(np.float32)))
        skin_weights.append(bound[order])
        shells = (own.anchors[rows] // pieces[slot].columns).astype(np.uint8)
        labels.append(Labels(np.full(len(rows), SLOTS.index(slot), np.uint8), rows, shells))
    skeleton, to_bind = t_pose(figure.skeleton)
    bound = SkinWeights.concatenate(skin_weights[::-1])
    rest = skin(Gaussians.concatenate(drawn[::-1]), bound, to_bind, undo=True)
    named = Labels.concatenate(labels[::-1])
    if len(rest) > MOST_GAUSSIANS:  # the faintest wisps of hair go
        kept = np.sort(np.argsort(rest.opacities, kind="stable")[-MOST_GAUSSIANS:])
        rest, bound, named = rest[kept], bound[kept], named[kept]
    return Dressed(skeleton, rest, bound, named)


def painted(colors: Array, skin: Piece, decal: Piece, paint: Array) -> Array:
    """The skin's colours under a piece that shares its anchors. Left as Gaussians, so thin a layer would flicker."""
    anchors = skin.gaussians.anchors
    rows = np.searchsorted(anchors, decal.gaussians.anchors).clip(None, len(anchors) - 1)
    alpha = decal.gaussians.opacities * (anchors[rows] == decal.gaussians.anchors)
    painted = colors.copy()
    painted[rows] += alpha[:, None] * (paint - colors[rows])
    return painted
