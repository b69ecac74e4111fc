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
from bpy.types import Mesh, Object, PointCloud

from ..errors import Failure
from . import clouds

VERSION = 2
# The properties that hold descriptions.
AVATAR = "shellsplat_avatar"
CROWD = "shellsplat_crowd"
_VERSION = "shellsplat_version"
_SOURCE = "shellsplat_source"
_COLUMNS = 64  # attributes of eight bytes. So many make the vertices' unused positions negligible.
# What the add-on reads from a description. A list holds any number of its one entry, and so does a key of `str`.
_CREDITS = [{str: str}]
_SCHEMAS: dict[str, Any] = {
    AVATAR: {
        "origin": {},
        "antialiased": bool,
        "shape": {str: Real},
        "joints": [str],
        "layers": [str],
        "outfit": {str: str},
        "colors": {str: str},
        "pieces": {str: {"credits": _CREDITS, "dye": dict | None}},
    },
    CROWD: {"credits": _CREDITS},
}


def attach(data: PointCloud, kind: str, described: dict[str, Any], source: Path) -> None:
    content = source.read_bytes()
    columns = np.frombuffer(content + bytes(-len(content) % (8 * _COLUMNS)), "<i4").reshape(_COLUMNS, -1, 2)
    mesh = bpy.data.meshes.new(".Shellsplat source")
    mesh.vertices.add(columns.shape[1])
    mesh["length"] = len(content)
    for index, column in enumerate(columns):
        clouds.write(mesh, f"bytes{index}", "INT32_2D", column)
    data[_VERSION] = VERSION
    data[_SOURCE] = mesh
    data[kind] = json.dumps(described)


def version(owner: Object) -> int:
    number = clouds.data_of(owner).get(_VERSION)
    if number not in range(1, VERSION + 1):
        raise Failure(f"{owner.name} was made by a newer Shellsplat; update the add-on to change it")
    return number


def description(owner: Object, kind: str) -> dict[str, Any]:
    version(owner)
    try:
        return _parsed(clouds.data_of(owner)[kind], kind)
    except (ValueError, TypeError, RecursionError) as error:
        raise Failure(f"The description of {owner.name} is damaged") from error


def source_of(owner: Object) -> Mesh | None:
    mesh = clouds.data_of(owner).get(_SOURCE)
    return mesh if isinstance(mesh, Mesh) else None


def write_source(owner: Object, path: Path) -> Path:
    version(owner)
    mesh = source_of(owner)
    if mesh is None or not isinstance(mesh.get("length"), int) or "bytes0" not in mesh.attributes:
        raise Failure(f"{owner.name} has lost its source data, so it can be posed and rendered but not changed")
    with path.open("wb") as file:
        for index in range(_COLUMNS):
            if f"bytes{index}" in mesh.attributes:  # version 1 has fewer
                file.write(clouds.read(mesh, f"bytes{index}").data)
        file.truncate(max(min(mesh["length"], file.tell()), 0))
    return path


def discard(data: PointCloud) -> None:
    """Frees a point cloud and its source, unless something else uses them."""
    source = data.get(_SOURCE)
    if not data.users:
        bpy.data.pointclouds.remove(data)
        if isinstance(source, Mesh) and not source.users:
            bpy.data.meshes.remove(source)


@lru_cache(maxsize=64)
def _parsed(text: str, kind: str) -> dict[str, Any]:
    described = json.loads(text)
    if not _fits(described, _SCHEMAS[kind]):
        raise ValueError(text)
    return described


def _fits(value: object, schema: Any) -> bool:
    if isinstance(schema, list):
        return isinstance(value, list) and all(_fits(each, schema[0]) for each in value)
    if not isinstance(schema, dict):
        return isinstance(value, schema)
    if not isinstance(value, dict):
        return False
    wanted = dict.fromkeys(value, schema[str]) if str in schema else schema
    return all(key in value and _fits(value[key], entry) for key, entry in wanted.items())
