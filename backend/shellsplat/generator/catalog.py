"""What a model knows how to make."""

from dataclasses import dataclass
from typing import Any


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
