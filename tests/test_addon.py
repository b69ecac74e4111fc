"""The add-on's source and lock files, read without Blender."""

import ast
import graphlib
import re
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from conftest import ROOT

sys.path.append(str(ROOT))

import locks
from build_addon import ADDON, BORROWED, MODELS_SCRIPT, PLATFORMS

from shellsplat.importing.person import landmark_models, model_wheel

_DOCUMENTED_MEGABYTES = 450  # README.md and docs/guide.md


def _import_graph(folder):
    """The modules that each module imports, at any depth of its code. A module is a tuple of names."""
    paths = {
        path.relative_to(folder).with_suffix("").parts: path for path in (*folder.rglob("*.py"), *folder.rglob("*.pyi"))
    }
    graph = {}
    for module, path in paths.items():
        graph[module] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = module[: -node.level] + tuple(filter(None, (node.module or "").split(".")))
                for alias in node.names:
                    candidates = ((*base, alias.name), (*base, alias.name, "__init__"), base, (*base, "__init__"))
                    target = next((each for each in candidates if each in paths), None)
                    graph[module] |= {target} if target else set()
                    # Importing from another package runs its __init__ first.
                    if base and base[0] != module[0] and (base[0], "__init__") in paths:
                        graph[module].add((base[0], "__init__"))
    return graph


def test_the_addon_has_no_import_cycle():
    graph = _import_graph(ADDON)
    assert ("scene", "armature") in graph["scene", "ik"]
    graphlib.TopologicalSorter(graph).prepare()


def test_a_cycle_through_a_function_is_found(tmp_path):
    (tmp_path / "panels").mkdir()
    (tmp_path / "panels/status.py").write_text("from .. import preferences")
    (tmp_path / "preferences.py").write_text("def draw():\n    from .panels.status import draw")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(_import_graph(tmp_path)).prepare()


def test_the_layers_import_only_downwards():
    layers = ["scene", "backend", "workflows", "operators", "panels"]
    for module, imported in _import_graph(ADDON).items():
        if module[0] in layers:
            assert not {each[0] for each in imported} & set(layers[layers.index(module[0]) + 1 :]), module


def test_classes_are_named_as_blender_asks():
    sources = "".join(path.read_text("utf-8") for path in ADDON.rglob("*.py"))
    names = re.findall(r'^class (\w+)\(.*\n(?:(?:    .*)?\n)*?    bl_idname = "(.*)"', sources, re.MULTILINE)
    assert len(names) == sources.count('bl_idname = "')
    assert [name for name, idname in names if name != idname.replace("shellsplat.", "SHELLSPLAT_OT_")] == []


def test_borrowed_modules_need_only_the_standard_library():
    for path in (path for path in (*BORROWED.values(), MODELS_SCRIPT) if path.suffix == ".py"):
        imports = re.findall(r"^\s*(?:from|import) (\w+)", path.read_text("utf-8"), re.MULTILINE)
        assert set(imports) <= sys.stdlib_module_names, path


def _pins(platform):
    text = "".join(path.read_text("utf-8") for path in locks.files(platform))
    return dict(re.findall(r"^([\w-]+)==(\S+)", text, re.MULTILINE))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_lock_has_the_tested_version_of_every_dependency(platform):
    """If this fails, run `python -m locks`."""
    pins = _pins(platform)
    required = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    constraints = re.findall(r"^\w\S+", (ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    for requirement in map(Requirement, required):
        assert canonicalize_name(requirement.name) in pins
    for requirement in map(Requirement, required + constraints):
        version = pins.get(canonicalize_name(requirement.name))
        assert version is None or version in requirement.specifier, requirement


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_lock_is_hashed_names_no_host_and_keeps_its_promise(platform):
    entries = locks.packages(platform).read_text("utf-8").replace("\\\n", "").splitlines()[1:]
    for entry in entries:
        assert re.fullmatch(r"[\w-]+==[\w.]+( +--hash=sha256:[0-9a-f]{64})+  # [\d.]+ MB", entry)
    pins = _pins(platform)
    assert not [name for name in pins if re.search("nvidia|cuda|triton|gsplat", name)]
    assert pins["torch"].endswith("+cpu") == (platform == "linux-x64")
    assert ("msvc-runtime" in pins) == (platform == "windows-x64")
    assert 200 < locks.megabytes(platform) <= _DOCUMENTED_MEGABYTES


def test_set_up_puts_the_models_where_the_backend_looks():
    assert Path(sys.prefix, locks.MODELS_FOLDER) == landmark_models.INSTALLED
    assert model_wheel.__name__ == locks.MODELS_MODULE
