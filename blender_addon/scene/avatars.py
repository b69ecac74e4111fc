"""An avatar: a point cloud whose parent is its armature. docs/formats.md lists what the cloud stores."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ..errors import Failure
from . import armature, clouds, materials, modes, placement, skinning, storage


class Response(NamedTuple):
    """An avatar as the backend hands it over."""

    stem: Path
    description: dict[str, Any]


def is_avatar(candidate: Any) -> bool:
    return candidate is not None and candidate.type == "POINTCLOUD" and storage.AVATAR in candidate.data


def is_proxy(candidate: Any) -> bool:
    return candidate is not None and candidate.type == "MESH" and "shellsplat_proxy" in candidate.data


def cloud_of(candidate: Any) -> Any:
    """The avatar that an object is, or is the armature or proxy of, or None."""
    if is_proxy(candidate):
        candidate = candidate.parent
    if candidate is not None and candidate.type == "ARMATURE":
        return next(filter(is_avatar, candidate.children), None)
    return candidate if is_avatar(candidate) else None


def rig_of(cloud: Any, required: bool = True) -> Any:
    if cloud.parent is not None and cloud.parent.type == "ARMATURE":
        return cloud.parent
    if required:
        raise Failure(f"{cloud.name} has lost its armature")
    return None


def family(cloud: Any) -> list[Any]:
    """The armature, the point cloud and the proxy, less any that the avatar lacks. All are visible and selectable."""
    rig = rig_of(cloud, required=False)
    proxy = next(filter(is_proxy, rig.children), None) if rig else None
    return [member for member in (rig, cloud, proxy) if member is not None]


def active() -> Any:
    layer: Any = bpy.context.view_layer
    return cloud_of(layer.objects.active)


def selected() -> list[Any]:
    """The active avatar first."""
    layer: Any = bpy.context.view_layer
    found = dict.fromkeys(filter(None, map(cloud_of, layer.objects.selected)))
    return sorted(found, key=lambda cloud: cloud != active())


def description(cloud: Any) -> dict[str, Any]:
    """Its origin, shape, joints, layers, pieces, outfit and colours."""
    return storage.description(cloud, storage.AVATAR)


def is_classic(candidate: Any) -> bool:
    """Whether it is an avatar that was trained without antialiasing, as imported checkpoints are."""
    with suppress(Failure):
        return is_avatar(candidate.original) and not description(candidate.original)["antialiased"]
    return False


def credits(cloud: Any) -> list[dict[str, str]]:
    return [credit for piece in description(cloud)["pieces"].values() for credit in piece["credits"]]


def add(response: Response) -> Any:
    """A new avatar at the 3D cursor, or beside whoever stands there. It is selected, with its armature active."""
    context: Any = bpy.context
    modes.leave_mode()
    name, others = f"Avatar {response.description['origin'].get('seed', '')}".strip(), _places(context.scene)
    rig: Any = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    rig.data.display_type = "STICK"
    placement.place(rig, others)
    cloud = bpy.data.objects.new(f"{name} splats", bpy.data.pointclouds.new(name))
    cloud.parent = rig
    modes.link(rig, cloud)
    update(cloud, response)
    modes.select([rig, cloud], rig)
    if not others:
        materials.reveal(context.screen)
    return cloud


def update(cloud: Any, response: Response) -> None:
    """Puts another avatar in a cloud's place. Its pose, animation, modifiers and material stay."""
    context: Any = bpy.context
    rig, joints, old = rig_of(cloud), response.description["joints"], cloud.data
    if not (cloud.is_editable and rig.is_editable and rig.data.is_editable):
        raise Failure(f"{cloud.name} is linked from another file; make it local to change it")
    if cloud.mode != "OBJECT":
        modes.leave_mode()
    with np.load(f"{response.stem}.drawn.npz") as file:
        drawn = dict(file)
    data = _data(old.name, drawn, response)
    for material in old.materials:
        data.materials.append(material)
    cloud.data = data
    storage.discard(old)
    armature.fit(rig, response.description, drawn)
    skinning.bind(cloud, rig, joints)
    materials.apply(cloud, context.scene, context.scene.shellsplat.lit, clouds.NATIVE)


def _data(name: str, drawn: Mapping[str, clouds.Array], response: Response) -> Any:
    data = clouds.of_gaussians(name, drawn)
    clouds.color(data, drawn["colors"], drawn["albedo"], drawn["opacities"])
    for label in ("layer", "shell", "row"):
        clouds.write(data, label, "INT", drawn[f"{label}s"])
    storage.attach(data, storage.AVATAR, response.description, Path(f"{response.stem}.source.npz"))
    return data


def gather(cloud: Any) -> Any:
    """Brings the armature to a cloud that was moved without it, and returns it."""
    rig = rig_of(cloud)
    animated = any(each.animation_data and each.animation_data.action for each in (cloud, rig))
    if not animated and sum(map(is_avatar, rig.children)) == 1:
        rig.matrix_basis @= cloud.matrix_parent_inverse @ cloud.matrix_basis
        cloud.matrix_parent_inverse = cloud.matrix_basis = Matrix()
    return rig


def _places(scene: Any) -> list[Any]:
    bpy.context.evaluated_depsgraph_get()  # brings matrices up to date
    return [other.matrix_world.translation for other in scene.objects if is_avatar(other)]


def selected_points(cloud: Any) -> clouds.Array:
    """The layers and rows of the points that are selected in Edit Mode, [2, N]."""
    data = cloud.data
    mask = clouds.read(data, ".selection") > 0.5 if ".selection" in data.attributes else np.zeros(0, bool)
    if mask.all() or not mask.any():
        raise Failure(f"Select some, but not all, of the points of {cloud.name} in Edit Mode first")
    return np.stack([clouds.read(data, label)[mask] for label in ("layer", "row")])
