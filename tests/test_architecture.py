import ast
import subprocess
import sys
import tomllib

import shellsplat
from conftest import ROOT

_IN_BLENDER = {"bpy", "mathutils", "numpy", *sys.stdlib_module_names}


def _imports(folder, *patterns):
    for path in (path for pattern in patterns or ["**/*.py"] for path in (ROOT / folder).glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield "." * node.level + (node.module or "")


def test_the_addon_imports_only_what_blender_has():
    assert {name.partition(".")[0] for name in _imports(".", "blender_addon/**/*.py", "backend/*/core/cleanup.py")} - {
        ""
    } <= _IN_BLENDER


def test_the_backend_never_imports_blender():
    assert not {name.partition(".")[0] for name in _imports("backend")} & {"bpy", "mathutils"}


_LAYERS = """errors arrays janitor files packing kernels lanes vectors rotations gaussians body shells avatar
generator motion render formats loading crowd training editing study doctor demo server cli __main__ __init__"""


def test_the_backend_imports_point_one_way():
    """But for `Avatar.save`, which calls the file format that needs its class."""
    layers, upwards = _LAYERS.split(), set()
    for index, layer in enumerate(layers):
        for name in _imports("backend/shellsplat", f"{layer}.py", f"{layer}/**/*.py"):
            if name.startswith("shellsplat.") and layers.index(name.split(".")[1]) > index:
                upwards.add((layer, name))
    assert upwards == {("avatar", "shellsplat.avatar.storage")}


def test_scene_code_does_not_reach_upwards():
    assert {name for name in _imports("blender_addon/scene") if name.startswith("..")} <= {"..errors", "..jobs"}


def test_loading_posing_and_rendering_need_no_torch(avatar_file):
    code = """import sys, shellsplat as ss
ss.render(ss.load_avatar(sys.argv[1]), ss.load_motion("walk")[3], (32, 32), device="cpu")
sys.exit(bool({"torch", "smplx"} & sys.modules.keys()))"""
    assert subprocess.run([sys.executable, "-c", code, avatar_file], check=False).returncode == 0


def test_every_public_name_imports_and_is_documented():
    manual = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert all(getattr(shellsplat, name) is not None for name in shellsplat.__all__)
    assert [name for name in shellsplat.__all__ if name not in manual] == []


def test_versions_agree():
    project, manifest = (
        tomllib.loads((ROOT / name).read_text()) for name in ("pyproject.toml", "blender_addon/blender_manifest.toml")
    )
    assert project["project"]["version"] == manifest["version"] == shellsplat.__version__
