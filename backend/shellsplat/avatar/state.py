"""All that an avatar is. `Avatar` adds what can be done with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.hidden_skin import with_skin_hidden
from shellsplat.avatar.layer_fields import LayerFields
from shellsplat.avatar.layering import layer
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.rig_edits import RigEdits
from shellsplat.avatar.slots import REQUIRED, SLOT, SLOTS
from shellsplat.body.body import Body
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians

MAX_PIECES = 100


class Merged(NamedTuple):
    """The Gaussians of a simplified avatar, in the bind pose."""

    gaussians: Gaussians
    nearest: Array  # [M] the full-detail Gaussian whose binding and labels each takes


@dataclass(frozen=True, eq=False)
class AvatarState:
    body: Body
    pieces: tuple[Piece, ...]  # from the inside out. A slot has several once it has been cut.
    origin: Mapping[str, Any]  # model, seed, truncation and edits
    antialiased: bool = True
    rig_edits: RigEdits = field(default_factory=RigEdits)
    detail: int | None = None  # the most Gaussians that it is drawn with
    known_layers: LayerFields | None = None  # from a file, or from before an edit that moved nothing
    known_merge: Merged | None = None  # from a migrated file, until the next edit

    def __post_init__(self) -> None:
        if len(self.pieces) > MAX_PIECES:
            raise ShellsplatError(f"an avatar has at most {MAX_PIECES} pieces; put on a whole outfit to join its cuts")
        pieces = sorted((piece.on(self.body.proxy) for piece in self.pieces), key=lambda piece: SLOTS.index(piece.slot))
        object.__setattr__(self, "pieces", tuple(pieces))
        filled = {piece.slot for piece in pieces}
        if missing := [slot for slot in (["skin"] if self.has_clothed_skin else REQUIRED) if slot not in filled]:
            raise ShellsplatError(f"an avatar cannot go without its {missing[0]}; put on another instead")

    @property
    def has_clothed_skin(self) -> bool:
        return any(piece.clothed for piece in self.pieces)

    @property
    def outfit(self) -> dict[str, str]:
        """The name of what shows in each slot."""
        names = {slot: dict.fromkeys(piece.name for piece in self.worn(slot)) for slot in SLOTS}
        return {slot: "+".join(each) for slot, each in names.items() if each}

    @property
    def credits(self) -> list[dict[str, Any]]:
        return [dict(credit) for piece in self.pieces for credit in piece.credits]

    @cached_property
    def layers(self) -> LayerFields:
        if self.known_layers is not None:
            return self.known_layers
        return with_skin_hidden(layer(self.body, self.worn_gaussians()), self.body.proxy, self.pieces).rounded()

    def worn(self, slot: str) -> list[Piece]:
        """The pieces that show in a slot."""
        return [piece for piece in self.pieces if piece.slot == slot and not piece.inactive]

    def piece(self, slot: str) -> Piece | None:
        """The largest piece in a slot, one that shows if there is any."""
        candidates = self.worn(slot) or [piece for piece in self.pieces if piece.slot == slot]
        if len(candidates) > 1:
            return max(candidates, key=lambda piece: piece.present.sum())
        return next(iter(candidates), None)

    def worn_gaussians(self) -> dict[str, BoundGaussians]:
        """What each slot puts on the body, from the inside out."""
        worn = {}
        for slot in SLOTS:
            parts = [
                piece.gaussians[piece.present] if piece.overrides else piece.gaussians for piece in self.worn(slot)
            ]
            if parts and not SLOT[slot].painted_on:
                worn[slot] = parts[0] if len(parts) == 1 else BoundGaussians.concatenate(parts)
        return worn
