"""What a model knows how to make."""

from dataclasses import dataclass
from typing import Any

from shellsplat.avatar.slots import SLOTS
from shellsplat.wardrobe.palettes import PALETTES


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
    form: str = ""  # the first item with the same geometry, which may be itself

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.name, self.wearers, self.climates, self.form, *self.tags)):
            raise ValueError(f"the item {self.name} has a number where text belongs")
        if self.slot not in SLOTS or self.palette not in ("", *PALETTES) or not 0 <= self.frequency < 1e6:
            raise ValueError(f"the item {self.name} has an unknown slot or palette, or an impossible frequency")
