import lzma
from pathlib import Path

import bpy
import numpy as np
import pytest
from support import (
    PACKAGE,
    assert_posed_as_in_backend,
    attribute,
    cloud_of,
    described,
    generate,
    head_of,
    in_backend,
    in_layer,
    ops,
    person,
    pixels,
    select,
    stored,
)


def test_changing_an_avatar_keeps_its_animation_and_locks(scene):
    rig, cloud = person(1)
    ops.animate(motion="wave")
    scene.frame_set(10)
    action = rig.animation_data.action
    before = described(cloud)
    ops.generate(seed=3, replace=True, lock={"upper", "shoes"})
    after = described(cloud)
    assert rig.animation_data.action == action
    assert after["shape"] != before["shape"]
    assert [after["pieces"][slot] == before["pieces"][slot] for slot in ("top", "shoes", "skin")] == [True, True, False]
    assert np.linalg.norm(attribute(cloud) - head_of(rig, "right_wrist"), axis=1).min() < 0.04
    assert head_of(rig, "right_wrist")[2] > 1.2
    assert (len(bpy.data.pointclouds), sum("source" in mesh.name for mesh in bpy.data.meshes)) == (1, 1)


def test_blend_and_variation_are_passed_on():
    _, cloud = generate(1, blend_seed=2, blend=0.25, variation_seed=3, variation=0.5, truncation=0.9)
    origin = described(cloud)["origin"]
    assert (origin["blend"], origin["vary"], origin["truncation"]) == ([2, 0.25], [3, 0.5], 0.9)


def test_wear_recolor_reshape_and_take_off():
    rig, cloud = person(5)
    height = head_of(rig, "head")[2]
    ops.wear(item="winter_coat")
    ops.recolor(slot="coat", color=(1, 0, 0), pattern="stripes")
    ops.reshape(slider="height", value=1)
    assert described(cloud)["colors"]["coat"] == "#ff0000"
    assert head_of(rig, "head")[2] > height + 0.03
    ops.take_off(slot="coat")
    assert "coat" not in described(cloud)["outfit"]
    with pytest.raises(RuntimeError, match="cannot go without its top"):
        ops.take_off(slot="top")


def test_sliders_and_swatches_gather_into_one_edit(addon, monkeypatch):
    _, cloud = person(5)
    editing = addon("editing")
    monkeypatch.setattr(editing, "_PAUSE", 0)
    editing.control("weight").signed = 0.5
    editing.control("top").color = (0, 1, 0)
    assert editing.control("weight").signed == 0.5 != described(cloud)["shape"]["weight"]
    while editing.flush():
        pass
    assert (described(cloud)["shape"]["weight"], described(cloud)["colors"]["top"]) == (0.5, "#00ff00")


def test_own_makehuman_asset(shared):
    _, cloud = person(5)
    asset = next(shared.glob("wardrobe/**/fedora*.mhclo"))
    ops.wear_asset(filepath=str(asset), slot="hat")
    assert described(cloud)["outfit"]["hat"] == asset.stem


def test_layers_and_shells_show_alone():
    _, cloud = person(1)
    everything = len(attribute(cloud))
    ops.isolate(layer="hair")
    assert attribute(cloud)[:, 2].min() > 1
    ops.isolate(shell=2)
    assert set(attribute(cloud, "shell", "value", 1, "i4").flat) == {2}
    ops.isolate()
    assert len(attribute(cloud)) == everything


def test_one_gives_to_many():
    rigs, clouds = zip(*map(person, (1, 5, 1)))
    select(rigs[0])
    ops.wear(item="over_knee_boots")
    select(*rigs)
    with pytest.raises(RuntimeError, match="exactly two"):
        ops.redress(region="shoes")
    ops.redress(region="shoes", mode="GIVE")
    assert [described(cloud)["outfit"]["shoes"] for cloud in clouds] == 3 * ["over_knee_boots"]


def test_a_gown_takes_sleeves_and_feet_and_stays_whole():
    donor, _ = person(5)
    ops.wear(item="cable_sweater")
    ops.recolor(slot="top", color=(0, 0, 1))
    rig, cloud = person(1)
    ops.wear(item="long_gown")
    select(rig, donor)
    for region in ("arms", "feet"):
        ops.redress(region=region)
    points = stored(cloud)
    albedo = stored(cloud, "albedo", "color", 4)
    on_arms = (np.abs(points[:, 0]) > 0.3) & (points[:, 2] > 1)
    assert (albedo[on_arms, 2] > 4 * albedo[on_arms, 0]).sum() > 1000
    assert (in_layer(cloud, "dress") & (np.abs(points[:, 2] - 0.8) < 0.1)).sum() > 1000


def test_redress_by_body_part_and_by_selected_points():
    other, _ = person(5)
    ops.recolor(slot="top", color=(0, 0, 1))
    rig, cloud = person(1)
    ops.recolor(slot="top", color=(1, 0, 0))
    select(cloud, other)
    with pytest.raises(RuntimeError, match="Select some"):
        ops.redress(region="selection")
    points = attribute(cloud)
    chosen = (points[:, 0] > 0) & (points[:, 2] > 0.95) & (points[:, 2] < 1.35)
    cloud.data.attributes.new(".selection", "BOOLEAN", "POINT").data.foreach_set("value", chosen)
    ops.redress(region="selection")
    points = attribute(cloud)
    albedo = attribute(cloud, "albedo", "color", 4)
    chest = (np.abs(points[:, 2] - 1.15) < 0.05) & (np.abs(np.abs(points[:, 0]) - 0.08) < 0.03)
    chest &= in_layer(cloud, "top")
    red = albedo[:, 0] > 2 * albedo[:, 2]
    assert red[chest & (points[:, 0] > 0)].mean() < 0.1 < 0.9 < red[chest & (points[:, 0] < 0)].mean()
    select(rig, other)
    ops.redress(region="legs")
    assert described(cloud)["origin"]["edits"][-1] == "redress legs"


def test_avatar_file_goes_out_and_comes_back(tmp_path):
    _, cloud = generate(9)
    path = tmp_path / "ünï code" / "a.npz"
    ops.export_avatar(filepath=str(path))
    assert int(in_backend("print(len(ss.load_avatar(sys.argv[1]).posed()))", path)) == len(attribute(cloud))
    ops.import_avatar(filepath=str(path))
    assert np.array_equal(attribute(cloud_of(bpy.context.active_object)), attribute(cloud))
    assert sum(each.type == "POINTCLOUD" for each in bpy.context.scene.objects) == 2


def test_gallery_draws_a_page(addon, monkeypatch):
    gallery = addon("gallery")
    monkeypatch.setattr(gallery, "PAGE", 2)
    gallery.icons(40, 0.7)
    while not gallery._job.advance(1):
        pass
    pictures = [np.array(preview.image_pixels_float) for preview in gallery._previews.values()]
    assert len(pictures) == 2
    assert pictures[0].size == 256 * 256 * 4
    assert np.abs(pictures[0] - pictures[1]).mean() > 0.01


def test_preview_makes_a_packed_image(tmp_path):
    person(1)
    ops.preview()
    (image,) = (image for image in bpy.data.images if image.packed_file)
    (tmp_path / "a.png").write_bytes(image.packed_file.data)
    assert pixels(tmp_path / "a.png")[..., 3].mean() > 0.1


def test_an_imported_checkpoint_generates_poses_and_redresses(shared, tmp_path, addon):
    (tmp_path / "a.pkl").write_bytes(lzma.decompress((shared / "gsm-golden/network-snapshot.pkl.xz").read_bytes()))
    ops.import_checkpoint(filepath=str(tmp_path / "a.pkl"))
    try:
        rig, cloud = generate(1)
        assert_posed_as_in_backend(rig, addon, tmp_path)
        other, _ = generate(2)
        select(rig, other)
        ops.redress(region="upper")
        ops.animate(motion="walk")
        ops.render(filepath=str(tmp_path / "a.png"))
    finally:
        addon("preferences").current().model = ""
    assert (described(cloud)["sources"].count(-1), len(attribute(cloud))) == (24, 4000)  # the rest are helper bones
    assert pixels(tmp_path / "a.png")[..., 3].mean() > 0.02


_WHOLE_MODEL = """
import pathlib
sys.path.append(sys.argv[2])
import smpl_files
from shellsplat.gsm.model_file import write_gsm_model
from shellsplat.gsm.training.config import PRESETS
from shellsplat.gsm.blank import blank_model
folder = pathlib.Path(sys.argv[1])
np.savez(folder / "body.npz", **smpl_files.arrays(55))
body = ss.load_smpl(folder / "body.npz")
write_gsm_model(folder, blank_model(body.linear, body.face_uvs, PRESETS["small"].network, 4000, "offsets", 0.04))
model = ss.load_model(folder)
avatar = model.generate(1, shape={"beta0": 1}).redress(model.generate(2), "upper")
np.save(folder / "sitting.npy", avatar.posed(ss.POSES["sitting"]).means)
"""


def test_a_whole_person_model_on_smpl_x_works_like_any_other(tmp_path):
    in_backend(_WHOLE_MODEL, tmp_path, Path(__file__).parents[1])
    preferences = bpy.context.preferences.addons[PACKAGE].preferences
    preferences.model = str(tmp_path)
    try:
        other, _ = generate(2)
        rig, cloud = generate(1)
        ops.reshape(slider="beta0", value=1)
        select(rig, other)
        ops.redress(region="upper")
        ops.pose(preset="sitting")
        assert len(rig.data.bones) == 55
        assert np.abs(attribute(cloud) - np.load(tmp_path / "sitting.npy")).max() < 0.001
        ops.crowd(count=3, templates=1)
        ops.promote(number=1)
    finally:
        preferences.model = ""
