"""Bakes materials that a glTF file cannot express into an image, with Cycles."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Image, Material, Object

from ..errors import Failure
from . import affine, clouds, current, modes, shaders
from .clouds import Array

_ATLAS = "Shellsplat atlas"
_TEXELS_ACROSS = 1100  # the meshes together
_STRAYS = 0.02  # the share of vertices at each end that do not count towards their size, such as a floor's
_FILLED = 0.5  # the share of an atlas that faces cover
_SIDES = (64, 2048)  # pixels
_MARGIN = 3  # pixels around each island
_LEAST_ALPHA = 1e-3


def is_needed(materials: Sequence[Material | None]) -> bool:
    return not all(map(shaders.is_exportable, materials))


def texel_size(copies: Sequence[Object]) -> float:
    """In the world, whatever its unit."""
    points = np.vstack([_positions(copy) for copy in copies])
    return float(np.ptp(np.quantile(points, (_STRAYS, 1 - _STRAYS), axis=0), axis=0).max()) / _TEXELS_ACROSS


def bake(copy: Any, rest: Array | None, texel: float) -> None:
    """Gives a mesh in a temporary scene materials that show the same colours, and that can be exported.

    `rest` [V, 3] are its vertices before any deformation, which generated texture coordinates go by.
    """
    mesh = copy.data
    materials = list(mesh.materials)
    slots = [slot for slot, material in enumerate(materials) if not shaders.is_exportable(material)]
    indices = np.empty(len(mesh.polygons), np.int32)
    mesh.polygons.foreach_get("material_index", indices)
    chosen = np.isin(indices, slots)
    if not chosen.any():
        return
    side = int(np.clip(math.sqrt(_area(copy, chosen) / _FILLED) / max(texel, 1e-12), *_SIDES))
    _unwrap(copy, chosen, side)
    posed = clouds.read(mesh, "position")
    if rest is not None:
        clouds.write(mesh, "position", "FLOAT_VECTOR", rest)
        copy.shape_key_add()
        key = copy.shape_key_add()
        key.data.foreach_set("co", posed.ravel())
        key.value = 1
    pixels = _emitted(copy, materials, slots, side, as_alpha=False)
    is_clear = {slot: shaders.may_be_clear(materials[slot]) for slot in slots}
    pixels[:, 3] = _emitted(copy, materials, slots, side, as_alpha=True)[:, 0] if any(is_clear.values()) else 1
    copy.shape_key_clear()
    clouds.write(mesh, "position", "FLOAT_VECTOR", posed)
    image = _straight_image(pixels, side)
    for slot, material in enumerate(materials):
        mesh.materials[slot] = (
            _showing(image, shaders.is_unlit(material), is_clear[slot]) if slot in slots else material
        )


def _positions(copy: Any) -> Array:
    return affine.transformed(np.array(copy.matrix_world), clouds.read(copy.data, "position"))


def _area(copy: Any, chosen: Array) -> float:
    areas = np.empty(len(chosen), np.float32)
    copy.data.polygons.foreach_get("area", areas)
    return float(areas[chosen].sum()) * abs(copy.matrix_world.determinant()) ** (2 / 3)


def _unwrap(copy: Any, chosen: Array, side: int) -> None:
    """Lays the chosen faces side by side in a new UV map. The one that materials read by default stays so."""
    layers = copy.data.uv_layers
    if not layers:
        layers.new().uv.foreach_set("vector", np.zeros(2 * len(copy.data.loops), np.float32))
    atlas = layers.new(name=_ATLAS, do_init=False)
    if atlas is None:
        raise Failure(f"{copy.name} has no room for another UV map, which baking its material needs")
    atlas.uv.foreach_set("vector", np.zeros(2 * len(copy.data.loops), np.float32))
    layers.active = atlas
    tools: Any = current.scene().tool_settings
    tools.mesh_select_mode = (False, False, True)
    modes.work_on(copy, "EDIT")
    bpy.ops.mesh.reveal()
    bpy.ops.mesh.select_all(action="DESELECT")
    modes.leave_mode()
    copy.data.polygons.foreach_set("select", chosen)
    modes.enter_mode("EDIT")
    bpy.ops.uv.smart_project(margin_method="ADD", island_margin=_MARGIN / side)
    modes.leave_mode()


def _emitted(copy: Any, materials: list[Material], slots: list[int], side: int, as_alpha: bool) -> Array:
    """[side * side, 4] linear."""
    scene: Any = current.scene()
    if not hasattr(scene, "cycles"):
        raise Failure("Enable the Cycles add-on, which bakes the materials")
    scene.render.engine = "CYCLES"
    scene.cycles.samples = 1
    scene.cycles.use_denoising = False
    target = bpy.data.images.new("Baked", side, side, float_buffer=True)
    for slot, material in enumerate(materials):
        twin: Any = shaders.glowing(material, as_alpha) if slot in slots else shaders.empty_material()[0]
        twin.cycles.emission_sampling = "NONE"
        node = twin.node_tree.nodes.new("ShaderNodeTexImage")
        node.image = target
        twin.node_tree.nodes.active = node
        copy.data.materials[slot] = twin
    bpy.ops.object.bake(type="EMIT", uv_layer=_ATLAS, margin=_MARGIN, margin_type="EXTEND")
    return pixels_of(target)


def pixels_of(image: Any) -> Array:
    """[height * width, 4], from the bottom row."""
    pixels = np.empty((image.size[0] * image.size[1], image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels


def _straight_image(pixels: Array, side: int) -> Image:
    """From linear colours that are multiplied by their alpha."""
    linear = (pixels[:, :3] / pixels[:, 3:].clip(_LEAST_ALPHA)).clip(0, 1)
    pixels[:, :3] = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    image: Any = bpy.data.images.new("Baked", side, side, alpha=True)
    image.pixels.foreach_set(pixels.clip(0, 1).ravel())
    return image


def _showing(image: Image, is_unlit: bool, is_clear: bool) -> Material:
    material, t = shaders.empty_material()
    texture = t.outputs("ShaderNodeTexImage", t("ShaderNodeUVMap", uv_map=_ATLAS), image=image, extension="EXTEND")
    if not is_unlit:
        surface = t("ShaderNodeBsdfPrincipled", Base_Color=texture["Color"], Alpha=texture["Alpha"] if is_clear else 1)
    elif is_clear:
        surface = t("ShaderNodeMixShader", texture["Alpha"], t("ShaderNodeBsdfTransparent"), texture["Color"])
    else:
        surface = texture["Color"]
    t.add("ShaderNodeOutputMaterial", Surface=surface)
    return material
