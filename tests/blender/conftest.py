"""These tests run inside real Blender, on the installed zip. tests/test_blender.py starts them."""

import importlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

FAILED_PICTURES = Path(__file__).parents[2] / "build" / "failed-pictures"
RESOURCES = tempfile.TemporaryDirectory(prefix="blender é ")
os.environ["BLENDER_USER_RESOURCES"] = str(Path(RESOURCES.name, "4.0"))  # with room for other versions beside it
os.environ["XDG_DATA_HOME"] = os.environ["LOCALAPPDATA"] = RESOURCES.name  # where Set Up builds
Path(os.environ["BLENDER_USER_RESOURCES"]).mkdir()

sys.path.append(str(Path(__file__).parents[1]))  # for the helpers that both suites use

import bpy  # noqa: E402
from support import PACKAGE  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def installed():
    archive = os.environ["SHELLSPLAT_TEST_ZIP"]
    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    yield
    bpy.ops.preferences.addon_disable(module=PACKAGE)
    RESOURCES.cleanup()


@pytest.fixture(autouse=True)
def scene(installed):
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.render.resolution_x = 128
    scene.render.resolution_y = 192
    scene.render.film_transparent = True
    scene.view_settings.view_transform = "Standard"
    return scene


@pytest.fixture
def addon():
    return lambda name: importlib.import_module(f"{PACKAGE}.{name}")


@pytest.fixture
def shared():
    folder = Path(__file__).parents[3] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return folder


def pytest_runtest_makereport(item, call):
    """Keeps the pictures of a test that fails."""
    if call.when == "call" and call.excinfo and "tmp_path" in item.funcargs:
        for picture in item.funcargs["tmp_path"].glob("*.png"):
            folder = FAILED_PICTURES / bpy.app.version_string / item.name
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(picture, folder)


def pytest_sessionfinish(session, exitstatus):
    """Blender 4.5 hangs at exit if anything still refers to bpy, as pytest's records may. So leave without it."""

    def leave():
        sys.stdout.flush()
        os._exit(exitstatus)

    session.config.add_cleanup(leave)
