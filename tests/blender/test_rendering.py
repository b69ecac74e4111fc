import json

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from support import (
    NATIVE,
    attribute,
    described,
    in_backend,
    in_world,
    instanced,
    linked,
    ops,
    person,
    pixels,
    psnr,
    rendered,
    select,
    simplified_person,
    store,
)

EEVEE = "BLENDER_EEVEE_NEXT" if bpy.app.version < (5,) else "BLENDER_EEVEE"
_CAMERAS = [
    {"lens": 35},
    {"lens": 80, "shift_x": 0.1, "shift_y": -0.15},
    {"sensor_fit": "VERTICAL", "sensor_height": 30, "shift_x": -0.1},
    {"sensor_fit": "HORIZONTAL", "sensor_width": 20},
    {"type": "ORTHO", "ortho_scale": 3, "shift_y": 0.1},
]


@pytest.mark.parametrize("settings", _CAMERAS)
def test_the_engine_matches_blenders_camera(settings, addon, scene, tmp_path):
    clouds = addon("scene.clouds")
    place = Vector((0.3, 0.2, -0.25))
    dot = bpy.data.objects.new("Dot", clouds.new("Dot", 1))
    clouds.write(dot.data, "scale", "FLOAT_VECTOR", np.full((1, 3), 0.03))
    clouds.write(dot.data, "rotation", "QUATERNION", np.eye(1, 4))
    clouds.write(dot.data, "albedo", "FLOAT_COLOR", np.ones((1, 4)))
    scene.collection.objects.link(dot)
    bpy.ops.object.camera_add(location=(0.5, -5, 0.3), rotation=(1.5, 0.1, 0.05))
    dot.location = place
    scene.camera = bpy.context.active_object
    scene.render.pixel_aspect_x = 1.2
    for name, value in settings.items():
        setattr(scene.camera.data, name, value)
    alpha = rendered(tmp_path / "dot.png", "SHELLSPLAT")[..., 3]
    found = (np.indices(alpha.shape) * alpha).sum(axis=(1, 2)) / alpha.sum() + 0.5
    x, y, _ = world_to_camera_view(scene, scene.camera, place)
    assert np.abs(found - ((1 - y) * 192, x * 128)).max() < 0.1


def test_f12_has_the_backends_colours_and_honours_a_border(scene, tmp_path):
    person(1)
    ops.render(filepath=str(tmp_path / "direct.png"))
    whole = rendered(tmp_path / "f12.png", "SHELLSPLAT")
    assert psnr(whole, pixels(tmp_path / "direct.png")) > 45
    render = scene.render
    render.use_border = True
    render.border_min_x = 0.5
    render.border_min_y = 0.25
    render.border_max_y = 0.75
    assert psnr(rendered(tmp_path / "part.png", "SHELLSPLAT")[48:144, 64:], whole[48:144, 64:]) > 40


def test_depth_and_normal_passes(scene, tmp_path):
    person(1)
    ops.add_camera()
    bpy.context.view_layer.use_pass_z = bpy.context.view_layer.use_pass_normal = True
    settings = scene.render.image_settings
    if hasattr(settings, "media_type"):
        settings.media_type = "MULTI_LAYER_IMAGE"
    settings.file_format = "OPEN_EXR_MULTILAYER"
    scene.render.engine = "SHELLSPLAT"
    scene.render.filepath = str(tmp_path / "a.exr")
    bpy.ops.render.render(write_still=True)
    code = """import OpenEXR, json
parts = OpenEXR.File(sys.argv[1], separate_channels=True).parts
print(json.dumps({name: float(each.pixels[65, 64]) for part in parts for name, each in part.channels.items()}))"""
    chest = json.loads(in_backend(code, tmp_path / "a.exr"))
    assert chest["ViewLayer.Combined.A"] > 0.95
    assert 0.05 < -scene.camera.location.y - chest["ViewLayer.Depth.Z"] < 0.3
    assert chest["ViewLayer.Normal.Y"] < -0.8


@pytest.mark.parametrize("engine", ["SHELLSPLAT", "CYCLES", EEVEE])
def test_a_sun_lights_the_side_that_faces_it(engine, scene, tmp_path):
    simplified_person()  # for EEVEE without a GPU
    ops.add_camera()
    scene.render.resolution_percentage = 50
    bpy.ops.object.light_add(type="SUN", rotation=(0, 1.3, -0.3))
    bpy.context.active_object.data.energy = 3
    unlit = rendered(tmp_path / "unlit.png", engine)
    scene.shellsplat.lit = True
    lit = rendered(tmp_path / "lit.png", engine)
    solid = unlit[..., 3] > 0.9
    left, right = (
        lit[:, half][solid[:, half], :3].mean() / unlit[:, half][solid[:, half], :3].mean() for half in np.s_[:32, 32:]
    )
    assert right > 1.3 * left
    assert right > 0.5


@pytest.mark.parametrize("engine", ["CYCLES", EEVEE])
def test_an_avatar_casts_a_shadow_among_ordinary_objects(engine, scene, tmp_path):
    if engine == EEVEE:
        simplified_person()
        scene.shellsplat.lit = True  # whose material leaves some splats out of shadows
    else:
        person(1)
    ops.add_camera()
    bpy.ops.mesh.primitive_plane_add(size=10, location=(0, 0.5, 0), rotation=(np.pi / 2, 0, 0))
    bpy.ops.object.light_add(type="SUN", rotation=(np.pi / 2, 0, 0.75))
    wall = rendered(tmp_path / "a.png", engine)[60:90, :, :3]
    assert wall[:, 12:24].mean() < 0.5 * wall[:, -12:].mean()


def test_turntable_video_and_sequences(scene, tmp_path):
    person(1)
    scene.frame_end = 4
    ops.turntable()
    ops.render(filepath=str(tmp_path / "turn.mp4"), credits=True)
    ops.render(filepath=str(tmp_path / "turn_##.exr"), animation=True)
    code = "import av; print(len(list(av.open(sys.argv[1]).decode(video=0))))"
    assert in_backend(code, tmp_path / "turn.mp4").strip() == "4"
    front, side, back, _ = (pixels(tmp_path / f"turn_0{frame}.exr")[..., 3].sum() for frame in (1, 2, 3, 4))
    assert side < 0.8 * min(front, back)
    assert "CC" in (tmp_path / "turn.credits.txt").read_text("utf-8")
    assert scene.frame_current == 1


def test_splat_exports_are_read_back_by_blender(scene, tmp_path):
    rig, cloud = person(1)
    person(5)
    rig.location = (1, 2, 0)
    rig.scale = (2, 2, 2)
    scene.frame_end = 2
    select(rig)
    wanted = attribute(cloud) * 2 + (1, 2, 0)
    ops.export_splats(filepath=str(tmp_path / "a.ply"), selected=True, animation=True)
    ops.export_splats(filepath=str(tmp_path / "a.glb"), selected=True)
    ops.export_splats(filepath=str(tmp_path / "a.spz"), selected=True)
    names = ["a.credits.txt", "a.glb", "a.spz", "a0001.ply", "a0002.ply"]
    assert sorted(path.name for path in tmp_path.iterdir()) == names
    readers = [
        lambda: bpy.ops.wm.ply_import(filepath=str(tmp_path / "a0002.ply"), forward_axis="Z", up_axis="NEGATIVE_Y")
    ]
    if NATIVE:
        readers.append(lambda: bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb")))
        readers.append(lambda: bpy.ops.wm.spz_import(filepath=str(tmp_path / "a.spz")))
    for read in readers:
        read()
        imported = bpy.context.selected_objects[0]
        points = attribute(imported)
        matrix = np.array(imported.matrix_world)
        assert np.abs(points @ matrix[:3, :3].T + matrix[:3, 3] - wanted).max() < 1e-3
        if NATIVE:
            assert imported.data.type == "GAUSSIAN_SPLAT"
            assert np.allclose(
                np.sort(attribute(imported, "scale")), 2 * np.sort(attribute(cloud, "scale")), rtol=0.04, atol=5e-5
            )


def test_a_sun_replaces_the_baked_daylight_and_is_not_clipped(scene, tmp_path):
    _, cloud = simplified_person()
    bpy.ops.object.light_add(type="SUN", rotation=(np.pi / 2, 0, 0))
    bpy.context.active_object.data.energy = 30
    scene.shellsplat.lit = True
    ops.render(filepath=str(tmp_path / "shaded.exr"))
    shaded = pixels(tmp_path / "shaded.exr")
    assert shaded[..., :3].max() > 3

    occlusion = 1 - attribute(cloud, "baked_shade", "value", 1, "i1") / 127
    assert occlusion.min() < 0.7
    colors = attribute(cloud, "albedo", "color_srgb", 4)
    colors[:, :3] /= occlusion.clip(0.1)
    store(cloud, "albedo", colors.clip(0, 1), "color_srgb")
    cloud.data.attributes.remove(cloud.data.attributes["baked_shade"])
    ops.render(filepath=str(tmp_path / "plain.exr"))
    dimmed = (0.1, 0.1, 0.1, 1)
    assert psnr(shaded * dimmed, pixels(tmp_path / "plain.exr") * dimmed) > 45


def _assert_in_view(scene, cloud, frames, offset=(0, 0, 0)):
    for frame in frames:
        scene.frame_set(frame)
        points = in_world(cloud)[0][::10] + offset
        places = np.array([world_to_camera_view(scene, scene.camera, Vector(point))[:2] for point in points])
        assert 0 < places.min() < places.max() < 1, frame


def test_cameras_hold_a_whole_kick_and_a_seated_figure(scene, tmp_path):
    rig, cloud = simplified_person()
    rig.rotation_euler.z = 1
    scene.render.resolution_x = 64
    ops.pose(preset="sitting")
    scene.frame_end = 4
    ops.turntable()
    _assert_in_view(scene, cloud, range(1, 5))

    select(rig)
    ops.animate(motion="kick")
    scene.frame_end = round(rig.animation_data.action.frame_range[1])
    scene.frame_step = 6
    frames = range(1, scene.frame_end, 6)
    for add in (ops.add_camera, lambda: ops.render(filepath=str(tmp_path / "a.mp4"))):
        scene.frame_set(1)
        scene.camera = None
        add()
        _assert_in_view(scene, cloud, frames)


def test_a_linked_avatar_in_an_instanced_collection_is_framed_and_credited(scene, tmp_path):
    rig, cloud = simplified_person()
    title = described(cloud)["pieces"]["shoes"]["credits"][0]["title"]
    ops.render(filepath=str(tmp_path / "local.png"), credits=False)
    scene.camera = None
    collection = bpy.data.collections.new("Person")
    for member in (rig, *rig.children):
        collection.objects.link(member)
    instance = instanced(scene, linked(collection, tmp_path / "library.blend"))
    instance.location = (5, 3, 0)
    instance.rotation_euler.z = np.pi
    ops.add_camera()
    ops.render(filepath=str(tmp_path / "linked.png"))
    assert psnr(pixels(tmp_path / "local.png"), pixels(tmp_path / "linked.png")) > 35
    assert title in (tmp_path / "linked.credits.txt").read_text("utf-8")
    assert not (tmp_path / "local.credits.txt").exists()
