"""Attributes of point clouds and meshes, to and from arrays."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Mesh, NodesModifier, Object, PointCloud
from numpy.typing import NDArray

from . import current, nodes

Array = NDArray[Any]
_RNA: Any = PointCloud.bl_rna
NATIVE = "type" in _RNA.properties  # whether this Blender draws Gaussian splats itself
SH_ZERO = 0.28209479177387814
RADIUS_PER_DEVIATION = 1.1  # of the plain points that stand for Gaussians in the viewport before Blender 5.3
# What the points of imported people have, in their own frames. Each byte of the integers is a coefficient.
LOOKS = {
    **{f"harmonics{number}": "INT" for number in range(12)},
    "uncompensated": "BOOLEAN",
    "own_normal": "FLOAT_VECTOR",
}


class _Layout(NamedTuple):
    key: str  # for foreach_get and foreach_set
    width: int
    dtype: str


LAYOUTS = {
    "BOOLEAN": _Layout("value", 1, "?"),
    "INT8": _Layout("value", 1, "i1"),
    "INT": _Layout("value", 1, "i4"),
    "INT16_2D": _Layout("value", 2, "i2"),
    "INT32_2D": _Layout("value", 2, "i4"),
    "FLOAT": _Layout("value", 1, "f4"),
    "FLOAT2": _Layout("vector", 2, "f4"),
    "FLOAT_VECTOR": _Layout("vector", 3, "f4"),
    "FLOAT4": _Layout("vector", 4, "f4"),
    "FLOAT_COLOR": _Layout("color", 4, "f4"),
    "BYTE_COLOR": _Layout("color", 4, "f4"),
    "QUATERNION": _Layout("value", 4, "f4"),
    "FLOAT4X4": _Layout("value", 16, "f4"),
}


def data_of(cloud: Object) -> PointCloud:
    return cast(PointCloud, cloud.data)


def write(data: PointCloud | Mesh, name: str, kind: str, values: Array, srgb: bool = False) -> None:
    """A point attribute. Colours are linear, unless `srgb`."""
    layout = LAYOUTS[kind]
    attributes: Any = data.attributes
    attribute = attributes.get(name) or attributes.new(name, kind, "POINT")
    attribute.data.foreach_set("color_srgb" if srgb else layout.key, np.ascontiguousarray(values, layout.dtype).ravel())


def read(data: PointCloud | Mesh, name: str, srgb: bool = False) -> Array:
    attribute: Any = data.attributes[name]
    layout = LAYOUTS[attribute.data_type]
    values = np.empty((len(attribute.data), layout.width), layout.dtype)
    attribute.data.foreach_get("color_srgb" if srgb else layout.key, values.ravel())
    return values if layout.width > 1 else values[:, 0]


def write_looks(data: PointCloud, arrays: Mapping[str, Array]) -> None:
    """Those that the backend has sent."""
    for name, kind in LOOKS.items():
        if f"look/{name}" in arrays:
            write(data, name, kind, arrays[f"look/{name}"])


def checksum(arrays: Iterable[Array]) -> str:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array).tobytes(), total)
    return f"{total:08x}"


def new(name: str, count: int) -> PointCloud:
    if "resize" not in _RNA.functions:
        return _made_by_nodes(name, count)
    cloud: Any = bpy.data.pointclouds.new(name)
    cloud.resize(count)
    return cloud


def _made_by_nodes(name: str, count: int) -> PointCloud:
    """Blender 4.5 cannot resize a point cloud, but can copy one that nodes have made."""
    empty = bpy.data.pointclouds.new(name)
    holder = bpy.data.objects.new(name, empty)
    group = nodes.group("Points", lambda g: g("GeometryNodePoints", Count=count))
    cast(NodesModifier, holder.modifiers.new("Points", "NODES")).node_group = group
    current.scene().collection.objects.link(holder)
    try:
        cloud = data_of(holder.evaluated_get(bpy.context.evaluated_depsgraph_get())).copy()
    finally:
        bpy.data.batch_remove([holder, empty, group])
    cloud.name = name
    cloud.attributes.remove(cloud.attributes["radius"])
    return cloud


def of_gaussians(name: str, arrays: Mapping[str, Array]) -> PointCloud:
    """For direct skinning, from the backend's means, quats, scales, opacities, joints and weights."""
    scales = arrays["scales"]
    cloud = new(name, len(scales))
    write(cloud, "position", "FLOAT_VECTOR", arrays["means"])
    write(cloud, "rotation", "QUATERNION", arrays["quats"])
    write(cloud, "scale", "FLOAT_VECTOR", scales)
    for k, (joints, weights) in enumerate(zip(arrays["joints"].T, arrays["weights"].T)):
        write(cloud, f"joint{k}", "INT", joints)
        write(cloud, f"weight{k}", "FLOAT", weights)
    write_looks(cloud, arrays)
    if not NATIVE:
        radii = RADIUS_PER_DEVIATION * np.sqrt(np.sort(scales)[:, 1:].prod(axis=1)) * arrays["opacities"]
        write(cloud, "radius", "FLOAT", radii)
    return cloud
