"""Beside an earlier release: `python -m benchmarks.release CHECKOUT`.

The earlier release makes and saves avatars, and both open and draw them, taking turns so that noise hits both alike.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import shellsplat
from benchmarks.timing import ROOT, SEEDS, report

SHOTS = {"512x512": ((512, 512), False), "1920x1080": ((1920, 1080), False), "portrait": ((512, 512), True)}
_ROUNDS = 8
_FRAMES = 5  # in each round


def _save_avatars(folder: Path) -> None:
    model = shellsplat.load_model()
    first, second, third = (model.generate(seed) for seed in SEEDS)
    edited = [
        first.redress(second, "upper").recolor("shoes", "#803020"),
        second.redress(third, "arms"),
        model.reshape(third, {"weight": 1}),
        shellsplat.simplify(first, 20_000),
    ]
    for number, avatar in enumerate([first, second, third, *edited]):
        avatar.save(folder / f"{number}.npz")


def _serve(folder: Path) -> None:
    """Runs in each release, on its public names alone. It answers each line with one."""
    walk = shellsplat.load_motion("walk")
    avatars = [shellsplat.load_avatar(path) for path in sorted(folder.glob("?.npz"))]
    for line in sys.stdin:
        task, argument = line.rstrip("\n").split(" ", 1)
        if task == "pictures":
            camera = shellsplat.Camera.look_at((1, -4, 1.1), (0, 0, 0.9), (512, 512))
            poses = (None, shellsplat.POSES["relaxed"], walk[0])
            np.save(argument, [shellsplat.render(avatar, pose, camera=camera) for avatar in avatars for pose in poses])
            print(0, flush=True)
            continue
        size, portrait = SHOTS[argument]
        start = time.perf_counter()
        for avatar in avatars[: len(SEEDS)]:
            for frame in range(_FRAMES):
                shellsplat.render(avatar, walk[frame], size, portrait=portrait, device="cpu")
        print((time.perf_counter() - start) / _FRAMES / len(SEEDS), flush=True)


def _start(checkout: Path, task: str, folder: Path) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "benchmarks.release", str(folder), "--task", task]
    variables = os.environ | {"PYTHONPATH": str(checkout.resolve() / "backend")}
    return subprocess.Popen(command, cwd=ROOT, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _ask(process: subprocess.Popen[str], line: str) -> float:
    assert process.stdin and process.stdout
    print(line, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def _compare(checkout: Path, folder: Path) -> None:
    from shellsplat.rendering.measures import psnr  # the earlier release runs this file too, and has no such module

    _start(checkout, "save", folder).communicate()
    with _start(ROOT, "serve", folder) as ours, _start(checkout, "serve", folder) as earlier:
        _ask(ours, f"pictures {folder / 'ours.npy'}")
        _ask(earlier, f"pictures {folder / 'earlier.npy'}")
        for shot in SHOTS:
            rounds = [[_ask(process, f"time {shot}") for process in (ours, earlier)] for _ in range(_ROUNDS)]
            report(f"Pose and render, {shot}", *np.median(rounds, axis=0))
    scores = [psnr(*pair) for pair in zip(np.load(folder / "ours.npy"), np.load(folder / "earlier.npy"))]
    report("Its avatars against their earlier pictures, median", float(np.median(scores)), unit="dB")
    report("The same, worst", min(scores), unit="dB")
    sizes = []
    for number, seed in enumerate(SEEDS):
        shellsplat.load_model().generate(seed).save(folder / "ours.npz")
        sizes.append([(folder / name).stat().st_size / 1e6 for name in ("ours.npz", f"{number}.npz")])
    our_size, earlier_size = np.mean(sizes, axis=0)
    report("An avatar file", our_size, earlier_size, "MB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.release", description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--task", choices=("save", "serve"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.task:
        {"save": _save_avatars, "serve": _serve}[options.task](options.checkout)
        return
    with tempfile.TemporaryDirectory() as folder:
        _compare(options.checkout, Path(folder))


if __name__ == "__main__":
    main()
