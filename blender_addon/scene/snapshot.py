"""The evaluated scene as the backend wants it: splats in a file, and the camera and lights as plain data."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Camera, Depsgraph, Object, PointCloud, Scene

from ..errors import Failure
from . import avatars, clouds, deforming, lights, nodes, people
from .clouds import Array

Filter = Callable[[Object], bool]
_TO_BACKEND_CAMERA = np.diag([1, -1, -1, 1])  # which looks along +z, with y down
_OPTIONAL = ("baked_shade", "mirrored", *clouds.LOOKS, *(f"radiance:sh_{number}" for number in range(15)))


def is_splats(data: PointCloud) -> bool:
    names = data.attributes
    return "scale" in names and "rotation" in names and ("albedo" in names or "radiance:base" in names)


class Instance(NamedTuple):
    drawn: Any  # the evaluated object, which is valid only until the next instance
    matrix: Array  # [4, 4] to the world
    owner: Object  # the original object that is in the scene, which is its instancer if it has one


def splat_instances(depsgraph: Depsgraph, wanted: Filter) -> Iterator[Instance]:
    """Each object of splats that the camera may see, ours or imported. `wanted` is asked about its owner."""
    for instance in depsgraph.object_instances:
        drawn: Any = instance.object
        owner: Any = instance.parent if instance.is_instance else drawn
        is_shown = drawn.type == "POINTCLOUD" and is_splats(drawn.data) and instance.show_self
        if is_shown and _is_seen(drawn, owner, depsgraph) and wanted(owner.original):
            yield Instance(drawn, np.array(instance.matrix_world), owner.original)


def _is_seen(drawn: Object, owner: Object, depsgraph: Depsgraph) -> bool:
    layer = depsgraph.view_layer_eval
    is_masked = drawn.is_holdout or owner.holdout_get(view_layer=layer) or owner.indirect_only_get(view_layer=layer)
    return drawn.visible_camera and owner.visible_camera and not is_masked


def write_splats(depsgraph: Depsgraph, path: Path, wanted: Filter) -> list[dict[str, str]]:
    """Writes those instances, and returns their credits."""
    arrays: dict[str, Any] = {}
    indices: dict[int, int] = {}  # by the address of the point cloud
    instances = []
    matrices = []
    antialiased = []
    shown = set()
    for drawn, matrix, _ in splat_instances(depsgraph, wanted):
        address = drawn.data.as_pointer()
        if address not in indices:
            deforming.check_following(drawn.original, depsgraph)
            indices[address] = len(indices)
            for name in ("position", "rotation", "scale", _color_attribute(drawn.data), *_OPTIONAL):
                if name in drawn.data.attributes:
                    arrays[f"{indices[address]}/{name}"] = clouds.read(drawn.data, name)
            shown.update(_sources(drawn, depsgraph))
        instances.append(indices[address])
        matrices.append(matrix)
        antialiased.append(not avatars.is_classic(drawn))
    arrays |= {"instances": np.array(instances, int), "matrices": matrices, "antialiased": antialiased}
    np.savez(path, clouds=len(indices), **arrays)
    return [credit for person in shown for credit in people.credits(person)]


def _sources(drawn: Any, depsgraph: Depsgraph) -> list[Object]:
    """The avatars and crowds that splats come from. Those that nodes took from other objects may be anyone's."""
    own = people.among([drawn.original])
    groups = [modifier.node_group for modifier in drawn.original.modifiers if modifier.type == "NODES"]
    if (own and all(map(nodes.recipe_of, groups))) or "albedo" not in drawn.data.attributes:
        return own
    # Unlike `depsgraph.ids`, this finds those who are evaluated only for the sake of another object.
    return [person for person in people.among(bpy.data.objects) if person.evaluated_get(depsgraph).is_evaluated]


def _color_attribute(data: PointCloud) -> str:
    """Of points that follow a proxy, the radiance is an approximation of the albedo."""
    names = data.attributes
    return "albedo" if "radiance:base" not in names or ("albedo" in names and "triangle" in names) else "radiance:base"


def size(scene: Scene) -> tuple[int, int]:
    render = scene.render
    width, height = (side * render.resolution_percentage // 100 for side in (render.resolution_x, render.resolution_y))
    return max(width, 1), max(height, 1)


def shot(depsgraph: Depsgraph, camera: Object | None, device: str) -> dict[str, Any]:
    scene: Any = depsgraph.scene
    sky = lights.sky(scene.world).color
    return {
        "camera": _camera(depsgraph, scene, camera),
        "background": None if scene.render.film_transparent else sky,
        "lighting": lights.lighting(depsgraph) if scene.shellsplat.lit else None,
        "device": device,
    }


def _camera(depsgraph: Depsgraph, scene: Scene, camera: Object | None) -> dict[str, Any]:
    if camera is None or camera.type != "CAMERA" or cast(Camera, camera.data).type not in ("PERSP", "ORTHO"):
        raise Failure("Shellsplat renders through a perspective or orthographic camera")
    camera = camera.evaluated_get(depsgraph)
    lens = cast(Camera, camera.data)
    width, height = size(scene)
    aspect = {"scale_x": scene.render.pixel_aspect_x, "scale_y": scene.render.pixel_aspect_y}
    projection = np.array(camera.calc_matrix_camera(depsgraph, x=width, y=height, **aspect))
    orthographic = lens.type == "ORTHO"
    right, up = (projection[:2, 3] if orthographic else -projection[:2, 2]).tolist()
    return {
        "view": (_TO_BACKEND_CAMERA @ np.array(camera.matrix_world.normalized().inverted_safe())).tolist(),
        "size": (width, height),
        "focal": (float(projection[0, 0]) * width / 2, float(projection[1, 1]) * height / 2),
        "center": ((1 + right) * width / 2, (1 - up) * height / 2),
        "orthographic": orthographic,
        "near": lens.clip_start,
        "far": lens.clip_end,
    }
