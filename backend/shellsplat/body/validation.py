"""Checks on arrays from files. Kernels do not check bounds, so nothing reaches them without passing here."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from shellsplat.body.body import Body
from shellsplat.body.joints import LAYOUTS
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, Table, check_indices

INTEGERS = {"anchors": "i4", "triangles": "i4", "rows": "i4", "joints": "u1", "layers": "u1", "shells": "u1"}
_LARGEST = 100  # no length in metres, nor any other stored float, comes near it
_WIDTHS = {
    "means": 3,
    "offsets": 3,
    "scales": 3,
    "colors": 3,
    "barys": 2,
    "uvs": 2,
    "quats": 4,
    "joints": 4,
    "weights": 4,
}


def check_version(found: object, current: int) -> None:
    if type(found) is not int or found < 1:
        raise ValueError("it has no format version")
    if found > current:
        raise ValueError(f"it has format version {found}, and this release reads up to {current}; update Shellsplat")


def check_array(name: str, array: Array, *shape: int) -> None:
    if array.shape != shape:
        raise ValueError(f"its {name} have shape {array.shape} instead of {shape}")
    if array.dtype.kind == "f" and array.size and not -_LARGEST < array.min() <= array.max() < _LARGEST:
        raise ValueError(f"its {name} are not all finite and of a human size")


def check_table(table: Table, count: int) -> None:
    for name, column in table.columns().items():
        check_array(name, column, count, *([_WIDTHS[name]] if name in _WIDTHS else []))


def read_table(kind: type[Table], arrays: Mapping[str, Array], prefix: str = "") -> Any:
    """From the arrays that are named after its fields, in the types that kernels expect."""
    names = [field.name for field in fields(kind)]
    table = kind(**{name: np.ascontiguousarray(arrays[prefix + name], INTEGERS.get(name, "f4")) for name in names})
    check_table(table, len(table))
    return table


def check_skeleton(skeleton: Skeleton) -> None:
    count = len(skeleton.names)
    check_array("joints", skeleton.joints, count, 3)
    check_array("parents", skeleton.parents, count)
    check_indices("parents", skeleton.parents[1:], count)
    if (skeleton.parents >= np.arange(count)).any() or skeleton.parents[0] != -1:
        raise ValueError("its joints do not form a tree")
    if skeleton.names not in LAYOUTS.values():
        raise ValueError("its joints are not those of SMPL, SMPL-H or SMPL-X")


def check_skin_weights(skin_weights: SkinWeights, count: int, skeleton: Skeleton) -> None:
    check_table(skin_weights, count)
    check_indices("joints", skin_weights.joints, len(skeleton.names))
    if not (np.abs(skin_weights.weights @ np.ones(4, np.float32) - 1) < 1e-3).all():
        raise ValueError("its skinning weights do not sum to 1")


def check_body(figure: Body) -> None:
    proxy, count = figure.proxy, len(figure.proxy.template)
    check_skeleton(figure.skeleton)
    check_array("template vertices", proxy.template, count, 3)
    check_array("vertices", proxy.vertices, count, 3)
    check_array("parts", proxy.parts, count)
    check_array("faces", proxy.faces, len(proxy.faces), 3)
    check_indices("faces", proxy.faces, count)
    check_skin_weights(proxy.skin_weights, count, figure.skeleton)
