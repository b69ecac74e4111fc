"""What the benchmarks share."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

SEEDS = (90_001, 90_002, 90_003)  # not used in any tuning
ROOT = Path(__file__).parents[1]


def median_seconds(work: Callable[[int], Any], runs: int = 15, clock: Callable[[], float] = time.perf_counter) -> float:
    """`work` gets the number of the run. One more run before them warms it up."""
    times = []
    for run in range(runs + 1):
        start = clock()
        work(run)
        times.append(clock() - start)
    return statistics.median(times[1:])


def report(work: str, ours: float, baseline: float | None = None, unit: str = "ms") -> None:
    scale = 1000 if unit == "ms" else 1
    line = f"{work:62}{ours * scale:10.1f} {unit:3}"
    if baseline is not None:
        line += f"{baseline * scale:10.1f} {unit:3}"
        if unit != "dB":
            line += f"{baseline / ours:8.1f}x"
    print(line, flush=True)


def run(*command: str | Path, **variables: str) -> str:
    """The last line that a program prints."""
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT, env=os.environ | variables)
    return "".join(done.stdout.splitlines()[-1:])


def in_blender(python: str, folder: Path, task: str) -> dict[str, Any]:
    """Runs a task of benchmarks/blender.py, which may read and write `folder`."""
    variables = {"SHELLSPLAT_PYTHON": sys.executable, "BLENDER_USER_RESOURCES": str(folder / "blender")}
    run(python, "-m", "benchmarks.blender", task, folder, **variables)
    return json.loads((folder / "result.json").read_text("utf-8"))


def megabytes(process: int | str = "self", field: str = "VmHWM") -> float:
    """A Linux process's peak memory, or with VmRSS its present memory."""
    lines = Path(f"/proc/{process}/status").read_text("ascii").splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
