import ast
import subprocess
import sys
import tomllib

import shellsplat
from conftest import ROOT

_IN_BLENDER = {"bpy", "mathutils", "numpy", *sys.stdlib_module_names}


def _imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield "." * node.level + (node.module or "")


def test_the_addon_imports_only_what_blender_has():
    assert {name.partition(".")[0] for name in _imports("blender_addon")} - {""} <= _IN_BLENDER


def test_the_backend_never_imports_blender():
    assert not {name.partition(".")[0] for name in _imports("backend")} & {"bpy", "mathutils"}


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
