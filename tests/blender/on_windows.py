"""Set Up and the main job on a Windows with no Visual C++ runtime. tests/wine/run starts this."""

import os
import subprocess
import sys
from pathlib import Path

import bpy
from support import generate, ops
from test_crowds import test_a_member_is_promoted_where_they_stand as _promote
from test_main_job import test_generate_pose_swap_render_save_and_reopen as _main_job
from test_rendering import test_turntable_video_and_sequences as _video

_LONGEST_PATH = 259
_DEEPEST_DATA_FOLDER = rf"C:\Users\{'n' * 20}\AppData\Local"  # user names have at most 20 characters


def test_there_is_no_runtime():
    loading = [sys.executable, "-c", "import ctypes; ctypes.CDLL('msvcp140.dll')"]
    assert "Could not find module" in subprocess.run(loading, capture_output=True, text=True, check=False).stderr


def test_set_up(addon):
    bpy.context.preferences.system.use_online_access = True
    assert ops.set_up() == {"FINISHED"}
    assert (addon("backend.environment").installed().parents[1] / "Lib/site-packages/torch").is_dir()


def test_the_main_job(tmp_path):
    _main_job(tmp_path)


def test_videos(addon, scene, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELLSPLAT_PYTHON", str(addon("backend.environment").installed()))  # which reads them back
    _video(scene, tmp_path)


def test_a_walk_is_exported(scene, tmp_path):
    generate(1)
    ops.animate(motion="walk")
    scene.frame_set(10)
    for name in ("a.ply", "a.spz", "a.glb"):
        ops.export_splats(filepath=str(tmp_path / name))
        assert (tmp_path / name).stat().st_size > 1_000_000


def test_a_person_is_imported(tmp_path):
    generate(1)
    ops.export_splats(filepath=str(tmp_path / "a.ply"))
    before = len(bpy.data.armatures)
    assert ops.import_person(filepath=str(tmp_path / "a.ply")) == {"FINISHED"}
    assert len(bpy.data.armatures) == before + 1


def test_a_crowd(scene):
    _promote(scene)


def test_paths_fit_windows_limit(addon):
    data = Path(os.environ["LOCALAPPDATA"])
    longest = max((str(path.relative_to(data)) for path in addon("backend.folders").home().rglob("*")), key=len)
    assert len(f"{_DEEPEST_DATA_FOLDER}\\{longest}") <= _LONGEST_PATH, longest


def test_remove_backend_also_takes_what_0_2_0_left(addon):
    earlier = Path(bpy.utils.extension_path_user(addon("preferences").PACKAGE), "backend")
    Path(f"\\\\?\\{earlier}", "a" * 150, "b" * 150).mkdir(parents=True)
    ops.remove_backend()
    assert not earlier.exists()
    assert not addon("backend.folders").home().exists()
