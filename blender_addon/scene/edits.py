"""What the artist has changed in an avatar, as the arrays that the backend takes. docs/architecture.md lists them."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from . import armature, avatars, clouds, current, migrations, modes, points, proxy, spaces
from .clouds import Array

_UNIFORM = 1e-3  # of the size, by which scales may differ


def gathered(cloud: Object, for_export: bool) -> dict[str, Array]:
    """An avatar file cannot hold shape keys, so `for_export` their present values count as a sculpt."""
    rig = avatars.rig_of(cloud)
    mesh = _flushed_proxy(cloud)
    applied = spaces.of(cloud, mesh)
    arrays = points.edits(cloud, applied.cloud) | armature.edits(rig)
    if mesh:
        joints = (
            arrays["skeleton/names"].tolist() if "skeleton/names" in arrays else avatars.description(cloud)["joints"]
        )
        groups = arrays["skeleton/labels"].tolist() if "skeleton/labels" in arrays else proxy.bone_names(rig, joints)
        arrays |= proxy.edits(mesh, applied.proxy, groups, with_shape_keys=for_export)
    return arrays | (_size(cloud, applied.cloud) if for_export else {})


def gathered_from_old(
    cloud: Object, for_export: bool, description: Mapping[str, Any], drawn: Mapping[str, Array]
) -> dict[str, Array]:
    """For version 1 data. `description` and `drawn` are the backend's, of the unedited avatar."""
    with migrations.recorded(avatars.rig_of(cloud), description, drawn) as rig:
        applied = spaces.by_bones(cloud, rig).cloud
        arrays = migrations.point_edits(cloud, applied) | armature.edits(rig)
    return arrays | (_size(cloud, applied) if for_export else {})


def selection(cloud: Object) -> Array:
    """The labels of the points that are selected in Edit Mode, [2, N]."""
    labels = migrations.labels(cloud) if migrations.is_old(cloud) else points.labels(cloud)
    return labels[:, points.selection(cloud)]


def fingerprint(cloud: Object) -> str:
    """Changes when the artist works on the points or on the proxy's shape."""
    mesh = _flushed_proxy(cloud)
    shape = clouds.checksum([clouds.read(proxy.mesh_of(mesh), "position")]) if mesh else ""
    return points.checksum(clouds.data_of(cloud)) + shape


def _flushed_proxy(cloud: Object) -> Object | None:
    """The proxy, with whatever Edit Mode has done to it."""
    mesh = avatars.proxy_of(cloud)
    if mesh is None:
        return None
    if mesh.mode == "EDIT":
        modes.leave_mode()
    proxy.check(mesh)
    return mesh


def _size(cloud: Object, applied: Array) -> dict[str, Array]:
    """Its scale in the world, as a size and, unless that is uniform, a stretch that keeps the volume."""
    bpy.context.evaluated_depsgraph_get()  # brings matrices up to date
    _, scales, axes = np.linalg.svd((np.array(cloud.matrix_world) @ applied)[:3, :3])
    size = np.cbrt(scales.prod())
    arrays = {"size": np.array(round(size / current.metre(), 4))}
    if size > 0 and np.ptp(scales) > _UNIFORM * size:
        arrays["stretch"] = axes.T * (scales / size) @ axes
    return arrays
