"""The model that dresses a body from a catalogue of items."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.model import VARIATION_REACH, GenerateOptions, Model, Slider
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import BODY, SLOT, slots_of
from shellsplat.body.body import Body, BodyModel
from shellsplat.body.shape import ANCESTRIES, SLIDERS, complete
from shellsplat.body.shoulders import with_smooth_armpits, with_steady_neck
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.wardrobe import encoder
from shellsplat.wardrobe.catalogue import Item, Wardrobe
from shellsplat.wardrobe.identity import Choice, Identity
from shellsplat.wardrobe.sampling import sample_identity


@dataclass(frozen=True, eq=False)
class WardrobeModel(Model):
    body_model: BodyModel
    wardrobe: Wardrobe
    name: str
    body_file: Path  # which the body and the anchors were read from
    antialiased: bool = True
    credits: tuple[dict[str, Any], ...] = ()  # that every piece gets beside its item's, as for a dataset tuned on

    @property
    def sliders(self) -> Mapping[str, Slider]:
        return SLIDERS

    @property
    def items(self) -> Mapping[str, Item]:
        return self.wardrobe.items

    def sample(self, options: GenerateOptions) -> Avatar:
        return self.avatar(self.identity(options), options.origin(self.name))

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

    def avatar(self, identity: Identity, origin: Mapping[str, Any]) -> Avatar:
        hidden = {name for slot in identity.choices for name in SLOT[slot].hides}
        pieces = tuple(self._piece(choice, slot in hidden) for slot, choice in identity.choices.items())
        return Avatar(self.body(identity.shape), pieces, origin, self.antialiased)

    def piece(self, name: str) -> Piece:
        return self._piece(Choice({name: 1.0}))

    def body(self, shape: Mapping[str, float]) -> Body:
        return self._posable_bodies.shaped(shape)

    @cached_property
    def _posable_bodies(self) -> BodyModel:
        return replace(self.body_model, default=with_steady_neck(with_smooth_armpits(self.body_model.default)))

    def with_albedo(self, albedos: Mapping[str, Array], credits: tuple[dict[str, Any], ...] = ()) -> "WardrobeModel":
        """A copy in which some items have another albedo, [N, 3] in the rows of `piece(name).gaussians`.

        `credits` are for whatever the new colours came from. `write_wardrobe_model` stores the copy.
        """
        for name in albedos:
            self._item(name)
        return replace(self, wardrobe=encoder.with_albedo(self.wardrobe, albedos), credits=(*self.credits, *credits))

    def _item(self, name: str) -> Item:
        if name not in self.items:
            close = get_close_matches(name, self.items)
            advice = f"did you mean {' or '.join(close)}?" if close else "`shellsplat items` lists them"
            raise ShellsplatError(f"the model has no item named {name!r}; {advice}")
        return self.items[name]

    def _piece(self, choice: Choice, inactive: bool = False) -> Piece:
        items = [self._item(name) for name in choice.mix]
        credits = (*(item.credit for item in items), *self.credits)
        gaussians = self.wardrobe.gaussians(choice.mix).rounded()
        parts = self.body_model.default.proxy.parts
        piece = Piece(items[0].slot, choice.name, gaussians, parts, credits, choice.dye)
        return replace(piece, inactive=inactive, hidden_skin=items[0].hidden_skin)

    def _kept_shape(self, base: Avatar, lock: tuple[str, ...]) -> dict[str, float]:
        """All sliders of a locked body. Otherwise its sex, if something locked is made for only one."""
        slots = {slot for region in lock for slot in slots_of(region)} & {piece.slot for piece in base.pieces}
        if slots >= {slot for slot in BODY if SLOT[slot].required}:
            return base.body.shape
        items = (self.items.get(piece.name) for piece in base.pieces if piece.slot in slots)
        return {"sex": base.body.shape["sex"]} if any(item and item.wearers != "fm" for item in items) else {}
