"""Which pieces an avatar has after taking some from another, putting one on, or taking one off."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from shellsplat.avatar import cuts
from shellsplat.avatar.captures import capture_of
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import BODY, CLOTHES, SLOT, SLOTS, slots_of
from shellsplat.avatar.state import AvatarState

_IN_SCANNED_SKIN = ("eyes", "lashes")  # which a scanned face has of its own


def taking(wearer: AvatarState, donor: AvatarState, region: str) -> list[Piece]:
    """With what the donor wears in a region, a slot or a part of the body."""
    if region in cuts.BODY_PARTS:
        return cutting(wearer, donor, cuts.region_of_part(wearer.body, region))
    slots = set(slots_of(region))
    pieces = list(wearer.pieces)
    if _takes_skin(wearer, donor, region):  # garments still go whole, or their hems and cuffs would be left behind
        donated = (piece.on(wearer.body.proxy) for piece in donor.pieces)
        pieces = cuts.spliced(pieces, donated, cuts.region_of_part(wearer.body, region), ["skin"])
        slots = (slots | set(BODY) if region == "head" else slots) - {"skin"}
    return replacing(pieces, slots, [piece for piece in donor.pieces if piece.slot in slots])


def cutting(wearer: AvatarState, donor: AvatarState, region: cuts.Region) -> list[Piece]:
    """With the donor's clothes inside the region."""
    slots = [*CLOTHES, "skin"] if donor.has_clothed_skin else CLOTHES
    return cuts.spliced(wearer.pieces, (piece.on(wearer.body.proxy) for piece in donor.pieces), region, slots)


def replacing(pieces: Iterable[Piece], slots: Collection[str], taken: list[Piece]) -> list[Piece]:
    """With `taken` in place of all that those slots hold. A dress that would hide any of them comes off."""
    emptied = {slot for slot in SLOTS if slot in slots or set(SLOT[slot].hides) & set(slots)}
    kept = [piece for piece in pieces if piece.slot not in emptied]
    for cover in (SLOT[slot] for slot in emptied if SLOT[slot].hides):
        covers = [piece for piece in taken if piece.slot == cover.name]
        whole = any("cut" not in piece.overrides for piece in covers)
        kept = _set_inactive(kept, cover.hides, whole)
        if not covers:  # otherwise they come with the dress that they were under, and stay as they were
            taken = _set_inactive(taken, cover.hides, False)
    if skins := [piece for piece in taken if piece.slot == "skin"]:
        kept = _set_inactive(kept, _IN_SCANNED_SKIN, bool(capture_of(skins[0].gaussians)))
    return kept + taken


def _set_inactive(pieces: list[Piece], slots: Collection[str], inactive: bool) -> list[Piece]:
    return [
        replace(piece, inactive=inactive) if piece.slot in slots and piece.inactive != inactive else piece
        for piece in pieces
    ]


def _takes_skin(wearer: AvatarState, donor: AvatarState, region: str) -> bool:
    """Whether a region is taken as a part of the donor's skin, because a skin there has clothes of its own."""
    if region == "body":
        return wearer.has_clothed_skin or donor.has_clothed_skin
    if not donor.has_clothed_skin or region == "skin":
        return False
    if region not in cuts.SKIN_REGIONS:  # which is refused, unless the donor has pieces for it
        return not any(piece.slot in slots_of(region) for piece in donor.pieces)
    inside = cuts.region_of_part(donor.body, region)
    return any((inside(piece) & piece.present).any() for piece in donor.pieces if piece.clothed)
