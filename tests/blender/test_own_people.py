"""Import Person, its corrections, and the artist's own clothes. One import serves them all.

SHELLSPLAT_TEST_PEOPLE=1 adds the slow corrections, and runs everything in Blenders before 5.3 too.
"""

import os
from pathlib import Path

import bpy
import numpy as np
import pytest
from support import (
    NATIVE,
    attribute,
    cloud_of,
    described,
    head_of,
    in_backend,
    in_layer,
    in_world,
    ops,
    select,
    store,
    stored,
)

os.environ["SHELLSPLAT_LIBRARY"] = str(Path(os.environ["BLENDER_USER_RESOURCES"], "library"))
_SCAN = """
model = ss.load_model()
avatar = model.generate(5).without("dress").without("coat").without("hat")
for item in ("crew_tee", "blue_jeans", "short_crop"):
    avatar = avatar.wear(model.piece(item))
ss.export(ss.simplify(avatar, 15000), sys.argv[1], pose=ss.POSES["a_pose"])
"""
_PLACE = (2, 1, 0.5)
_HEADING = 0.7
_INK = (1, 0, 1)
_IS_LONG_RUN = bool(os.environ.get("SHELLSPLAT_TEST_PEOPLE"))
_slow = pytest.mark.skipif(not _IS_LONG_RUN, reason="set SHELLSPLAT_TEST_PEOPLE=1")
pytestmark = [] if NATIVE else [_slow]


@pytest.fixture
def scan(scene):
    """A scene with splats and the avatar that was made from them, as a saved file brings it back."""
    path = Path(os.environ["BLENDER_USER_RESOURCES"], "scan.blend")
    if not path.exists():
        in_backend(_SCAN, path.with_suffix(".ply"))
        bpy.ops.wm.ply_import(filepath=str(path.with_suffix(".ply")))
        bpy.context.active_object.location = _PLACE
        bpy.context.active_object.rotation_euler = (-np.pi / 2, 0, _HEADING)
        assert ops.import_selected() == {"FINISHED"}
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.context.active_object, cloud_of(bpy.context.active_object)


def _distances(points, others):
    """From every hundredth of the points to the nearest of the others."""
    return np.array([np.linalg.norm(others - point, axis=1).min() for point in points[::100]])


def test_the_avatar_takes_the_place_of_the_splats(scan):
    rig, cloud = scan
    original = bpy.data.objects["scan"]
    assert (original.visible_get(), original.hide_render) == (False, True)
    assert np.allclose([*rig.location, rig.rotation_euler.z], [*_PLACE, _HEADING], atol=0.15)
    matrix = np.array(original.matrix_world)
    scanned = stored(original) @ matrix[:3, :3].T + matrix[:3, 3]
    assert _distances(scanned, in_world(cloud)[0]).max() > 0.1  # it stands relaxed
    ops.pose_as_scanned()
    assert np.quantile(_distances(scanned, in_world(cloud)[0]), 0.95) < 0.002
    with pytest.raises(RuntimeError, match="was imported, so no seed"):
        ops.generate(replace=True)
    with pytest.raises(RuntimeError, match="who is not an avatar yet"):
        ops.import_selected()


def test_the_split_is_shown_in_the_viewport_alone(scan):
    _, cloud = scan
    own = attribute(cloud, "albedo", "color", 4)
    ops.color_slots()
    tinted = attribute(cloud, "albedo", "color", 4)
    assert (tinted[in_layer(cloud, "top"), :3].argmax(axis=1) == 2).all()
    assert (tinted[in_layer(cloud, "bottom"), :3].argmax(axis=1) == 1).all()
    assert np.array_equal(tinted[:, 3], own[:, 3])
    assert not cloud.modifiers["Slots"].show_render
    ops.color_slots(enable=False)
    assert np.array_equal(attribute(cloud, "albedo", "color", 4), own)
    ops.select_slot(slot="top")
    assert cloud.mode == "EDIT"
    assert np.array_equal(stored(cloud, ".selection", "value", 1, "?")[:, 0], in_layer(cloud, "top"))


@_slow
def test_a_selection_becomes_a_prop_that_is_kept_on_a_bone_or_dropped(scan):
    rig, cloud = scan
    heights = stored(cloud)[:, 2]
    ops.select_slot(slot="hair")
    store(cloud, ".selection", heights > heights.max() - 0.04, "value")
    ops.reassign(slot="prop")
    (name,) = described(cloud)["origin"]["import"]["props"]
    ops.keep_prop(prop=name, bone="left_wrist")
    before = attribute(cloud)
    rig.pose.bones["left_elbow"].rotation_quaternion = (1, 1, 0, 0)
    assert np.linalg.norm(attribute(cloud) - before, axis=1)[in_layer(cloud, "prop")].min() > 0.1
    ops.drop_prop(prop=name)
    assert not in_layer(cloud, "prop").any()


@_slow
def test_the_body_is_refitted_to_a_moved_joint(scan):
    rig, cloud = scan
    ops.pose_as_scanned()
    before = head_of(rig, "left_knee")
    ops.move_joints()
    rig.data.edit_bones["left_knee"].head.z += 0.04
    ops.refit_joints()
    ops.pose_as_scanned()
    assert (rig.mode, described(cloud)["origin"]["edits"][-1]) == ("OBJECT", "refit")
    assert np.allclose(head_of(rig, "left_knee") - before, (0, 0, 0.04), atol=0.01)


def _bend(rig):
    """So that the rig's, the pelvis's and the spine's moves all count."""
    rig.scale *= 1.5
    rig.pose.bones["pelvis"].location.x = 0.4
    for bone in ("pelvis", "spine1"):
        rig.pose.bones[bone].rotation_quaternion = (1, 0.15, 0.1, 0)


def test_a_mesh_becomes_a_garment_in_the_library(scan, addon):
    rig, cloud = scan
    _bend(rig)
    bpy.context.view_layer.update()
    crown = in_world(cloud)[0][stored(cloud)[:, 2].argmax()]
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.05, location=crown)
    pompom = bpy.context.active_object
    select(pompom, rig)
    ops.make_garment(slot="hat", name="Pompom é")
    radii = np.linalg.norm(in_world(cloud)[0][in_layer(cloud, "hat")] - crown, axis=1)
    assert (described(cloud)["outfit"]["hat"], pompom.visible_get()) == ("Pompom é", False)
    assert np.median(np.abs(radii - 0.05)) < 0.006

    def listed():
        addon("jobs").complete(addon("backend.catalog").fetch_library())
        return {item["name"]: item for item in addon("backend.catalog").entries["library"]}

    select(rig)
    with pytest.raises(RuntimeError, match="already has"):
        ops.keep_in_library(slot="top", name="pompom É")
    ops.keep_in_library(slot="top", name="Tee")
    assert all(Path(item["thumbnail"]).is_file() for item in listed().values())
    ops.wear(item=listed()["Tee"]["key"])
    assert described(cloud)["outfit"]["top"] == "Tee"
    ops.remove_from_library(name="Tee")
    assert list(listed()) == ["Pompom é"]


def _inked(cloud):
    colors = stored(cloud, "albedo", "color", 4)
    return (colors[:, 1] < 0.02) & (colors[:, [0, 2]].min(axis=1) > 0.15)


def test_images_are_printed_where_they_are_placed_and_removed(scan, tmp_path):
    rig, cloud = scan
    image = bpy.data.images.new("Logo", 16, 8)
    image.generated_color = (*_INK, 1)
    image.save(filepath=str(tmp_path / "logo.png"))
    count = len(cloud.data.points)
    ops.print_image(filepath=str(tmp_path / "logo.png"), side="back", width=0.06)
    on_back = stored(cloud)[_inked(cloud)]
    assert np.allclose(np.ptp(on_back, axis=0)[::2], (0.06, 0.03), atol=0.008)
    assert on_back[:, 1].min() > 0
    ops.remove_prints()
    assert (len(cloud.data.points), _inked(cloud).any()) == (count, False)

    _bend(rig)
    ops.add_print_empty(filepath=str(tmp_path / "logo.png"))
    empty = bpy.context.active_object
    empty.empty_display_size = 0.06
    empty.empty_image_offset = (0, 0)
    ops.project_image(slot="top")
    to_empty = np.array(empty.matrix_world.inverted())
    seen = (in_world(cloud)[0][_inked(cloud)] @ to_empty[:3, :3].T + to_empty[:3, 3])[:, :2]
    assert np.allclose([seen.min(axis=0), seen.max(axis=0)], [(0, 0), (0.06, 0.03)], atol=0.004)
    assert not empty.visible_get()


def test_it_joins_a_crowd_and_is_promoted_from_it(scan):
    outfit = described(scan[1])["outfit"]
    ops.crowd(count=2, templates=0, guests=True, finest="3000")
    ops.promote(number=1)
    promoted = cloud_of(bpy.context.active_object)
    assert promoted != scan[1]
    assert described(promoted)["outfit"] == outfit
