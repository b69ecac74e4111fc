"""A crowd: one object, whose own points are its people."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Curve, NodesModifier, Object, PointCloud
from mathutils import Vector

from ..errors import Failure
from . import affine, clouds, current, materials, modes, nodes, storage
from .clouds import Array
from .crowd_nodes import crowd_group

_MARKER_RADIUS = 0.15  # metres, of a person's point in Edit Mode


def is_crowd(candidate: Object | None) -> bool:
    return (
        candidate is not None
        and candidate.type == "POINTCLOUD"
        and clouds.data_of(candidate).get(storage.CROWD) is not None
    )


def description(crowd: Object) -> dict[str, Any]:
    return storage.description(crowd, storage.CROWD)


def helpers(crowd: Object) -> list[Object | None]:
    """The objects that its nodes read, which belong in no collection."""
    modifier = nodes.modifier_of(crowd, "Crowd")
    return [nodes.get_input(modifier, name) for name in ("Library", "Tables")] if modifier else []


def add(stem: Path, description: dict[str, Any], location: Vector) -> Object:
    modes.leave_mode()
    with np.load(f"{stem}.drawn.npz") as file:
        arrays = dict(file)
    crowd = bpy.data.objects.new("Crowd", _people(arrays))
    storage.attach(clouds.data_of(crowd), storage.CROWD, description, Path(f"{stem}.source.npz"))
    crowd.location = location
    crowd.scale = [current.metre()] * 3
    modifier = cast(NodesModifier, crowd.modifiers.new("Crowd", "NODES"))
    modifier.node_group = crowd_group([name for name in clouds.LOOKS if f"look/{name}" in arrays])
    inputs = {
        "Library": _library(arrays),
        "Tables": _tables(arrays, description["counts"]),
        "Levels": len(description["counts"]),
        "Joints": arrays["clip_turns"].shape[1],
        "Slots": description["slots"],
    }
    for name, value in inputs.items():
        nodes.set_input(modifier, name, value)
    _follow_image_size(modifier)
    modes.link(crowd)
    materials.apply(crowd, current.scene(), current.is_lit(), clouds.NATIVE)
    materials.reveal(bpy.context.screen)
    modes.select([crowd], crowd)
    return crowd


def _people(arrays: Mapping[str, Array]) -> PointCloud:
    data = clouds.new("Crowd", len(arrays["starts"]))
    for name in ("position", "home"):
        clouds.write(data, name, "FLOAT_VECTOR", arrays["starts"])
    clouds.write(data, "radius", "FLOAT", np.full(len(data.points), _MARKER_RADIUS))
    clouds.write(data, "hidden", "BOOLEAN", np.zeros(len(data.points)))
    clouds.write(data, "number", "INT", np.arange(len(data.points)))
    for key, column in arrays.items():
        if key.startswith("member/"):
            clouds.write(data, key.removeprefix("member/"), "FLOAT" if column.dtype.kind == "f" else "INT", column)
    return data


def _library(arrays: Mapping[str, Array]) -> Object:
    data = clouds.of_gaussians("Crowd library", arrays)
    clouds.write(data, "srgb", "FLOAT_VECTOR", arrays["colors"])
    clouds.write(data, "opacity", "FLOAT", arrays["opacities"])
    clouds.write(data, "layer", "INT", arrays["layers"])
    clouds.write(data, "strength", "FLOAT", arrays["strengths"])
    return bpy.data.objects.new(data.name, data)


def _tables(arrays: Mapping[str, Array], counts: list[int]) -> Object:
    columns = {
        "route_point": ("FLOAT_VECTOR", arrays["route_points"]),
        "route_direction": ("FLOAT_VECTOR", arrays["route_directions"]),
        "clip_rotation": ("QUATERNION", arrays["clip_turns"].reshape(-1, 4)),
        "clip_translation": ("FLOAT_VECTOR", arrays["clip_shifts"].reshape(-1, 3)),
        "tint": ("FLOAT_VECTOR", arrays["tints"].reshape(-1, 3)),
        "bound": ("INT", arrays["bounds"]),
        "scale_limit": ("FLOAT", arrays["heights"]),  # pixels per metre up to which each level serves
        "count": ("FLOAT", np.array(counts)),
    }
    data = clouds.new("Crowd tables", max(len(values) for _, values in columns.values()))
    for name, (kind, values) in columns.items():
        padding = np.zeros((len(data.points) - len(values), *values.shape[1:]), values.dtype)
        clouds.write(data, name, kind, np.concatenate([values, padding]))
    return bpy.data.objects.new(data.name, data)


def _follow_image_size(modifier: NodesModifier) -> None:
    """Nodes cannot read the resolution. This driver is a simple expression, which Blender evaluates without Python."""
    owner, path = nodes.input_slot(modifier, "Image Size")
    driver = owner.driver_add(path).driver
    for name, setting in (("x", "resolution_x"), ("y", "resolution_y"), ("percent", "resolution_percentage")):
        variable = driver.variables.new()
        variable.name = name
        variable.type = "CONTEXT_PROP"
        variable.targets[0].context_property = "ACTIVE_SCENE"
        variable.targets[0].data_path = f"render.{setting}"
    driver.expression = "max(x, y) * percent / 100"


def write_ground(ground: Object, path: Path) -> None:
    """A mesh's triangles or a curve's points, in the world, in metres."""
    evaluated = ground.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh = evaluated.to_mesh()
    matrix = np.array(evaluated.matrix_world)
    try:
        if mesh is None or not len(mesh.vertices):
            raise Failure(f"{ground.name} is empty")
        arrays: dict[str, Any] = {"points": affine.transformed(matrix, clouds.read(mesh, "position")) / current.metre()}
        if len(mesh.polygons) or ground.type == "MESH":
            arrays["faces"] = np.empty(3 * len(mesh.loop_triangles), np.int32)
            mesh.loop_triangles.foreach_get("vertices", arrays["faces"])
        elif len(cast(Curve, ground.data).splines) > 1:
            raise Failure(f"{ground.name} has several splines; a crowd follows one")
        elif len(mesh.edges) == len(mesh.vertices):
            arrays["points"] = np.vstack([arrays["points"], arrays["points"][:1]])
    finally:
        evaluated.to_mesh_clear()
    np.savez(path, **arrays)


def nearest(crowd: Object, place: Vector) -> int:
    """The number of the person who is now nearest to a place in the world."""
    data = clouds.data_of(crowd.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    if "person" not in data.attributes or not len(data.points):
        raise Failure(f"{crowd.name} shows nobody")
    away = clouds.read(data, "position") - np.array(crowd.matrix_world.inverted_safe() @ place)
    people = clouds.data_of(crowd)
    shown = clouds.read(people, "number")[~clouds.read(people, "hidden")]
    return int(shown[clouds.read(data, "person")[np.square(away).sum(axis=1).argmin()]])


def hide(crowd: Object, number: int) -> Array:
    """Takes a person out. Returns how far the artist had moved them."""
    if clouds.data_of(crowd).users > 1:
        crowd.data = clouds.data_of(crowd).copy()
    data = clouds.data_of(crowd)
    chosen = clouds.read(data, "number") == number
    clouds.write(data, "hidden", "BOOLEAN", clouds.read(data, "hidden") | chosen)
    data.update_tag()
    return (clouds.read(data, "position") - clouds.read(data, "home"))[chosen][:1].sum(axis=0)
