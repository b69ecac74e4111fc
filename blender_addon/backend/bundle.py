"""What came in the zip: its manifest, wheels, lock files and models."""

import hashlib
import platform
import tomllib
import zipfile
from functools import cache
from pathlib import Path

from .. import locks
from ..errors import Failure

WHEELS = Path(__file__).parents[1] / "wheels"
MODELS = Path(__file__).parents[1] / "models"  # of keypoints, in offline zips
_MANIFEST = tomllib.loads((Path(__file__).parents[1] / "blender_manifest.toml").read_text("utf-8"))
VERSION: str = _MANIFEST["version"]
PLATFORM: str = _MANIFEST["platforms"][0]


def wheel(name: str) -> Path:
    for path in WHEELS.glob(f"{name}-*.whl"):
        return path
    raise Failure(f"The add-on has no {name} wheel: install the zip that build_addon.py makes")


def is_offline() -> bool:
    return any(WHEELS.glob("numba-*.whl"))


@cache
def fingerprint() -> str:
    """Changes with any file of the backend and any locked package, even under one version number."""
    with zipfile.ZipFile(wheel("shellsplat")) as archive:
        checksums = [(member.filename, member.CRC) for member in archive.infolist()]
    pins = [path.read_text("utf-8") for path in locks.files(PLATFORM)]
    return hashlib.sha256(repr((checksums, pins)).encode()).hexdigest()


def check_fit() -> None:
    """Raises if the packages cannot run on this computer, which is better learned before they are downloaded."""
    python = ".".join(platform.python_version_tuple()[:2])
    macos = platform.mac_ver()[0]
    if macos and int(macos.partition(".")[0]) < locks.MACOS:
        raise Failure(f"Shellsplat needs macOS {locks.MACOS} or newer, and this is {macos}")
    if python not in locks.PYTHONS:
        raise Failure(f"This Blender runs on Python {python}, which the backend does not: use one from blender.org")
    if is_offline() and f"-cp{python.replace('.', '')}-" not in wheel("numba").name:
        raise Failure(f"This offline zip was built for another version of Blender: this one runs on Python {python}")
