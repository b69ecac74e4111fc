"""Start-up, and each operation through the API and the command line."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import shellsplat
from benchmarks.captures import write_captures
from benchmarks.timing import SEEDS, median_seconds, report, run


def _ignoring_run(work: Callable[[], object]) -> Callable[[int], object]:
    return lambda _: work()


def _save_and_load(avatar: shellsplat.Avatar, path: Path) -> None:
    avatar.save(path)
    shellsplat.load_avatar(path).posed()


def _api(folder: Path) -> None:
    model = shellsplat.load_model()
    walk = shellsplat.load_motion("walk")
    first = model.generate(SEEDS[0])
    second = model.generate(SEEDS[1])
    first.save(folder / "a.npz")
    second.save(folder / "b.npz")
    one = first.posed()
    ten = shellsplat.Gaussians.concatenate([first.posed(walk[frame]) for frame in range(10)])
    works: dict[str, Callable[[], object]] = {
        "redress": lambda: first.redress(second).posed(),
        "reshape": lambda: model.reshape(first, {"weight": 0.5}).posed(),
        "save and load": partial(_save_and_load, first, folder / "c.npz"),
    }
    works |= {
        f"import motion, {name}": partial(shellsplat.load_motion, folder / f"{name}.bvh") for name in ("usual", "long")
    }
    for suffix in ("ply", "spz", "glb"):
        for label, gaussians in (("1 avatar", one), ("10 avatars", ten)):
            works[f"export {suffix}, {label}"] = partial(shellsplat.export, gaussians, folder / f"a.{suffix}")
    for name, work in works.items():
        report(f"API: {name}", median_seconds(_ignoring_run(work), 3))


def _command_line(folder: Path) -> None:
    for line in (
        "--help",
        "render a.npz -o a.png",
        "render a.npz -o a.mp4 --motion walk --frames 32",
        "render a.npz -o a.mp4 --motion walk --frames 320",
        "render a.npz -o a.png --motion long.bvh",
        "generate --seed 90001 -o c.npz",
        "redress a.npz --from b.npz -o c.npz",
        "edit a.npz --shape weight=1 -o c.npz",
        "export a.npz -o a.ply",
        "demo -o ./demo",
    ):
        words = [folder / word if "." in word else word for word in line.split()]
        command = partial(run, sys.executable, "-m", "shellsplat", *words)
        report(f"CLI: {line}", median_seconds(_ignoring_run(command), 1))


def measure(folder: Path, _: str | None) -> None:
    write_captures(folder)
    _api(folder)
    _command_line(folder)
