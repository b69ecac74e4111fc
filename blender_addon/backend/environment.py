"""The backend's private environment, which the bundled pip fills with what the lock files list.

pip follows a studio's pip.conf and proxy, and trusts the system's certificates.
"""

import json
import os
import shutil
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import bpy

from .. import cleanup, locks, preferences
from ..errors import Failure
from ..jobs import Steps
from . import bundle, folders
from .spawning import Call, Command

_MARKER = "ready.json"  # names the environment that passed its self-test
_ABANDONED = 6 * 3600  # seconds after which an unfinished environment cannot be another Blender's work in progress
# As a module. On Windows, a program named pip refuses to install pip, which the backend needs.
_RUN_PIP = "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module('pip', run_name='__main__')"
_ISOLATED = ("-I", "-X", "utf8")  # options of Python
# msvc-runtime puts its DLLs in the environment's top folder, where Windows does not look.
_FIND_RUNTIME = "import os, sys; os.add_dll_directory(sys.prefix)\n"


def installed() -> Path | None:
    """The interpreter of an environment that passed its self-test with this build of the add-on."""
    marker = _marker()
    with suppress(KeyError, Failure):
        python = _python(folders.home() / marker["folder"])
        if marker["fingerprint"] == bundle.fingerprint() and python.exists():
            return python
    return None


def removable() -> list[Path]:
    """The folders that `remove` deletes."""
    return [folder for folder in (folders.home(), *folders.stranded()) if folder.exists()]


def build() -> Steps[bool]:
    """Builds a new environment, and returns whether it has torch. The last one stays until this has passed its test."""
    bundle.check_fit()
    if not bundle.is_offline() and not bpy.app.online_access:
        raise Failure("Set-up downloads packages: turn on Allow Online Access in Preferences > System > Network")
    folder = Path(tempfile.mkdtemp(prefix="", dir=folders.make_home()))
    try:
        with cleanup.watched(str(folder)):
            has_torch = yield from _fill(folder)
        previous = _marker().get("folder")
        (folder / _MARKER).write_text(json.dumps({"folder": folder.name, "fingerprint": bundle.fingerprint()}), "utf-8")
        (folder / _MARKER).replace(folders.home() / _MARKER)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    others = [other for other in folders.home().iterdir() if other.is_dir() and other != folder]
    unused = [other for other in others if other.name == previous or time.time() - other.stat().st_mtime > _ABANDONED]
    for other in unused + folders.stranded():
        with suppress(Failure):  # another Blender is using it, and the next Set Up or Remove Backend will find it
            yield Call("Removing an earlier environment", folders.delete, other)
    return has_torch


def remove() -> None:
    (folders.home() / _MARKER).unlink(missing_ok=True)
    for folder in removable():
        try:
            folders.delete(folder)
        except OSError as error:
            raise Failure(f"Cannot remove all of {folder}: {error.strerror}. Is another Blender open?") from error


def _marker() -> dict[str, str]:
    try:
        return dict(json.loads((folders.home() / _MARKER).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _fill(folder: Path) -> Steps[bool]:
    python = _python(folder)
    yield Command("Creating the environment", sys.executable, *_ISOLATED, "-m", "venv", "--without-pip", folder)
    if sys.platform == "win32":
        site_packages = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
        Path(site_packages, "msvc_runtime_path.pth").write_text(_FIND_RUNTIME, "utf-8")
    yield 0.05
    downloads = folder / "tmp"
    downloads.mkdir()
    if not bundle.is_offline():
        yield from _download(python, downloads)
    yield 0.4
    wheels = sorted({*bundle.WHEELS.glob("*.whl"), *downloads.glob("*.whl")} - {bundle.wheel("pip")})
    # With none of the user's settings for pip, which could send the packages elsewhere.
    install = ("install", "--isolated", "--no-index", "--no-compile", "--no-warn-script-location")
    yield _pip("Installing packages", python, downloads, *install, *wheels, PIP_CONFIG_FILE=os.devnull)
    shutil.rmtree(downloads, ignore_errors=True)
    yield 0.55
    yield from _add_models(python, folder / locks.MODELS_FOLDER)
    yield 0.6
    yield Command("Testing, and compiling kernels", python, *_ISOLATED, "-m", "shellsplat", "doctor")
    return any(wheel.name.startswith("torch-") for wheel in wheels)


def _download(python: Path, downloads: Path) -> Steps[None]:
    download = ("download", "--progress-bar=off", "--dest", downloads, "--requirement")
    yield _pip("Downloading packages", python, downloads, *download, locks.packages(bundle.PLATFORM))
    if preferences.current().smplx:
        yield _pip("Downloading smplx", python, downloads, *download, locks.SMPLX)
    yield 0.25
    if locks.CPU_TORCH in locks.files(bundle.PLATFORM):
        for source in locks.CPU_TORCH_SOURCES:
            with suppress(Failure):  # studios often block PyTorch's index, and the default model needs no torch
                yield _pip("Downloading PyTorch", python, downloads, *download, locks.CPU_TORCH, *source)
                return


def _add_models(python: Path, folder: Path) -> Steps[None]:
    if bundle.is_offline():
        yield Call("Copying keypoint models", shutil.copytree, bundle.MODELS, folder)
        return
    with suppress(Failure):  # only Import Person needs them, and it tries again and says what is wrong
        yield Command("Downloading keypoint models", python, *_ISOLATED, "-m", locks.MODELS_MODULE, folder)


def _pip(label: str, python: Path, scratch: Path, *arguments: str | Path, **variables: str) -> Command:
    """pip runs from its wheel, and leaves files nowhere but in `scratch`."""
    options = (*locks.PIP_OPTIONS, "--no-cache-dir", "--no-input", "--no-color", "--disable-pip-version-check")
    program = (python, *_ISOLATED, "-c", _RUN_PIP, bundle.wheel("pip"))
    return Command(label, *program, *arguments, *options, TMPDIR=str(scratch), **variables)


def _python(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
