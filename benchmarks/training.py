"""Rendering with gradients, and steps of adversarial training."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

import shellsplat
from benchmarks.timing import SEEDS, median_seconds, report
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.dataset_rendering import write_dataset
from shellsplat.gsm.training.config import PRESETS
from shellsplat.gsm.training.ranks import Peers
from shellsplat.gsm.training.run import new_student
from shellsplat.gsm.training.trainer import Trainer
from shellsplat.rendering.devices import choose
from shellsplat.rendering.frame import MIN_ALPHA
from shellsplat.rendering.framing import frame_figure
from shellsplat.rendering.renderers import differentiable

_TILE = 8


def _plain_picture(batch: differentiable.Batch, camera: shellsplat.Camera) -> Tensor:
    """Our projection, then blending tile by tile in torch, with autograd. gsplat does not run on a CPU."""
    (splats,), (order,), (boxes,) = differentiable.projected(batch, [camera], True)
    (width, height), (x0, y0, x1, y1), tiles = camera.size, boxes[:, order], []
    rows, columns = (torch.arange(_TILE**2) // _TILE + 0.5)[:, None], (torch.arange(_TILE**2) % _TILE + 0.5)[:, None]
    corners = [(left, top) for top in range(0, height, _TILE) for left in range(0, width, _TILE)]
    members = [order[(x0 < left + _TILE) & (x1 > left) & (y0 < top + _TILE) & (y1 > top)] for left, top in corners]
    gathered = splats[:, torch.cat([torch.from_numpy(own) for own in members])].split(list(map(len, members)), dim=1)
    for (left, top), own in zip(corners, gathered):
        (x, y, xx, xy, yy, peak), colors = own[:6], own[6:]
        dx, dy = columns + left - x, rows + top - y
        alpha = peak * torch.exp2(((xx * dx + xy * dy) * dx + yy * dy * dy).clamp(min=-30))
        alpha = alpha * (alpha >= MIN_ALPHA)
        weights = alpha * (1 - alpha).cumprod(dim=1) / (1 - alpha)
        tiles.append(torch.cat([weights @ colors.T, weights.sum(dim=1, keepdim=True)], dim=1))
    return torch.stack(tiles).view(height // _TILE, -1, _TILE, _TILE, 4).permute(4, 0, 2, 1, 3).reshape(4, height, -1)


def _gradients(avatar: shellsplat.Avatar, count: int, size: tuple[int, int]) -> None:
    columns = shellsplat.simplify(avatar, count).posed(shellsplat.POSES["relaxed"]).columns().values()
    batch = differentiable.Batch(*(torch.tensor(own.T[None].copy(), requires_grad=True) for own in columns))
    (camera,) = frame_figure(avatar.skeleton, [shellsplat.POSES["relaxed"]], size)
    assert (differentiable.draw(batch, [camera], True)[0] - _plain_picture(batch, camera)).abs().max() < 0.01
    report(
        f"Picture and gradients, {count:,} at {size[0]}x{size[1]}; plain torch",
        median_seconds(lambda _: differentiable.draw(batch, [camera], True).square().sum().backward(), 9),
        median_seconds(lambda _: _plain_picture(batch, camera).square().sum().backward(), 3),
    )


def _steps(folder: Path, preset: str, device: str) -> None:
    recipe = replace(PRESETS[preset], grow_from=0, grow_over=0, batch=min(PRESETS[preset].batch, 8))
    dataset = Dataset(folder, recipe.size, "default")
    trainer = Trainer(new_student(recipe, device=device), dataset, recipe, Peers(0, 1, device))
    seconds = median_seconds(lambda _: trainer.step()["generator/body"].item(), 7)
    report(f"Training on {device}, {preset} preset at full size, per image", seconds / recipe.batch)


def measure(folder: Path, _: str | None) -> None:
    avatar, device = shellsplat.load_model().generate(SEEDS[0]), choose().name
    _gradients(avatar, 20_000, (64, 128))
    _gradients(avatar, 100_000, (512, 512))
    write_dataset(folder, [avatar], 8, (256, 512))
    for preset in ["small"] + ["paper"] * (device == "cuda"):
        _steps(folder, preset, device)
