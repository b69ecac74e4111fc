"""Time and memory of commands at a usual size and at ten times that."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import shellsplat
from benchmarks.captures import write_captures
from benchmarks.timing import ROOT, SEEDS, report
from shellsplat.gsm.dataset_rendering import write_dataset
from shellsplat.gsm.labels import OURS, Labels, parse_ours

# A command, and what stands in it at the usual and at the large size.
_JOBS = {
    "pixels": ("render a.npz --size {} -o a.png", "1080x1920", "3415x6072"),
    "frames": ("render a.npz --motion walk --frames {} -o a.mp4", "32", "320"),
    "people": ("crowd --count {} --templates 8 --frames 10 -o a.mp4", "1000", "10000"),
    "BVH frames": ("export a.npz --motion {}.bvh -o a.ply", "usual", "long"),
    "SMPL frames": ("export a.npz --motion {}.npz -o a.ply", "3000", "30000"),
    "dataset pictures": ("train {} --images 8 -o model{}", "2000", "20000"),
    "study responses": ("study analyze {}.csv --json", "1", "10"),
}


def _inputs(folder: Path) -> None:
    avatar = shellsplat.load_model().generate(SEEDS[0])
    avatar.save(folder / "a.npz")
    write_captures(folder)
    header, *rows = (ROOT / "tests/data/simulated_responses.csv").read_text("utf-8").splitlines()
    for times in (1, 10):
        np.savez(folder / f"{3000 * times}.npz", poses=np.random.default_rng(0).normal(0, 0.1, (3000 * times, 156)))
        (folder / f"{times}.csv").write_text("\n".join([header, *(f"{k}{row}" for k in range(times) for row in rows)]))
        dataset = folder / str(2000 * times)
        write_dataset(dataset, [avatar], 4, (64, 128))
        entries = parse_ours((dataset / OURS).read_bytes()).entries
        (dataset / OURS).write_bytes(Labels(entries * 500 * times).encode())


def _cost(line: str, folder: Path) -> tuple[float, float]:
    """Seconds of CPU time, and peak megabytes."""
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-m", "shellsplat", *line.split()], cwd=folder, stdout=quiet, stderr=quiet
    )
    _, process.returncode, used = os.wait4(process.pid, 0)
    assert process.returncode == 0, line
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def measure(folder: Path, _: str | None) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as other:  # a child's peak memory starts from its parent's
        other.submit(_inputs, folder).result()
    _cost("crowd --count 8 --templates 8 -o a.png", folder)  # fills the cache of templates
    for name, (line, *sizes) in _JOBS.items():
        usual, large = (_cost(line.format(size, size), folder) for size in sizes)
        report(f"{name}: {sizes[0]}; {sizes[1]}", usual[0], large[0], "s")
        report("  peak memory", usual[1], large[1], "MB")
