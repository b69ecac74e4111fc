"""Operators in Blender, from the press to an evaluated scene."""

import sys
from pathlib import Path

from benchmarks.captures import write_captures
from benchmarks.timing import in_blender, report, run


def measure(folder: Path, blender: str | None, task: str = "addon") -> None:
    if blender is None:
        print("skipped: needs --blender")
        return
    write_captures(folder)
    run(sys.executable, "build_addon.py", "--output", folder, "--wheels", folder)
    for work, seconds in in_blender(blender, folder, task).items():
        report(work, seconds)
