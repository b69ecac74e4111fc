"""Where environments are kept.

That is outside Blender's user folder, which roams on Windows, is copied by "import previous settings", and is so deep
that paths in an environment would pass Windows' limit of 260 characters.
"""

import hashlib
import os
import re
import shutil
import sys
from pathlib import Path

import bpy

from .. import preferences

_OWNER = "python.txt"  # names the Python that a home's environments were built on
_KEY_LENGTH = 6
_IN_USER_FOLDERS = "[0-9].[0-9]*/extensions/.user/*/shellsplat/backend"  # where 0.2.0 kept them, by Blender version


def root() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], "shellsplat")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "shellsplat")


def home() -> Path:
    """This Blender's own folder. An environment runs only while the Python that it was built on is there."""
    return root() / hashlib.sha256(_python()).hexdigest()[:_KEY_LENGTH]


def make_home() -> Path:
    home().mkdir(parents=True, exist_ok=True)
    (home() / _OWNER).write_bytes(_python())
    return home()


def stranded() -> list[Path]:
    """Environments that nothing can use: those of uninstalled Blenders, and what 0.2.0 left in this one."""
    owners = root().glob(f"*/{_OWNER}")
    found = [owner.parent for owner in owners if not Path(os.fsdecode(owner.read_bytes())).exists()]
    own = Path(bpy.utils.extension_path_user(preferences.PACKAGE), "backend")
    in_any_blender = Path(bpy.utils.resource_path("USER")).parent.glob(_IN_USER_FOLDERS)
    found += [folder for folder in in_any_blender if folder != own and not _has_its_python(folder)]
    return [*found, own] if own.exists() else found


def delete(folder: Path) -> None:
    """Its owner's name goes last, so that a folder with a file in use is found again."""
    if sys.platform == "win32":  # this form of a path has no limit of length
        name = str(folder.absolute())
        folder = Path("\\\\?\\UNC" + name[1:] if name.startswith("\\\\") else "\\\\?\\" + name)
    for inner in [path for path in folder.iterdir() if path.is_dir() and not path.is_symlink()]:
        shutil.rmtree(inner)
    shutil.rmtree(folder)


def _has_its_python(folder: Path) -> bool:
    """Whether the Blender that 0.2.0 built this folder's environment for is still installed."""
    settings = "".join(path.read_text("utf-8", "replace") for path in folder.glob("env-*/venv/pyvenv.cfg"))
    return any(Path(place).exists() for place in re.findall(r"^home = (.+)$", settings, re.MULTILINE))


def _python() -> bytes:
    return os.fsencode(Path(sys.executable).resolve())
