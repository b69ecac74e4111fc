import json
import random
import subprocess
import sys
import time

import bpy
import numpy as np
import pytest
from support import PACKAGE, attribute, described, generate, ops, person

from killing import KILLS, doomed, needs_proc


def test_a_dead_backend_leaves_the_scene_alone_and_is_restarted(addon):
    _, cloud = person(1)
    before = attribute(cloud)
    job = addon("jobs").Job(addon("workflows.avatars").generate(cloud, seed=2), "Generating")
    assert not job.advance(0)
    addon("backend.process").current.process.kill()
    with pytest.raises(addon("errors").Failure, match="The backend stopped"):
        job.advance(30)
    assert np.array_equal(attribute(cloud), before)
    ops.generate(seed=2, replace=True)
    assert described(cloud)["origin"]["seed"] == 2


def test_a_cancel_leaves_no_trace(addon, scene, tmp_path):
    person(1)
    ops.add_camera()
    (tmp_path / "a.mp4").write_text("earlier")
    jobs = addon("jobs")
    objects = set(bpy.data.objects)
    for steps in (
        addon("workflows.avatars").generate(seed=2),
        addon("workflows.outputs").render(str(tmp_path / "a.mp4")),
    ):
        job = jobs.Job(steps, "Working")
        assert not any(job.advance(0.02) for _ in range(4))
        assert not ops.generate.poll()
        job.cancel()
    ops.pose(preset="sitting")
    assert (set(bpy.data.objects), scene.frame_current) == (objects, 1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_avatar_deleted_during_a_job_is_reported(addon):
    _, cloud = person(1)
    job = addon("jobs").Job(addon("workflows.avatars").edit(cloud, wear=["suit"]), "Dressing")
    job.advance(0)
    bpy.data.objects.remove(cloud)
    with pytest.raises(addon("errors").Failure, match="was deleted"):
        job.advance(30)


@pytest.mark.parametrize(
    ("operator", "name"), [("import_avatar", "a.npz"), ("import_motion", "a.bvh"), ("wear_asset", "a.mhclo")]
)
def test_bad_files_are_reported_in_one_line(operator, name, tmp_path):
    person(1)
    (tmp_path / name).write_text("nonsense")
    with pytest.raises(RuntimeError, match=r"^Error: Cannot read [^\n]*\n?$"):
        getattr(ops, operator)(filepath=str(tmp_path / name))


def test_data_from_a_newer_release_still_poses_but_is_not_changed():
    _, cloud = person(1)
    cloud.data["shellsplat_version"] += 1
    with pytest.raises(RuntimeError, match="newer Shellsplat"):
        ops.wear(item="suit")
    assert len(attribute(cloud)) > 100_000


def test_no_file_can_choose_the_interpreter(addon, monkeypatch):
    monkeypatch.delenv("SHELLSPLAT_PYTHON")
    preferences = bpy.context.preferences.addons[PACKAGE].preferences
    preferences.python = "//python"
    try:
        assert addon("backend.process").command() is None
    finally:
        preferences.python = ""
    with pytest.raises(RuntimeError, match="not set up"):
        ops.generate()
    with pytest.raises(RuntimeError, match="Allow Online Access"):
        ops.set_up()


@pytest.mark.parametrize("damage", ["", "[]", '{"origin": {}}', None])
def test_a_damaged_description_is_reported(damage):
    _, cloud = person(1)
    cloud.data["shellsplat_avatar"] = json.dumps(described(cloud) | {"joints": [1]}) if damage is None else damage
    with pytest.raises(RuntimeError, match=r"^Error: The description of .* is damaged"):
        ops.pose(preset="sitting")


_SECOND_BLENDER = f"""
import bpy, sys
bpy.ops.preferences.addon_enable(module="{PACKAGE}")
bpy.ops.shellsplat.generate(seed=1)
bpy.context.scene.render.resolution_percentage, bpy.context.scene.frame_end = 10, 10
print("ready", flush=True)
while True:
    bpy.ops.shellsplat.render(filepath=sys.argv[1] + "/a.mp4")
    bpy.ops.shellsplat.generate(seed=2, replace=True)
    bpy.ops.shellsplat.export_splats(filepath=sys.argv[1] + "/a.ply")
"""


@needs_proc
@pytest.mark.parametrize("kill", range(KILLS))
def test_two_blenders_run_at_once_and_a_killed_one_leaves_nothing(tmp_path, kill):
    with doomed([sys.executable, "-c", _SECOND_BLENDER, tmp_path], tmp_path, stdout=subprocess.PIPE) as other:
        assert b"ready\n" in other.stdout
        generate(2)
        time.sleep(random.Random(kill).uniform(0, 3))
        assert other.poll() is None
