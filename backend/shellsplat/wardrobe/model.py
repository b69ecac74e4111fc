"""A model: everything that turns seeds and choices into avatars."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Protocol

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.model import VARIATION_REACH, GenerateOptions, Model
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import BODY, slots_of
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

    def identity(self, options: GenerateOptions) -> Identity:
        """Who the options describe. Crowds store it, so that their people never depend on seeds."""
        seed, truncation, blend, vary, base = (
            options.seed,
            options.truncation,
            options.blend,
            options.vary,
            options.base,
        )
        lock, given = list(options.lock), dict(options.shape)
        complete(given)
        if base is not None:
            given = self._kept_shape(base, lock) | given
        identity = sample_identity(self.items.values(), seed, truncation, given)
        if blend is not None:
            identity = identity.blended(sample_identity(self.items.values(), blend[0], truncation, given), blend[1])
        if vary is not None:
            kind = {name: identity.shape[name] for name in ("sex", "age", *ANCESTRIES)} | given
            relative = sample_identity(self.items.values(), vary[0], truncation, kind)
            identity = identity.blended(relative, VARIATION_REACH * vary[1])
        return identity

    def avatar(self, identity: Identity, origin: Mapping[str, Any]) -> Avatar:
        pieces = tuple(self._piece(choice) for choice in identity.choices.values())
        return Avatar(self.body(identity.shape), pieces, origin, self.antialiased)

    def piece(self, name: str) -> Piece:
        """One item in its own colours, for `Avatar.wear`."""
        if name not in self.items:
            close = get_close_matches(name, self.items)
            advice = f"did you mean {' or '.join(close)}?" if close else "`shellsplat items` lists them"
            raise ShellsplatError(f"the model has no item named {name!r}; {advice}")
        return self._piece(Choice({name: 1.0}))

    def body(self, shape: Mapping[str, float]) -> Body:
        return self.body_model.shaped(shape)

    def _piece(self, choice: Choice) -> Piece:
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
        )

    def _kept_shape(self, base: Avatar, lock: list[str]) -> dict[str, float]:
        """All sliders of a locked body. Otherwise its sex, if something locked is made for only one."""
        slots = {slot for region in lock for slot in slots_of(region)} & {piece.slot for piece in base.pieces}
        if slots >= set(BODY[:2]):
            return base.body.shape
        items = (self.items.get(piece.name) for piece in base.pieces if piece.slot in slots)
        return {"sex": base.body.shape["sex"]} if any(item and item.wearers != "fm" for item in items) else {}
