"""From a scan whose Gaussians have their slots to the pieces of an avatar."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import CLOTHES, REQUIRED, SLOT, SLOTS, Seat
from shellsplat.core.arrays import Array, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import Footing, with_sleeves_ended
from shellsplat.importing.person.lining import Lining, cloth_owners, linings
from shellsplat.importing.person.nodes import Nodes
from shellsplat.importing.person.seats import seats, steadied
from shellsplat.importing.person.skin_fill import SkinFill, skin_fill
from shellsplat.importing.person.split import is_skirted
from shellsplat.importing.person.visibility import hiding_depths
from shellsplat.wardrobe.model import WardrobeModel

_HOLE = 0.04  # metres from the nearest node, beyond which fill lies in a hole of the scan
# What fills a required slot that the scan has nothing for. All are CC0, so they add no credit that is owed.
_SPARES = {"eyes": "brown_eyes", "shoes": "trainers", "bottom": "blue_jeans", "top": "crew_tee"}


@dataclass(frozen=True, eq=False)
class Surveyed:
    """A scan, and the body in it."""

    name: str
    capture: int
    credits: tuple[dict[str, Any], ...]
    gaussians: Gaussians
    owners: Array  # [N] each Gaussian's node
    nodes: Nodes
    footing: Footing
    fitted: Fitted
    overrides: frozenset[str] = frozenset()  # which of the attributes are overrides
    notes: tuple[str, ...] = ()

    def seen(self, rows: Array) -> Gaussians:
        """Those Gaussians, with their capture and the normal of the surface that they make up."""
        gaussians = self.gaussians[rows]
        normals = normalized(self.nodes.normals).take(self.owners[rows], axis=0)
        marks = {"normal": normals, "capture": np.full(len(rows), self.capture, np.int32)}
        return replace(gaussians, attributes=marks | dict(gaussians.attributes))

    def piece(self, slot: str, name: str, bound: BoundGaussians) -> Piece:
        overrides = {name: column for name, column in bound.attributes.items() if name in self.overrides}
        attributes = {name: column for name, column in bound.attributes.items() if name not in overrides}
        gaussians = replace(bound, attributes=attributes).rounded()
        return Piece(slot, name, gaussians, self.fitted.body.proxy.parts, self.credits, overrides=overrides)


def make_pieces(scan: Surveyed, slots: Array, model: WardrobeModel) -> list[Piece]:
    """`slots` [N] are the Gaussians' places in SLOTS. Props are left out."""
    count = len(scan.nodes)
    votes = np.bincount(scan.owners.astype(int) * len(SLOTS) + slots, minlength=count * len(SLOTS)).reshape(count, -1)
    node_slots = np.where(votes.any(axis=1), votes.argmax(axis=1), -1)
    orphans = node_slots < 0
    node_slots[orphans] = node_slots[scan.nodes.neighbors[orphans]].max(axis=1).clip(0)
    scan = replace(scan, footing=with_sleeves_ended(scan.footing, scan.nodes, node_slots, scan.fitted))
    present = [slot for slot in SLOTS if slot != "prop" and votes[:, SLOTS.index(slot)].any()]
    skirted = [
        slot
        for slot in present
        if SLOT[slot].seat is Seat.HIPS
        and is_skirted(node_slots == SLOTS.index(slot), scan.nodes, scan.footing, scan.fitted)
    ]
    seen = {slot: _bound(scan, np.flatnonzero(slots == SLOTS.index(slot)), slot, slot in skirted) for slot in present}
    seen.setdefault("skin", model.piece(_SPARES["eyes"]).gaussians[np.empty(0, int)])

    owners = cloth_owners(scan.nodes, scan.footing, node_slots, scan.fitted)
    proxy = scan.fitted.body.proxy
    cloths = linings({slot: seen[slot] for slot in seen if slot in CLOTHES}, skirted, owners, proxy)
    skin = skin_fill(
        seen["skin"], scan.footing.triangles[(node_slots != SLOTS.index("prop")) & scan.nodes.solid], scan.fitted, model
    )
    fills = _sunk(scan, {"skin": skin, **cloths})
    pieces = []
    for slot in list(seen):
        piece = scan.piece(slot, f"{scan.name} {slot}", _with_fill(seen.pop(slot), fills.get(slot), scan.capture))
        pieces.append(replace(piece, credits=piece.credits + skin.plain.credits) if slot == "skin" else piece)
    return pieces


def spares(worn: Mapping[str, Piece], model: WardrobeModel) -> list[Piece]:
    """For the required slots that are empty. They are worn only where the person would not be clothed otherwise."""
    covered = {hidden for slot in worn for hidden in SLOT[slot].hides}
    return [
        replace(model.piece(_SPARES[slot]), inactive=slot in covered or SLOT[slot].seat is not Seat.HIPS)
        for slot in REQUIRED
        if slot not in worn
    ]


def _bound(scan: Surveyed, rows: Array, slot: str, skirted: bool) -> BoundGaussians:
    nodes, places = np.unique(scan.owners[rows], return_inverse=True)
    starts = seats(SLOT[slot], scan.nodes.points[nodes], scan.footing[nodes], skirted, scan.fitted)[places]
    gaussians = scan.seen(rows)
    triangles, barys = scan.fitted.posed.beneath(gaussians.means, starts)
    return scan.fitted.posed.bound(gaussians, slot, *steadied(gaussians, triangles, barys, scan.fitted))


def _sunk(scan: Surveyed, fills: Mapping[str, SkinFill | Lining]) -> dict[str, BoundGaussians]:
    """Each just deep enough for the scan to look as it did."""
    wanted = np.array([fill.wanted for fill in fills.values()])
    heights = np.array([fill.heights for fill in fills.values()])
    vertices = np.nonzero(wanted)[1]
    normals = scan.fitted.posed.normals[vertices]
    points = scan.fitted.posed.vertices[vertices] + heights[wanted, None] * normals
    depths = np.zeros(wanted.shape, np.float32)
    depths[wanted] = hiding_depths(scan.gaussians, points, normals)
    holes = np.zeros(wanted.shape, bool)
    holes[wanted] = np.isinf(KDTree(scan.nodes.points).query(points, distance_upper_bound=_HOLE, workers=-1)[0])
    return {slot: fills[slot].sunk(depths[row], holes[row], scan.fitted) for row, slot in enumerate(fills)}


def _with_fill(seen: BoundGaussians, fill: BoundGaussians | None, capture: int) -> BoundGaussians:
    if fill is None:
        return seen
    return BoundGaussians.concatenate([seen, replace(fill, attributes={"capture": np.full(len(fill), -capture)})])
