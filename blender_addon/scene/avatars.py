"""An avatar: an armature with two children, a point cloud and the proxy mesh that the points follow.

The point cloud stands for the avatar. docs/formats.md lists what each object stores.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object, PointCloud
from mathutils import Matrix

from ..errors import Failure
from . import (
    armature,
    clouds,
    current,
    deforming,
    materials,
    migrations,
    modes,
    placement,
    points,
    proxy,
    spaces,
    storage,
)
from .clouds import Array


class Response(NamedTuple):
    """An avatar as the backend hands it over."""

    stem: Path
    description: dict[str, Any]

    @property
    def source(self) -> Path:
        return Path(f"{self.stem}.source.npz")

    def drawn(self) -> dict[str, Array]:
        with np.load(f"{self.stem}.drawn.npz") as file:
            return dict(file)


def _has_data(candidate: Object | None, kind: str, key: str) -> bool:
    """Whether it is an object of that kind, whose data has that custom property."""
    data = candidate.data if candidate is not None and candidate.type == kind else None
    return data is not None and data.get(key) is not None


def is_avatar(candidate: Object | None) -> bool:
    return _has_data(candidate, "POINTCLOUD", storage.AVATAR)


def is_proxy(candidate: Object | None) -> bool:
    return _has_data(candidate, "MESH", proxy.TAG)


def cloud_of(candidate: Object | None) -> Object | None:
    """The avatar that an object is, or is the armature or proxy of."""
    if candidate is not None and is_proxy(candidate):
        candidate = candidate.parent
    if candidate is not None and candidate.type == "ARMATURE":
        return next(filter(is_avatar, candidate.children), None)
    return candidate if is_avatar(candidate) else None


def rig_of(cloud: Object, required: bool = True) -> Any:
    """The armature. Only if it is not `required` may the result be None."""
    if cloud.parent is not None and cloud.parent.type == "ARMATURE":
        return cloud.parent
    if required:
        raise Failure(f"{cloud.name} has lost its armature")
    return None


def proxy_of(cloud: Object) -> Object | None:
    """None for version 1 data, and if the artist has deleted it."""
    followed = deforming.followed(cloud)
    if is_proxy(followed) and followed and followed.parent == cloud.parent:
        return followed
    return next(filter(is_proxy, cloud.parent.children), None) if cloud.parent else None


def family(cloud: Object) -> list[Object]:
    """The armature, the point cloud and the proxy, less any that the avatar lacks."""
    rig = rig_of(cloud, required=False)
    return [member for member in (rig, cloud, rig and proxy_of(cloud)) if member is not None]


def active() -> Object | None:
    return cloud_of(current.objects().active)


def required() -> Object:
    """The active avatar, where there must be one."""
    if (cloud := active()) is None:
        raise Failure("Select an avatar")
    return cloud


def selected() -> list[Object]:
    """The active avatar first."""
    chosen = dict.fromkeys(filter(None, map(cloud_of, modes.selected())))
    return sorted(chosen, key=lambda cloud: cloud != active())


def description(cloud: Object) -> dict[str, Any]:
    """Its origin, shape, joints, layers, pieces, outfit and colours."""
    return storage.description(cloud, storage.AVATAR)


def is_classic(candidate: Object) -> bool:
    """Whether it is an avatar that was trained without antialiasing, as imported checkpoints are."""
    original: Any = candidate.original
    with suppress(Failure):
        return is_avatar(original) and not description(original)["antialiased"]
    return False


def credits(cloud: Object) -> list[dict[str, str]]:
    return [credit for piece in description(cloud)["pieces"].values() for credit in piece["credits"]]


def add(response: Response) -> Object:
    """A new avatar at the 3D cursor, or beside whoever stands there. It is selected, with its armature active."""
    modes.leave_mode()
    name = f"Avatar {response.description['origin'].get('seed', '')}".strip()
    bpy.context.evaluated_depsgraph_get()  # brings matrices up to date
    others = [other.matrix_world.translation for other in current.scene().objects if is_avatar(other)]
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    armature.data_of(rig).display_type = "STICK"
    placement.place(rig, others)
    rig.scale *= response.description["size"]
    cloud = bpy.data.objects.new(f"{name} splats", bpy.data.pointclouds.new(name))
    cloud.parent = rig
    modes.link(rig, cloud)
    update(cloud, response)
    modes.select(family(cloud), rig)
    if not others:
        materials.reveal(bpy.context.screen)
    return cloud


def check_editable(cloud: Object) -> None:
    rig_of(cloud)
    if not all(member.is_editable and member.data and member.data.is_editable for member in family(cloud)):
        raise Failure(f"{cloud.name} is linked from another file; make it local to change it")


def update(cloud: Object, response: Response) -> None:
    """Puts another avatar in a cloud's place. Its pose, animation, applied transform, modifiers and materials stay."""
    check_editable(cloud)
    rig = rig_of(cloud)
    if any(member.mode != "OBJECT" for member in family(cloud)[1:]):
        modes.leave_mode()
    drawn = response.drawn()
    probe = migrations.probe_of(cloud)
    applied = spaces.of(cloud, proxy_of(cloud))
    armature.fit(rig, response.description, drawn)
    mesh = _unshared_proxy(cloud)
    face_rows = proxy.fit(mesh, response.description, drawn, applied.proxy)
    data = points.create(cloud.name, drawn, response.description["attributes"], face_rows, applied.cloud)
    storage.attach(data, storage.AVATAR, response.description, response.source)
    _replace_data(cloud, data)
    deforming.bind(cloud, mesh)
    materials.apply(cloud, current.scene(), current.is_lit(), clouds.NATIVE)
    migrations.discard_probe(probe)


def _unshared_proxy(cloud: Object) -> Object:
    """A duplicate, or points that were separated, keep the mesh that they follow."""
    mesh = proxy_of(cloud)
    if mesh is None:
        return proxy.add(rig_of(cloud), cloud)
    if any(other != cloud and deforming.followed(other) == mesh for other in bpy.data.objects):
        mesh = mesh.copy()
        for collection in cloud.users_collection:
            collection.objects.link(mesh)
    return mesh


def _replace_data(cloud: Object, data: PointCloud) -> None:
    old = clouds.data_of(cloud)
    name = old.name
    for material in old.materials:
        data.materials.append(material)
    for key, value in old.items():
        if data.get(key) is None:
            data[key] = value
    cloud.data = data
    storage.discard(old)
    data.name = name


def gather(cloud: Object) -> Object:
    """Brings the armature to a cloud that was moved without it, and returns it."""
    rig = rig_of(cloud)
    animated = any(each.animation_data and each.animation_data.action for each in (cloud, rig))
    if animated or sum(map(is_avatar, rig.children)) > 1:
        return rig
    mesh = proxy_of(cloud)
    applied = spaces.of(cloud, mesh)
    on_rig = spaces.to_rig(mesh) @ applied.proxy if mesh else applied.proxy
    in_place = on_rig @ np.linalg.pinv(applied.cloud)  # where the cloud would stand, had it not been moved
    if not np.allclose(in_place, spaces.to_rig(cloud), atol=spaces.MARGIN):
        rig.matrix_basis @= Matrix((spaces.to_rig(cloud) @ np.linalg.pinv(in_place)).tolist())
        cloud.matrix_parent_inverse = Matrix()
        cloud.matrix_basis = Matrix(in_place.tolist())
    return rig
