"""What every model's model.json starts with, whatever its kind."""

from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from shellsplat.core.files import read_json, reading
from shellsplat.core.validation import check_version

VERSION = 3
DESCRIPTION_FILE = "model.json"
BODY_FILE = "body.safetensors"
Kind = Literal["wardrobe", "gsm"]
Description = TypeVar("Description")


class _Version(msgspec.Struct):
    format_version: Any = None


class _Kind(msgspec.Struct):
    kind: Kind


def read_description(folder: Path, schema: type[Description]) -> Description:
    """The fields of model.json that `schema` has."""
    with reading(folder / DESCRIPTION_FILE, "a model"):
        return read_json(folder / DESCRIPTION_FILE, schema)


def read_version(folder: Path) -> int:
    version = read_description(folder, _Version).format_version
    with reading(folder / DESCRIPTION_FILE, "a model"):
        check_version(version, VERSION)
    return int(version)


def read_kind(folder: Path) -> Kind:
    return read_description(folder, _Kind).kind
