"""Posing, rendering and generating on the CPU."""

from pathlib import Path

import numpy as np

import shellsplat
from benchmarks.plain import PlainNetwork
from benchmarks.timing import SEEDS, in_blender, median_seconds, report
from shellsplat.gsm.winograd import values_at
from shellsplat.rendering import reference
from shellsplat.rendering.framing import frame_figure
from shellsplat.rendering.measures import psnr
from shellsplat.rendering.pictures import render

SHOTS = {"512x512": ((512, 512), False), "1920x1080": ((1920, 1080), False), "portrait 512x512": ((512, 512), True)}


def cycles_seconds(folder: Path, blender: str, shots: list[str]) -> list[float]:
    """The mean over the seeds of what Cycles takes for each shot, with the splats already posed and loaded."""
    walk = shellsplat.load_motion("walk")
    views = []
    for seed in SEEDS:
        avatar = shellsplat.load_model().generate(seed)
        shellsplat.export(avatar, folder / f"{seed}.ply", walk[0])
        cameras = [frame_figure(avatar.skeleton, [walk[0]], SHOTS[name][0], 0, SHOTS[name][1])[0] for name in shots]
        views.append([[*camera.view.flat, camera.focal[1], *camera.size] for camera in cameras])
    np.save(folder / "views.npy", views)
    return np.mean(in_blender(blender, folder, "cycles")["seconds"], axis=0).tolist()


def _rendering(folder: Path, blender: str | None) -> None:
    avatars = [shellsplat.load_model().generate(seed) for seed in SEEDS]
    walk = shellsplat.load_motion("walk")
    baselines = cycles_seconds(folder, blender, list(SHOTS)) if blender else [None] * len(SHOTS)
    print(f"{np.mean([len(avatar.posed()) for avatar in avatars]):,.0f} Gaussians on average")

    def seconds(avatar: shellsplat.Avatar, size: tuple[int, int], portrait: bool) -> float:
        return median_seconds(lambda run: render(avatar, walk[run], size, portrait=portrait, device="cpu"), 30)

    for (name, (size, portrait)), baseline in zip(SHOTS.items(), baselines):
        report(
            f"Pose and render, {name}; Cycles",
            float(np.mean([seconds(each, size, portrait) for each in avatars])),
            baseline,
        )
        (camera,) = frame_figure(avatars[0].skeleton, [walk[0]], size, 0, portrait)
        ours = render(avatars[0], walk[0], camera=camera, device="cpu")
        report(
            "  against the reference rasteriser",
            psnr(ours, reference.rasterize(avatars[0].posed(walk[0]), camera).rgba),
            unit="dB",
        )


def _generating() -> None:
    model = shellsplat.load_model()
    report("Seed to dressed avatar", median_seconds(lambda run: model.generate(SEEDS[0] + run).posed(), 30))
    plain = PlainNetwork("cpu")
    report(
        "The paper's network, seed to Gaussians; the same, dense",
        median_seconds(
            lambda _: plain.attributes(values_at(plain.network, plain.styles()[0], plain.shells, plain.uvs))
        ),
        median_seconds(lambda _: plain.dense(), 3),
    )


def measure(folder: Path, blender: str | None) -> None:
    _rendering(folder, blender)
    _generating()
