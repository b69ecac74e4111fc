from pathlib import Path

import bpy
import numpy as np
import pytest
from support import attribute, cloud_of, head_of, in_backend, ops, pixels, psnr, rendered, select

_SMALL = {"templates": 2, "finest": "3000"}


def _people(crowd):
    """The mean position and the lowest point of each person."""
    points = attribute(crowd)
    owners = attribute(crowd, "person", "value", 1, "i4")[:, 0]
    groups = [points[owners == person] for person in range(owners.max() + 1)]
    return np.array([group.mean(axis=0) for group in groups]), np.array(
        [group[group[:, 2].argmin()] for group in groups]
    )


def test_nodes_draw_the_crowd_that_the_backend_draws(scene, tmp_path):
    ops.crowd(count=24, **_SMALL)
    assert len(scene.objects) == 1
    bpy.ops.object.camera_add(location=(0, -22, 8), rotation=(1.26, 0, 0))
    scene.camera = bpy.context.active_object
    scene.render.resolution_x = 256
    scene.frame_set(60)
    ours = rendered(tmp_path / "f12.png", "SHELLSPLAT")
    ops.render(filepath=str(tmp_path / "direct.png"))
    assert psnr(ours, pixels(tmp_path / "direct.png")) > 45
    code = """crowd = ss.make_crowd(24, templates=2)
fov = np.degrees(2 * np.arctan(13.5 / 50))
camera = ss.Camera.look_at((0, -22, 8), (0, -22 + np.sin(1.26), 8 - np.cos(1.26)), (256, 192), fov)
ss.write_image(sys.argv[1], ss.render_crowd(crowd, 2.5, camera=camera, shadows=False).rgba)"""
    in_backend(code, tmp_path / "backend.png")
    assert psnr(ours, pixels(tmp_path / "backend.png")) > 33
    assert psnr(ours, rendered(tmp_path / "cycles.png", "CYCLES")) > 22


def test_people_stand_on_a_mesh(scene):
    bpy.ops.mesh.primitive_plane_add(size=12, location=(20, 0, 3), rotation=(0.15, 0, 0))
    ops.crowd(count=30, placement="MESH", **_SMALL)
    scene.frame_set(100)
    middles, feet = _people(bpy.context.active_object)
    assert len(middles) == 30
    assert np.abs(middles[:, :2] - (20, 0)).max() < 6
    assert np.abs(feet[:, 2] - 3 - np.tan(0.15) * feet[:, 1]).max() < 0.2


def test_people_follow_a_curve():
    bpy.ops.curve.primitive_bezier_circle_add(radius=10)
    ops.crowd(count=60, placement="CURVE", **_SMALL)
    assert np.abs(np.linalg.norm(_people(bpy.context.active_object)[0][:, :2], axis=1) - 10).max() < 2


def test_a_member_is_promoted_where_they_stand(scene):
    scene.cursor.location = (3, 0, 0)
    ops.crowd(count=8, idle=0, jog=0, wave=0, **_SMALL)
    crowd = bpy.context.active_object
    scene.frame_set(50)
    middles, _ = _people(crowd)
    scene.cursor.location = middles[5] + (3, 0, 0)
    ops.promote()
    cloud = cloud_of(bpy.context.active_object)
    points = attribute(cloud)
    matrix = np.array(cloud.matrix_world)
    assert np.linalg.norm((points.mean(axis=0) @ matrix[:3, :3].T + matrix[:3, 3] - (3, 0, 0) - middles[5])[:2]) < 0.08
    assert np.allclose(_people(crowd)[0], np.delete(middles, 5, axis=0), atol=1e-4)


def test_too_many_people_are_refused():
    with pytest.raises(RuntimeError, match="100,000"):
        ops.crowd(count=10**7)
    bpy.ops.mesh.primitive_plane_add(size=3)
    with pytest.raises(RuntimeError, match="room for only"):
        ops.crowd(count=50, placement="MESH")


def test_a_crowd_of_version_1_plays_beside_a_new_one_and_is_promoted(scene):
    folder = Path(__file__).parents[1] / "data" / "version1"
    bpy.ops.wm.open_mainfile(filepath=str(folder / "crowd.blend"))
    old = bpy.data.objects["Crowd"]
    ops.crowd(count=2, **_SMALL)
    group = bpy.context.active_object.modifiers[0].node_group
    assert group != old.modifiers[0].node_group
    assert sum(node.parent is None and node.type != "FRAME" for node in group.nodes) <= 4
    bpy.context.scene.frame_set(30)
    assert np.allclose(attribute(old)[::50], np.load(folder / "crowd.npy"), atol=1e-3)
    middles, _ = _people(old)
    select(old)
    ops.promote(number=2)
    assert np.linalg.norm(head_of(bpy.context.active_object, "pelvis")[:2] - middles[2, :2]) < 0.15
    assert len(_people(old)[0]) == 3
