"""Avatars of .blend data version 1, whose points rest in the T-pose and are skinned directly.

They play with the node trees that were saved with them, and become version 2 at their first change. Before Blender 5.2
their trees read the bones from a probe: a hidden mesh with four vertices for each bone.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import ArmatureModifier, Object

from . import armature, clouds, nodes, points, storage
from .clouds import Array

_EDITABLE = ("position", "rotation", "scale", "albedo", "layer", "row")
_STORED = (*_EDITABLE, "shell", *(f"{name}{k}" for name in ("joint", "weight") for k in range(4)))


def is_old(cloud: Object) -> bool:
    return storage.version(cloud) == 1


@contextmanager
def recorded(rig: Object, description: Mapping[str, Any], arrays: Mapping[str, Array]) -> Iterator[Object]:
    """The armature, once it has a record of the unedited skeleton to tell edits by. A linked one yields a copy."""
    if rig.is_editable and armature.data_of(rig).is_editable:
        if not armature.roles(rig):
            armature.fit(rig, description, arrays)
        yield rig
        return
    copy = bpy.data.objects.new(rig.name, armature.data_of(rig).copy())
    bpy.context.scene.collection.objects.link(copy)  # type: ignore[union-attr]
    try:
        with recorded(copy, description, arrays):
            yield copy
    finally:
        bpy.data.batch_remove([copy, armature.data_of(copy)])


def point_edits(cloud: Object, applied: Array) -> dict[str, Array]:
    """Nothing records whether the points were changed, so all of them go to the backend."""
    layers, rows = labels(cloud)
    return points.gaussians(clouds.data_of(cloud), applied, _STORED) | {"layers": layers, "rows": rows}


def labels(cloud: Object) -> Array:
    """The layer and row of each point, [2, N]."""
    points.check_attributes(cloud, _EDITABLE)
    return np.stack([clouds.read(clouds.data_of(cloud), name) for name in ("layer", "row")])


def probe_of(cloud: Object) -> Object | None:
    modifier = nodes.modifier_of(cloud, "Pose")
    recipe = modifier and nodes.recipe_of(modifier.node_group)
    return nodes.get_input(modifier, "Rig") if recipe and recipe.variant.endswith("probe") else None


def discard_probe(probe: Object | None) -> None:
    if probe and probe.is_editable and probe.type == "MESH" and probe not in map(probe_of, bpy.data.objects):
        mesh: Any = probe.data
        bpy.data.objects.remove(probe)
        if not mesh.users:
            bpy.data.meshes.remove(mesh)


def rebind_probe(cloud: Object) -> None:
    """A duplicate would go on following the original's probe, so it gets its own."""
    probe = probe_of(cloud)
    if probe is None or cloud.parent in (None, probe.parent) or not cloud.is_editable:
        return
    copy = probe.copy()
    copy.parent = cloud.parent
    for modifier in copy.modifiers:
        if isinstance(modifier, ArmatureModifier):
            modifier.object = cloud.parent
    nodes.set_input(nodes.modifier_of(cloud, "Pose"), "Rig", copy)
