import json
import os
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np

PACKAGE = "bl_ext.user_default.shellsplat"
NATIVE = bpy.app.version >= (5, 3)
ops = bpy.ops.shellsplat
_SIMPLIFIED = """
model = ss.load_model()
ss.simplify(model.generate(7).wear(model.piece("short_crop")), 4000).save(sys.argv[1])
"""
_POSED = """
avatar = ss.load_avatar(sys.argv[1] + "/a.npz")
for index, quats in enumerate(np.load(sys.argv[1] + "/poses.npy")):
    pose = ss.Pose(dict(zip(avatar.skeleton.names, quats)))
    np.savez(f"{sys.argv[1]}/{index}.npz", **avatar.posed(pose).columns())
"""


def generate(seed, **settings):
    """The new avatar's armature and point cloud."""
    assert ops.generate(seed=seed, **settings) == {"FINISHED"}
    rig = bpy.context.active_object
    return rig, cloud_of(rig)


def person(seed):
    """As `generate`, in a shirt and trousers. Each is made once and appended from then on, which is far quicker."""
    path = Path(os.environ["BLENDER_USER_RESOURCES"], f"person {seed}.blend")
    place = (0.9 * sum(each.type == "POINTCLOUD" for each in bpy.context.scene.objects), 0, 0)
    if path.exists():
        with bpy.data.libraries.load(str(path)) as (stored, loaded):
            loaded.objects = stored.objects
        for member in loaded.objects:
            bpy.context.scene.collection.objects.link(member)
        (rig,) = (member for member in loaded.objects if member.type == "ARMATURE")
    else:
        rig, cloud = generate(seed)
        worn = described(cloud)["outfit"]
        remove = [slot for slot in ("dress", "coat", "hat") if slot in worn]
        edits = {"wear": ["crew_tee", "blue_jeans", "short_crop"], "remove": remove, "colors": {}}
        ops.edit(uid=cloud.session_uid, edits=json.dumps(edits))
        bpy.data.libraries.write(str(path), {rig, *rig.children})
    rig.location = place
    bpy.context.view_layer.update()
    select(rig, *rig.children)
    return rig, cloud_of(rig)


def simplified_person():
    """Of 4,000 Gaussians."""
    path = Path(os.environ["BLENDER_USER_RESOURCES"], "simplified.npz")
    if not path.exists():
        in_backend(_SIMPLIFIED, path)
    ops.import_avatar(filepath=str(path))
    return bpy.context.active_object, cloud_of(bpy.context.active_object)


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


def run_without_addon(code, *arguments):
    """In another Blender, which can import this module."""
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, cwd=Path(__file__).parent)


def _poses(names):
    """Quaternions [P, J, 4]: at rest, turned exactly round, with the legs 70 degrees apart, and two at random."""
    poses = np.tile([1.0, 0, 0, 0], (5, len(names), 1))
    poses[1, 0] = (0, 0, 0, 1)
    for name, sign in (("left_hip", -1), ("right_hip", 1)):
        poses[2, names.index(name)] = (np.cos(np.radians(17.5)), sign * np.sin(np.radians(17.5)), 0, 0)
    poses[3:, :, 1:] = np.random.default_rng(0).normal(0, 0.2, (2, len(names), 3))
    return poses / np.linalg.norm(poses, axis=2, keepdims=True)


def assert_posed_as_in_backend(rig, addon, folder):
    """Of the active avatar."""
    cloud = cloud_of(rig)
    ops.export_avatar(filepath=str(folder / "a.npz"))
    names = [name for name, source in zip(described(cloud)["joints"], described(cloud)["sources"]) if source < 0]
    np.save(folder / "poses.npy", _poses(names))
    in_backend(_POSED, folder)
    for index, quats in enumerate(_poses(names)):
        addon("scene.posing").set_pose(rig, names, {"travel": (0, 0, 0), "quats": dict(zip(names, quats))})
        wanted = np.load(folder / f"{index}.npz")
        rotations = attribute(cloud, "rotation", "value", 4)
        agreement = np.abs((rotations * wanted["quats"]).sum(axis=1)) / np.linalg.norm(rotations, axis=1)
        assert np.linalg.norm(attribute(cloud) - wanted["means"], axis=1).max() < 1e-3
        assert np.degrees(2 * np.arccos(agreement.clip(0, 1))).max() < 1
        assert np.abs(attribute(cloud, "scale") / wanted["scales"] - 1).max() < 0.03


def instanced(scene, collection):
    if collection.name in scene.collection.children:
        scene.collection.children.unlink(collection)
    empty = bpy.data.objects.new("Instance", None)
    empty.instance_type = "COLLECTION"
    empty.instance_collection = collection
    scene.collection.objects.link(empty)
    return empty


def linked(collection, path):
    bpy.data.libraries.write(str(path), {collection})
    name = collection.name
    bpy.data.batch_remove([collection, *collection.objects])
    with bpy.data.libraries.load(str(path), link=True) as (_, loaded):
        loaded.collections = [name]
    return loaded.collections[0]
