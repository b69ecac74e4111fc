"""Image, Video and Export hold what F12 shows, with its credits, and replace nothing that they should not."""

import json

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from support import (
    in_world,
    instanced,
    linked,
    ops,
    pixels,
    rendered,
    select,
    simplified_person,
)

_SLOTS = 12  # places side by side, each a metre wide and eight pixels in the picture


def _dot(addon, place, name="Dot", classic=False, size=0.2):
    """An avatar of one Gaussian, in a collection of its own, with a credit in its name."""
    clouds = addon("scene.clouds")
    dot = bpy.data.objects.new(name, clouds.new(name, 1))
    clouds.write(dot.data, "scale", "FLOAT_VECTOR", np.full((1, 3), size))
    clouds.write(dot.data, "rotation", "QUATERNION", np.eye(1, 4))
    clouds.write(dot.data, "albedo", "FLOAT_COLOR", np.ones((1, 4)))
    piece = {"dye": None, "credits": [{"title": name, "author": "A tester", "licence": "CC-BY", "source": ""}]}
    empty = {"origin": {}, "shape": {}, "joints": [], "layers": [], "outfit": {}, "colors": {}}
    dot.data["shellsplat_avatar"] = json.dumps(empty | {"antialiased": not classic, "pieces": {"top": piece}})
    dot.data["shellsplat_version"] = 2
    dot.location.x = place + 0.5
    collection = bpy.data.collections.new(name)
    collection.objects.link(dot)
    bpy.context.scene.collection.children.link(collection)
    return dot


@pytest.fixture
def stage(scene):
    bpy.ops.object.camera_add(location=(_SLOTS / 2, -5, 0), rotation=(np.pi / 2, 0, 0))
    scene.camera = bpy.context.active_object
    scene.camera.data.type = "ORTHO"
    scene.camera.data.ortho_scale = _SLOTS
    scene.render.resolution_x = 8 * _SLOTS
    scene.render.resolution_y = 8
    return scene


def _filled(picture):
    return set(np.flatnonzero(picture[4, 4::8, 3] > 0.3).tolist())


def _exported(path):
    rows = np.frombuffer(path.read_bytes().partition(b"end_header\n")[2], "<f4").reshape(-1, 14)
    return set(np.floor(rows[:, 0]).astype(int).tolist())


def _credited(path):
    return {line.split(" by ")[0].strip() for line in path.read_text("utf-8").splitlines() if "A tester" in line}


def _nested(scene, collection):
    """Returns its new parent."""
    parent = bpy.data.collections.new("Parent")
    scene.collection.children.link(parent)
    scene.collection.children.unlink(collection)
    parent.children.link(collection)
    return parent


def test_outputs_hold_and_credit_what_f12_shows(addon, stage, tmp_path):
    dots = [_dot(addon, place, str(place)) for place in range(_SLOTS)]
    groups = [dot.users_collection[0] for dot in dots]
    layers = bpy.context.view_layer.layer_collection.children
    dots[0].hide_set(True)
    dots[1].hide_viewport = True
    groups[2].hide_viewport = True
    layers["3"].hide_viewport = True
    instanced(stage, groups[4])
    dots[4].hide_viewport = True
    instanced(stage, linked(groups[5], tmp_path / "library.blend"))
    dots[6].hide_render = True
    _nested(stage, groups[7]).hide_render = True
    layers["8"].exclude = True
    instanced(stage, groups[9]).hide_render = True
    instanced(stage, groups[10])
    dots[10].hide_render = True
    dots[11].visible_camera = False
    shown = set(range(6))
    before = (set(bpy.data.scenes), set(bpy.data.objects), stage.render.engine)

    ops.render(filepath=str(tmp_path / "a.png"))
    ops.export_splats(filepath=str(tmp_path / "b.ply"))
    assert (set(bpy.data.scenes), set(bpy.data.objects), stage.render.engine) == before
    assert _filled(pixels(tmp_path / "a.png")) == _exported(tmp_path / "b.ply") == shown
    assert _credited(tmp_path / "a.credits.txt") == _credited(tmp_path / "b.credits.txt") == set(map(str, shown))
    assert _filled(rendered(tmp_path / "f12.png", "SHELLSPLAT")) == shown
    assert b"5 by A tester" in (tmp_path / "f12.png").read_bytes()


def test_outputs_use_the_view_layer_and_the_modifiers_of_f12(addon, stage, tmp_path):
    first, second, moved = (_dot(addon, place, str(place)) for place in range(3))
    shift = addon("scene.nodes").group(
        "Shift", lambda g: g("GeometryNodeSetPosition", Geometry=g.geometry, Offset=(3, 0, 0))
    )
    modifier = moved.modifiers.new("Shift", "NODES")
    modifier.node_group = shift
    modifier.show_viewport = False
    stage.view_layers[0].layer_collection.children[first.name].exclude = True
    stage.view_layers.new("Other").layer_collection.children[second.name].exclude = True
    for is_used, is_single, shown in ((True, False, {1, 5}), (False, False, {0, 5}), (False, True, {1, 5})):
        stage.view_layers[0].use = is_used
        stage.render.use_single_layer = is_single
        ops.render(filepath=str(tmp_path / f"{is_used}{is_single}.png"))
        assert _filled(pixels(tmp_path / f"{is_used}{is_single}.png")) == shown
        if not is_single:  # which only the key, and not a script's render, honours
            assert _filled(rendered(tmp_path / f"f12 {is_used}.png", "SHELLSPLAT")) == shown


def test_sequences_follow_animated_visibility_and_credit_all_who_appear(addon, stage, tmp_path):
    stage.frame_end = 3
    for shown_at in (2, 3, 4):
        dot = _dot(addon, shown_at, str(shown_at))
        for frame in (1, 2, 3, 4):
            dot.hide_render = dot.hide_viewport = frame != shown_at
            dot.keyframe_insert("hide_render", frame=frame)
    ops.render(filepath=str(tmp_path / "a#.png"), animation=True)
    ops.export_splats(filepath=str(tmp_path / "b#.ply"), animation=True)
    ops.render(filepath=str(tmp_path / "c.mp4"))
    assert [_filled(pixels(tmp_path / f"a{frame}.png")) for frame in (1, 2, 3)] == [set(), {2}, {3}]
    assert [_exported(tmp_path / f"b{frame}.ply") for frame in (1, 2, 3)] == [set(), {2}, {3}]
    assert [_credited(tmp_path / f"{name}.credits.txt") for name in "abc"] == [{"2", "3"}] * 3
    assert stage.frame_current == 1


def test_a_sequence_follows_unbaked_physics_and_camera_markers(addon, stage, tmp_path):
    stage.frame_end = 4
    stage.gravity = (600, 0, 0)
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.rigidbody.object_add()
    dot = _dot(addon, 0, size=0.4)
    dot.parent = bpy.context.active_object
    other = stage.camera.copy()
    other.location.x += 2
    stage.collection.objects.link(other)
    stage.timeline_markers.new("First", frame=1).camera = stage.camera
    stage.timeline_markers.new("Cut", frame=4).camera = other
    ops.render(filepath=str(tmp_path / "a#.png"), animation=True)
    for frame in range(1, 5):
        stage.frame_set(frame)
        wanted = dot.matrix_world.translation.x - 2 * (frame == 4)
        alpha = pixels(tmp_path / f"a{frame}.png")[4, :, 3]
        assert (alpha.argmax() + 0.5) / 8 == pytest.approx(wanted, abs=0.1)
    assert dot.matrix_world.translation.x > 4


def test_an_empty_result_is_an_error_and_replaces_nothing(addon, stage, tmp_path):
    dot = _dot(addon, 100)
    stage.frame_end = 2
    earlier = {tmp_path / name for name in ("a.png", "a1.png", "a.mp4", "a.spz")}
    for path in earlier:
        path.write_text("earlier")
    for name, animation in (("a.png", False), ("a#.png", True), ("a.mp4", True)):
        with pytest.raises(RuntimeError, match="would be empty"):
            ops.render(filepath=str(tmp_path / name), animation=animation)
    dot.hide_render = True
    with pytest.raises(RuntimeError, match="visible in renders"):
        ops.export_splats(filepath=str(tmp_path / "a.spz"))
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(earlier, "earlier")


def test_a_still_that_is_cancelled_while_it_is_drawn_replaces_nothing(addon, stage, tmp_path):
    _dot(addon, 0)
    (tmp_path / "a.png").write_text("earlier")
    steps = addon("workflows.outputs").render(str(tmp_path / "a.png"))
    task = next(steps)
    while task.done.wait() and task.result is None:  # up to the call that draws, which says that something showed
        task = next(step for step in steps if not isinstance(step, float))
    steps.close()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_export_leaves_a_mesh_of_the_same_name(addon, stage, tmp_path):
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.wm.ply_export(filepath=str(tmp_path / "a.ply"))
    mesh = (tmp_path / "a.ply").read_bytes()
    _dot(addon, 0)
    with pytest.raises(RuntimeError, match="holds no splats"):
        ops.export_splats(filepath=str(tmp_path / "a.ply"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [mesh]


def test_a_checkpoint_avatar_changes_only_how_it_is_drawn_itself(addon, stage, tmp_path):
    ours = _dot(addon, 0, size=0.04)
    classic = _dot(addon, 6, classic=True, size=0.04)
    alphas = []
    for index, hidden in enumerate((classic, ours, None)):
        ours.hide_render = hidden == ours
        classic.hide_render = hidden == classic
        ops.render(filepath=str(tmp_path / f"{index}.exr"))
        alphas.append(pixels(tmp_path / f"{index}.exr")[..., 3])
    assert alphas[1].max() > 3 * alphas[0].max()
    assert np.abs(alphas[0] + alphas[1] - alphas[2]).max() < 2e-3


@pytest.mark.parametrize("has_physics", [False, True])
def test_an_output_leaves_the_last_render_the_settings_and_an_unkeyed_change(addon, stage, tmp_path, has_physics):
    if has_physics:
        bpy.ops.rigidbody.world_add()
    dot = _dot(addon, 0)
    dot.keyframe_insert("location")
    rendered(tmp_path / "f12.png", "SHELLSPLAT")
    dot.location.x = 3.5
    stage.render.engine = "CYCLES"
    ops.render(filepath=str(tmp_path / "a.png"))
    assert (stage.render.engine, stage.render.use_border, stage.render.use_compositing) == ("CYCLES", False, True)
    bpy.data.images["Render Result"].save_render(str(tmp_path / "kept.png"))
    bpy.context.view_layer.update()
    assert _filled(pixels(tmp_path / "kept.png")) == _filled(pixels(tmp_path / "a.png")) == {0}
    assert dot.location.x == 3.5


def test_holdouts_and_indirect_only_do_not_show(addon, stage, tmp_path):
    dots = [_dot(addon, place, str(place)) for place in range(6)]
    layers = bpy.context.view_layer.layer_collection.children
    layers["1"].holdout = True
    layers["2"].indirect_only = True
    dots[3].is_holdout = True
    instanced(stage, dots[4].users_collection[0]).is_holdout = True
    instanced(stage, dots[5].users_collection[0])
    dots[5].is_holdout = True
    ops.render(filepath=str(tmp_path / "a.png"))
    ops.export_splats(filepath=str(tmp_path / "a.ply"))
    assert _filled(pixels(tmp_path / "a.png")) == _exported(tmp_path / "a.ply") == {0}
    assert _filled(rendered(tmp_path / "f12.png", "SHELLSPLAT")) == {0}
    assert _credited(tmp_path / "a.credits.txt") == {"0"}


def _drive_by_the_scene(scene, driven, axis, keys):
    for frame, value in keys.items():
        scene["place"] = value
        scene.keyframe_insert('["place"]', frame=frame)
    driver = driven.driver_add("location", axis).driver
    driver.type = "SUM"
    target = driver.variables.new().targets[0]
    target.id_type = "SCENE"
    target.id = scene
    target.data_path = '["place"]'


def test_sequences_follow_the_scenes_own_keys(addon, stage, tmp_path):
    stage.frame_end = 2
    _drive_by_the_scene(stage, _dot(addon, 0), 0, {1: 1.5, 2: 4.5})
    _dot(addon, 8, "Early")
    stage.view_layers.new("Late").layer_collection.children["Early"].exclude = True
    for frame in (2, 1):
        stage.view_layers[0].use = frame == 1
        stage.view_layers[0].keyframe_insert("use", frame=frame)
    ops.render(filepath=str(tmp_path / "a#.png"), animation=True)
    assert [_filled(pixels(tmp_path / f"a{frame}.png")) for frame in (1, 2)] == [{1, 8}, {4}]
    assert [layer.use for layer in stage.view_layers] == [True, True]


def test_hidden_people_whom_nodes_copy_are_credited(addon, stage, tmp_path):
    host, hidden, excluded, unused = (_dot(addon, 0, name) for name in ("Host", "Hidden", "Excluded", "Unused"))
    hidden.hide_render = unused.hide_render = True
    bpy.context.view_layer.layer_collection.children["Excluded"].exclude = True
    bpy.ops.mesh.primitive_plane_add(location=(3.5, 0, 0))
    for index, (owner, source) in enumerate(((host, hidden), (bpy.context.active_object, excluded))):
        group = bpy.data.node_groups.new("Copy", "GeometryNodeTree")
        group.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        info = group.nodes.new("GeometryNodeObjectInfo")
        info.inputs["Object"].default_value = source
        group.links.new(info.outputs["Geometry"], group.nodes.new("NodeGroupOutput").inputs[0])
        owner.modifiers.new("Copy", "NODES").node_group = group
        ops.export_splats(filepath=str(tmp_path / f"{index}.ply"))
    assert _credited(tmp_path / "0.credits.txt") == {"Host", "Hidden"}
    assert _credited(tmp_path / "1.credits.txt") == {"Host", "Hidden", "Excluded"}


def test_a_cancelled_sequence_credits_its_frames_and_those_that_stay(addon, stage, tmp_path):
    stage.frame_end = 3
    old = _dot(addon, 0, "Old")
    ops.render(filepath=str(tmp_path / "a#.png"), animation=True)
    old.hide_render = True
    _dot(addon, 1, "New")
    steps = addon("workflows.outputs").render(str(tmp_path / "a#.png"), animation=True)
    step = next(steps)
    while not (isinstance(step, float) and step > 0):
        step = steps.send(None if isinstance(step, float) else step.done.wait() and step.result)
    steps.close()
    text = (tmp_path / "a.credits.txt").read_text("utf-8")
    assert [_filled(pixels(tmp_path / f"a{frame}.png")) for frame in (1, 2, 3)] == [{1}, {0}, {0}]
    assert "In a1.png:\n  New by" in text
    assert "In a2.png to a3.png:\n  Old by" in text


def test_scene_lights_are_used_or_named(addon, stage, tmp_path):
    def color():
        warning = addon("jobs").complete(addon("workflows.outputs").render(str(tmp_path / "a.exr")))
        return pixels(tmp_path / "a.exr")[4, 4, :3], warning

    _dot(addon, 0).data.attributes["scale"].data[0].vector.y = 0.01
    stage.shellsplat.lit = True
    bpy.ops.object.light_add(type="AREA")
    with pytest.raises(RuntimeError, match="leaves out area lamps, so nothing would light"):
        ops.render(filepath=str(tmp_path / "a.exr"))
    bpy.ops.object.light_add(type="SUN", rotation=(np.pi / 2, 0, 0))
    sun = bpy.context.active_object
    white, warning = color()
    assert "area lamps" in warning
    sun.data.use_temperature = True
    sun.data.temperature = 2200
    sun.data.exposure = 1
    assert color()[0] == pytest.approx(2 * white * sun.data.temperature_color, abs=0.01)

    sun.hide_render = True
    stage.world = bpy.data.worlds.new("World")
    stage.world.use_nodes = True
    tree = stage.world.node_tree
    rgb = tree.nodes.new("ShaderNodeRGB").outputs[0]
    rgb.default_value = (1, 0.5, 0.25, 1)
    tree.links.new(rgb, tree.nodes["Background"].inputs[0])
    assert color()[0] == pytest.approx(np.pi * white * rgb.default_value[:3], abs=0.01)
    tree.links.new(tree.nodes.new("ShaderNodeTexEnvironment").outputs[0], tree.nodes["Background"].inputs[0])
    with pytest.raises(RuntimeError, match="the world's textures"):
        ops.render(filepath=str(tmp_path / "a.exr"))


def _highest(scene, cloud):
    """As a share of the picture's height."""
    return max(world_to_camera_view(scene, scene.camera, Vector(point)).y for point in in_world(cloud)[0][::10])


def test_cameras_hold_a_jump_of_one_frame(addon, scene, monkeypatch):
    monkeypatch.setattr(addon("scene.framing"), "_MOST_SAMPLES", 2)
    rig, cloud = simplified_person()
    scene.frame_end = 100
    pelvis = rig.pose.bones["pelvis"]
    for frame, height in ((1, 0), (50, 0), (51, 1), (52, 0)):
        pelvis.location = pelvis.bone.matrix_local.to_3x3().inverted() @ Vector((0, 0, height))
        pelvis.keyframe_insert("location", frame=frame)
    pelvis.location.x = 0.1
    before = set(bpy.data.scenes)
    rig.hide_viewport = True
    select(None)
    ops.add_camera()
    rig.hide_viewport = False
    assert (set(bpy.data.scenes), pelvis.location.x) == (before, pytest.approx(0.1))
    scene.frame_set(51)
    assert 0.85 < _highest(scene, cloud) < 1
    _drive_by_the_scene(scene, rig, 2, {8: 0.0, 9: 2.0, 10: 0.0})
    addon("scene.cameras").add(addon("jobs").complete(addon("scene.framing").of_frames(range(1, 13))))
    scene.frame_set(9)
    assert 0.85 < _highest(scene, cloud) < 1
