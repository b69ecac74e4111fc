"""Fits an avatar to labelled pictures of one person: first its latent, then its maps."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from shellsplat.avatar.avatar import Avatar
from shellsplat.errors import ShellsplatError
from shellsplat.formats.dataset import Dataset
from shellsplat.formats.files import PathLike
from shellsplat.generator.model import Model
from shellsplat.generator.network import CHANNELS, ShellGenerator
from shellsplat.generator.whole import WholeModel
from shellsplat.render.camera import Camera
from shellsplat.render.devices import choose
from shellsplat.render.measures import decibels, premultiplied, squared_error
from shellsplat.render.pictures import render
from shellsplat.training.adversarial.recipe import PRESETS
from shellsplat.training.blank import blank_model
from shellsplat.training.open_body import open_body
from shellsplat.training.staging import Stage

_LATENT_SHARE = 0.25  # of the steps
_VIEWS = 2  # in a step
_TEXELS = 2.0  # along a map's side for each anchor along a shell's, at least
_LEVELS = 3  # sizes at which maps are changed at once. The coarse ones carry changes into what no picture shows.
_PACES = (1.0, 1.0, 1.0, 1.0, 0.4, 0.4, 0.4, 0.3, 0.3, 0.3, 0.3, 0.25, 0.25, 0.25)  # of the maps' channels


class Fit(NamedTuple):
    avatar: Avatar
    decibels: float  # its PSNR against the pictures, on the figure's pixels


def fit(
    data: PathLike,
    model: Model | WholeModel | None = None,
    size: tuple[int, int] | None = None,
    steps: int = 400,
    device: str = "auto",
) -> Fit:
    """Without a model, it starts from a blank figure, so the pictures must show every side."""
    if isinstance(model, Model):
        raise ShellsplatError(
            f"the model {model.name!r} makes separate layers; fitting needs a whole-person one, or none"
        )
    latent_steps, model = (round(_LATENT_SHARE * steps), model) if model else (0, _blank())
    dataset, name = Dataset(data, size, model.body.kind), choose(device).name
    betas = np.mean(
        [np.pad(label.betas, (0, len(model.sliders)))[: len(model.sliders)] for label in dataset.labels], axis=0
    )
    shape = {
        slider: float(np.clip(beta, low, high)) for (slider, (low, _, high)), beta in zip(model.sliders.items(), betas)
    }
    labels = [replace(label, betas=np.array(list(shape.values()))) for label in dataset.labels]
    stage, random = Stage(model), np.random.default_rng(0)
    network = ShellGenerator(model.network.config).requires_grad_(False)
    network.load_state_dict(model.network.state_dict())
    network.to(name)

    def descend(
        what: str, leaves: list[Tensor], rate: float, count: int, maps: Callable[[], tuple[Tensor, Tensor]]
    ) -> None:
        optimizer = torch.optim.Adam(
            [leaf.requires_grad_() for leaf in leaves], betas=(0.9, 0.99), eps=1e-12, fused=True
        )
        for step in tqdm(range(count), f"Fitting the {what}", unit="step", delay=1):
            optimizer.param_groups[0]["lr"] = rate * (0.52 + 0.48 * math.cos(math.pi * step / count))
            indices, (own, penalty) = random.permutation(len(labels))[:_VIEWS], maps()
            attributes = model.attributes(model.anchors.read(own, model.anchoring))
            drawn = stage.draw(attributes, [labels[index] for index in indices], dataset.size)
            optimizer.zero_grad()
            (functional.mse_loss(drawn, drawn.new_tensor(dataset.pictures(indices))) + penalty).backward()
            optimizer.step()

    usual = network.mapping.w_avg.expand(1, len(network.synthesis.convs) + 1, -1)
    ws = usual.clone()
    descend("latent", [ws], 0.08, latent_steps, lambda: (network(ws), 5e-4 * (ws - usual).square().mean()))

    side = max(
        network.config.resolution,
        2 ** round(math.log2(_TEXELS * math.sqrt(len(model.anchors) / network.config.shells))),
    )
    start = network(ws.detach())[0].permute(0, 3, 1, 2)
    start = _resized(functional.pad(start, (0, 0, 0, 0, 0, CHANNELS["offsets"].stop - start.shape[1])), side)
    changes = [start.new_zeros(*start.shape[:2], side >> 2 * level, side >> 2 * level) for level in range(_LEVELS)]

    def changed() -> tuple[Tensor, Tensor]:
        total = changes[-1]
        for finer in changes[-2::-1]:
            total = finer + _resized(total, finer.shape[-1])
        maps = start.addcmul(total, start.new_tensor(_PACES)[:, None, None])
        return maps.permute(0, 2, 3, 1)[None], 2e-4 * changes[0].square().mean()

    descend("maps", changes, 0.08, steps - latent_steps, changed)
    with torch.no_grad():
        values = model.anchors.read(changed()[0], model.anchoring).cpu()
    origin = {"model": model.name, "seed": 0, "truncation": 0.0, "edits": ["fit"]}
    avatar = replace(model, credits=(*model.credits, *dataset.credits)).avatar(values, shape, origin)
    return Fit(avatar, _agreement(avatar, model, dataset))


def _blank() -> WholeModel:
    body = open_body()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = blank_model(
            body.bare, body.face_uvs, replace(PRESETS["small"].config, shells=2), 60_000, "triangles", 0.025
        )
    for head in model.network.heads.values():
        head.get_parameter("layer2.weight").zero_()
    return model


def _resized(maps: Tensor, side: int) -> Tensor:
    return functional.interpolate(maps, (side, side), mode="bilinear", align_corners=True)


def _agreement(avatar: Avatar, model: WholeModel, dataset: Dataset) -> float:
    """Of the finished avatar, drawn as any other is."""
    errors, drop = (
        [],
        model.body.points(np.array([avatar.figure.shape[name] for name in model.sliders]))[1][0]
        - avatar.skeleton.joints[0],
    )
    for index, label in enumerate(dataset.labels):
        camera: Camera = label.camera(dataset.size).moved(model.body.origin - drop)
        drawn = premultiplied(render(avatar, label.pose, camera=camera))
        errors.append(squared_error(drawn, dataset.pictures(np.array([index]))[0].transpose(1, 2, 0)))
    return decibels(errors)
