import bpy
import numpy as np
from support import (
    NATIVE,
    attribute,
    cloud_of,
    described,
    generate,
    ops,
    person,
    pixels,
    psnr,
    rendered,
    run_without_addon,
    select,
)

_WITHOUT_ADDON = """
import sys, bpy, numpy as np
from support import attribute, rendered
bpy.ops.wm.open_mainfile(filepath=sys.argv[1] + "/shot.blend")
assert not hasattr(bpy.context.scene, "shellsplat")
cloud = bpy.data.objects["Avatar 3 splats"]
before = attribute(cloud)
picture = rendered(sys.argv[1] + "/plain.png", "CYCLES")
cloud.parent.pose.bones["head"].rotation_quaternion = (0.9, 0, 0.4, 0)
np.savez(sys.argv[1] + "/plain.npz", before=before, after=attribute(cloud), picture=picture)
"""


def test_generate_pose_swap_render_save_and_reopen(tmp_path):
    first, cloud = generate(3)
    second, other = generate(5)
    assert getattr(cloud.data, "type", "POINTS") == ("GAUSSIAN_SPLAT" if NATIVE else "POINTS")
    assert len(first.data.bones) == 52
    straight = attribute(cloud)
    first.pose.bones["left_elbow"].rotation_quaternion = (0.707, 0.707, 0, 0)
    moved = np.linalg.norm(attribute(cloud) - straight, axis=1)
    assert moved.max() > 0.3
    assert moved[straight[:, 0] < -0.05].max() < 1e-3

    tops = [described(each)["pieces"]["top"] for each in (cloud, other)]
    select(first, second)
    ops.redress(region="upper", mode="SWAP")
    assert [described(each)["pieces"]["top"] for each in (other, cloud)] == tops
    assert attribute(cloud)[:, 1].min() < -0.35  # the forearm still points forward

    ops.render(filepath=str(tmp_path / "a.png"))
    picture = pixels(tmp_path / "a.png")
    posed = attribute(cloud)
    assert picture[:, :64, 3].mean() > 0.08 < picture[:, 64:, 3].mean()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    ops.render(filepath=str(tmp_path / "b.png"))
    assert np.array_equal(pixels(tmp_path / "b.png"), picture)
    ops.redress(region="lower")

    run_without_addon(_WITHOUT_ADDON, tmp_path)
    plain = np.load(tmp_path / "plain.npz")
    assert np.allclose(plain["before"], posed, atol=1e-6)
    assert np.abs(plain["after"] - posed).max() > 0.03
    assert psnr(plain["picture"], picture) > 20


def test_no_handler_runs_while_playing():
    person(5)
    lists = {name: getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)}
    ours = [
        name
        for name, handlers in lists.items()
        if isinstance(handlers, list) and any("shellsplat" in handler.__module__ for handler in handlers)
    ]
    assert ours == ["blend_import_post", "depsgraph_update_post"]  # for appending and for the selection


def test_duplicate_rename_scale_and_delete():
    rig, cloud = generate(2)
    original = attribute(cloud)
    bpy.ops.object.duplicate()
    twin = bpy.context.active_object
    twin.name = "Twin"
    twin.scale = (2, 2, 2)
    cloud_of(twin).name = "Points"
    twin.pose.bones["head"].rotation_quaternion = (0.9, 0, 0.4, 0)
    assert np.abs(attribute(cloud_of(twin)) - original).max() > 0.03  # before any operator of ours has run
    ops.pose(preset="cheering")
    assert np.array_equal(attribute(cloud), original)
    assert attribute(cloud_of(twin))[:, 2].max() > original[:, 2].max() + 0.1
    ops.generate(seed=4, replace=True)
    assert [described(each)["origin"]["seed"] for each in (cloud, cloud_of(twin))] == [2, 4]
    bpy.ops.object.delete()
    assert set(bpy.context.scene.objects) == {rig, *rig.children}
    assert np.array_equal(attribute(cloud), original)


def test_append(tmp_path):
    rig, cloud = generate(2)
    names = [rig.name, cloud.name]
    posed = attribute(cloud)
    emission = next(node for node in cloud.data.materials[0].node_tree.nodes if node.type == "EMISSION")
    emission.inputs["Strength"].default_value = 3
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    other, _ = generate(6)
    bpy.ops.wm.append(directory=str(tmp_path / "library.blend/Object"), files=[{"name": name} for name in names])
    cloud = bpy.data.objects[names[1]]
    material = cloud.data.materials[0]
    assert sorted(each.type for each in bpy.data.objects if each.visible_get()) == sorted(
        2 * ["ARMATURE", "MESH", "POINTCLOUD"]
    )
    assert len(bpy.data.objects) == 6
    assert np.allclose(attribute(cloud), posed)
    select(cloud, other)
    ops.redress(region="shoes")
    assert described(cloud)["outfit"]["shoes"] == described(cloud_of(other))["outfit"]["shoes"]
    bpy.context.scene.shellsplat.lit = True
    assert cloud.data.materials[0] == material
    assert cloud_of(other).data.materials[0].name == "Shellsplat Lit"


def test_undo():
    name = person(5)[1].name
    bpy.ops.ed.undo_push(message="Generated")
    ops.wear(item="suit")
    bpy.ops.ed.undo_push(message="Dressed")
    bpy.ops.ed.undo()
    assert "dress" not in described(bpy.data.objects[name])["outfit"]
    ops.wear(item="brogues")
    assert described(bpy.data.objects[name])["outfit"]["shoes"] == "brogues"


def test_blender_draws_what_the_backend_draws(tmp_path):
    generate(7)
    ops.add_camera()
    ours = rendered(tmp_path / "ours.png", "SHELLSPLAT")
    assert psnr(rendered(tmp_path / "cycles.png", "CYCLES"), ours) > 23
