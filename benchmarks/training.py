"""Rendering with gradients, and steps of adversarial training."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

import shellsplat
from benchmarks.timing import SEEDS, median_seconds, report
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.dataset_rendering import write_dataset
from shellsplat.gsm.training.config import PRESETS, TrainingConfig
from shellsplat.gsm.training.ranks import Ranks
from shellsplat.gsm.training.run import gan_generator, new_model
from shellsplat.gsm.training.trainer import Trainer
from shellsplat.rendering.frame import MIN_ALPHA
from shellsplat.rendering.framing import frame_figure
from shellsplat.rendering.renderers import differentiable

_TILE = 8
_LEAST_EXPONENT = -30  # under which floats would be denormal, and slow


def _plain_picture(batch: differentiable.Batch, camera: shellsplat.Camera) -> Tensor:
    """Our projection, then blending tile by tile in torch, with autograd. gsplat does not run on a CPU."""
    (splats,), (order,), (boxes,) = differentiable.projected(batch, [camera], True)
    width, height = camera.size
    x0, y0, x1, y1 = boxes[:, order]
    rows = (torch.arange(_TILE**2) // _TILE + 0.5)[:, None]
    columns = (torch.arange(_TILE**2) % _TILE + 0.5)[:, None]
    corners = [(left, top) for top in range(0, height, _TILE) for left in range(0, width, _TILE)]
    members = [order[(x0 < left + _TILE) & (x1 > left) & (y0 < top + _TILE) & (y1 > top)] for left, top in corners]
    gathered = splats[:, torch.cat(list(map(torch.from_numpy, members)))].split(list(map(len, members)), dim=1)
    tiles = []
    for (left, top), in_tile in zip(corners, gathered):
        x, y, xx, xy, yy, peak = in_tile[:6]
        colors = in_tile[6:]
        dx = columns + left - x
        dy = rows + top - y
        alpha = peak * torch.exp2(((xx * dx + xy * dy) * dx + yy * dy * dy).clamp(min=_LEAST_EXPONENT))
        alpha = alpha * (alpha >= MIN_ALPHA)
        weights = alpha * (1 - alpha).cumprod(dim=1) / (1 - alpha)
        tiles.append(torch.cat([weights @ colors.T, weights.sum(dim=1, keepdim=True)], dim=1))
    return torch.stack(tiles).view(height // _TILE, -1, _TILE, _TILE, 4).permute(4, 0, 2, 1, 3).reshape(4, height, -1)


def _gradients(avatar: shellsplat.Avatar, count: int, size: tuple[int, int]) -> None:
    posed = shellsplat.simplify(avatar, count).posed(shellsplat.POSES["relaxed"])
    columns = (getattr(posed, name).T[None].copy() for name in differentiable.Batch._fields)
    batch = differentiable.Batch(*(torch.tensor(column, requires_grad=True) for column in columns))
    (camera,) = frame_figure(avatar.skeleton, [shellsplat.POSES["relaxed"]], size)
    assert (differentiable.draw(batch, [camera], True)[0] - _plain_picture(batch, camera)).abs().max() < 0.01
    report(
        f"Picture and gradients, {count:,} at {size[0]}x{size[1]}; plain torch",
        median_seconds(lambda _: differentiable.draw(batch, [camera], True).square().sum().backward(), 9),
        median_seconds(lambda _: _plain_picture(batch, camera).square().sum().backward(), 3),
    )


def training_steps(folder: Path, avatar: shellsplat.Avatar, presets: tuple[str, ...], device: str) -> None:
    write_dataset(folder, [avatar], 8, (256, 512))
    for preset in presets:
        config = replace(PRESETS[preset], grow_from=0, grow_over=0, batch=min(PRESETS[preset].batch, 8))
        report(f"Training on {device}, {preset} preset at full size, per image", _image_seconds(folder, config, device))


def _image_seconds(folder: Path, config: TrainingConfig, device: str) -> float:
    dataset = Dataset(folder, config.size, "default")
    trainer = Trainer(gan_generator(new_model(config), device), dataset, config, Ranks(0, 1, device))
    return median_seconds(lambda _: trainer.step()["generator/body"].item(), 7) / config.batch


def measure(folder: Path, _: str | None) -> None:
    avatar = shellsplat.load_model().generate(SEEDS[0])
    _gradients(avatar, 20_000, (64, 128))
    _gradients(avatar, 100_000, (512, 512))
    training_steps(folder, avatar, ("small",), "cpu")
