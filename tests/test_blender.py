"""Builds the zip and runs tests/blender in each Blender that SHELLSPLAT_TEST_BLENDERS names."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from conftest import ROOT

BLENDERS = [path for path in os.environ.get("SHELLSPLAT_TEST_BLENDERS", "").split(os.pathsep) if path]
_VALIDATE = """
import bpy, subprocess, sys
script = bpy.utils.system_resource("SCRIPTS") + "/addons_core/bl_pkg/cli/blender_ext.py"
sys.exit(subprocess.run([sys.executable, script, "validate", sys.argv[1]]).returncode)
"""
pytestmark = pytest.mark.skipif(not BLENDERS, reason="no Blender: bpy needs Python 3.11 (4.5) or 3.13 (5.2 and 5.3)")


def _built(folder, *options):
    command = [sys.executable, ROOT / "build_addon.py", "--output", folder, "--wheels", folder, *options]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]


def _pytest(blender, target, **variables):
    folder = ROOT / "tests" / "blender"
    command = [blender, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--confcutdir", folder, folder / target]
    done = subprocess.run(
        command, env=os.environ | variables, stdout=subprocess.PIPE, text=True, check=False, timeout=600
    )
    assert done.returncode == 0, done.stdout[-6000:]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return _built(tmp_path_factory.mktemp("zip"))


@pytest.fixture(params=BLENDERS, ids=lambda path: Path(path).parts[-3])
def blender(request):
    return request.param


def test_the_zip_passes_blenders_validator(archive, blender):
    assert subprocess.run([blender, "-c", _VALIDATE, archive], check=False).returncode == 0
    wheels = [name for name in zipfile.ZipFile(archive).namelist() if name.startswith("wheels/")]
    assert [name.partition("-")[0] for name in wheels] == ["wheels/pip", "wheels/shellsplat"]


@pytest.mark.parametrize("tests", sorted(path.name for path in ROOT.glob("tests/blender/test_*.py")))
def test_in_blender(archive, blender, tests):
    _pytest(blender, tests, SHELLSPLAT_TEST_ZIP=archive, SHELLSPLAT_PYTHON=sys.executable)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the offline bundle is tested with Blender 4.5")
def test_an_offline_zip_sets_itself_up(tmp_path):
    _pytest(BLENDERS[0], "set_up.py", SHELLSPLAT_TEST_ZIP=_built(tmp_path, "--offline"), SHELLSPLAT_PYTHON="")
