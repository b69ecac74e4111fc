"""Harmonics, normals and `uncompensated` go through the scene, and Gaussians that are not flat look right in it."""

import json
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from support import NATIVE, cloud_of, in_backend, ops, pixels, psnr, rendered, select, store, stored

_SCANNED = f"""
sys.path.append({str(Path(__file__).parents[1])!r})
import scanlike
model = ss.load_model()
avatar = model.generate(5).without("dress").without("hat").wear(model.piece("short_crop"))
ss.simplify(scanlike.with_scanned(avatar, "top", "bottom"), 4000).save(sys.argv[1])
"""
_READ_BACK = """
import gsply
from shellsplat.core import harmonics, rotations
first, last = (ss.load_avatar(path).piece("top") for path in sys.argv[1:3])
assert "painted" in last.overrides and "normal" not in last.overrides
for name, values in first.gaussians.attributes.items():
    assert np.array_equal(values, last.gaussians.attributes[name]), name
posed = ss.load_avatar(sys.argv[2]).posed(ss.POSES["relaxed"])
in_file = rotations.multiply(rotations.from_degrees(x=90), posed.quats)
print(np.abs(gsply.plyread(sys.argv[3]).shN - harmonics.world_coefficients(posed.attributes, in_file)).mean())
"""


@pytest.fixture(scope="module")
def scanned_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("scanned") / "a.npz"
    in_backend(_SCANNED, path)
    return path


@pytest.fixture
def rig(scanned_file):
    ops.import_avatar(filepath=str(scanned_file))
    return bpy.context.active_object


def test_they_survive_edits_and_reach_exports(rig, scanned_file, tmp_path):
    cloud = cloud_of(rig)
    albedo = stored(cloud, "albedo", "color", 4)
    albedo[::5, :3] = (1, 0, 1)
    store(cloud, "albedo", albedo, "color")
    ops.edit(uid=cloud.session_uid, edits=json.dumps({"wear": [], "remove": [], "colors": {"shoes": "#ff0000"}}))
    ops.export_avatar(filepath=str(tmp_path / "b.npz"))
    ops.export_splats(filepath=str(tmp_path / "b.ply"))
    assert float(in_backend(_READ_BACK, scanned_file, tmp_path / "b.npz", tmp_path / "b.ply")) < 1e-3


def test_f12_shows_harmonics_through_an_applied_mirror(rig, scene, tmp_path):
    ops.add_camera()
    scene.shellsplat.lit = True
    bpy.ops.object.light_add(type="SUN", rotation=(1, 0.5, 0))
    select(rig, *rig.children)
    for bone in rig.pose.bones:  # Blender does not mirror the pose of bones that it mirrors
        bone.matrix_basis = Matrix()
    rig.scale.x = -1
    mirrored = rendered(tmp_path / "mirrored.png", "SHELLSPLAT")
    bpy.ops.object.transform_apply()
    assert psnr(rendered(tmp_path / "applied.png", "SHELLSPLAT"), mirrored) > 40
    attributes = cloud_of(rig).data.attributes
    attributes.remove(attributes["harmonics0"])
    assert psnr(rendered(tmp_path / "matt.png", "SHELLSPLAT"), mirrored) < 35


@pytest.mark.skipif(not NATIVE, reason="Blender reads splats from 5.3")
def test_blender_reads_the_harmonics_of_an_export(rig, tmp_path):
    ops.add_camera()
    ops.render(filepath=str(tmp_path / "avatar.png"))
    ops.export_splats(filepath=str(tmp_path / "a.ply"))
    cloud_of(rig).hide_render = True
    bpy.ops.wm.ply_import(filepath=str(tmp_path / "a.ply"), forward_axis="Z", up_axis="NEGATIVE_Y")
    assert psnr(rendered(tmp_path / "imported.png", "SHELLSPLAT"), pixels(tmp_path / "avatar.png")) > 35


def test_a_crowd_carries_its_guests_harmonics(addon, rig, tmp_path):
    settings = {"count": 1, "seed": 0, "spacing": 1.3, "templates": 0, "motions": {"idle": 1}, "finest": 1500}
    crowd = addon("jobs").complete(addon("workflows.crowds").scatter(guests=[cloud_of(rig)], **settings))
    bpy.data.batch_remove([rig, *rig.children])
    ops.add_camera()
    shiny = rendered(tmp_path / "shiny.png", "SHELLSPLAT")
    library = addon("scene.crowds").helpers(crowd)[0]
    store(library, "harmonics0", np.zeros(len(library.data.points), "i4"), "value")
    assert psnr(rendered(tmp_path / "duller.png", "SHELLSPLAT"), shiny) < 40


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_cycles_draws_solid_gaussians_from_any_side_and_lights_them_by_their_normals(kind, addon, scene, tmp_path):
    clouds = addon("scene.clouds")
    solid = bpy.data.objects.new("Solid", clouds.new("Solid", 1))
    clouds.write(solid.data, "scale", "FLOAT_VECTOR", np.array([[0.02, 0.1, 0.3]]))
    clouds.write(solid.data, "rotation", "QUATERNION", np.array([[0.9, 0.1, 0.3, 0.3]]))
    clouds.write(solid.data, "albedo", "FLOAT_COLOR", np.array([[1, 1, 1, 0.8]]))
    clouds.write(solid.data, "own_normal", "FLOAT_VECTOR", np.array([[0, -1, 0]]))
    if NATIVE:
        solid.data.type = "GAUSSIAN_SPLAT"
        clouds.write(solid.data, "radiance:base", "FLOAT4", np.array([[1.77, 1.77, 1.77, 0.8]]))
    scene.collection.objects.link(solid)
    addon("scene.materials").apply(solid, scene, True, NATIVE)
    bpy.ops.object.camera_add(location=(0, -3, 0), rotation=(np.pi / 2, 0, 0))
    scene.camera = bpy.context.active_object
    scene.camera.data.type = kind
    scene.camera.data.ortho_scale = 2
    scene.render.resolution_percentage = 50
    bpy.ops.object.light_add(type="SUN", rotation=(np.pi / 2, 0, 0))
    bpy.context.active_object.data.energy = 2
    scene.shellsplat.lit = True
    found, wanted = (rendered(tmp_path / f"{engine}.png", engine) for engine in ("CYCLES", "SHELLSPLAT"))
    blocks = (found - wanted)[..., 3].reshape(12, 8, 8, 8).sum(axis=(1, 3))  # Cycles takes each splat by chance
    assert np.abs(blocks).sum() < 0.2 * wanted[..., 3].sum()
    middle = wanted[..., 3] > 0.5
    assert found[middle, :3].mean() == pytest.approx(wanted[middle, :3].mean(), abs=0.05)
