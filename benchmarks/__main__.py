"""Runs the benchmarks that docs/performance.md reports."""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path

import shellsplat

SECTIONS = ("scaling", "avatars", "addon", "commands", "memory", "crowds", "people", "training", "gpu")


def _measured_code() -> str:
    """The version, and the commit of the checkout that the package is imported from."""
    folder = Path(shellsplat.__file__).parent
    git = partial(subprocess.check_output, cwd=folder, stderr=subprocess.DEVNULL, text=True)
    try:
        git(["git", "ls-files", "--error-unmatch", "__init__.py"])  # a virtual environment may lie in a checkout too
        source = "commit " + git(["git", "describe", "--always", "--dirty", "--exclude=*"]).strip()
    except (OSError, subprocess.CalledProcessError):
        source = f"installed in {folder}"
    return f"Shellsplat {shellsplat.__version__}, {source}"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Prints ours, the baseline, and the ratio."
    )
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument(
        "--blender", metavar="PYTHON", help="an interpreter with bpy 5.3, for the rows that need Blender"
    )
    options = parser.parse_args()
    print(_measured_code())
    for section in options.only:
        print(f"\n{section}")
        with tempfile.TemporaryDirectory() as folder:
            blender = options.blender and os.path.abspath(options.blender)  # noqa: PTH100  # a link must stay one
            import_module(f"benchmarks.{section}").measure(Path(folder), blender)


if __name__ == "__main__":
    main()
