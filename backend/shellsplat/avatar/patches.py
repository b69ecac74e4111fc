"""Redressing over part of the body, which cuts garments. A region is a field on the scaffold, over 0.5 inside it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dressing import Labels, worn
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import CLOTHES, REQUIRED, SLOTS
from shellsplat.body.body import Body
from shellsplat.body.proxy import ProxyMesh
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError

BODY_PARTS = {
    "torso": ("pelvis", "spine", "collar", "neck", "head", "jaw", "eye"),
    "arms": ("shoulder", "elbow", "wrist", "hand", "index", "middle", "ring", "pinky", "thumb"),
    "legs": ("hip", "knee"),
    "feet": ("ankle", "foot"),
}


class Wearer(Protocol):
    @property
    def body(self) -> Body: ...
    @property
    def pieces(self) -> Mapping[str, Piece]: ...


def body_part(figure: Body, name: str) -> Array:
    joints = [index for index, joint in enumerate(figure.skeleton.names) if any(w in joint for w in BODY_PARTS[name])]
    return figure.proxy.skin_weights.share(joints)


def selected(proxy: ProxyMesh, pieces: Mapping[str, Piece], labels: Labels, mask: Array) -> Array:
    """The region beneath the drawn Gaussians that `mask` picks."""
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    if np.shape(mask) != (len(labels),) or not np.any(mask):
        raise ShellsplatError(f"a selection must pick some of the avatar's {len(labels)} Gaussians")
    points = np.empty((len(labels), 3), np.float32)
    for layer in np.unique(labels.layers):
        own = pieces[SLOTS[layer]].gaussians[labels.rows[labels.layers == layer]]
        points[labels.layers == layer] = proxy.at(proxy.template, own.triangles, own.barys)
    nearest = KDTree(points, balanced_tree=False).query(proxy.template, k=8, workers=-1)[1]
    return np.asarray(mask, np.float32)[nearest].mean(axis=1)


def patched(wearer: Wearer, donor: Wearer, field: Array) -> dict[str, Piece]:
    """The wearer's pieces, with the donor's clothes in place of its own inside the region."""
    proxy = wearer.body.proxy
    waist = wearer.body.skeleton.joint("spine1")[2]
    cuts: dict[str, list[Piece]] = {slot: [] for slot in CLOTHES}
    for source, inside in ((wearer, False), (donor, True)):
        for slot, piece in worn(source.pieces).items():
            own = piece.gaussians
            rows = (proxy.at(field, own.triangles, own.barys) > 0.5) == inside
            if slot not in CLOTHES:
                continue
            if not rows.all():
                piece = replace(piece, gaussians=replace(own, colors=piece.colors(proxy))[rows].rounded(), dye=None)
            if rows.any():
                cuts[slot].append(piece)
    if cuts["dress"] and (cuts["top"] or cuts["bottom"]):  # left as a dress, it would hide them
        for piece in cuts.pop("dress"):
            upper = proxy.at(proxy.template, piece.gaussians.triangles, piece.gaussians.barys)[:, 2] > waist
            for slot, rows in (("top", upper), ("bottom", ~upper)):
                if rows.any():
                    dyed = replace(piece.gaussians, colors=piece.colors(proxy))
                    cuts[slot].append(replace(piece, gaussians=dyed[rows].rounded(), dye=None))
    # A required slot that the cut leaves nothing in keeps its whole piece, never an empty one.
    pieces = {slot: piece for slot, piece in wearer.pieces.items() if slot not in CLOTHES or slot in REQUIRED}
    return pieces | {slot: _joined(slot, parts, proxy) for slot, parts in cuts.items() if parts}


def _joined(slot: str, parts: list[Piece], proxy: ProxyMesh) -> Piece:
    if len(parts) == 1:
        return replace(parts[0], slot=slot)
    gaussians = BoundGaussians.concatenate(
        [replace(part.gaussians, colors=part.colors(proxy)) for part in parts]
    ).rounded()
    name = "+".join(dict.fromkeys(part.name for part in parts))
    return Piece(slot, name, gaussians, parts[0].proxy, parts[0].columns, sum((part.credits for part in parts), ()))
