"""Writes the lock files from pyproject.toml and constraints.txt. It needs `uv` on the PATH, and downloads no wheel."""

import math
import os
import re
import subprocess
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import Any

import locks

_ROOT = locks.FOLDER.parent
_TRIPLES = {
    "linux-x64": "x86_64-manylinux_2_28",
    "windows-x64": "x86_64-pc-windows-msvc",
    "macos-arm64": "aarch64-apple-darwin",
}
# Numba and torch need MSVCP140.dll, which Windows lacks and Blender keeps to itself.
_SYSTEM_PACKAGES = {"windows-x64": ["msvc-runtime"]}
_CUDA_BUILD = re.compile(r"torch|triton|nvidia-.*|cuda-.*")  # torch for Linux as PyPI has it
_CPU_TORCH_MEGABYTES = 200  # 2.13.0+cpu for Python 3.11 has 192
_HEADER = "# Written by `python -m locks`. A size is that of the package's largest wheel.\n"

Wheels = dict[tuple[str, str], list[dict[str, Any]]]  # as pylock.toml describes them, by name and version


def _resolve(requirements: list[str], platform: str, *options: str) -> Wheels:
    """For all of `locks.PYTHONS`, which must agree on one version of each package."""
    wheels: Wheels = defaultdict(list)
    command = ["uv", "pip", "compile", "-", "--quiet", "--format=pylock.toml", "--only-binary=:all:", *options]
    command += ["--constraints", str(_ROOT / "constraints.txt"), "--python-platform", _TRIPLES[platform]]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{locks.MACOS}.0"}
    for python in locks.PYTHONS:
        pins = [f"{name}=={version}" for name, version in wheels]
        wanted = "\n".join([*requirements, *pins])
        answer = subprocess.check_output([*command, "--python-version", python], input=wanted, text=True, env=variables)
        for package in tomllib.loads(answer)["packages"]:
            wheels[package["name"], package["version"]] += package["wheels"]
    return wheels


def _write(path: Path, wheels: Wheels) -> None:
    entries = []
    for (name, version), files in sorted(wheels.items()):
        hashes = sorted({f"    --hash=sha256:{file['hashes']['sha256']}" for file in files})
        megabytes = math.ceil(max(file["size"] for file in files) / 1e5) / 10
        entries.append(" \\\n".join([f"{name}=={version}", *hashes]) + f"  # {megabytes} MB\n")
    path.write_text(_HEADER + "".join(entries), "utf-8", newline="\n")


def main() -> None:
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for platform in _TRIPLES:
        wheels = _resolve(project["dependencies"] + _SYSTEM_PACKAGES.get(platform, []), platform)
        if locks.CPU_TORCH in locks.files(platform):
            (torch,) = (version for name, version in wheels if name == "torch")
            pin = f"torch=={torch}+cpu  # {_CPU_TORCH_MEGABYTES} MB\n"
            locks.CPU_TORCH.write_text(_HEADER + pin, "utf-8", newline="\n")
            wheels = {key: files for key, files in wheels.items() if not _CUDA_BUILD.fullmatch(key[0])}
        _write(locks.packages(platform), wheels)
    _write(locks.PIP, _resolve(["pip"], "linux-x64"))
    _write(locks.SMPLX, _resolve(project["optional-dependencies"]["smpl"], "linux-x64", "--no-deps"))


if __name__ == "__main__":
    main()
