"""The add-on beside an earlier release: `python -m benchmarks.addon_release CHECKOUT --blender PYTHON`.

Each release is built, installed and made to write .blend files. This one then opens them all.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import ROOT, report, run


def _in_blender(python: str, checkout: Path, task: str, folder: Path) -> None:
    variables = {
        "SHELLSPLAT_PYTHON": sys.executable,
        "PYTHONPATH": str(checkout / "backend"),
        "BLENDER_USER_RESOURCES": str(folder / "blender"),
    }
    run(python, "-m", "benchmarks.blender_release", task, folder, **variables)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.addon_release", description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--blender", metavar="PYTHON", required=True, help="an interpreter with bpy")
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="where to leave the files and pictures")
    options = parser.parse_args()
    python = os.path.abspath(options.blender)  # noqa: PTH100  # a link must stay one
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(options.keep or temporary).resolve()
        for name, checkout in (("earlier", options.checkout.resolve()), ("ours", ROOT)):
            run(sys.executable, checkout / "build_addon.py", "--output", folder / name, "--wheels", folder / name)
            _in_blender(python, checkout, name, folder / name)
        for work, (unit, ours, *earlier) in json.loads((folder / "ours" / "result.json").read_text("utf-8")).items():
            report(work, ours, earlier[0] if earlier else None, unit)


if __name__ == "__main__":
    main()
