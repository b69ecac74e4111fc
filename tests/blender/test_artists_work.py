"""What an artist does to an avatar's points and proxy survives every later edit, and reaches Export Avatar."""

import bpy
import numpy as np
import pytest
from support import (
    attribute,
    cloud_of,
    in_backend,
    in_edit_mode,
    in_layer,
    in_world,
    integers,
    ops,
    person,
    proxy_of,
    select,
    simplified_person,
    store,
    stored,
)

_MOVED, _PAINTED, _COPIED = 1, 2, 3
_MAGENTA = (1, 0, 1)


def _every_edit(rig, donor):
    """Yields after each. None takes the top off."""
    select(rig)
    yield ops.recolor(slot="shoes", color=(1, 0, 0))
    yield ops.wear(item="brogues")
    yield ops.reshape(slider="height", value=0.5)
    select(rig, donor)
    yield ops.redress(region="hair")
    select(rig)
    yield ops.generate(seed=4, replace=True, lock={"upper"})


def _exported(rig, folder):
    select(rig)
    ops.export_avatar(filepath=str(folder / "a.npz"))
    ops.import_avatar(filepath=str(folder / "a.npz"))
    return bpy.context.active_object


def test_edited_points_survive(tmp_path):
    donor, _ = person(5)
    rig, cloud = person(1)
    positions = stored(cloud)
    chest = np.flatnonzero(in_layer(cloud, "top") & (np.abs(positions[:, 2] - 1.2) < 0.04) & (positions[:, 1] < -0.08))
    moved, painted, copied, deleted = np.random.default_rng(0).permutation(chest)[:200].reshape(4, 50)
    marks = np.zeros(len(positions), np.int32)
    for mark, rows in ((_MOVED, moved), (_PAINTED, painted), (_COPIED, copied)):
        marks[rows] = mark
    positions[moved, 1] -= 0.4
    albedo = stored(cloud, "albedo", "color", 4)
    albedo[painted, :3] = _MAGENTA
    store(cloud, "position", positions)
    store(cloud, "albedo", albedo, "color")
    store(cloud, "mark", marks, "value", "INT")
    store(cloud, "is wet", marks > 0, "value", "BOOLEAN")
    store(cloud, "tint", np.float32([0.25, 0.5, 1, 1]) * marks[:, None].clip(0, 1).astype("f4"), "color", "FLOAT_COLOR")
    gone = integers(cloud, "row")[deleted]
    in_edit_mode(cloud, np.isin(np.arange(len(marks)), deleted), bpy.ops.pointcloud.delete)
    in_edit_mode(cloud, integers(cloud, "mark") == _COPIED, bpy.ops.pointcloud.duplicate)
    material = bpy.data.materials.new("Mine")
    cloud.data.materials[0] = material
    cloud.data["note"] = "mine"
    cloud.modifiers.new("Mine", "NODES")
    modifiers = cloud.modifiers.keys()

    def check(cloud):
        marks = integers(cloud, "mark")
        assert np.bincount(marks)[1:].tolist() == [50, 50, 100]
        assert stored(cloud)[marks == _MOVED, 1].max() < -0.35
        assert np.allclose(stored(cloud, "albedo", "color", 4)[marks == _PAINTED, :3], _MAGENTA, atol=0.01)
        assert np.array_equal(stored(cloud, "is wet", "value", 1, "?")[:, 0], marks > 0)
        assert np.all(stored(cloud, "tint", "color", 4)[marks > 0] == (0.25, 0.5, 1, 1))
        assert not np.isin(integers(cloud, "row")[in_layer(cloud, "top")], gone).any()

    for _ in _every_edit(rig, donor):
        check(cloud)
        assert (cloud.data.materials[0], cloud.data["note"], cloud.modifiers.keys()) == (material, "mine", modifiers)
    check(cloud_of(_exported(rig, tmp_path)))

    in_backend("ss.simplify(ss.load_avatar(sys.argv[1]), 60_000).save(sys.argv[1])", tmp_path / "a.npz")
    ops.import_avatar(filepath=str(tmp_path / "a.npz"))
    simplified = cloud_of(bpy.context.active_object)
    marks = integers(simplified, "mark")
    assert len(marks) <= 60_000
    assert set(marks) == {0, _MOVED, _PAINTED, _COPIED}
    assert np.median(stored(simplified)[marks == _MOVED, 1]) < -0.35


def test_work_on_the_proxy_survives(tmp_path):
    donor, _ = person(5)
    rig, cloud = person(1)
    proxy = proxy_of(rig)
    vertices = stored(proxy)
    head = vertices[:, 2] > 1.35
    head &= np.abs(vertices[:, 0]) < 0.15
    hand = np.flatnonzero(vertices[:, 0] > vertices[:, 0].max() - 0.1).tolist()
    vertices[vertices[:, 0] < vertices[:, 0].min() + 0.1, 0] -= 0.5  # a sculpt of the right hand
    store(proxy, "position", vertices)
    for group in proxy.vertex_groups:
        group.remove(hand)
    proxy.vertex_groups["pelvis"].add(hand, 1, "REPLACE")  # the left hand no longer follows its arm
    proxy.shape_key_add(name="Basis")
    key = proxy.shape_key_add(name="Tall")
    key.data.foreach_set("co", (vertices + np.float32([0, 0, 1]) * head[:, None]).ravel())
    key.value = 0.75
    proxy.vertex_groups.new(name="Pin").add(np.flatnonzero(head).tolist(), 0.5, "REPLACE")
    proxy.modifiers.new("Cloth", "CLOTH").show_viewport = False
    pinned = integers(proxy, "vertex")[head]

    def check(cloud):
        posed = attribute(cloud)
        assert posed[in_layer(cloud, "eyes"), 2].min() > 2.1
        assert posed[posed[:, 0] > 0.6, 2].min() > 1
        assert stored(proxy_of(cloud.parent))[:, 0].min() < -1.1
        assert posed[:, 2].min() > -0.05

    check(cloud)
    for _ in _every_edit(rig, donor):
        check(cloud)
        assert proxy.modifiers.keys() == ["Armature", "Cloth"]
        assert proxy.data.shape_keys.key_blocks["Tall"].value == 0.75
        rows = np.flatnonzero(np.isin(integers(proxy, "vertex"), pinned)).tolist()
        assert [proxy.vertex_groups["Pin"].weight(row) for row in rows] == [0.5] * len(pinned)
    ops.wear(item="long_gown")
    assert len(proxy.data.vertices) > len(vertices)  # a skirt needs more of it
    ops.pose(preset="relaxed")  # as an imported one is. The old pose was set on the bones of another body
    twin = _exported(rig, tmp_path)
    check(cloud_of(twin))
    assert np.abs(attribute(cloud_of(twin)) - attribute(cloud)).max() < 1e-3


def test_an_added_and_a_renamed_bone_keep_their_weights():
    rig, cloud = person(1)
    proxy = proxy_of(rig)
    rig.data.bones["head"].name = "Skull"
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bone = rig.data.edit_bones.new("Crest")
    bone.head = (0, 0, 1.5)
    bone.tail = (0, 0, 1.8)
    bone.parent = rig.data.edit_bones["Skull"]
    bpy.ops.object.mode_set(mode="OBJECT")
    heights = stored(proxy)[:, 2]
    proxy.vertex_groups.new(name="Crest").add(np.flatnonzero(heights > heights.max() - 0.05).tolist(), 1, "REPLACE")
    plain = attribute(cloud)
    rig.pose.bones["Crest"].location = (0, 0.4, 0)
    rig.pose.bones["Skull"].rotation_quaternion = (0.9, 0, 0.4, 0)
    before = attribute(cloud)
    assert (before - plain)[:, 2].max() > 0.15
    for color in ((1, 0, 0), (0, 1, 0)):
        ops.recolor(slot="shoes", color=color)
        assert np.abs(attribute(cloud) - before).max() < 1e-3


def test_a_simplified_and_scaled_avatar_exports_as_it_is(tmp_path):
    rig, _ = simplified_person()
    rig.scale = (2, 2, 2)
    bpy.ops.object.transform_apply()
    cloud = cloud_of(rig)
    in_edit_mode(cloud, in_layer(cloud, "hair"), bpy.ops.pointcloud.delete)
    ops.recolor(slot="shoes", color=(1, 0, 0))
    assert not in_layer(cloud, "hair").any()
    before = in_world(cloud)[0]
    assert len(before) <= 4000
    after = in_world(cloud_of(_exported(rig, tmp_path)))[0]
    assert after.shape == before.shape
    assert np.allclose(np.ptp(after, axis=0), np.ptp(before, axis=0), atol=2e-3)


def test_work_that_is_done_during_a_job_is_not_overwritten(addon):
    _, cloud = person(1)
    job = addon("jobs").Job(addon("workflows.avatars").edit(cloud, wear=["brogues"]), "Dressing")
    job.advance(0)
    positions = stored(cloud) + np.float32(0.01)
    store(cloud, "position", positions)
    with pytest.raises(addon("errors").Failure, match="was edited while the job ran"):
        job.advance(30)
    assert np.array_equal(stored(cloud), positions)


def test_separated_points_go_on_following_after_an_edit():
    rig, cloud = person(1)
    in_edit_mode(cloud, in_layer(cloud, "hair"), bpy.ops.pointcloud.separate)
    (hair,) = (child for child in rig.children if child.type == "POINTCLOUD" and child != cloud)
    select(rig)
    ops.pose(preset="sitting")
    before = attribute(hair)
    ops.wear(item="long_gown")
    assert np.abs(attribute(hair) - before).max() < 1e-3
    assert not in_layer(cloud, "hair").any()


def test_refit_shows_the_legs_under_deleted_trousers():
    rig, cloud = person(1)

    def shins():
        return (np.abs(stored(cloud)[:, 2] - 0.3) < 0.05) & in_layer(cloud, "skin")

    in_edit_mode(cloud, in_layer(cloud, "bottom") & (stored(cloud)[:, 2] < 0.5), bpy.ops.pointcloud.delete)
    assert not shins().any()
    select(rig)
    ops.refit()
    assert shins().sum() > 500


def test_an_uneven_scale_reaches_the_exported_avatar(tmp_path):
    rig, cloud = person(1)
    rig.scale = (1.2, 1.2, 0.8)
    bpy.ops.object.transform_apply()
    ops.pose(preset="t_pose")
    twin = cloud_of(_exported(rig, tmp_path))
    ops.pose(preset="t_pose")
    wanted, extent = (np.ptp(in_world(each)[0], axis=0) for each in (cloud, twin))
    assert extent == pytest.approx(wanted, abs=0.02)  # hair and soles keep their thickness


def test_a_figure_that_cannot_follow_its_proxy_is_not_rendered(tmp_path):
    rig, _ = person(1)
    proxy_of(rig).modifiers.new("Subdivision", "SUBSURF")
    with pytest.raises(RuntimeError, match="gained or lost faces"):
        ops.render(filepath=str(tmp_path / "a.png"))
    bpy.data.objects.remove(proxy_of(rig))
    with pytest.raises(RuntimeError, match="lost its proxy"):
        ops.export_splats(filepath=str(tmp_path / "a.ply"))
    ops.refit()
    ops.export_splats(filepath=str(tmp_path / "a.ply"))
    assert [path.name for path in tmp_path.iterdir() if "credits" not in path.name] == ["a.ply"]


def test_ik_keeps_the_pose_of_an_arm_with_a_twist_bone():
    rig, cloud = person(1)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.select = bone.select_head = bone.select_tail = False
    elbow = rig.data.edit_bones["left_elbow"]
    elbow.select = elbow.select_head = elbow.select_tail = True
    bpy.ops.armature.subdivide()
    bpy.ops.object.mode_set(mode="OBJECT")
    ops.pose(preset="hands_on_hips")
    before = attribute(cloud)
    for enable in (True, False):
        ops.ik(enable=enable)
        assert np.abs(attribute(cloud) - before).max() < 0.01
    assert not any(bone.constraints for bone in rig.pose.bones)
