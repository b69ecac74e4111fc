"""Hands meshes to the backend as a GLB, just as they show: posed, with their modifiers, colours and armatures.

The exporter is given copies in a temporary scene, whose rest pose is the present one.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from ..errors import Failure
from . import clouds, color_baking, current, modes, originals, temporary
from .clouds import Array

_SHORTEST_BONE = 1e-3  # Blender deletes a bone of no length


class _Frozen(NamedTuple):
    copy: Any  # an object that is in no scene yet
    owner: Object
    rest: Array | None  # [V, 3] before it was deformed, if its materials are to be baked


class _Bone(NamedTuple):
    name: str
    parent: str | None
    head: Vector  # as posed, in the file's space
    tail: Vector


def write_glb(parts: Sequence[Object], to_file: Array, path: Path, with_armatures: bool) -> list[Object]:
    """`to_file` [4, 4] is from the world. Returns the parts that have faces; without any, nothing is written."""
    if "gltf" not in dir(bpy.ops.export_scene):
        raise Failure("Enable the glTF 2.0 add-on, which hands meshes over to Shellsplat")
    matrix = Matrix(to_file.tolist())
    with temporary.new_data_removed():
        meshes = _frozen(parts)
        rigs = {originals.armature_of(mesh.owner) for mesh in meshes if with_armatures}
        skeletons = {rig: _posed_bones(rig, matrix) for rig in rigs if rig}
        if meshes:
            with temporary.empty_scene():
                _stage(meshes, skeletons, matrix)
                _export(path)
        return list(dict.fromkeys(mesh.owner for mesh in meshes))


def _frozen(parts: Sequence[Object]) -> list[_Frozen]:
    """Each mesh that the parts show or instance."""
    found = []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        drawn: Any = instance.object
        owner: Any = instance.parent if instance.is_instance else drawn
        if drawn.type == "MESH" and owner.original in parts and instance.show_self and len(drawn.data.polygons):
            mesh = bpy.data.meshes.new_from_object(drawn)
            for number, slot in enumerate(drawn.material_slots[: len(mesh.materials)]):
                mesh.materials[number] = slot.material and slot.material.original
            found.append((owner.original, mesh, instance.matrix_world.copy(), instance.is_instance))
    frozen = []
    for owner, mesh, matrix, is_instance in found:
        copy = bpy.data.objects.new(owner.name, mesh)
        copy.matrix_world = matrix
        copy.color = owner.color
        is_baked = color_baking.is_needed(list(mesh.materials)) and not is_instance
        frozen.append(_Frozen(copy, owner, _undeformed(owner, mesh) if is_baked else None))
    return frozen


def _undeformed(owner: Any, mesh: Any) -> Array | None:
    """Also gives the mesh its owner's texture space."""
    mesh.use_auto_texspace = False
    mesh.texspace_location = owner.data.texspace_location
    mesh.texspace_size = owner.data.texspace_size
    twin = owner.copy()
    twin.add_rest_position_attribute = True
    current.scene().collection.objects.link(twin)
    try:
        data = twin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        is_known = "rest_position" in data.attributes and len(data.vertices) == len(mesh.vertices)
        return clouds.read(data, "rest_position") if is_known else None
    finally:
        bpy.data.objects.remove(twin)


def _posed_bones(rig: Object, to_file: Matrix) -> list[_Bone]:
    posed: Any = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    matrix = to_file @ posed.matrix_world
    return [
        _Bone(bone.name, bone.parent and bone.parent.name, matrix @ bone.head, matrix @ bone.tail)
        for bone in posed.pose.bones
    ]


def _stage(meshes: list[_Frozen], skeletons: dict[Any, list[_Bone]], to_file: Matrix) -> None:
    """Fills the temporary scene."""
    modes.link(*(mesh.copy for mesh in meshes))
    baked = [mesh for mesh in meshes if color_baking.is_needed(mesh.copy.data.materials)]
    texel = color_baking.texel_size([mesh.copy for mesh in meshes]) if baked else 0
    for mesh in baked:
        color_baking.bake(mesh.copy, mesh.rest, texel)
    rigs = {original: _armature(bones) for original, bones in skeletons.items()}
    for copy, owner, _ in meshes:
        matrix = to_file @ copy.matrix_world
        copy.data.transform(matrix)
        if matrix.is_negative:
            copy.data.flip_normals()
        copy.matrix_world = Matrix()
        if rig := rigs.get(originals.armature_of(owner)):
            _bind(copy, owner, rig)


def _armature(bones: list[_Bone]) -> Object:
    rig = bpy.data.objects.new("Armature", bpy.data.armatures.new("Armature"))
    with modes.edit_bones(rig) as edited:
        for bone in bones:
            made = edited.new(bone.name)
            made.head = bone.head
            made.tail = bone.tail
            if made.length < _SHORTEST_BONE * max(bone.head.length, 1):
                made.tail.z += 2 * _SHORTEST_BONE * max(bone.head.length, 1)
        for bone in bones:
            edited[bone.name].parent = edited[bone.parent] if bone.parent else None
    modes.link(rig)
    return rig


def _bind(copy: Any, owner: Object, rig: Object) -> None:
    held = originals.bone_child(owner)
    if held and not any(modifier.type == "ARMATURE" for modifier in owner.modifiers):
        copy.vertex_groups.clear()
        copy.vertex_groups.new(name=held.parent_bone).add(np.arange(len(copy.data.vertices)).tolist(), 1, "REPLACE")
    copy.parent = rig
    copy.modifiers.new("Armature", "ARMATURE").object = rig


def _export(path: Path) -> None:
    try:
        bpy.ops.export_scene.gltf(
            filepath=str(path),
            export_format="GLB",
            use_active_scene=True,
            export_animations=False,
            export_current_frame=True,
            export_normals=False,
            export_morph=False,
            export_all_vertex_colors=False,
        )
    except RuntimeError as error:
        raise Failure(f"Blender could not export the meshes: {str(error).strip().splitlines()[-1]}") from error
