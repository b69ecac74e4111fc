"""Point clouds to and from arrays."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from . import nodes

Array = NDArray[Any]
_RNA: Any = bpy.types.PointCloud.bl_rna
NATIVE = "type" in _RNA.properties  # whether this Blender draws Gaussian splats itself
SH_ZERO = 0.28209479177387814
# Each type's property for foreach_get and foreach_set, its width and its NumPy type.
_TYPES = {
    "FLOAT": ("value", 1, "f4"), "INT": ("value", 1, "i4"), "BOOLEAN": ("value", 1, "?"),
    "FLOAT_VECTOR": ("vector", 3, "f4"), "FLOAT4": ("vector", 4, "f4"), "FLOAT_COLOR": ("color", 4, "f4"),
    "QUATERNION": ("value", 4, "f4"), "INT32_2D": ("value", 2, "i4"),
}  # fmt: skip


def write(data: Any, name: str, kind: str, values: Array) -> None:
    key, _, dtype = _TYPES[kind]
    attribute = data.attributes.get(name) or data.attributes.new(name, kind, "POINT")
    attribute.data.foreach_set(key, np.ascontiguousarray(values, dtype).ravel())


def read(data: Any, name: str) -> Array:
    attribute = data.attributes[name]
    key, width, dtype = _TYPES[attribute.data_type]
    values = np.empty((len(attribute.data), width), dtype)
    attribute.data.foreach_get(key, values.ravel())
    return values if width > 1 else values[:, 0]


def new(name: str, count: int) -> Any:
    if "resize" in _RNA.functions:
        cloud: Any = bpy.data.pointclouds.new(name)
        cloud.resize(count)
        return cloud
    return _converted(name, count)


def _converted(name: str, count: int) -> Any:
    """Blender 4.5 cannot resize a point cloud, but can copy one that nodes have made."""
    seed: Any = bpy.data.objects.new(name, bpy.data.pointclouds.new(name))
    group = nodes.group("Points", lambda g: g("GeometryNodePoints", count))
    seed.modifiers.new("Points", "NODES").node_group = group
    scene: Any = bpy.context.scene
    scene.collection.objects.link(seed)
    try:
        cloud = seed.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.copy()
    finally:
        bpy.data.batch_remove([seed, seed.data, group])
    cloud.name = name
    return cloud


def of_gaussians(name: str, arrays: Mapping[str, Array]) -> Any:
    """From the backend's means, quats, scales, opacities, joints and weights."""
    scales, opacities = arrays["scales"], arrays["opacities"]
    cloud = new(name, len(scales))
    write(cloud, "position", "FLOAT_VECTOR", arrays["means"])
    write(cloud, "rotation", "QUATERNION", arrays["quats"])
    write(cloud, "scale", "FLOAT_VECTOR", scales)
    for k, (joints, weights) in enumerate(zip(arrays["joints"].T, arrays["weights"].T)):
        write(cloud, f"joint{k}", "INT", joints)
        write(cloud, f"weight{k}", "FLOAT", weights)
    if not NATIVE:
        write(cloud, "radius", "FLOAT", 1.1 * np.sqrt(scales[:, 0] * scales[:, 1]) * opacities)
    return cloud


def color(cloud: Any, srgb: Array, linear: Array, opacities: Array) -> None:
    write(cloud, "albedo", "FLOAT_COLOR", np.column_stack([linear, opacities]))
    if NATIVE:
        write(cloud, "radiance:base", "FLOAT4", np.column_stack([(srgb - 0.5) / SH_ZERO, opacities]))
        cloud.type = "GAUSSIAN_SPLAT"
