"""Models of formats 1 and 2 do not state their kind. Only a wardrobe has a catalogue."""

from pathlib import Path

import msgspec

from shellsplat.wardrobe.model_description import Kind, read_description

LAST_VERSION = 2


class _Catalogue(msgspec.Struct):
    items: object = None


def read_kind(folder: Path) -> Kind:
    return "gsm" if read_description(folder, _Catalogue).items is None else "wardrobe"
