"""The evaluated scene as the backend wants it: splats in a file, and the camera and lights as plain data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Failure
from . import avatars, clouds


def is_splats(data: Any) -> bool:
    names = data.attributes
    return "scale" in names and "rotation" in names and ("albedo" in names or "radiance:base" in names)


def write_splats(depsgraph: Any, path: Path, wanted: Callable[[Any], bool]) -> int:
    """Every instance of splats, ours or imported, whose original object is `wanted`. Returns how many there are."""
    arrays: dict[str, Any] = {}
    known: dict[int, int] = {}
    instances, matrices = [], []
    for instance in depsgraph.object_instances:
        data, owner = instance.object.data, instance.parent if instance.is_instance else instance.object
        if instance.object.type != "POINTCLOUD" or not is_splats(data) or not wanted(owner.original):
            continue
        if data.as_pointer() not in known:
            index = known[data.as_pointer()] = len(known)
            color = "radiance:base" if "radiance:base" in data.attributes else "albedo"
            arrays |= {f"{index}/{name}": clouds.read(data, name) for name in ("position", "rotation", "scale", color)}
        instances.append(known[data.as_pointer()])
        matrices.append(np.array(instance.matrix_world))
    np.savez(path, clouds=len(known), instances=np.array(instances, int), matrices=matrices, **arrays)
    return len(instances)


def size(scene: Any) -> tuple[int, int]:
    render = scene.render
    width, height = (side * render.resolution_percentage // 100 for side in (render.resolution_x, render.resolution_y))
    return max(width, 1), max(height, 1)


def shot(depsgraph: Any, camera: Any, device: str) -> dict[str, Any]:
    scene = depsgraph.scene
    sky = _sky(scene.world)
    return {
        "camera": _camera(depsgraph, camera),
        "background": None if scene.render.film_transparent else sky,
        "lighting": _lighting(depsgraph, sky) if scene.shellsplat.lit else None,
        "device": device,
        "antialiased": not any(map(avatars.is_classic, scene.objects)),
    }


def _camera(depsgraph: Any, camera: Any) -> dict[str, Any]:
    if camera is None or camera.type != "CAMERA" or camera.data.type not in ("PERSP", "ORTHO"):
        raise Failure("Shellsplat renders through a perspective or orthographic camera")
    camera, render, (width, height) = camera.evaluated_get(depsgraph), depsgraph.scene.render, size(depsgraph.scene)
    aspect = {"scale_x": render.pixel_aspect_x, "scale_y": render.pixel_aspect_y}
    lens, orthographic = camera.calc_matrix_camera(depsgraph, x=width, y=height, **aspect), camera.data.type == "ORTHO"
    right, up = (lens[0][3], lens[1][3]) if orthographic else (-lens[0][2], -lens[1][2])
    return {
        "view": (np.diag([1, -1, -1, 1]) @ np.array(camera.matrix_world.normalized().inverted_safe())).tolist(),
        "size": (width, height),
        "focal": (lens[0][0] * width / 2, lens[1][1] * height / 2),
        "center": ((1 + right) * width / 2, (1 - up) * height / 2),
        "orthographic": orthographic,
        "near": camera.data.clip_start,
        "far": camera.data.clip_end,
    }


def _sky(world: Any) -> list[float]:
    """The world's plain colour. Textures are not looked into."""
    if world is None:
        return [0.0, 0.0, 0.0]
    for node in world.node_tree.nodes if world.node_tree else ():
        if node.type == "BACKGROUND" and node.outputs[0].is_linked:
            return [channel * node.inputs[1].default_value for channel in node.inputs[0].default_value[:3]]
    return list(world.color)


def _lighting(depsgraph: Any, sky: list[float]) -> dict[str, Any]:
    suns, colors = [], []
    for instance in depsgraph.object_instances:
        lamp = instance.object
        if lamp.type == "LIGHT" and lamp.data.type == "SUN" and not lamp.original.hide_render:
            suns.append(list(instance.matrix_world.col[2].xyz))
            colors.append([channel * lamp.data.energy * 2**lamp.data.exposure for channel in lamp.data.color])
    return {"ambient": sky, "suns": suns, "colors": colors}
