"""Ours against plain torch and `gsplat.rasterization`. Both leave their pictures on the GPU."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

import shellsplat
from benchmarks.timing import SEEDS, median_seconds, report
from shellsplat.crowd.detail import Thresholds
from shellsplat.crowd.drawing import in_view
from shellsplat.gsm.network import Config, ShellGenerator, sample
from shellsplat.rendering.devices import choose
from shellsplat.rendering.framing import frame_figure
from shellsplat.rendering.measures import psnr
from shellsplat.rendering.pictures import in_pose, render


class PlainAvatar:
    """Skinned with `smplx`'s kinematics and torch gathers."""

    def __init__(self, avatar: shellsplat.Avatar, device: str) -> None:
        dressed, self.skeleton = avatar.dressed, avatar.skeleton
        self.columns = [torch.tensor(column, device=device) for column in dressed.gaussians.columns().values()]
        self.joints = torch.tensor(dressed.skin_weights.joints, device=device).long()
        self.weights = torch.tensor(dressed.skin_weights.weights, device=device)
        self.rest = torch.tensor(self.skeleton.joints, dtype=torch.float32, device=device)

    def posed(self, rotvecs: Tensor, places: Tensor) -> list[Tensor]:
        """For a batch of poses [B, J, 3] and positions [B, 3]: means, covariances, opacities and colours."""
        from gsplat.cuda._torch_impl import _quat_to_rotmat
        from smplx.lbs import batch_rigid_transform, batch_rodrigues

        (means, quats, scales, opacities, colors), batch = self.columns, len(rotvecs)
        turns = batch_rodrigues(rotvecs.view(-1, 3)).view(batch, -1, 3, 3)
        matrices = batch_rigid_transform(turns, self.rest.expand(batch, -1, -1), self.skeleton.parents)[1]
        blended = (matrices[:, self.joints] * self.weights[..., None, None]).sum(dim=2)
        moved = (blended[..., :3, :3] @ means[..., None])[..., 0] + blended[..., :3, 3] + places[:, None]
        spans = blended[..., :3, :3] @ (_quat_to_rotmat(quats) * scales[:, None])
        return [moved.flatten(0, 1), (spans @ spans.mT).flatten(0, 1), opacities.repeat(batch), colors.repeat(batch, 1)]


def _plain_picture(columns: list[Tensor], camera: shellsplat.Camera) -> Tensor:
    import gsplat

    (means, covariances, opacities, colors), (fx, fy), (cx, cy) = columns, camera.focal, camera.center
    lens = means.new_tensor(camera.view[None]), means.new_tensor([[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]])
    return gsplat.rasterization(
        means, None, None, opacities, colors, *lens, *camera.size, covars=covariances, rasterize_mode="antialiased"
    )[0]


def _timed(work: Callable[[int], Any], runs: int = 50) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    torch.cuda.reset_peak_memory_stats()
    seconds = median_seconds(lambda run: (work(run), torch.cuda.synchronize()), runs)  # type: ignore[func-returns-value]
    return seconds, torch.cuda.max_memory_allocated() / 2**20


@torch.inference_mode()
def measure(_: Path, __: str | None) -> None:
    if choose().name != "cuda":
        print(f"skipped: {choose().reason}")
        return
    from shellsplat.rendering.renderers.cuda import draw_on_device

    print(choose().reason)
    model, walk = shellsplat.load_model(), shellsplat.load_motion("walk")
    avatar = model.generate(SEEDS[0])
    plain, poses, origin = PlainAvatar(avatar, "cuda"), 0.1 * torch.randn(3500, 52, 3).cuda(), torch.zeros(1, 3).cuda()
    report(
        "gsplat against the CPU",
        psnr(*(render(avatar, walk[0], device=name) for name in ("cpu", "cuda"))),
        unit="dB",
    )

    def ours(run: int) -> Any:
        return draw_on_device([in_pose(avatar, walk[run % len(walk)])], camera, True)

    def theirs(run: int) -> Tensor:
        return _plain_picture(plain.posed(poses[run, None], origin), camera)

    for size in ((1920, 1080), (512, 512)):
        (camera,) = frame_figure(avatar.skeleton, [shellsplat.Pose()], size)
        report("Pose and render, {}x{}; plain".format(*size), _timed(ours)[0], _timed(theirs)[0])

    network, shells, uvs = (
        ShellGenerator(Config()).cuda(),
        torch.arange(100_000).cuda() // 12_500,
        torch.rand(100_000, 2).cuda(),
    )
    generated = _timed(lambda run: draw_on_device([in_pose(model.generate(SEEDS[0] + run), walk[0])], camera, True), 10)
    eager = _timed(
        lambda run: (sample(network(network.styles(torch.randn(1, 512).cuda()))[0], shells, uvs), theirs(run))
    )
    report("Generate, pose and render; the paper's network, eager", generated[0], eager[0])

    def crowd_frames(count: int) -> tuple[float, float]:
        people = shellsplat.make_crowd(count, SEEDS[0])
        view = people.camera((1280, 720))
        return _timed(
            lambda run: draw_on_device(in_view(people, run / 30, view, 1, Thresholds(), True), view, True), 20
        )

    crowd, many, people = crowd_frames(3500), crowd_frames(10_000), shellsplat.make_crowd(3500, SEEDS[0])
    camera, points = people.camera((1280, 720)), people.state_at(0)[0]
    # CrowdSplat's levels: full detail within 5 m, 12k Gaussians within 10 m, and 3k beyond.
    levels = np.digitize(points @ camera.view[2, :3] + camera.view[2, 3], (5, 10))
    groups = [
        (PlainAvatar(shellsplat.simplify(avatar, count), "cuda"), torch.tensor(points[levels == level]).float().cuda())
        for level, count in enumerate((10**6, 12_000, 3_000))
        if (levels == level).any()
    ]

    def plain_crowd(_: int) -> Tensor:
        parts = [each.posed(poses[: len(places)], places) for each, places in groups]
        return _plain_picture([torch.cat(columns) for columns in zip(*parts)], camera)

    baseline = _timed(plain_crowd, 10)
    report("3,500 people; plain, with CrowdSplat's levels", crowd[0], baseline[0])
    report("  peak memory", crowd[1], baseline[1], unit="MB")
    report("10,000 people", many[0])
