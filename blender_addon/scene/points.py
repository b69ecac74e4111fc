"""An avatar's points, in the bind pose: their attributes, and the artist's changes to them."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from bpy.types import Object, PointCloud

from ..errors import Failure
from . import affine, clouds
from .clouds import Array

# A point's heights over its triangle's corners are `height0..2` times the square of `height_step`, in this unit.
HEIGHT_UNIT = 2.0**-20  # metres
_LARGEST_INT8 = 127
_CHECKSUM = "shellsplat_checksum"
_EDITABLE = ("position", "rotation", "scale", "albedo", "piece", "row")
_STORED = (*_EDITABLE, "layer", "shell", "baked_shade", "triangle", "height0", "height1", "height2", "height_step")
_DERIVED = ("radius", "radiance:base", "mirrored")  # by the nodes
# Rounding leaves zero bits, so that files compress. It is finer than anything that the backend takes as an edit.
_POSITION_STEP = 2.0**-14  # metres
_ROTATION_STEP = 2.0**-10
_SCALE_BITS = 8


def create(
    name: str, drawn: Mapping[str, Array], custom_types: Mapping[str, str], face_rows: Array, applied: Array
) -> PointCloud:
    """`face_rows` [F] say where the backend's faces are in the proxy. `applied` takes avatar space to the cloud's."""
    data = clouds.new(name, len(drawn["means"]))
    mantissas, exponents = np.frexp(drawn["scales"])
    columns = {
        "position": ("FLOAT_VECTOR", affine.transformed(applied, _rounded(drawn["means"], _POSITION_STEP))),
        "rotation": ("QUATERNION", _rounded(drawn["quats"], _ROTATION_STEP)),
        "scale": ("FLOAT_VECTOR", np.ldexp(_rounded(mantissas, 2.0 ** -(_SCALE_BITS + 1)), exponents)),
        "layer": ("INT8", drawn["layers"]),
        "shell": ("INT8", drawn["shells"]),
        "piece": ("INT8", drawn["pieces"] + 1),  # Blender gives 0 to points that are joined from elsewhere
        "row": ("INT", drawn["rows"]),
        "baked_shade": ("INT8", drawn["shades"]),
        "triangle": ("INT", face_rows[drawn["triangles"]]),
    }
    columns |= {label: ("INT8", values) for label, values in _packed_heights(drawn["heights"]).items()}
    columns |= {label: (kind, drawn[f"custom/{label}"]) for label, kind in custom_types.items()}
    for label, (kind, values) in columns.items():
        clouds.write(data, label, kind, values)
    clouds.write_looks(data, drawn)
    clouds.write(data, "albedo", "BYTE_COLOR", np.column_stack([drawn["colors"], drawn["opacities"]]), srgb=True)
    if clouds.NATIVE:
        data.type = "GAUSSIAN_SPLAT"  # type: ignore[attr-defined]
    data[_CHECKSUM] = checksum(data)
    return data


def _rounded(values: Array, step: float) -> Array:
    return np.rint(values / step) * step


def _packed_heights(heights: Array) -> dict[str, Array]:
    """Each of a point's heights [N, 3] is kept to 0.4 % of its largest."""
    largest = np.maximum.reduce([np.abs(column) for column in heights.T])
    steps = np.ceil(np.sqrt(largest / (_LARGEST_INT8 * HEIGHT_UNIT))).clip(0, _LARGEST_INT8)
    units = HEIGHT_UNIT * np.maximum(steps, 1) ** 2
    multiples = np.rint(heights / units[:, None]).clip(-_LARGEST_INT8, _LARGEST_INT8)
    return {"height_step": steps} | {f"height{corner}": multiples[:, corner] for corner in range(3)}


def checksum(data: PointCloud) -> str:
    """Of all that the artist can change."""
    names = [name for name in (*_EDITABLE, "radiance:base") if name in data.attributes]
    custom = sorted(_custom_types(data, _STORED))
    return clouds.checksum([np.array(custom), *(clouds.read(data, name) for name in (*names, *custom))])


def edits(cloud: Object, applied: Array) -> dict[str, Array]:
    """The points as arrays for the backend, or nothing if they are the delivered ones."""
    data = clouds.data_of(cloud)
    if checksum(data) == data.get(_CHECKSUM):
        return {}
    check_attributes(cloud, _EDITABLE)
    numbers = clouds.read(data, "piece").astype(np.uint8)
    labels = {"pieces": np.maximum(numbers, 1) - 1, "rows": np.where(numbers > 0, clouds.read(data, "row"), -1)}
    looks = {f"look/{name}": clouds.read(data, name) for name in clouds.LOOKS if name in data.attributes}
    return gaussians(data, applied, _STORED) | labels | looks


def check_attributes(cloud: Object, names: Collection[str]) -> None:
    for name in names:
        if name not in clouds.data_of(cloud).attributes:
            raise Failure(f"{cloud.name} has lost its attribute {name!r}, so it cannot be changed")


def gaussians(data: PointCloud, applied: Array, ours: Collection[str]) -> dict[str, Array]:
    """In avatar space, with the attributes that are not `ours`. Apply Transform changes positions and nothing else."""
    albedo = clouds.read(data, "albedo", srgb=True)
    custom_types = _custom_types(data, ours)
    arrays = {
        "means": affine.transformed(np.linalg.inv(applied), clouds.read(data, "position")),
        "quats": clouds.read(data, "rotation"),
        "scales": clouds.read(data, "scale"),
        "colors": albedo[:, :3],
        "opacities": albedo[:, 3],
        "attribute_types": np.array(json.dumps(custom_types)),
    }
    if "radiance:base" in data.attributes:
        arrays["radiance_colors"] = 0.5 + clouds.SH_ZERO * clouds.read(data, "radiance:base")[:, :3]
    return arrays | {f"custom/{name}": clouds.read(data, name) for name in custom_types}


def _custom_types(data: PointCloud, ours: Collection[str]) -> dict[str, str]:
    attributes: Any = data.attributes
    return {
        attribute.name: attribute.data_type
        for attribute in attributes
        if attribute.name not in (*ours, *_DERIVED, *clouds.LOOKS)
        and not attribute.name.startswith(".")
        and attribute.data_type in clouds.LAYOUTS
    }


def selection(cloud: Object) -> Array:
    """[N] which points are selected in Edit Mode."""
    data = clouds.data_of(cloud)
    mask = clouds.read(data, ".selection") > 0.5 if ".selection" in data.attributes else np.zeros(0, bool)
    if mask.all() or not mask.any():
        raise Failure(f"Select some, but not all, of the points of {cloud.name} in Edit Mode first")
    return mask


def labels(cloud: Object) -> Array:
    """The piece and row of each point, [2, N]."""
    check_attributes(cloud, ("piece", "row"))
    data = clouds.data_of(cloud)
    return np.stack([clouds.read(data, "piece").astype(np.uint8).astype(int) - 1, clouds.read(data, "row")])
