"""Points follow the proxy mesh, however it is deformed."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from support import (
    assert_posed_as_in_backend,
    attribute,
    in_world,
    ops,
    person,
    proxy_of,
    run_without_addon,
    select,
    store,
    stored,
)

_WITHOUT_ADDON = """
import sys, bpy, numpy as np
from support import attribute
bpy.ops.wm.open_mainfile(filepath=sys.argv[1] + "/cloth.blend")
assert not hasattr(bpy.context.scene, "shellsplat")
for frame in range(1, 6):
    bpy.context.scene.frame_set(frame)
np.save(sys.argv[1] + "/played.npy", attribute(bpy.data.objects[sys.argv[2]]))
"""


def test_the_nodes_deform_as_the_backend_does(tmp_path, addon):
    rig, _ = person(1)
    ops.wear(item="long_gown")
    assert_posed_as_in_backend(rig, addon, tmp_path)


def test_a_shape_key_a_sculpt_and_cloth_move_the_points(scene, tmp_path):
    rig, cloud = person(1)
    proxy = proxy_of(rig)
    before = attribute(cloud)
    head = before[:, 2] > before[:, 2].max() - 0.05
    feet = before[:, 2] < 0.2
    vertices = stored(proxy)

    store(proxy, "position", vertices + np.float32([0, 0, 0.05]))  # the markers too
    assert np.allclose((attribute(cloud) - before)[head | feet], (0, 0, 0.05), atol=0.02)
    store(proxy, "position", vertices + np.float32([0, 0, 0.1]) * (vertices[:, 2:] > 1.3))
    assert np.allclose((attribute(cloud) - before)[head], (0, 0, 0.1), atol=0.01)
    store(proxy, "position", vertices)

    proxy.shape_key_add(name="Basis")
    key = proxy.shape_key_add(name="Forward")
    key.data.foreach_set("co", (vertices - np.float32([0, 0.2, 0])).ravel())
    key.value = 0.5
    assert np.allclose((attribute(cloud) - before)[head], (0, -0.1, 0), atol=0.01)
    key.value = 0

    proxy.vertex_groups.new(name="Pin").add(np.flatnonzero(vertices[:, 2] > 0.4).tolist(), 1, "REPLACE")
    cloth = proxy.modifiers.new("Cloth", "CLOTH")
    cloth.settings.vertex_group_mass = "Pin"
    cloth.settings.quality = 1
    for frame in range(1, 6):
        scene.frame_set(frame)
    moved = attribute(cloud) - before
    assert np.abs(moved[head]).max() < 1e-3
    assert moved[feet, 2].mean() < -0.005

    scene.frame_set(1)
    key.value = 0.5
    ops.recolor(slot="shoes", color=(1, 0, 0))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cloth.blend"))
    run_without_addon(_WITHOUT_ADDON, tmp_path, cloud.name)
    played = np.load(tmp_path / "played.npy")
    assert np.allclose((played - before)[head], (0, -0.1, 0), atol=0.01)
    assert (played - attribute(cloud))[feet, 2].mean() < -0.005


def test_a_scaled_bone_enlarges_its_gaussians():
    rig, cloud = person(1)
    crown = attribute(cloud)[:, 2] > attribute(cloud)[:, 2].max() - 0.04
    before = attribute(cloud, "scale")[crown]
    rig.pose.bones["head"].scale = (3, 3, 3)
    growth = attribute(cloud, "scale")[crown] / before
    assert np.median(growth[:, 0] * growth[:, 1]) == pytest.approx(9, rel=0.1)


def _assert_same_look(cloud, wanted):
    means, covariances = in_world(cloud)
    size = np.ptp(wanted[0], axis=0).max()
    assert np.abs(means - wanted[0]).max() < 2e-4 * size
    errors = np.linalg.norm(covariances - wanted[1], axis=(1, 2)) / np.linalg.norm(wanted[1], axis=(1, 2))
    assert errors.max() < 0.1


@pytest.mark.parametrize(("applied_to", "scale"), [("all", 10), ("armature", 0.5), ("no proxy", 2), ("all", -1)])
def test_an_applied_transform_looks_the_same_before_and_after_an_edit(applied_to, scale, tmp_path):
    rig, cloud = person(1)
    proxy = proxy_of(rig)
    rig.pose.bones["pelvis"].location = (0, 0, 0)  # which Blender does not scale
    rig.location = (3, -2, 1)
    rig.rotation_euler = (0.3, 0, 2)
    rig.scale = (scale, abs(scale), abs(scale))
    if scale < 0:  # Blender does not mirror the pose of bones that it mirrors
        for bone in rig.pose.bones:
            bone.matrix_basis = Matrix()
    wanted = in_world(cloud)
    objects = {"all": [rig, cloud, proxy], "armature": [rig], "no proxy": [rig, cloud]}[applied_to]
    with bpy.context.temp_override(selected_editable_objects=objects):
        bpy.ops.object.transform_apply()
    assert rig.matrix_basis == Matrix()
    _assert_same_look(cloud, wanted)
    ops.recolor(slot="shoes", color=(1, 0, 0))
    ops.pose_mode()
    assert rig.matrix_basis == Matrix()
    _assert_same_look(cloud, wanted)


def test_a_cloud_that_is_moved_alone_stays_whole():
    _, cloud = person(1)
    before = attribute(cloud)
    select(None)
    cloud.location = (0.02, 0, 0)
    assert np.allclose(attribute(cloud), before, atol=1e-5)


def test_a_broken_proxy_is_reported_and_a_deleted_one_comes_back():
    rig, cloud = person(1)
    before = attribute(cloud)
    proxy_of(rig).modifiers.new("Decimate", "DECIMATE").ratio = 0.9
    assert np.array_equal(attribute(cloud), stored(cloud))
    assert "gained or lost faces" in cloud.modifiers["Pose"].node_warnings[0].message
    proxy_of(rig).data.vertices.add(1)
    with pytest.raises(RuntimeError, match="has gained or lost vertices"):
        ops.recolor(slot="shoes", color=(1, 0, 0))
    bpy.data.objects.remove(proxy_of(rig))
    ops.recolor(slot="shoes", color=(1, 0, 0))
    assert np.allclose(attribute(cloud), before, atol=2e-4)
