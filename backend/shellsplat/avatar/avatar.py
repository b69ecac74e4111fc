"""The avatar. It is immutable: every edit returns a new one, which is dressed when first drawn."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from shellsplat.avatar import cuts, redressing
from shellsplat.avatar.captures import capture_of
from shellsplat.avatar.dressing import Dressed, dress
from shellsplat.avatar.dye import Dye
from shellsplat.avatar.overrides import is_painted_over
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.simplifying import restored, simplified
from shellsplat.avatar.slots import HAIRS, check_slot
from shellsplat.avatar.state import AvatarState
from shellsplat.avatar.storage import write_avatar
from shellsplat.body.body import Body
from shellsplat.body.pose import Pose
from shellsplat.body.skeleton import Skeleton
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.gaussians import Gaussians

LEAST_DETAIL = 50


@dataclass(frozen=True, eq=False, repr=False)
class Avatar(AvatarState):
    def __repr__(self) -> str:
        return f"<Avatar of seed {self.origin.get('seed')} in {', '.join(self.outfit.values())}>"

    @classmethod
    def of(cls, state: AvatarState) -> "Avatar":
        return cls(**{field.name: getattr(state, field.name) for field in fields(state)})

    @cached_property
    def dressed(self) -> Dressed:
        return self.at_detail(dress(self))[0].resized(self.rig_edits.size)

    def at_detail(self, full: Dressed) -> tuple[Dressed, Array]:
        """What is drawn of its full dressing, and the drawn Gaussian that stands for each full-detail one."""
        return simplified(full, self.detail) if self.known_merge is None else restored(full, self.known_merge)

    @cached_property
    def skeleton(self) -> Skeleton:
        """In the T-pose."""
        skeleton = self.rig_edits.rig(self.body).skeleton
        return replace(skeleton, joints=skeleton.joints * self.rig_edits.size)

    def posed(self, pose: Pose | None = None) -> Gaussians:
        """In the T-pose without a pose. The arrays are the caller's own."""
        posed = self.dressed.posed(pose or Pose())
        return Gaussians.from_columns({name: column.copy() for name, column in posed.columns().items()})

    def redress(self, donor: "Avatar", region: str | Array = "upper", selected_on: "Avatar | None" = None) -> "Avatar":
        """Takes what `donor` wears in a region, slot or body part, or over a mask of Gaussians.

        A mask has an entry for each drawn Gaussian of `selected_on`, which is this avatar unless given.
        """
        if not set(donor.body.proxy.parts) & set(self.body.proxy.parts):
            raise ShellsplatError("these avatars come from models with different bodies, so their clothes do not swap")
        if isinstance(region, str):
            return self.edited(f"redress {region}", redressing.taking(self, donor, region))
        selection = cuts.region_of_selection(self.body, (selected_on or self).dressed, region)
        return self.edited("redress selection", redressing.cutting(self, donor, selection))

    def wear(self, piece: Piece) -> "Avatar":
        """Puts a piece on in place of what its slot holds. A model's hair or skin takes the avatar's colour."""
        if piece.dye is None and piece.slot in ("skin", *HAIRS) and not capture_of(piece.gaussians):
            like = self.piece(piece.slot) or self.piece("hair") or self.piece("brows")
            piece = replace(piece, dye=like.dye if like else None)
        return self.edited(f"wear {piece.name}", redressing.replacing(self.pieces, [piece.slot], [piece]))

    def without(self, slot: str) -> "Avatar":
        return self.edited(f"remove {slot}", redressing.replacing(self.pieces, [check_slot(slot)], []))

    def recolor(self, slot: str, color: str, pattern: str = "plain", accent: str = "#ffffff") -> "Avatar":
        """Colours are #rrggbb. Clothes can take a pattern in the accent colour."""
        if not (worn := self.worn(check_slot(slot))):
            raise ShellsplatError(f"the avatar wears no {slot} to recolour; it has {', '.join(self.outfit)}")
        if all(map(is_painted_over, worn)):
            raise ShellsplatError(f"the {slot} is painted all over, which hides any dye; wear it again to clear that")
        dye = Dye(color, pattern, accent)
        pieces = [replace(piece, dye=dye) if piece in worn else piece for piece in self.pieces]
        return self.edited(f"recolor {slot}", pieces, known_layers=self.known_layers)

    def with_body(self, body: Body) -> "Avatar":
        """All that it wears is refitted."""
        return self.edited("reshape", self.pieces, body=body, rig_edits=self.rig_edits.on(self.body.proxy, body.proxy))

    def edited(self, edit: str, pieces: Iterable[Piece], **changes: Any) -> "Avatar":
        """With other pieces, which are layered afresh, and with `edit` noted in its origin."""
        origin = {**self.origin, "edits": [*self.origin["edits"], edit]}
        changes = {"known_layers": None, "known_merge": None, **changes}
        return replace(self, pieces=tuple(pieces), origin=origin, **changes)

    def save(self, path: PathLike) -> None:
        write_avatar(path, self)


def simplify(avatar: Avatar, count: int) -> Avatar:
    """The avatar drawn with at most `count` Gaussians, through later edits too. Its pieces keep all their detail."""
    if count < LEAST_DETAIL:
        raise ShellsplatError(f"an avatar needs at least {LEAST_DETAIL} Gaussians, not {count}")
    return replace(avatar, detail=int(count), known_layers=avatar.layers, known_merge=None)
