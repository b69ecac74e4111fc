"""Splats that Blender or another add-on has imported, as arrays for the backend."""

from collections.abc import Callable, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ..errors import Failure
from . import clouds
from .clouds import Array

_FLAT = -16  # the logarithm of the third scale of 2D Gaussians, which have none


def holds_splats(part: Object) -> bool:
    return _data(part) is not None


def write(parts: Sequence[Object], to_file: Array, path: Path) -> None:
    """The archive that the backend's `read_splats` takes. `to_file` [4, 4] is from the world."""
    arrays: dict[str, Any] = {}
    for number, part in enumerate(parts):
        data = _data(part)
        try:
            columns = _reader(data)(data) | {"means": clouds.read(data, "position")}  # type: ignore[misc]
        except KeyError as error:
            raise Failure(f"The splats of {part.name} lack some of their attributes") from error
        columns["matrix"] = to_file @ np.array(part.matrix_world)
        arrays |= {f"{number}/{name}": values for name, values in columns.items()}
    np.savez(path, clouds=len(parts), **arrays)


def _data(part: Object) -> Any:
    """As its modifiers leave it, unless they turn the points into faces for drawing."""
    if part.type not in ("MESH", "POINTCLOUD"):
        return None
    evaluated: Any = part.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    if _reader(evaluated) and not len(getattr(evaluated, "polygons", ())):
        return evaluated
    return part.data if _reader(part.data) else None


def _reader(data: Any) -> Callable[[Any], dict[str, Array]] | None:
    for mark, reader in (("radiance:base", _native), ("f_dc_0", _as_in_ply), ("quatxyz", _in_vectors)):
        if mark in data.attributes and data.attributes[mark].domain == "POINT" and len(data.attributes[mark].data):
            return reader
    return None


def _native(data: Any) -> dict[str, Array]:
    """Blender 5.3's."""
    base = clouds.read(data, "radiance:base")
    terms = [base[:, :3], *_numbered(data, "radiance:sh_")]
    return _columns(clouds.read(data, "rotation"), clouds.read(data, "scale"), base[:, 3], terms)


def _as_in_ply(data: Any) -> dict[str, Array]:
    """A number for each property of a 3DGS PLY, where all of red's harmonics come first."""
    rest = _numbered(data, "f_rest_")
    terms = [_stacked(data, "f_dc_", 3)]
    terms += [np.column_stack(rest[term :: len(rest) // 3][:3]) for term in range(len(rest) // 3)]
    logs = _stacked(data, "scale_", 3 if "scale_2" in data.attributes else 2)
    scales = np.exp(np.pad(logs, [(0, 0), (0, 3 - logs.shape[1])], constant_values=_FLAT))
    opacities = 0.5 + 0.5 * np.tanh(clouds.read(data, "opacity") / 2)  # the sigmoid, which cannot overflow this way
    return _columns(_stacked(data, "rot_", 4), scales, opacities, terms)


def _in_vectors(data: Any) -> dict[str, Array]:
    """ReshotAI's add-on and its forks. Despite their names, `quatxyz` and `quatw` hold w, x, y and then z."""
    quats = np.column_stack([clouds.read(data, "quatxyz"), clouds.read(data, "quatw")])
    terms = [clouds.read(data, "sh0"), *_numbered(data, "sh", 1)]
    return _columns(quats, clouds.read(data, "scale"), clouds.read(data, "opacity"), terms)


def _columns(quats: Array, scales: Array, opacities: Array, terms: list[Array]) -> dict[str, Array]:
    """`terms` are the harmonics, [N, 3] each, from the constant one."""
    named = {f"term{number}": term for number, term in enumerate(terms)}
    return {"quats": quats, "scales": scales, "opacities": opacities, **named}


def _numbered(data: Any, prefix: str, first: int = 0) -> list[Array]:
    names = takewhile(data.attributes.__contains__, (f"{prefix}{number}" for number in count(first)))
    return [clouds.read(data, name) for name in names]


def _stacked(data: Any, prefix: str, width: int) -> Array:
    return np.column_stack([clouds.read(data, f"{prefix}{number}") for number in range(width)])
