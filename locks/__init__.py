"""The lock files: every package that Set Up installs, with its version, hashes and size. `python -m locks` writes them.

This file imports only the standard library, so bootstrap.py and the add-on use it too.
"""

import math
import re
from pathlib import Path

FOLDER = Path(__file__).parent
PIP = FOLDER / "pip.txt"  # the installer, which the zip brings
SMPLX = FOLDER / "smplx.txt"

# PyPI's torch for Linux brings 3 GB of CUDA, so there the CPU build is pinned apart. It is looked for where pip
# is configured to look, and then on PyTorch's own index.
CPU_TORCH = FOLDER / "linux-x64-torch.txt"
CPU_TORCH_SOURCES = ((), ("--index-url", "https://download.pytorch.org/whl/cpu"))

# With these, pip takes what a lock file lists and nothing else, and builds nothing.
PIP_OPTIONS = ("--no-deps", "--only-binary=:all:")

# The keypoint models: the module that fetches them, and where the backend looks for them in its environment.
MODELS_MODULE = "shellsplat.importing.person.model_wheel"
MODELS_FOLDER = "share/shellsplat-models"
_MODELS_MEGABYTES = 35.7

MACOS = 14  # the oldest that torch and PyAV have wheels for
PYTHONS = ("3.11", "3.12", "3.13")  # Blender ships 3.11 or 3.13, and some Linux distributions give it 3.12


def packages(platform: str) -> Path:
    """The lock file of a platform, which is named as in Blender's manifest."""
    return FOLDER / f"{platform}.txt"


def files(platform: str) -> list[Path]:
    """Those that Set Up always installs."""
    return [packages(platform), CPU_TORCH] if platform == "linux-x64" else [packages(platform)]


def megabytes(platform: str) -> int:
    """The most that Set Up downloads."""
    text = "".join(path.read_text("utf-8") for path in [*files(platform), SMPLX])
    return math.ceil(_MODELS_MEGABYTES + sum(map(float, re.findall(r"# ([\d.]+) MB$", text, re.MULTILINE))))
