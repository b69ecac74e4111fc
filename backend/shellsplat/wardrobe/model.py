"""A model: everything that turns seeds and choices into avatars."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Protocol

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import Anchors, BoundGaussians
from shellsplat.avatar.model import TRUNCATION, VARIATION_REACH, checked_origin, locked
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import BODY, slots_of
from shellsplat.body.body import BodyModel
from shellsplat.body.shape import ANCESTRIES, SLIDERS, complete
from shellsplat.core.errors import ShellsplatError
from shellsplat.wardrobe.catalogue import Item
from shellsplat.wardrobe.identity import Choice
from shellsplat.wardrobe.sampling import sample_identity


class LayerSource(Protocol):
    """The generator, or the bake that it is measured against."""

    anchors: Anchors

    @property
    def items(self) -> Mapping[str, Item]: ...
    def generate(self, mix: Mapping[str, float]) -> BoundGaussians: ...


@dataclass(frozen=True, eq=False)
class Model:
    body: BodyModel
    layers: LayerSource
    name: str
    antialiased: bool = True

    @property
    def sliders(self) -> dict[str, tuple[float, float, float]]:
        """The least, default and greatest value of each shape slider."""
        return SLIDERS

    @property
    def items(self) -> Mapping[str, Item]:
        """The garments, hairstyles, skins and so on that it knows, by name."""
        return self.layers.items

    def generate(
        self,
        seed: int = 0,
        truncation: float = TRUNCATION,
        *,
        blend: tuple[int, float] | None = None,
        vary: tuple[int, float] | None = None,
        shape: Mapping[str, float] | None = None,
        base: Avatar | None = None,
        lock: Iterable[str] = (),
    ) -> Avatar:
        """The avatar of a seed.

        `blend` is another seed and how far to go towards it. `vary` is the seed of a variation and its strength.
        `shape` fixes sliders, and the rest is chosen to suit them. `lock` names the regions or slots, or `body`,
        to keep from the avatar `base`.
        """
        lock, given = list(lock), dict(shape or {})
        complete(given)
        origin = checked_origin(self.name, seed, truncation, blend, vary)
        if base is not None:
            given = self._kept_shape(base, lock) | given
        identity = sample_identity(self.items.values(), seed, truncation, given)
        if blend is not None:
            identity = identity.blended(sample_identity(self.items.values(), blend[0], truncation, given), blend[1])
        if vary is not None:
            kind = {name: identity.shape[name] for name in ("sex", "age", *ANCESTRIES)} | given
            relative = sample_identity(self.items.values(), vary[0], truncation, kind)
            identity = identity.blended(relative, VARIATION_REACH * vary[1])

        pieces = {slot: self._piece(choice) for slot, choice in identity.choices.items()}
        return locked(Avatar(self.body.shaped(identity.shape), pieces, origin, self.antialiased), base, lock)

    def piece(self, name: str) -> Piece:
        """One item in its own colours, for `Avatar.wear`."""
        if name not in self.items:
            close = get_close_matches(name, self.items)
            advice = f"did you mean {' or '.join(close)}?" if close else "`shellsplat items` lists them"
            raise ShellsplatError(f"the model has no item named {name!r}; {advice}")
        return self._piece(Choice({name: 1.0}))

    def reshape(self, avatar: Avatar, shape: Mapping[str, float]) -> Avatar:
        """The avatar with some shape sliders changed. All that it wears is refitted."""
        return avatar.reshaped(self.body.shaped({**avatar.body.shape, **shape}), self.name)

    def _piece(self, choice: Choice) -> Piece:
        credits = tuple(self.items[name].credit for name in choice.mix)
        proxy = self.body.default.proxy.fingerprint
        slot = self.items[choice.name].slot
        return Piece(
            slot,
            choice.name,
            self.layers.generate(choice.mix),
            proxy,
            len(self.layers.anchors.triangles),
            credits,
            choice.dye,
        )

    def _kept_shape(self, base: Avatar, lock: list[str]) -> dict[str, float]:
        """All sliders of a locked body. Otherwise its sex, if something locked is made for only one."""
        slots = {slot for region in lock for slot in slots_of(region)} & base.pieces.keys()
        if slots >= set(BODY[:2]):
            return base.body.shape
        items = (self.items.get(base.pieces[slot].name) for slot in slots)
        return {"sex": base.body.shape["sex"]} if any(item and item.wearers != "fm" for item in items) else {}
