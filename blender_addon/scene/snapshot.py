"""The evaluated scene as the backend wants it: splats in a file, and the camera and lights as plain data."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from bpy.types import Camera, Depsgraph, Object, PointCloud, Scene, World

from ..errors import Failure
from . import avatars, clouds, deforming, people
from .clouds import Array

Filter = Callable[[Object], bool]
_TO_BACKEND_CAMERA = np.diag([1, -1, -1, 1])  # which looks along +z, with y down


def is_splats(data: PointCloud) -> bool:
    names = data.attributes
    return "scale" in names and "rotation" in names and ("albedo" in names or "radiance:base" in names)


def splat_instances(depsgraph: Depsgraph, wanted: Filter) -> Iterator[tuple[Any, Array]]:
    """Each evaluated object of splats that the camera may see, ours or imported, with its matrix in the world.

    `wanted` is asked about the original object that is in the scene, which for an instance is its instancer. An object
    is valid only until the next.
    """
    for instance in depsgraph.object_instances:
        drawn: Any = instance.object
        owner: Any = instance.parent if instance.is_instance else drawn
        is_seen = instance.show_self and drawn.visible_camera and owner.visible_camera
        if drawn.type == "POINTCLOUD" and is_splats(drawn.data) and is_seen and wanted(owner.original):
            yield drawn, np.array(instance.matrix_world)


def write_splats(depsgraph: Depsgraph, path: Path, wanted: Filter) -> list[dict[str, str]]:
    """Writes those instances, and returns their credits."""
    arrays: dict[str, Any] = {}
    indices: dict[int, int] = {}  # by the address of the point cloud
    instances = []
    matrices = []
    antialiased = []
    shown = set()
    for drawn, matrix in splat_instances(depsgraph, wanted):
        address = drawn.data.as_pointer()
        if address not in indices:
            deforming.check_following(drawn.original, depsgraph)
            indices[address] = len(indices)
            for name in ("position", "rotation", "scale", _color_attribute(drawn.data), "baked_shade"):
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
    if own := people.among([drawn.original]):
        return own
    if "albedo" not in drawn.data.attributes:
        return []
    return people.among(each.original for each in depsgraph.ids if isinstance(each, Object))  # type: ignore[misc]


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
    sky = _sky(scene.world)
    return {
        "camera": _camera(depsgraph, scene, camera),
        "background": None if scene.render.film_transparent else sky,
        "lighting": _lighting(depsgraph, sky) if scene.shellsplat.lit else None,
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


def _sky(world: World | None) -> list[float]:
    """The world's plain colour. Textures are not looked into."""
    if world is None:
        return [0.0, 0.0, 0.0]
    shaders: Any = world.node_tree.nodes if world.node_tree else ()
    for node in shaders:
        if node.type == "BACKGROUND" and node.outputs["Background"].is_linked:
            strength = node.inputs["Strength"].default_value
            return [channel * strength for channel in node.inputs["Color"].default_value[:3]]
    return list(world.color[:])


def _lighting(depsgraph: Depsgraph, sky: list[float]) -> dict[str, Any]:
    suns = []
    colors = []
    for instance in depsgraph.object_instances:
        lamp: Any = instance.object
        if lamp.type == "LIGHT" and lamp.data.type == "SUN":
            suns.append(np.array(instance.matrix_world)[:3, 2].tolist())
            colors.append([channel * lamp.data.energy * 2**lamp.data.exposure for channel in lamp.data.color])
    return {"ambient": sky, "suns": suns, "colors": colors}
