import json
import os
import subprocess

import bpy
import numpy as np

PACKAGE = "bl_ext.user_default.shellsplat"
NATIVE = bpy.app.version >= (5, 3)
ops = bpy.ops.shellsplat


def generate(seed, **settings):
    """The new avatar's armature and point cloud."""
    assert ops.generate(seed=seed, **settings) == {"FINISHED"}
    rig = bpy.context.active_object
    return rig, cloud_of(rig)


def cloud_of(rig):
    return next(child for child in rig.children if child.type == "POINTCLOUD")


def select(active, *others):
    for each in bpy.context.view_layer.objects:
        each.select_set(each in (active, *others))
    bpy.context.view_layer.objects.active = active


def described(cloud):
    return json.loads(cloud.data["shellsplat_avatar"])


def attribute(cloud, name="position", key="vector", width=3, dtype="f4"):
    data = cloud.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.attributes[name].data
    values = np.empty((len(data), width), dtype)
    data.foreach_get(key, values.ravel())
    return values


def head_of(rig, bone):
    posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array(posed.matrix_world @ posed.pose.bones[bone].head)


def pixels(path):
    """Top row first."""
    image = bpy.data.images.load(str(path))
    values = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(values.ravel())
    return values[::-1]


def rendered(path, engine):
    scene = bpy.context.scene
    scene.render.engine, scene.render.filepath = engine, str(path)
    scene.cycles.samples, scene.cycles.use_denoising, scene.eevee.taa_render_samples = 16, False, 4
    bpy.ops.render.render(write_still=True)
    return pixels(path)


def psnr(a, b):
    covered = np.maximum(a[..., 3], b[..., 3]) > 0.5
    first, second = (image[..., :3] * image[..., 3:] + 0.5 * (1 - image[..., 3:]) for image in (a, b))
    return -10 * np.log10(np.square(first - second)[covered].mean() + 1e-12)


def in_backend(code, *arguments):
    """Runs a script with the backend's interpreter, and returns what it prints."""
    command = [os.environ["SHELLSPLAT_PYTHON"], "-c", f"import sys, numpy as np, shellsplat as ss\n{code}"]
    return subprocess.run([*command, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout
