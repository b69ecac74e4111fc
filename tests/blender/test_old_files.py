"""Avatars of each released .blend data version, as Blender 4.5 saved them."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from support import (
    attribute,
    cloud_of,
    described,
    generate,
    head_of,
    in_edit_mode,
    in_world,
    integers,
    ops,
    psnr,
    rendered,
    select,
    store,
    stored,
)

_FOLDER = Path(__file__).parents[1] / "data" / "version1"


@pytest.fixture
def cloud():
    bpy.ops.wm.open_mainfile(filepath=str(_FOLDER / "scene.blend"))
    return bpy.data.objects["Avatar 3 splats"]


def test_it_plays_untouched_beside_a_new_avatar_and_swaps_clothes_with_it(cloud):
    tree = cloud.modifiers["Pose"].node_group
    other, new = generate(5)
    assert cloud.modifiers["Pose"].node_group == tree != new.modifiers["Pose"].node_group
    assert new.data.materials[0] != cloud.data.materials[0]
    assert np.allclose(attribute(cloud)[::10], np.load(_FOLDER / "scene.npy"), atol=1e-4)
    shoes = [described(each)["outfit"]["shoes"] for each in (cloud, new)]
    select(cloud.parent, other)
    ops.redress(region="shoes", mode="SWAP")
    assert [described(each)["outfit"]["shoes"] for each in (new, cloud)] == shoes
    assert cloud.data["shellsplat_version"] == 2
    assert sorted(child.type for child in cloud.parent.children) == ["MESH", "POINTCLOUD"]
    assert attribute(cloud)[:, 0].min() < -0.3  # still waving


@pytest.mark.parametrize(("version", "lacks"), [(0, ("EEVEE", "normal")), (2, ("normal",))])
def test_a_lit_material_of_an_earlier_version_can_be_switched_off(cloud, version, lacks):
    bpy.context.scene.shellsplat.lit = True
    material = cloud.data.materials[0]
    material["shellsplat_recipe_version"] = version
    nodes = material.node_tree.nodes
    for node in [node for node in nodes if node.parent and any(word in node.parent.label for word in lacks)]:
        nodes.remove(node)
    bpy.context.scene.shellsplat.lit = False
    assert cloud.data.materials[0].name.startswith("Shellsplat Unlit")


def test_a_duplicate_follows_its_own_bones(cloud):
    before = attribute(cloud)
    select(cloud.parent, cloud)
    bpy.ops.object.duplicate()
    twin = bpy.context.active_object
    twin.animation_data_clear()
    twin.pose.bones["spine1"].rotation_quaternion = (0.9, 0.4, 0, 0)
    assert np.abs(attribute(cloud_of(twin)) - before).max() > 0.2
    assert np.array_equal(attribute(cloud), before)


@pytest.mark.parametrize("applied", [False, True])
def test_the_first_edit_keeps_the_picture_and_the_artists_work(applied, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(_FOLDER / "unsimplified.blend"))
    cloud = bpy.data.objects["Avatar splats"]
    rig = cloud.parent
    positions = stored(cloud)
    albedo = stored(cloud, "albedo", "color", 4)
    painted = np.abs(positions[:, 2] - 1.1) < 0.05
    albedo[painted, :3] = (1, 0, 1)
    positions[positions[:, 2].argmax(), 2] += 0.1
    store(cloud, "albedo", albedo, "color")
    store(cloud, "position", positions)
    store(cloud, "mark", painted.astype("i4"), "value", "INT")
    in_edit_mode(cloud, (np.abs(positions[:, 2] - 0.3) < 0.05) & (positions[:, 0] > 0), bpy.ops.pointcloud.delete)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["left_foot"].head.y -= 0.02
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.location = (1, 2, 0) if applied else (0, 0, 0)
    ops.add_camera()
    picture = rendered(tmp_path / "old.png", "SHELLSPLAT")
    means = in_world(cloud)[0]
    foot = head_of(rig, "left_foot")
    if applied:
        select(rig, cloud)
        bpy.ops.object.transform_apply()
    ops.edit(uid=cloud.session_uid, edits='{"colors": {}}')  # which changes nothing
    assert cloud.data["shellsplat_version"] == 2
    assert psnr(rendered(tmp_path / "new.png", "SHELLSPLAT"), picture) > 30
    assert in_world(cloud)[0][:, 2].max() == pytest.approx(means[:, 2].max(), abs=0.005)
    assert np.allclose(head_of(rig, "left_foot"), foot, atol=1e-4)
    assert integers(cloud, "mark").sum() == painted.sum()
    ops.recolor(slot="shoes", color=(1, 0, 0))
    assert np.allclose(stored(cloud, "albedo", "color", 4)[integers(cloud, "mark") == 1, :3], (1, 0, 1), atol=0.01)


@pytest.mark.parametrize(("file", "names"), [("scene", ["Avatar 3", "Avatar 3 splats"]), ("crowd", ["Crowd"])])
def test_appending_brings_no_helpers_into_the_scene(file, names, scene):
    bpy.ops.wm.append(directory=str(_FOLDER / f"{file}.blend/Object"), files=[{"name": name} for name in names])
    assert sorted(scene.objects.keys()) == names
    assert len(attribute(bpy.data.objects[names[-1]])) > 1000


def test_version_2_plays_and_keeps_the_artists_work_through_an_edit():
    folder = _FOLDER.with_name("version2")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "scene.blend"))
    cloud = bpy.data.objects["Avatar splats"]
    saved = np.load(folder / "scene.npy")
    assert cloud.data["shellsplat_version"] == 2
    assert np.allclose(attribute(cloud), saved, atol=1e-4)
    select(cloud)
    ops.recolor(slot="shoes", color=(1, 0, 0))
    assert described(cloud)["colors"]["shoes"] == "#ff0000"
    # It is simplified, so its points are merged anew. A shape key lifts its head, and an action bends an elbow.
    for extreme in (np.min, np.max):
        assert np.allclose(extreme(attribute(cloud), axis=0), extreme(saved, axis=0), atol=0.015)
    assert np.mean(integers(cloud, "mark") == (stored(cloud)[:, 2] > 1.3)) > 0.98
