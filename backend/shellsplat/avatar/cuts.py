"""Redressing over part of the body, which cuts pieces. A cut is a mask, so the piece under it stays whole."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from shellsplat.avatar.dressing import Dressed
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import REGIONS, SLOT
from shellsplat.body.body import Body
from shellsplat.body.joints import Role
from shellsplat.core.arrays import Array, nearest_points, smoothstep
from shellsplat.core.errors import ShellsplatError

Region = Callable[[Piece], Array]  # whether each of a piece's Gaussians lies inside

BODY_PARTS = ("torso", "arms", "legs", "feet")
SKIN_REGIONS = ("upper", "lower", "shoes", "outfit", "head", "body")  # that a clothed skin can give
_LEGS_START = 0.14  # metres below the hip joints. The hips go with the torso, so one person's clothes cover them.
_SOFTNESS = 0.03  # metres over which that boundary's field changes, to cross a triangle in a straight line


def _body_fields(body: Body) -> dict[str, Array]:
    """For each part of the body that has a name, a value at each vertex that is over 0.5 inside it."""

    def share(*roles: Role) -> Array:
        return body.proxy.skin_weights.share(body.skeleton.with_roles(*roles))

    arms = share(Role.ARM, Role.WRIST, Role.FINGER)
    feet = share(Role.FOOT)
    below_hips = body.skeleton.hip_height - _LEGS_START - body.proxy.vertices[:, 2]
    low = smoothstep(-_SOFTNESS, _SOFTNESS, below_hips) * (1 - arms)
    head = share(Role.HEAD, Role.FACE)
    exposed = head + share(Role.NECK, Role.WRIST, Role.FINGER)
    lower = share(Role.LEG) + body.proxy.skin_weights.share(np.flatnonzero(body.skeleton.drivers == 0).tolist())
    return {
        "torso": 1 - arms - low,
        "arms": arms,
        "legs": low - feet,
        "feet": feet,
        "upper": 1 - exposed - lower - feet,
        "lower": lower,
        "shoes": feet,
        "outfit": 1 - exposed,
        "head": head,
        "body": exposed,
    }


def region_of_part(body: Body, part: str) -> Region:
    """Garments are not cut at the ankle: boots go with the feet, and turn-ups with the legs."""
    fields = _body_fields(body)
    if part not in fields:
        raise ShellsplatError(f"an avatar of one layer has no {part}; choose from {', '.join(fields)}")

    def inside(piece: Piece) -> Array:
        field = fields[part]
        if piece.slot in REGIONS["shoes"] and part in BODY_PARTS:
            field = np.full_like(field, part == "feet")
        elif piece.slot != "skin" and part in ("legs", "feet"):
            field = (fields["legs"] + fields["feet"]) * (part == "legs")
        return body.proxy.at(field, piece.gaussians.triangles, piece.gaussians.barys) > 0.5

    return inside


def region_of_selection(body: Body, marked: Dressed, mask: Array) -> Region:
    """All that stands over the same places of the body as the drawn Gaussians that `mask` picks."""
    if np.shape(mask) != (len(marked.gaussians),) or not np.any(mask):
        raise ShellsplatError(f"a selection must pick some of the avatar's {len(marked.gaussians)} Gaussians")
    sites = marked.proxy.at(marked.proxy.template, marked.binding.triangles, marked.binding.barys)
    picked = np.asarray(mask, bool)

    def inside(piece: Piece) -> Array:
        if piece.clothed and np.array_equal(piece.gaussians.triangles, marked.binding.triangles):
            return picked  # people of one GSM model share their anchors, however close those lie
        return picked[nearest_points(sites, piece.sites(body.proxy))]

    return inside


def spliced(wearer: Iterable[Piece], donor: Iterable[Piece], region: Region, slots: Sequence[str]) -> list[Piece]:
    """The wearer's pieces, with the donor's in place of them inside the region, in those slots.

    Inactive pieces are cut too. So a slot's pieces always share out the whole body, and no later edit finds a gap.
    """
    pieces: list[Piece] = []
    for source, inside in ((wearer, False), (donor, True)):
        for piece in source:
            if piece.slot not in slots:
                if not inside:
                    pieces.append(piece)
                continue
            kept = (region(piece) == inside) & (piece.override("cut") == 0)
            twin = next((other for other in pieces if _same_but_for_cuts(other, piece)), None)
            if twin is not None:
                kept |= twin.override("cut") == 0
                pieces.remove(twin)
            pieces.append(_keeping(piece, kept))
    return _without_empty(pieces)


def _keeping(piece: Piece, kept: Array) -> Piece:
    overrides = {name: values for name, values in piece.overrides.items() if name != "cut"}
    return replace(piece, overrides=overrides if kept.all() else overrides | {"cut": ~kept})


def _same_but_for_cuts(a: Piece, b: Piece) -> bool:
    if (a.slot, a.name, a.dye, a.inactive) != (b.slot, b.name, b.dye, b.inactive):
        return False
    pairs = [(a.gaussians.albedo, b.gaussians.albedo), (a.gaussians.offsets, b.gaussians.offsets)]
    pairs += [(a.override(name), b.override(name)) for name in {*a.overrides, *b.overrides} - {"cut"}]
    return all(np.array_equal(*pair) for pair in pairs)


def _without_empty(pieces: list[Piece]) -> list[Piece]:
    """Drops pieces with nothing left. A slot where nothing is left of any keeps one whole, but inactive."""
    kept = [piece for piece in pieces if not piece.override("cut").all()]
    emptied = {piece.slot: piece for piece in reversed(pieces) if all(other.slot != piece.slot for other in kept)}
    spares = [piece for piece in emptied.values() if SLOT[piece.slot].required]
    return kept + [replace(_keeping(piece, np.ones(len(piece.gaussians), bool)), inactive=True) for piece in spares]
