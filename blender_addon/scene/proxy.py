"""The proxy: the triangle mesh that the armature deforms and the points follow.

It holds only the part of the backend's mesh that carries points, which halves its size and its cost. Each vertex has
its number in the backend's mesh. Once the artist has worked on it, it is never rebuilt: it grows as other clothes need
more of it, so whatever Blender keeps on a mesh stays.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, cast

import bmesh
import bpy
import numpy as np
from bpy.types import ArmatureModifier, Mesh, Object, ShapeKey
from mathutils.kdtree import KDTree

from ..errors import Failure
from . import affine, armature, clouds, vertex_groups
from .clouds import Array

TAG = "shellsplat_proxy"  # the property of the mesh that records what was delivered
# The first four vertices are loose and hidden. Where they have gone spells out the transform that was applied.
MARKER_ORIGIN = (-0.125, -0.125, 0.875)
MARKER_SPAN = 0.25  # metres from the first marker to each of the others, along the axes
_MARKERS = MARKER_ORIGIN + MARKER_SPAN * np.eye(4, 3, -1)
_MARKER_IDS = np.arange(-len(_MARKERS), 0)
_ATTRIBUTES = ("position", "vertex", "bind_position", "bind_normal")
_BLENDERS_ATTRIBUTES = ("sharp_face",)


def mesh_of(proxy: Object) -> Mesh:
    return cast(Mesh, proxy.data)


def add(rig: Object, cloud: Object) -> Object:
    """An empty one. Only its bounding box is drawn, which is enough to select and duplicate it with the rest."""
    proxy = bpy.data.objects.new(f"{rig.name} proxy", bpy.data.meshes.new(f"{rig.name} proxy"))
    proxy.parent = rig
    proxy.display_type = "BOUNDS"
    proxy.hide_render = True
    proxy.add_rest_position_attribute = True  # the markers' places before shape keys and modifiers
    for rays in ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
        setattr(proxy, f"visible_{rays}", False)  # in a rendered viewport
    cast(ArmatureModifier, proxy.modifiers.new("Armature", "ARMATURE")).object = rig
    for collection in cloud.users_collection:
        collection.objects.link(proxy)
    return proxy


def bone_names(rig: Object, joints: Sequence[str]) -> list[str]:
    """The name of each joint's bone and vertex group. A bone that was added since the last change goes by its own."""
    names = armature.bone_names(rig)
    return [names.get(joint, joint) for joint in joints]


def check(proxy: Object) -> None:
    mesh = mesh_of(proxy)
    counts = [len(mesh.vertices), len(mesh.polygons), len(mesh.loops) / 3]
    record = _record(mesh)
    complete = all(name in mesh.attributes for name in _ATTRIBUTES)
    if not complete or counts != [record.get("vertices"), record.get("faces"), record.get("faces")]:
        raise Failure(
            f"{proxy.name} has gained or lost vertices, faces or attributes; "
            "undo that, or delete it to get a new one at the next change"
        )


def marked_transform(proxy: Object) -> Array:
    """The matrix [4, 4] that takes the markers from avatar space to where they are."""
    places = np.array([vertex.co for vertex in mesh_of(proxy).vertices[: len(_MARKERS)]], float)
    matrix = np.eye(4)
    matrix[:3, :3] = (places[1:] - places[0]).T / MARKER_SPAN
    matrix[:3, 3] = places[0] - matrix[:3, :3] @ MARKER_ORIGIN
    return matrix


def bind_origins(proxy: Object) -> Array:
    """The first corner of each face in the bind pose, [F, 3] in avatar space."""
    mesh = mesh_of(proxy)
    return clouds.read(mesh, "bind_position")[_faces(mesh)[:, 0]]


def edits(proxy: Object, applied: Array, groups: Sequence[str], with_shape_keys: bool) -> dict[str, Array]:
    """The sculpt and the weights as arrays for the backend, each only if it is not the delivered one."""
    mesh = mesh_of(proxy)
    record = _record(mesh)
    surface = slice(len(_MARKERS), None)
    arrays = {}
    positions = _mixed_shape(proxy) if with_shape_keys and mesh.shape_keys else _positions(mesh)
    if clouds.checksum([positions]) != record.get("positions"):
        arrays["proxy/rest_vertices"] = affine.transformed(np.linalg.inv(applied), positions[surface])
    joints, weights = vertex_groups.read(proxy, groups)
    if clouds.checksum([joints, weights]) != record.get("weights"):
        arrays |= {"proxy/joints": joints[surface], "proxy/weights": weights[surface]}
    return arrays and arrays | {"proxy/vertex_ids": clouds.read(mesh, "vertex")[surface]}


def _positions(mesh: Mesh) -> Array:
    """With shape keys, Blender draws the basis and not the mesh's own positions."""
    return _shape(mesh.shape_keys.reference_key) if mesh.shape_keys else clouds.read(mesh, "position")


def _shape(key: ShapeKey | None) -> Array:
    assert key
    positions = np.empty((len(key.points), 3), np.float32)
    key.points.foreach_get("co", positions.ravel())
    return positions


def _mixed_shape(proxy: Object) -> Array:
    """Under the shape keys' present values. A copy takes the extra key, since the mesh may be linked or shared."""
    mesh = mesh_of(proxy).copy()
    holder = bpy.data.objects.new("Mix", mesh)
    try:
        return _shape(holder.shape_key_add(from_mix=True))
    finally:
        bpy.data.batch_remove([holder, mesh])


def fit(proxy: Object, description: Mapping[str, Any], drawn: Mapping[str, Array], applied: Array) -> Array:
    """Takes a delivered avatar's mesh. Returns where each of the backend's faces is in it, [F], or -1."""
    assert proxy.parent
    faces = drawn["proxy/faces"]
    needed = faces[_needed_faces(drawn)]
    rest = affine.transformed(applied, np.concatenate([drawn["proxy/rest_vertices"], _MARKERS]))  # by id
    record = _record(mesh_of(proxy))
    if mesh_of(proxy).users > 1:
        proxy.data = mesh_of(proxy).copy()
    if record.get("parts") == description["parts"] and _has_artists_work(proxy):
        _restore_winding(mesh_of(proxy), faces)
        _grow(mesh_of(proxy), needed, rest)
    else:
        _rebuild(proxy, needed, rest)
    mesh = mesh_of(proxy)
    ids = clouds.read(mesh, "vertex")
    rows = _rows_of(faces, ids[_faces(mesh)])
    _set_bind_pose(mesh, np.concatenate([drawn["proxy/bind_vertices"], _MARKERS])[ids])
    _set_rest_pose(mesh, rest[ids])
    joints = drawn["proxy/joints"][ids.clip(0)] * (ids >= 0)[:, None]  # the markers follow the root
    weights = drawn["proxy/weights"][ids.clip(0)]
    weights[ids < 0] = np.eye(1, weights.shape[1])
    vertex_groups.write(proxy, bone_names(proxy.parent, description["joints"]), joints, weights)
    mesh[TAG] = json.dumps(
        {
            "parts": description["parts"],
            "vertices": len(mesh.vertices),
            "faces": len(mesh.polygons),
            "positions": clouds.checksum([_positions(mesh)]),
            "weights": clouds.checksum(vertex_groups.as_read(joints, weights)),
        }
    )
    mesh.update()
    return rows


def _record(mesh: Mesh) -> dict[str, Any]:
    """Empty for a new mesh, and for a damaged record."""
    try:
        return dict(json.loads(mesh[TAG]))
    except (KeyError, TypeError, ValueError):
        return {}


def _needed_faces(drawn: Mapping[str, Array]) -> Array:
    """[F] those with points, the gaps between them, and all around the vertices whose normals are followed."""
    faces = drawn["proxy/faces"]
    raised = np.logical_or.reduce([column != 0 for column in drawn["heights"].T])

    def corners_of(triangles: Array) -> Array:
        marked = np.zeros(len(drawn["proxy/bind_vertices"]), bool)
        marked[faces[np.bincount(triangles, minlength=len(faces)) > 0]] = True
        return marked[faces]

    return np.logical_or(corners_of(drawn["triangles"]).all(axis=1), corners_of(drawn["triangles"][raised]).any(axis=1))


def _has_artists_work(proxy: Object) -> bool:
    """Other than the sculpt and the bones' weights, which the backend keeps."""
    assert proxy.parent
    mesh = mesh_of(proxy)
    bones = armature.data_of(proxy.parent).bones
    names = [attribute.name for attribute in mesh.attributes]
    return bool(
        mesh.shape_keys
        or mesh.materials
        or len(proxy.modifiers) > 1
        or proxy.children
        or any(group.name not in bones or not bones[group.name].use_deform for group in proxy.vertex_groups)
        or any(not name.startswith(".") and name not in (*_ATTRIBUTES, *_BLENDERS_ATTRIBUTES) for name in names)
    )


def _faces(mesh: Mesh) -> Array:
    return clouds.read(mesh, ".corner_vert").reshape(-1, 3)


def _rows_of(wanted: Array, faces: Array) -> Array:
    """Where each `wanted` triangle [W, 3] is among `faces` [F, 3], in either winding, or -1."""

    def keys(triangles: Array) -> Array:
        first, second, third = triangles.astype(np.int64).T
        return first << 42 | np.minimum(second, third) << 21 | np.maximum(second, third)

    known = keys(faces)
    sought = keys(wanted)
    order = np.argsort(known)
    rows = order[np.searchsorted(known[order], sought).clip(0, len(order) - 1)]
    return np.where(known[rows] == sought, rows, -1)


def _rebuild(proxy: Object, faces: Array, positions: Array) -> None:
    """`faces` [F, 3] hold ids, and `positions` are by id."""
    old = mesh_of(proxy)
    name = old.name
    old.use_fake_user = _has_artists_work(proxy)  # another body's mesh cannot take it over
    ids, corners = np.unique(np.concatenate([_MARKER_IDS, faces.ravel()]), return_inverse=True)
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(ids))
    mesh.loops.add(faces.size)
    mesh.polygons.add(len(faces))
    mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, 3, dtype=np.int32))
    clouds.write(mesh, ".corner_vert", "INT", corners[len(_MARKERS) :])
    clouds.write(mesh, "position", "FLOAT_VECTOR", positions[ids])
    clouds.write(mesh, "vertex", "INT", ids)
    clouds.write(mesh, ".hide_vert", "BOOLEAN", ids < 0)
    mesh.update(calc_edges=True)
    for selection in [each.name for each in mesh.attributes if each.name.startswith(".select")]:
        mesh.attributes.remove(mesh.attributes[selection])
    proxy.data = mesh
    if not old.users:
        bpy.data.meshes.remove(old)
        mesh.name = name


def _restore_winding(mesh: Mesh, faces: Array) -> None:
    """Applying a negative scale may have flipped every face."""
    first = clouds.read(mesh, "vertex")[_faces(mesh)[0]]
    if not (faces == first).all(axis=1).any():
        mesh.flip_normals()


def _grow(mesh: Mesh, needed: Array, positions: Array) -> None:
    """Adds the `needed` faces that it lacks. A new vertex takes the nearest old one's shape keys, groups and data."""
    ids = clouds.read(mesh, "vertex")
    missing = needed[_rows_of(needed, ids[_faces(mesh)]) < 0]
    if not len(missing):
        return
    tree = KDTree(len(ids))
    for row in range(len(_MARKERS), len(ids)):
        tree.insert(positions[ids[row]], row)
    tree.balance()
    editable = bmesh.new()
    editable.from_mesh(mesh)
    old_vertices = list(editable.verts)
    vertices = dict(zip(ids.tolist(), old_vertices))
    id_layer = editable.verts.layers.int["vertex"]  # type: ignore[index]
    for new_id in np.setdiff1d(missing, ids).tolist():
        nearest = old_vertices[tree.find(positions[new_id])[1]]
        vertices[new_id] = editable.verts.new(nearest.co, nearest)
        vertices[new_id][id_layer] = new_id
    for face in missing.tolist():
        editable.faces.new([vertices[corner] for corner in face])
    editable.to_mesh(mesh)
    editable.free()


def _set_bind_pose(mesh: Mesh, positions: Array) -> None:
    """Blender works the normals out, as it will for every pose."""
    rest = clouds.read(mesh, "position")
    clouds.write(mesh, "position", "FLOAT_VECTOR", positions)
    mesh.update()
    normals = np.empty((len(positions), 3), np.float32)
    mesh.vertex_normals.foreach_get("vector", normals.ravel())
    clouds.write(mesh, "position", "FLOAT_VECTOR", rest)
    clouds.write(mesh, "bind_position", "FLOAT_VECTOR", positions)
    clouds.write(mesh, "bind_normal", "FLOAT_VECTOR", normals)


def _set_rest_pose(mesh: Mesh, positions: Array) -> None:
    """Shape keys keep their differences from the basis."""
    old = _positions(mesh)
    for key in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        key.points.foreach_set("co", (positions + (_shape(key) - old)).astype(np.float32).ravel())
    clouds.write(mesh, "position", "FLOAT_VECTOR", positions)
