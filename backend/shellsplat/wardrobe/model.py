"""A model: everything that turns seeds and choices into avatars."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Protocol

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.model import VARIATION_REACH, GenerateOptions, Model
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import BODY, SLOT, slots_of
from shellsplat.body.body import Body, BodyModel
from shellsplat.body.shape import ANCESTRIES, SLIDERS, complete
from shellsplat.core.errors import ShellsplatError
from shellsplat.wardrobe.anchors import Anchors
from shellsplat.wardrobe.catalogue import Item
from shellsplat.wardrobe.identity import Choice, Identity
from shellsplat.wardrobe.sampling import sample_identity


class LayerSource(Protocol):
    """The generator, or the bake that it is measured against."""

    anchors: Anchors

    @property
    def items(self) -> Mapping[str, Item]: ...
    def generate(self, mix: Mapping[str, float]) -> BoundGaussians: ...


@dataclass(frozen=True, eq=False)
class WardrobeModel(Model):
    body_model: BodyModel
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

    def sample(self, options: GenerateOptions) -> Avatar:
        return self.avatar(self.identity(options), options.origin(self.name))

    def avatar(self, identity: Identity, origin: Mapping[str, Any]) -> Avatar:
        hidden = {name for slot in identity.choices for name in SLOT[slot].hides}
        pieces = tuple(self._piece(choice, slot in hidden) for slot, choice in identity.choices.items())
        return Avatar(self.body(identity.shape), pieces, origin, self.antialiased)

    def identity(self, options: GenerateOptions) -> Identity:
        """Who the options describe. Crowds store it, so that their people never depend on seeds."""
        given = dict(options.shape)
        complete(given)
        if options.base is not None:
            given = self._kept_shape(options.base, options.lock) | given
        identity = sample_identity(self.items.values(), options.seed, options.truncation, given)
        if options.blend is not None:
            seed, amount = options.blend
            identity = identity.blended(sample_identity(self.items.values(), seed, options.truncation, given), amount)
        if options.vary is not None:
            seed, amount = options.vary
            kind = {name: identity.shape[name] for name in ("sex", "age", *ANCESTRIES)} | given
            relative = sample_identity(self.items.values(), seed, options.truncation, kind)
            identity = identity.blended(relative, VARIATION_REACH * amount)
        return identity

    def piece(self, name: str) -> Piece:
        """One item in its own colours, for `Avatar.wear`."""
        if name not in self.items:
            close = get_close_matches(name, self.items)
            advice = f"did you mean {' or '.join(close)}?" if close else "`shellsplat items` lists them"
            raise ShellsplatError(f"the model has no item named {name!r}; {advice}")
        return self._piece(Choice({name: 1.0}))

    def body(self, shape: Mapping[str, float]) -> Body:
        return self.body_model.shaped(shape)

    def _piece(self, choice: Choice, inactive: bool = False) -> Piece:
        credits = tuple(self.items[name].credit for name in choice.mix)
        proxy = self.body_model.default.proxy.parts
        slot = self.items[choice.name].slot
        return Piece(
            slot,
            choice.name,
            self.layers.generate(choice.mix).rounded(),
            proxy,
            credits,
            choice.dye,
            inactive=inactive,
        )

    def _kept_shape(self, base: Avatar, lock: tuple[str, ...]) -> dict[str, float]:
        """All sliders of a locked body. Otherwise its sex, if something locked is made for only one."""
        slots = {slot for region in lock for slot in slots_of(region)} & {piece.slot for piece in base.pieces}
        if slots >= set(BODY[:2]):
            return base.body.shape
        items = (self.items.get(piece.name) for piece in base.pieces if piece.slot in slots)
        return {"sex": base.body.shape["sex"]} if any(item and item.wearers != "fm" for item in items) else {}
