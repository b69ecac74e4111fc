"""The backend's private environment, built from the bundled wheels by the bundled uv."""

import json
import os
import shutil
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import bpy

from .. import cleanup, preferences
from ..errors import Failure
from ..jobs import Steps
from .spawning import Command

WHEELS = Path(__file__).parents[1] / "wheels"
CONSTRAINTS = Path(__file__).parents[1] / "constraints.txt"  # the versions that were tested
_ABANDONED = 6 * 3600  # seconds after which an unfinished environment cannot be another Blender's work in progress


def home() -> Path:
    return Path(bpy.utils.extension_path_user(preferences.PACKAGE, path="backend", create=True))


def installed() -> Path | None:
    """The interpreter of an environment that passed its self-test with this version of the add-on."""
    try:
        marker = json.loads((home() / "ready.json").read_bytes())
        python = _python(home() / marker["folder"])
        return python if marker["wheel"] == _wheel("shellsplat").name and python.exists() else None
    except (OSError, ValueError, KeyError, Failure):
        return None


def is_offline_bundle() -> bool:
    return any(WHEELS.glob("torch-*.whl"))


def build() -> Steps[None]:
    """Builds a new environment. One that is already there stays in use until the new one has passed its test."""
    offline = is_offline_bundle()
    wheel = _wheel("shellsplat")
    if not offline and not bpy.app.online_access:
        raise Failure("Set-up downloads packages: turn on Allow Online Access in Preferences > System > Network")
    previous = installed()
    folder = Path(tempfile.mkdtemp(prefix="env-", dir=home()))
    try:
        with cleanup.watched(str(folder)):
            yield from _fill(folder, wheel, offline)
        (folder / "ready.json").write_text(json.dumps({"folder": folder.name, "wheel": wheel.name}), "utf-8")
        (folder / "ready.json").replace(home() / "ready.json")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    for other in set(home().glob("env-*")) - {folder}:
        if _python(other) == previous or time.time() - other.stat().st_mtime > _ABANDONED:
            shutil.rmtree(other, ignore_errors=True)


def remove() -> None:
    (home() / "ready.json").unlink(missing_ok=True)
    shutil.rmtree(home())


def _fill(folder: Path, wheel: Path, offline: bool) -> Steps[None]:
    uv = _unpack_uv(folder)
    python = _python(folder)
    cache = folder / "cache"
    create = (uv, "venv", "--no-project", "--cache-dir", cache, "--python", sys.executable, folder / "venv")
    yield Command("Creating the environment", *create)
    yield 0.05
    install = (uv, "pip", "install", "--python", python, "--cache-dir", cache, "--color", "never")
    yield from _install_packages((*install, "--constraints", CONSTRAINTS), wheel, offline)
    yield 0.7
    yield Command("Testing, and compiling kernels", python, "-I", "-m", "shellsplat", "doctor")
    uv.unlink()
    shutil.rmtree(cache, ignore_errors=True)


def _install_packages(install: tuple[str | Path, ...], wheel: Path, offline: bool) -> Steps[None]:
    if offline:
        yield Command("Installing packages", *install, "--offline", "--no-index", "--find-links", WHEELS, wheel)
        return
    nvidia = shutil.which("nvidia-smi") is not None
    wanted = {"cuda": nvidia, "smpl": preferences.current().smplx}
    extras = ",".join(extra for extra in wanted if wanted[extra])
    requirement = f"shellsplat[{extras}] @ {wheel.as_uri()}"
    try:
        yield Command("Installing packages", *install, "--torch-backend", "auto" if nvidia else "cpu", requirement)
    except Failure:  # studios often mirror the main package index and block PyTorch's own
        yield Command("Installing packages", *install, requirement)


def _python(folder: Path) -> Path:
    return folder / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _wheel(name: str) -> Path:
    for wheel in WHEELS.glob(f"{name}-*.whl"):
        return wheel
    raise Failure(f"The add-on has no {name} wheel: install the zip that build_addon.py makes")


def _unpack_uv(folder: Path) -> Path:
    program = folder / ("uv.exe" if os.name == "nt" else "uv")
    with zipfile.ZipFile(_wheel("uv")) as wheel:
        members = [name for name in wheel.namelist() if name.endswith(f"/scripts/{program.name}")]
        if not members:
            raise Failure("This zip was built for another operating system")
        program.write_bytes(wheel.read(members[0]))
    program.chmod(0o755)
    return program
