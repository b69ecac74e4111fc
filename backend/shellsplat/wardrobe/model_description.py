"""A model's model.json, which can be read without importing torch."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from shellsplat.avatar.slots import REQUIRED
from shellsplat.core.credits import read_credits
from shellsplat.core.files import reading
from shellsplat.core.validation import check_version
from shellsplat.wardrobe.catalogue import Item

VERSION = 2


def read_description(folder: Path) -> dict[str, Any]:
    with reading(folder / "model.json", "a model"):
        description = json.loads((folder / "model.json").read_bytes())
        check_version(description["format_version"], VERSION)
        return description


def makes_layers(description: dict[str, Any]) -> bool:
    """Whether the model has a catalogue of garments, rather than making whole people."""
    return "items" in description


def read_items(entries: Iterable[Any]) -> dict[str, Item]:
    """A catalogue, from what a file's JSON holds."""
    items = [
        Item(**entry | {"tags": tuple(entry["tags"]), "credit": read_credits([entry["credit"]])[0]})
        for entry in entries
    ]
    if missing := set(REQUIRED) - {item.slot for item in items}:
        raise ValueError(f"it has no {min(missing)}")
    return {item.name: item for item in items}
