"""Runs on a zip that was built with --offline, and with no interpreter named."""

import hashlib
import os
import platform
import random
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import bpy
import pytest
from support import PACKAGE, attribute, generate, ops

from compiled import compiled_kernels
from killing import KILLS, doomed

_SECOND_BLENDER = f"""
import bpy
bpy.ops.preferences.addon_enable(module="{PACKAGE}")
print("ready", flush=True)
"""
_LEAVES_THE_BACKEND_RUNNING = f"""
from {PACKAGE}.backend import process
assert process.call("hello", device="cpu").done.wait(60)
"""
_OLD_BACKEND = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    with open(sys.argv[1], "a") as calls:
        print(request["call"], file=calls)
    print(json.dumps({"id": request["id"], "result": {"version": "0.2.0"}}), flush=True)
"""


def _wheel(folder, name, version):
    """Of a package that does nothing when it is run."""
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    about = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}/__main__.py", "")
        archive.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{about}/RECORD", "")
    return path


def _left_by_0_2_0(user_folder, python_folder):
    folder = Path(user_folder, "extensions/.user/user_default/shellsplat/backend")
    (folder / "env-abc/venv").mkdir(parents=True)
    (folder / "env-abc/venv/pyvenv.cfg").write_text(f"home = {python_folder}\n", "utf-8")
    return folder


def _environments(addon):
    return [path for path in addon("backend.folders").home().iterdir() if path.is_dir()]


@pytest.fixture
def mirror(addon, monkeypatch, tmp_path):
    """The zip becomes an online one that locks one small package, and a studio's pip.conf names this folder."""
    bundle = addon("backend.bundle")
    locks = addon("locks")
    mirror = tmp_path / "mirror"
    _wheel(tmp_path / "wheels", "shellsplat", "0.0")
    os.link(bundle.wheel("pip"), tmp_path / "wheels" / bundle.wheel("pip").name)
    digest = hashlib.sha256(_wheel(mirror, "locked", "1.0").read_bytes()).hexdigest()
    (tmp_path / f"{bundle.PLATFORM}.txt").write_text(f"locked==1.0 --hash=sha256:{digest}\n")
    settings = f"[global]\nno-index = true\nfind-links = {mirror.as_uri()}\n[install]\ntarget = {tmp_path}/astray\n"
    (tmp_path / "pip.conf").write_text(settings, "utf-8")
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setattr(bundle, "WHEELS", tmp_path / "wheels")
    monkeypatch.setattr(locks, "FOLDER", tmp_path)
    monkeypatch.setattr(locks, "CPU_TORCH_SOURCES", [("--index-url", (tmp_path / "blocked").as_uri())])
    monkeypatch.setattr(bpy.context.preferences.system, "use_online_access", True)
    yield mirror
    ops.remove_backend()
    bundle.fingerprint.cache_clear()


def test_set_up_cancel_kill_and_remove(addon, tmp_path):
    environment = addon("backend.environment")
    user_folder = Path(bpy.utils.resource_path("USER"))
    own = _left_by_0_2_0(user_folder, tmp_path)
    of_uninstalled = _left_by_0_2_0(user_folder.with_name("3.6"), tmp_path / "gone")
    of_installed = _left_by_0_2_0(user_folder.with_name("5.9"), tmp_path)
    orphan = addon("backend.folders").root() / "abcdef"
    orphan.mkdir(parents=True)
    (orphan / "python.txt").write_bytes(os.fsencode(tmp_path / "gone"))
    with zipfile.ZipFile(addon("backend.bundle").wheel("shellsplat"), "a") as wheel:
        for path, name in compiled_kernels():
            wheel.write(path, name)
    ops.set_up()
    python = environment.installed()
    assert user_folder not in python.parents
    assert [path.exists() for path in (own, of_uninstalled, orphan, of_installed)] == [False, False, False, True]
    assert list(python.parents[1].glob("**/site-packages/torch"))
    assert (python.parents[1] / addon("locks").MODELS_FOLDER / "pose_detection.tflite").exists()
    assert len(attribute(generate(1)[1])) > 100_000

    script = _SECOND_BLENDER + _LEAVES_THE_BACKEND_RUNNING
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "Exception in thread" not in ended.stderr

    repair = addon("jobs").Job(environment.build(), "Repairing")
    assert not repair.advance(1.5)
    repair.cancel()
    for kill in range(KILLS if sys.platform == "linux" else 0):
        command = [sys.executable, "-c", _SECOND_BLENDER + "bpy.ops.shellsplat.set_up()"]
        with doomed(command, tmp_path, stdout=subprocess.PIPE) as other:
            assert b"ready\n" in other.stdout
            time.sleep(random.Random(kill).uniform(0, 5 * (kill + 1)))
            assert len(_environments(addon)) == 2
    assert environment.installed() == python
    assert _environments(addon) == [python.parents[1]]

    ops.remove_backend()
    assert environment.installed() is None
    assert not list(addon("backend.folders").root().iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="only there does PyPI's torch bring CUDA")
def test_online_set_up_takes_from_a_mirror_only_what_is_locked(addon, mirror, capfd):
    _wheel(mirror, "locked", "2.0")
    _wheel(mirror, "torch", addon("locks").CPU_TORCH.read_text().partition("==")[2].partition("+")[0])
    ops.set_up()
    packages = addon("backend.environment").installed().parents[1].glob("lib/*/site-packages/*.dist-info")
    assert sorted(path.stem for path in packages) == ["locked-1.0", "shellsplat-0.0"]
    assert "PyTorch could not be had" in "".join(capfd.readouterr())

    with zipfile.ZipFile(addon("backend.bundle").wheel("shellsplat"), "a") as rebuilt:
        rebuilt.writestr("shellsplat/more.py", "")
    addon("backend.bundle").fingerprint.cache_clear()
    assert addon("backend.environment").installed() is None


def test_a_wheel_that_is_not_the_locked_one_is_refused(addon, mirror):
    with zipfile.ZipFile(next(mirror.iterdir()), "a") as archive:
        archive.writestr("locked/more.py", "")
    with pytest.raises(RuntimeError, match=r"Downloading packages failed.*Expected sha256"):
        ops.set_up()
    assert not _environments(addon)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("mac_ver", lambda: ("13.6.1", (), "arm64"), "macOS 14 or newer"),
        ("python_version_tuple", lambda: ("3", "14", "0"), "Python 3.14, which"),
        ("python_version_tuple", lambda: ("3", "13", "0"), "another version of Blender"),
    ],
)
def test_a_computer_that_cannot_run_the_backend_is_told_at_once(name, value, cause, monkeypatch):
    monkeypatch.setattr(platform, name, value)
    with pytest.raises(RuntimeError, match=cause):
        ops.set_up()


def test_a_backend_of_another_version_is_asked_for_nothing(addon, monkeypatch, tmp_path):
    command = [sys.executable, "-c", _OLD_BACKEND, str(tmp_path / "calls")]
    monkeypatch.setattr(addon("backend.process"), "command", lambda: command)
    with pytest.raises(RuntimeError, match=rf"is version 0\.2\.0, and the add-on is {addon('backend.bundle').VERSION}"):
        ops.generate()
    assert (tmp_path / "calls").read_text().split() == ["hello"]
