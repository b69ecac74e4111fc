"""A model: everything that turns seeds and choices into avatars."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Protocol

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import BODY, slots_of
from shellsplat.body.body import Body
from shellsplat.body.shape import ANCESTRIES, complete
from shellsplat.errors import ShellsplatError
from shellsplat.formats.files import PathLike
from shellsplat.formats.model_file import read_model
from shellsplat.generator.casting import TRUNCATION, cast
from shellsplat.generator.catalog import Item
from shellsplat.generator.identity import Choice
from shellsplat.shells.anchors import Anchored, Anchors

_VARIATION_REACH = 0.5  # of the way to another person of the same kind, at a variation of 1


class LayerSource(Protocol):
    """The generator, or the bake that it is measured against."""

    anchors: Anchors

    @property
    def items(self) -> Mapping[str, Item]: ...
    def generate(self, mix: Mapping[str, float]) -> Anchored: ...


@dataclass(frozen=True, eq=False)
class Model:
    body: Body
    layers: LayerSource
    name: str
    antialiased: bool = True

    @classmethod
    def load(cls, folder: PathLike) -> "Model":
        body, layers, antialiased = read_model(Path(folder))
        return cls(body, layers, Path(folder).resolve().name, antialiased)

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
        if lock and base is None:
            raise ShellsplatError("locking needs an avatar to keep things from")
        if base is not None:
            given = self._kept_shape(base, lock) | given
        identity = cast(self.items.values(), seed, truncation, given)
        if blend is not None:
            identity = identity.blended(cast(self.items.values(), blend[0], truncation, given), _share("blend", blend))
        if vary is not None:
            kind = {name: identity.shape[name] for name in ("sex", "age", *ANCESTRIES)} | given
            relative = cast(self.items.values(), vary[0], truncation, kind)
            identity = identity.blended(relative, _VARIATION_REACH * _share("variation", vary))

        steering = {
            "blend": blend and [int(blend[0]), float(blend[1])],
            "vary": vary and [int(vary[0]), float(vary[1])],
        }
        origin: dict[str, Any] = {"model": self.name, "seed": int(seed), "truncation": float(truncation), "edits": []}
        origin |= {name: value for name, value in steering.items() if value}
        pieces = {slot: self._piece(choice) for slot, choice in identity.choices.items()}
        avatar = Avatar(self.body.figure(identity.shape), pieces, origin, self.antialiased)
        if base is not None:
            for region in lock:
                avatar = avatar.redress(base, region)
        return avatar

    def piece(self, name: str) -> Piece:
        """One item in its own colours, for `Avatar.wear`."""
        if name not in self.items:
            close = get_close_matches(name, self.items)
            advice = f"did you mean {' or '.join(close)}?" if close else "`shellsplat items` lists them"
            raise ShellsplatError(f"the model has no item named {name!r}; {advice}")
        return self._piece(Choice({name: 1.0}))

    def reshape(self, avatar: Avatar, shape: Mapping[str, float]) -> Avatar:
        """The avatar with some shape sliders changed. All that it wears is refitted."""
        figure = self.body.figure({**avatar.figure.shape, **shape})
        if figure.scaffold.fingerprint != avatar.figure.scaffold.fingerprint:
            raise ShellsplatError(f"the avatar has another body than the model {self.name!r}, which cannot reshape it")
        return replace(avatar.edited("reshape", avatar.pieces), figure=figure)

    def _piece(self, choice: Choice) -> Piece:
        credits = tuple(self.items[name].credit for name in choice.mix)
        scaffold = self.body.template.scaffold.fingerprint
        slot = self.items[choice.name].slot
        return Piece(
            slot,
            choice.name,
            self.layers.generate(choice.mix),
            scaffold,
            len(self.layers.anchors.triangles),
            credits,
            choice.dye,
        )

    def _kept_shape(self, base: Avatar, lock: list[str]) -> dict[str, float]:
        """All sliders of a locked body. Otherwise its sex, if something locked is made for only one."""
        slots = {slot for region in lock for slot in slots_of(region)} & base.pieces.keys()
        if slots >= set(BODY[:2]):
            return base.figure.shape
        items = (self.items.get(base.pieces[slot].name) for slot in slots)
        return {"sex": base.figure.shape["sex"]} if any(item and item.wearers != "fm" for item in items) else {}


def _share(name: str, setting: tuple[int, float]) -> float:
    if not 0 <= setting[1] <= 1:
        raise ShellsplatError(f"a {name} runs from 0 to 1, so it cannot be {setting[1]}")
    return setting[1]
