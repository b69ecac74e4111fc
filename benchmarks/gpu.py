"""All that needs a GPU: parity with the CPU, training steps, and our speed against plain torch with gsplat.

Timed pictures stay on the GPU. No video or EXR library is needed.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import shellsplat
from benchmarks.plain import PlainAvatar, PlainNetwork
from benchmarks.timing import SEEDS, median_seconds, report
from benchmarks.training import training_steps
from shellsplat.crowd.detail import Thresholds
from shellsplat.crowd.drawing import in_view
from shellsplat.rendering.devices import choose
from shellsplat.rendering.framing import frame_figure
from shellsplat.rendering.measures import psnr
from shellsplat.rendering.renderers import differentiable, torch_deforming, torch_skinning

_DEVICE = "cuda"
_LEAST_PARITY = 45  # dB
_MOST_GRADIENT_ERROR = 0.05  # of their norm
_GRADIENT_GAUSSIANS = 20_000
_GRADIENT_SIZE = (256, 256)
_CROWD = 3_500
_LARGE_CROWD = 10_000
_CROWD_SIZE = (1280, 720)
_FPS = 30
_POSE_SPREAD = 0.1  # radians
# CrowdSplat's levels: full detail within 5 m, 12,000 Gaussians within 10 m, and 3,000 beyond.
_LEVEL_DISTANCES = (5, 10)
_LEVEL_COUNTS = (10**6, 12_000, 3_000)


def _our_picture(columns: list[Tensor], camera: shellsplat.Camera) -> Tensor:
    from shellsplat.rendering.renderers.cuda import draw_on_device

    return draw_on_device(columns, camera, True)[0]


def _plain_picture(columns: list[Tensor], camera: shellsplat.Camera) -> Tensor:
    import gsplat

    means, covariances, opacities, colors = columns
    fx, fy = camera.focal
    cx, cy = camera.center
    matrices = means.new_tensor(camera.view[None]), means.new_tensor([[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]])
    return gsplat.rasterization(
        means, None, None, opacities, colors, *matrices, *camera.size, covars=covariances, rasterize_mode="antialiased"
    )[0]


def _timed(work: Callable[[int], Any], runs: int = 50) -> tuple[float, float]:
    """Seconds, and peak megabytes."""

    def finished(run: int) -> None:
        work(run)
        torch.cuda.synchronize()

    torch.cuda.reset_peak_memory_stats()
    return median_seconds(finished, runs), torch.cuda.max_memory_allocated() / 2**20


def _random_poses(count: int, avatar: shellsplat.Avatar) -> Tensor:
    return _POSE_SPREAD * torch.randn(count, len(avatar.skeleton.names), 3, device=_DEVICE)


def _parity(avatar: shellsplat.Avatar) -> None:
    pose = shellsplat.load_motion("walk")[0]
    crowd = shellsplat.make_crowd(50, SEEDS[0], templates=4)
    pictures: dict[str, Callable[[str], Any]] = {
        "an avatar": lambda device: shellsplat.render(avatar, pose, device=device),
        "a crowd": lambda device: shellsplat.render_crowd(crowd, 1, device=device).rgba,
    }
    for name, picture in pictures.items():
        decibels = psnr(picture("cpu"), picture(_DEVICE))
        report(f"gsplat against the CPU, {name}", decibels, unit="dB")
        if not decibels > _LEAST_PARITY:
            raise SystemExit(f"the GPU draws {name} wrongly")


def _gradient_parity(avatar: shellsplat.Avatar) -> None:
    posed = shellsplat.simplify(avatar, _GRADIENT_GAUSSIANS).posed()
    (camera,) = frame_figure(avatar.skeleton, [shellsplat.Pose()], _GRADIENT_SIZE)

    def gradients(device: str) -> list[Tensor]:
        columns = (getattr(posed, name).T[None].copy() for name in differentiable.Batch._fields)
        leaves = differentiable.Batch(*(torch.tensor(column, device=device, requires_grad=True) for column in columns))
        batch = leaves._replace(quats=functional.normalize(leaves.quats))
        loss = differentiable.draw(batch, [camera], True).square().sum()
        return [gradient.cpu() for gradient in torch.autograd.grad(loss, leaves)]

    for name, wanted, gradient in zip(differentiable.Batch._fields, gradients("cpu"), gradients(_DEVICE)):
        error = float((gradient - wanted).norm() / wanted.norm())
        report(f"gsplat against the CPU, gradients of {name}", 100 * error, unit="%")
        if not error < _MOST_GRADIENT_ERROR:
            raise SystemExit(f"the GPU's gradients of {name} are wrong")


def _avatars(avatar: shellsplat.Avatar) -> None:
    walk = shellsplat.load_motion("walk")
    plain = PlainAvatar(avatar, _DEVICE)
    poses = _random_poses(len(walk), avatar)
    origin = torch.zeros(1, 3, device=_DEVICE)

    def ours(run: int, person: shellsplat.Avatar = avatar) -> Tensor:
        return _our_picture(torch_deforming.posed(person.dressed, walk[run % len(walk)], _DEVICE), camera)

    def theirs(run: int) -> Tensor:
        return _plain_picture(plain.posed(poses[run % len(walk), None], origin), camera)

    for size in ((1920, 1080), (512, 512)):
        (camera,) = frame_figure(avatar.skeleton, [shellsplat.Pose()], size)
        report("Pose and render, {}x{}; plain".format(*size), _timed(ours)[0], _timed(theirs)[0])
    model = shellsplat.load_model()
    report("Generate, pose and render", _timed(lambda run: ours(run, model.generate(SEEDS[0] + run)), 10)[0])
    network = PlainNetwork(_DEVICE)
    report("The paper's network, seed to Gaussians, dense", _timed(lambda _: network.dense())[0])


def _crowd_frame(crowd: shellsplat.Crowd, camera: shellsplat.Camera, run: int) -> Tensor:
    scene = in_view(crowd, run / _FPS, camera, 1, Thresholds(), True)
    return _our_picture(torch_skinning.posed(scene, _DEVICE), camera)


def _crowds(avatar: shellsplat.Avatar) -> None:
    crowd = shellsplat.make_crowd(_CROWD, SEEDS[0])
    camera = crowd.camera(_CROWD_SIZE)
    seconds, megabytes = _timed(partial(_crowd_frame, crowd, camera), 20)

    points = crowd.state_at(0).positions.astype(np.float32)
    levels = np.digitize(points @ camera.view[2, :3] + camera.view[2, 3], _LEVEL_DISTANCES)
    poses = _random_poses(_CROWD, avatar)
    groups = [
        (
            PlainAvatar(shellsplat.simplify(avatar, count), _DEVICE),
            torch.tensor(points[levels == level], device=_DEVICE),
        )
        for level, count in enumerate(_LEVEL_COUNTS)
        if (levels == level).any()
    ]

    def plain_frame(_: int) -> Tensor:
        parts = [each.posed(poses[: len(places)], places) for each, places in groups]
        return _plain_picture([torch.cat(columns) for columns in zip(*parts)], camera)

    plain_seconds, plain_megabytes = _timed(plain_frame, 10)
    report(f"{_CROWD:,} people; plain, with CrowdSplat's levels", seconds, plain_seconds)
    report("  peak memory", megabytes, plain_megabytes, unit="MB")
    large = shellsplat.make_crowd(_LARGE_CROWD, SEEDS[0])
    report(f"{_LARGE_CROWD:,} people", _timed(partial(_crowd_frame, large, large.camera(_CROWD_SIZE)), 20)[0])


def measure(folder: Path, _: str | None) -> None:
    if choose().name != _DEVICE:
        print(f"skipped: {choose().reason}")
        return
    print(choose().reason)
    avatar = shellsplat.load_model().generate(SEEDS[0])
    _parity(avatar)
    _gradient_parity(avatar)
    training_steps(folder, avatar, ("small", "paper"), _DEVICE)
    with torch.inference_mode():
        _avatars(avatar)
        _crowds(avatar)
