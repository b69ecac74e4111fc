"""Crowds on the CPU, and the quality of their levels of detail."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import shellsplat
from benchmarks import addon
from benchmarks.avatars import cycles_seconds
from benchmarks.timing import SEEDS, median_seconds, report, run
from shellsplat.crowd.detail import COUNTS, Thresholds
from shellsplat.rendering.framing import frame_figure
from shellsplat.rendering.measures import psnr
from shellsplat.rendering.renderers import cpu

_MARGIN = 1.06  # the picture's side, for a figure of height 1
_FRAMES = """
import sys, shellsplat
from benchmarks.timing import SEEDS, median_seconds, megabytes
crowd = shellsplat.make_crowd(int(sys.argv[1]), SEEDS[0])
camera = crowd.camera((1280, 720))
seconds = median_seconds(lambda run: shellsplat.render_crowd(crowd, run / 30, camera=camera, device="cpu"), 20)
print(seconds, megabytes())
"""


def _level_scores(avatar: shellsplat.Avatar, count: int, finer_count: int, height: float) -> tuple[float, float, float]:
    """In dB: merged against full detail, a random subset against it, and merged against the next finer level."""
    pose = shellsplat.load_motion("walk")[0]
    (camera,) = frame_figure(avatar.skeleton, [pose], (int(height * _MARGIN),) * 2, 30)
    posed = avatar.posed(pose)
    full = cpu.rasterize(posed, camera).rgba
    subset = posed[np.random.default_rng(0).permutation(len(posed))[:count]]
    factors = np.geomspace(0.3, 1.6, 12, dtype="f") * (len(posed) / count) ** 0.5
    enlarged = (cpu.rasterize(replace(subset, scales=subset.scales * factor), camera).rgba for factor in factors)
    merged = cpu.rasterize(shellsplat.simplify(avatar, count).posed(pose), camera).rgba
    finer = cpu.rasterize(shellsplat.simplify(avatar, finer_count).posed(pose), camera).rgba
    return psnr(merged, full), max(psnr(picture, full) for picture in enlarged), psnr(merged, finer)


def _levels() -> None:
    """Each level at the greatest height that it is used at."""
    avatars = [shellsplat.load_model().generate(seed) for seed in SEEDS]
    for count, finer_count, height in zip(COUNTS, (10**9, *COUNTS), Thresholds().heights()):
        merged, thinned, step = np.mean([_level_scores(each, count, finer_count, height) for each in avatars], axis=0)
        report(f"{count:,} Gaussians at {height:.0f} px; random subsampling", merged, thinned, "dB")
        report("  against the next finer level, where they switch", step, unit="dB")


def measure(folder: Path, blender: str | None) -> None:
    _levels()
    people = shellsplat.make_crowd(200, SEEDS[0])
    usual, full = (shellsplat.render_crowd(people, 1, quality=quality, shadows=False).rgba for quality in (1, 1000))
    report("200 people against all at full detail", psnr(usual, full), unit="dB")
    cycles = cycles_seconds(folder, blender, ["512x512"])[0] if blender else None
    for count in (1_000, 10_000):
        seconds, memory = map(float, run(sys.executable, "-c", _FRAMES, str(count)).split())
        report(f"10 frames of {count:,} people; Cycles, one frame of one avatar", 10 * seconds, cycles)
        report("  peak memory", memory, unit="MB")
    line = "-m", "shellsplat", "crowd", "-o", folder / "a.mp4"
    report("CLI: crowd, 100 frames of 1,000 to MP4", median_seconds(lambda _: run(sys.executable, *line), 1))
    os.environ["SHELLSPLAT_CACHE"] = str(folder / "empty")
    addon.measure(folder, blender, "crowd")
    del os.environ["SHELLSPLAT_CACHE"]
