"""Renders source meshes in Cycles for `shellsplat evaluate`. Run it with a Python that has bpy.

The one argument is a folder. Its scene.npz holds meshes and cameras, and it receives pixels.npy.
"""

import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

_SAMPLES = 16
_TRANSPARENT_BOUNCES = 64
_TO_BLENDER_CAMERA = np.diag([1, -1, -1, 1])


def _material(texture: Any) -> Any:
    """Unlit, with the texture's values passed through unconverted."""
    image = bpy.data.images.new("texture", texture.shape[1], texture.shape[0], alpha=True, is_data=True)
    image.alpha_mode = "CHANNEL_PACKED"
    image.pixels.foreach_set(texture[::-1].ravel() / np.float32(255))  # type: ignore[attr-defined]
    material: Any = bpy.data.materials.new("unlit")
    material.use_nodes = True
    material.cycles.emission_sampling = "NONE"
    nodes = material.node_tree.nodes
    link = material.node_tree.links.new
    lookup, clear, mix = (nodes.new(f"ShaderNode{kind}") for kind in ("TexImage", "BsdfTransparent", "MixShader"))
    lookup.image = image
    for source, target in zip((lookup.outputs[1], clear.outputs[0], lookup.outputs[0]), mix.inputs):
        link(source, target)
    link(mix.outputs[0], nodes["Material Output"].inputs[0])
    return material


def main(folder: Path) -> None:
    arrays = np.load(folder / "scene.npz")
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene: Any = bpy.context.scene
    for name in arrays["names"]:
        mesh: Any = bpy.data.meshes.new(name)
        mesh.from_pydata(arrays[f"{name}/vertices"].tolist(), [], arrays[f"{name}/faces"].tolist())
        mesh.uv_layers.new().uv.foreach_set("vector", arrays[f"{name}/uvs"].astype(np.float32).ravel())
        mesh.materials.append(_material(arrays[f"{name}/texture"]))
        scene.collection.objects.link(bpy.data.objects.new(name, mesh))
    scene.camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
    scene.collection.objects.link(scene.camera)
    render = scene.render
    cycles = scene.cycles
    side = int(arrays["side"])
    scene.camera.data.lens = scene.camera.data.sensor_width * float(arrays["focal"]) / side
    render.engine = "CYCLES"
    render.resolution_x = render.resolution_y = side
    render.film_transparent = render.use_persistent_data = True
    render.image_settings.file_format = "OPEN_EXR"
    render.filepath = str(folder / "view.exr")
    cycles.samples = _SAMPLES
    cycles.use_denoising = False
    cycles.transparent_max_bounces = cycles.min_transparent_bounces = _TRANSPARENT_BOUNCES
    views = np.empty((len(arrays["views"]), side, side, 4), np.float32)
    for view, pixels in zip(arrays["views"], views):
        scene.camera.matrix_world = Matrix((np.linalg.inv(view) @ _TO_BLENDER_CAMERA).tolist())
        bpy.ops.render.render(write_still=True)
        bpy.data.images.load(render.filepath).pixels.foreach_get(pixels.ravel())  # type: ignore[attr-defined]
    np.save(folder / "pixels.npy", views[:, ::-1])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
