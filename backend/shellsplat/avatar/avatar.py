"""The avatar. It is immutable: every edit returns a new one, which is dressed when first drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from shellsplat.avatar import one_layer, patches
from shellsplat.avatar.dressing import Dressed, dress, worn
from shellsplat.avatar.dye import Dye
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import HAIRS, REQUIRED, check_slot, slots_of
from shellsplat.body.body import Body
from shellsplat.body.pose import Pose
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import skin
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.gaussians import Gaussians


@dataclass(frozen=True, eq=False)
class Avatar:
    body: Body
    pieces: Mapping[str, Piece]  # by slot, whole even where covered
    origin: Mapping[str, Any]  # model, seed, truncation and edits
    antialiased: bool = True

    def __post_init__(self) -> None:
        layered = self.body.proxy.is_layered
        if missing := [slot for slot in (REQUIRED if layered else ["skin"]) if slot not in self.pieces]:
            raise ShellsplatError(f"an avatar cannot go without its {missing[0]}; put on another instead")
        for piece in self.pieces.values():
            if piece.proxy != self.body.proxy.fingerprint:
                raise ShellsplatError(f"{piece.name} comes from a model with another body, so it does not fit this one")

    @cached_property
    def dressed(self) -> Dressed:
        """The visible Gaussians at rest, and how they are bound."""
        if not self.body.proxy.is_layered:
            return one_layer.dress(self.body, self.pieces["skin"])
        return dress(self.body, self.pieces)

    @property
    def skeleton(self) -> Skeleton:
        return self.dressed.skeleton

    @property
    def outfit(self) -> dict[str, str]:
        """The name of what shows in each slot."""
        return {slot: piece.name for slot, piece in worn(self.pieces).items()}

    @property
    def credits(self) -> list[dict[str, Any]]:
        return [credit for piece in self.pieces.values() for credit in piece.credits]

    def posed(self, pose: Pose | None = None) -> Gaussians:
        dressed = self.dressed
        if pose is None:
            return dressed.gaussians
        return skin(dressed.gaussians, dressed.skin_weights, dressed.skeleton.transforms(pose))

    def redress(self, donor: "Avatar", region: str | Array = "upper", selected_on: "Avatar | None" = None) -> "Avatar":
        """Takes what `donor` wears in a region, slot or body part, or over a mask of Gaussians.

        A mask has an entry for each drawn Gaussian of `selected_on`, which is this avatar unless given.
        """
        if donor.body.proxy.fingerprint != self.body.proxy.fingerprint:
            raise ShellsplatError("these avatars come from models with different bodies, so their clothes do not swap")
        if not self.body.proxy.is_layered:
            name, mask = (
                (region, one_layer.in_region(self.dressed, region))
                if isinstance(region, str)
                else ("selection", region)
            )
            return self.edited(
                f"redress {name}", {"skin": one_layer.redressed(self.pieces["skin"], donor.pieces["skin"], mask)}
            )
        if not isinstance(region, str):
            marked = selected_on or self
            field = patches.selected(marked.body.proxy, marked.pieces, marked.dressed.labels, region)
            return self.edited("redress selection", patches.patched(self, donor, field))
        if region in patches.BODY_PARTS:
            return self.edited(f"redress {region}", patches.patched(self, donor, patches.body_part(self.body, region)))
        slots = set(slots_of(region))
        replaced = slots | {"dress"} if slots & {"top", "bottom"} else slots  # a dress would hide what was taken
        kept = {slot: piece for slot, piece in self.pieces.items() if slot not in replaced}
        return self.edited(
            f"redress {region}", kept | {slot: donor.pieces[slot] for slot in slots & donor.pieces.keys()}
        )

    def wear(self, piece: Piece) -> "Avatar":
        """Puts a piece on in place of the one in its slot. Hair and skin that have no dye keep the avatar's colour."""
        pieces = dict(self.pieces)
        if piece.slot in ("top", "bottom"):
            pieces.pop("dress", None)
        if piece.dye is None and piece.slot in ("skin", *HAIRS):
            like = pieces.get(piece.slot) or pieces.get("hair") or pieces.get("brows")
            piece = replace(piece, dye=like.dye if like else None)
        return self.edited(f"wear {piece.name}", pieces | {piece.slot: piece})

    def without(self, slot: str) -> "Avatar":
        check_slot(slot)
        return self.edited(f"remove {slot}", {other: piece for other, piece in self.pieces.items() if other != slot})

    def recolor(self, slot: str, color: str, pattern: str = "plain", accent: str = "#ffffff") -> "Avatar":
        """Colours are #rrggbb. Clothes can take a pattern in the accent colour."""
        if check_slot(slot) not in self.outfit:
            raise ShellsplatError(f"the avatar wears no {slot} to recolour; it has {', '.join(self.outfit)}")
        piece = replace(self.pieces[slot], dye=Dye(color, pattern, accent))
        return self.edited(f"recolor {slot}", {**self.pieces, slot: piece})

    def reshaped(self, figure: Body, model: str) -> "Avatar":
        if figure.proxy.fingerprint != self.body.proxy.fingerprint:
            raise ShellsplatError(f"the avatar has another body than the model {model!r}, which cannot reshape it")
        return replace(self.edited("reshape", self.pieces), body=figure)

    def edited(self, edit: str, pieces: Mapping[str, Piece]) -> "Avatar":
        """With other pieces, and `edit` noted in its origin."""
        return replace(self, pieces=pieces, origin={**self.origin, "edits": [*self.origin["edits"], edit]})

    def save(self, path: PathLike) -> None:
        from shellsplat.avatar.storage import write_avatar  # which needs this class

        write_avatar(path, self)
