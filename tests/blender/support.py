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


def proxy_of(rig):
    return next(child for child in rig.children if child.type == "MESH")


def select(active, *others):
    for each in bpy.context.view_layer.objects:
        each.select_set(each in (active, *others))
    bpy.context.view_layer.objects.active = active


def described(cloud):
    return json.loads(cloud.data["shellsplat_avatar"])


def attribute(cloud, name="position", key="vector", width=3, dtype="f4"):
    """As the modifiers leave it."""
    return stored(cloud.evaluated_get(bpy.context.evaluated_depsgraph_get()), name, key, width, dtype)


def stored(owner, name="position", key="vector", width=3, dtype="f4"):
    data = owner.data.attributes[name].data
    values = np.empty((len(data), width), dtype)
    data.foreach_get(key, values.ravel())
    return values


def integers(owner, name):
    return stored(owner, name, "value", 1, "i4")[:, 0]


def store(owner, name, values, key="vector", kind=None):
    """`kind` is the data type of a new attribute."""
    attributes = owner.data.attributes
    (attributes.new(name, kind, "POINT") if kind else attributes[name]).data.foreach_set(key, values.ravel())
    owner.data.update_tag()


def in_layer(cloud, slot):
    return integers(cloud, "layer") == described(cloud)["layers"].index(slot)


def in_edit_mode(cloud, chosen, operator):
    """Runs an operator on some of the points."""
    select(cloud)
    if ".selection" in cloud.data.attributes:
        cloud.data.attributes.remove(cloud.data.attributes[".selection"])
    store(cloud, ".selection", chosen, "value", "BOOLEAN")
    bpy.ops.object.mode_set(mode="EDIT")
    operator()
    bpy.ops.object.mode_set(mode="OBJECT")


def in_world(cloud):
    """The posed means [N, 3] and covariances [N, 3, 3]."""
    means = attribute(cloud)
    matrix = np.array(cloud.matrix_world)
    axes = matrix[:3, :3] @ axes_of(attribute(cloud, "rotation", "value", 4), attribute(cloud, "scale"))
    return means @ matrix[:3, :3].T + matrix[:3, 3], axes @ axes.swapaxes(1, 2)


def axes_of(quats, scales):
    """[N, 3, 3] whose columns are the scaled axes."""
    quats = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    twice_cross = 2 * np.cross(quats[:, None, 1:], np.eye(3))
    rows = np.eye(3) + quats[:, None, :1] * twice_cross + np.cross(quats[:, None, 1:], twice_cross)
    return rows.swapaxes(1, 2) * scales[:, None]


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
    scene.render.engine = engine
    scene.render.filepath = str(path)
    scene.cycles.samples = 16
    scene.cycles.use_denoising = False
    scene.eevee.taa_render_samples = 4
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
