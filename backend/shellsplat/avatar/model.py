"""What every kind of model offers: avatars from seeds, items to wear, and body shapes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.piece import Piece
from shellsplat.body.body import Body
from shellsplat.core.errors import ShellsplatError

TRUNCATION = 0.7  # at which items come up as often as the catalogue says
MAX_TRUNCATION = 1.5
VARIATION_REACH = 0.5  # of the way to another person, at a variation of 1
MAX_SEED = 2**32 - 1
Slider = tuple[float, float, float]  # the least, default and greatest value


class Wearable(Protocol):
    """An entry of a model's catalogue."""

    @property
    def name(self) -> str: ...
    @property
    def slot(self) -> str: ...
    @property
    def palette(self) -> str: ...


@dataclass(frozen=True)
class GenerateOptions:
    """The arguments of `Model.generate`, checked."""

    seed: int
    truncation: float
    blend: tuple[int, float] | None
    vary: tuple[int, float] | None
    shape: Mapping[str, float]
    base: Avatar | None
    lock: tuple[str, ...]

    def __post_init__(self) -> None:
        for seed in (self.seed, *(other for other, _ in self._towards().values())):
            if not isinstance(seed, int | np.integer) or not 0 <= seed <= MAX_SEED:
                raise ShellsplatError(f"a seed is a whole number from 0 to {MAX_SEED}, not {seed}")
        if not 0 <= self.truncation <= MAX_TRUNCATION:
            raise ShellsplatError(f"truncation runs from 0 to {MAX_TRUNCATION}, so it cannot be {self.truncation}")
        for name, (_, amount) in self._towards().items():
            if not 0 <= amount <= 1:
                raise ShellsplatError(f"the amount to {name} runs from 0 to 1, so it cannot be {amount}")
        if self.lock and self.base is None:
            raise ShellsplatError("locking needs an avatar to keep things from")

    def origin(self, model: str) -> dict[str, Any]:
        """What an avatar records of them."""
        origin = {"model": model, "seed": int(self.seed), "truncation": float(self.truncation), "edits": []}
        return origin | {name: [int(other), float(amount)] for name, (other, amount) in self._towards().items()}

    def _towards(self) -> dict[str, tuple[int, float]]:
        return {name: value for name, value in (("blend", self.blend), ("vary", self.vary)) if value is not None}


class Model(ABC):
    """A source of avatars: the wardrobe, or a GSM network."""

    name: str

    @property
    @abstractmethod
    def sliders(self) -> Mapping[str, Slider]:
        """Its shape sliders."""

    @property
    def items(self) -> Mapping[str, Wearable]:
        """The garments, hairstyles, skins and so on that it has, by name."""
        return {}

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
        options = GenerateOptions(seed, truncation, blend, vary, dict(shape or {}), base, tuple(lock))
        avatar = self.sample(options)
        for region in options.lock:
            assert base is not None
            avatar = avatar.redress(base, region)
        return avatar

    def piece(self, name: str) -> Piece:
        """One item in its own colours, for `Avatar.wear`."""
        raise ShellsplatError(f"the model {self.name!r} makes whole people, so it has no separate {name}")

    def reshape(self, avatar: Avatar, shape: Mapping[str, float]) -> Avatar:
        """The avatar with some shape sliders changed. All that it wears is refitted."""
        kept = {name: value for name, value in avatar.body.shape.items() if name in self.sliders}
        body = self.body(kept | dict(shape))
        if not set(body.proxy.parts) & set(avatar.body.proxy.parts):
            raise ShellsplatError(f"the avatar has another body than the model {self.name!r}, which cannot reshape it")
        return avatar.with_body(body)

    @abstractmethod
    def sample(self, options: GenerateOptions) -> Avatar:
        """The person that the options describe, before any lock."""

    @abstractmethod
    def body(self, shape: Mapping[str, float]) -> Body:
        """Sliders that are left out take their defaults."""
