import ast
import graphlib
import re
import subprocess
import sys
import tomllib

import shellsplat
from conftest import ROOT

_PACKAGE = ROOT / "backend" / "shellsplat"
_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
# Each may import only those before it.
_LAYERS = """core body avatar motion formats rendering wardrobe importing gsm migrations loading people crowd editing
study doctor demo server cli __main__""".split()  # noqa: SIM905


def _imports(path):
    """Every import of a file, those in functions included. `from a import b` gives a.b."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (prefix + alias.name for alias in node.names)


def _top_level_imports(paths):
    return {name.partition(".")[0] for path in paths for name in _imports(path)} - {""}


def _backend_graph():
    """Each module, without the package's own name, and the modules that it imports."""
    paths = {".".join(path.relative_to(_PACKAGE).with_suffix("").parts): path for path in _PACKAGE.rglob("*.py")}
    modules = {name.removesuffix(".__init__"): path for name, path in paths.items() if name != "__init__"}
    public = {name.rpartition(".")[2]: name for name in _imports(_PACKAGE / "__init__.pyi")}

    def imported(path):
        """Public names count as imports of the modules that define them."""
        names = [*_imports(path), *re.findall(r"(?<![\"\w])shellsplat\.\w+(?=\()", path.read_text("utf-8"))]
        assert not [name for name in names if name.startswith(".")], f"{path} has a relative import"
        for name in (name.removeprefix("shellsplat.") for name in names if name.startswith("shellsplat.")):
            name = public.get(name, name).lstrip(".")
            yield name if name in modules else name.rpartition(".")[0]

    return {name: set(imported(path)) - {name, ""} for name, path in modules.items()}


def test_the_addon_imports_only_what_blender_has():
    assert _top_level_imports(ROOT.glob("blender_addon/**/*.py")) <= {
        "bmesh",
        "bpy",
        "mathutils",
        "numpy",
        *sys.stdlib_module_names,
    }


def test_the_backend_never_imports_blender():
    assert not _top_level_imports(_PACKAGE.rglob("*.py")) & {"bmesh", "bpy", "mathutils"}


def test_the_backend_imports_point_one_way():
    def layer(module):
        return _LAYERS.index(module.partition(".")[0])

    graph = _backend_graph()
    assert {layer(module) for module in graph} == set(range(len(_LAYERS)))
    assert [(module, other) for module in graph for other in graph[module] if layer(other) > layer(module)] == []


def test_the_backend_has_no_import_cycle():
    graph = _backend_graph()
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises, and names the modules, if there is one
    assert set(order) == set(graph)
    assert order.index("core.errors") < order.index("cli")


def test_loading_posing_and_rendering_need_no_torch(avatar_file):
    code = """import sys, shellsplat as ss
ss.render(ss.load_avatar(sys.argv[1]), ss.load_motion("walk")[3], (32, 32), device="cpu")
ss.load_model().generate(1).posed()
sys.exit(bool({"torch", "smplx"} & sys.modules.keys()))"""
    assert subprocess.run([sys.executable, "-c", code, avatar_file], check=False).returncode == 0


def test_the_command_line_parses_without_importing_numpy():
    code = (
        "import sys; from shellsplat.cli.parser import build_parser; build_parser(); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_every_public_name_imports_and_is_documented():
    """A name counts where it starts a code span in the section on Python, so prose and commands do not."""
    manual = (ROOT / "docs" / "api.md").read_text("utf-8")
    section = re.search(r"(?ms)^## Python$.*?(?=^## Blender|\Z)", manual)[0]
    spans = re.findall(r"`([^`\n]+)`", re.sub(r"(?s)```.*?```", "", section))
    documented = {re.match(r"(?:shellsplat\.)?(\w*)", span)[1] for span in spans}
    assert all(getattr(shellsplat, name) is not None for name in shellsplat.__all__)
    assert sorted(set(shellsplat.__all__) - documented) == []


def test_versions_agree():
    manifest = tomllib.loads((ROOT / "blender_addon" / "blender_manifest.toml").read_text("utf-8"))
    assert _PROJECT["version"] == manifest["version"] == shellsplat.__version__
