"""What every model's model.json starts with, whatever its kind."""

from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import read_json, reading
from shellsplat.core.validation import check_version

VERSION = 3
DESCRIPTION_FILE = "model.json"
BODY_FILE = "body.safetensors"
_WEIGHT_FILES = ("wardrobe.safetensors", "generator.safetensors")  # written before the credits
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


def check_model_target(folder: Path, own_bake: Path | None = None) -> None:
    """A new model replaces only what an interrupted one has left. It may join the bake whose body it has."""
    if folder.exists() and not folder.is_dir():
        raise ShellsplatError(f"{folder} is a file; choose a folder")
    if (folder / DESCRIPTION_FILE).exists():
        raise ShellsplatError(f"{folder} already holds a model; choose another folder")
    is_bake = (folder / "items").is_dir() and (folder / BODY_FILE).exists()
    if is_bake and not (own_bake and own_bake.resolve() == folder.resolve()):
        raise ShellsplatError(f"{folder} holds a bake; choose another folder")
    if (folder / "CREDITS.txt").exists() and not any((folder / name).exists() for name in _WEIGHT_FILES):
        raise ShellsplatError(f"{folder} holds a CREDITS.txt that is not a model's; choose another folder")
