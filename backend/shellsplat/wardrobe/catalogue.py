"""What a wardrobe holds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.slots import REQUIRED, SLOTS
from shellsplat.body.proxy import VertexRanges
from shellsplat.core.credits import read_credits
from shellsplat.wardrobe.anchors import Anchors
from shellsplat.wardrobe.palettes import PALETTES

_MOST_FREQUENT = 1e6


@dataclass(frozen=True)
class Item:
    name: str
    slot: str
    credit: dict[str, Any]  # title, author, licence, source
    wearers: str = "fm"  # which bodies a seed gives it to: f, m or both. Anyone can be given it by name.
    climates: str = "smc"  # summer, mild, cold
    palette: str = ""  # what a seed dyes it with; empty to keep its own colours
    frequency: float = 1.0
    tags: tuple[str, ...] = ()  # docs/training.md lists them
    hidden_skin: VertexRanges = ()  # as in `Piece`

    def __post_init__(self) -> None:
        if self.slot not in SLOTS or self.palette not in ("", *PALETTES) or not 0 <= self.frequency < _MOST_FREQUENT:
            raise ValueError(f"the item {self.name} has an unknown slot or palette, or an impossible frequency")


class Wardrobe(Protocol):
    """A catalogue with its items' Gaussians: a model's encoded ones, or the bake that they were encoded from."""

    @property
    def anchors(self) -> Anchors: ...
    @property
    def items(self) -> Mapping[str, Item]: ...

    def gaussians(self, mix: Mapping[str, float]) -> BoundGaussians:
        """One item, or items that differ in albedo alone, mixed by weights that sum to 1."""


def catalogue(items: Iterable[Item]) -> dict[str, Item]:
    """Items from a file by name, checked."""
    by_name = {item.name: replace(item, credit=read_credits([item.credit])[0]) for item in items}
    if missing := set(REQUIRED) - {item.slot for item in by_name.values()}:
        raise ValueError(f"it has no {min(missing)}")
    return by_name
