"""What an avatar's or crowd's point cloud carries besides points: a format version, a description and a source file.

The file's bytes are the attributes of a mesh that no object uses. Undo steps and duplicates share such arrays, where
a custom property would be copied into each of them.
"""

import json
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..errors import Failure
from . import clouds

VERSION = 1
AVATAR, CROWD = "shellsplat_avatar", "shellsplat_crowd"  # the properties that hold descriptions
_COLUMNS = 8  # of two 32-bit integers
# What the add-on reads from a description. A list holds any number of its one entry, and so does a key of `str`.
_CREDITS = [{str: str}]
_LAYOUTS: dict[str, Any] = {
    AVATAR: {
        "origin": {}, "antialiased": bool, "shape": {str: Real}, "joints": [str], "layers": [str],
        "outfit": {str: str}, "colors": {str: str}, "pieces": {str: {"credits": _CREDITS, "dye": dict | None}},
    },
    CROWD: {"credits": _CREDITS},
}  # fmt: skip


def attach(data: Any, kind: str, described: dict[str, Any], source: Path) -> None:
    content = source.read_bytes()
    columns = np.frombuffer(content + bytes(-len(content) % (8 * _COLUMNS)), "<i4").reshape(_COLUMNS, -1, 2)
    mesh = bpy.data.meshes.new(".Shellsplat source")
    mesh.vertices.add(columns.shape[1])
    mesh["length"] = len(content)
    for index, column in enumerate(columns):
        clouds.write(mesh, f"bytes{index}", "INT32_2D", column)
    data["shellsplat_version"], data[kind], data["shellsplat_source"] = VERSION, json.dumps(described), mesh


def description(owner: Any, kind: str) -> dict[str, Any]:
    _check_version(owner)
    try:
        return _parsed(owner.data[kind], kind)
    except (ValueError, TypeError, RecursionError) as error:
        raise Failure(f"The description of {owner.name} is damaged") from error


def write_source(owner: Any, path: Path) -> Path:
    _check_version(owner)
    try:
        mesh = owner.data["shellsplat_source"]
        with path.open("wb") as file:
            for index in range(_COLUMNS):
                file.write(clouds.read(mesh, f"bytes{index}").data)
            file.truncate(min(mesh["length"], file.tell()))
    except (KeyError, AttributeError, TypeError) as error:
        raise Failure(
            f"{owner.name} has lost its source data, so it can be posed and rendered but not changed"
        ) from error
    return path


def discard(data: Any) -> None:
    """Frees a point cloud and its source, unless something else uses them."""
    source = data.get("shellsplat_source")
    if not data.users:
        bpy.data.pointclouds.remove(data)
        if isinstance(source, bpy.types.Mesh) and not source.users:
            bpy.data.meshes.remove(source)


@lru_cache(maxsize=64)
def _parsed(text: str, kind: str) -> dict[str, Any]:
    if not _fits(found := json.loads(text), _LAYOUTS[kind]):
        raise ValueError(text)
    return found


def _fits(value: Any, layout: Any) -> bool:
    if isinstance(layout, list):
        return isinstance(value, list) and all(_fits(each, layout[0]) for each in value)
    if not isinstance(layout, dict):
        return isinstance(value, layout)
    if not isinstance(value, dict):
        return False
    wanted = dict.fromkeys(value, layout[str]) if str in layout else layout
    return all(key in value and _fits(value[key], own) for key, own in wanted.items())


def _check_version(owner: Any) -> None:
    if owner.data.get("shellsplat_version") not in range(1, VERSION + 1):
        raise Failure(f"{owner.name} was made by a newer Shellsplat; update the add-on to change it")
