"""Fits an avatar to labelled pictures of one person: first its latent, then its maps."""

import copy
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
from shellsplat.core.colors import premultiplied
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.gsm.blank import blank_model
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.default_body import open_body
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.network import CHANNELS
from shellsplat.gsm.posed_renderer import PosedRenderer
from shellsplat.gsm.training.config import PRESETS
from shellsplat.rendering.devices import choose
from shellsplat.rendering.measures import decibels, squared_error
from shellsplat.rendering.pictures import render
from shellsplat.wardrobe.model import Model

_LATENT_SHARE = 0.25  # of the steps
_VIEWS = 2  # in a step
_SIDES = (16, 64)  # of the changes to the maps. Coarse ones reach what no picture shows.
_PACES = {"colors": 1.0, "opacities": 1.0, "scales": 0.3, "quats": 0.3, "offsets": 0.25}


class Fit(NamedTuple):
    avatar: Avatar
    decibels: float  # its PSNR against the pictures, on the figure's pixels


def fit(
    data: PathLike,
    model: Model | GsmModel | None = None,
    size: tuple[int, int] | None = None,
    steps: int = 400,
    device: str = "auto",
) -> Fit:
    """Without a model, it starts from a blank figure, so the pictures should show every side."""
    if isinstance(model, Model):
        raise ShellsplatError(f"the model {model.name!r} makes layers; fitting needs a whole-person model, or none")
    latent_steps, model = (round(_LATENT_SHARE * steps), model) if model else (0, _blank())
    fitter = _Fitter(model, Dataset(data, size, model.body.kind), choose(device).name)
    values = fitter.maps(fitter.latent(latent_steps), steps - latent_steps)
    origin = {"model": model.name, "seed": 0, "truncation": 0.0, "edits": ["fit"]}
    credited = replace(model, credits=(*model.credits, *fitter.dataset.credits))
    avatar = credited.avatar(values, dict(zip(model.sliders, fitter.betas.tolist())), origin)
    return Fit(avatar, fitter.agreement(avatar))


class _Fitter:
    def __init__(self, model: GsmModel, dataset: Dataset, device: str) -> None:
        self.model, self.dataset, self.stage = model, dataset, PosedRenderer(model)
        self.network, self.random = copy.deepcopy(model.network).to(device), np.random.default_rng(0)
        lows, _, highs = np.array(list(model.sliders.values())).T
        betas = [np.pad(label.betas, (0, len(lows)))[: len(lows)] for label in dataset.labels]
        self.betas = np.mean(betas, axis=0).clip(lows, highs)
        self.labels = [replace(label, betas=self.betas) for label in dataset.labels]

    def latent(self, steps: int) -> Tensor:
        """A w for each layer, held near the mean."""
        usual = self.network.mapping.w_avg.expand(1, len(self.network.synthesis.convs) + 1, -1)
        ws = usual.clone()
        self._descend(
            "latent", [ws], steps, lambda: (self._read(self.network(ws)), 2e-3 * (ws - usual).square().mean())
        )
        return ws.detach()

    def maps(self, ws: Tensor, steps: int) -> Tensor:
        """Values at the anchors. Maps change at two sizes and at each anchor, and gain offsets for loose clothes."""
        paces = ws.new_tensor(
            [[_PACES[head]] for head in _PACES for _ in range(CHANNELS[head].start, CHANNELS[head].stop)]
        )
        start = self._read(self.network(ws))
        start = functional.pad(start, (0, 0, 0, len(paces) - start.shape[1]))
        own = torch.zeros_like(start)
        changes = [start.new_zeros(1, self.network.config.shells, side, side, len(paces)) for side in _SIDES]

        def changed() -> tuple[Tensor, Tensor]:
            return start.addcmul(sum(map(self._read, changes), own), paces), 1e-3 * own.square().mean()

        self._descend("maps", [own, *changes], steps, changed)
        return changed()[0].detach().cpu()

    def agreement(self, avatar: Avatar) -> float:
        """Of the finished avatar, which stands on the floor and is drawn as any other is."""
        body, errors = self.model.body, []
        shift = body.origin + avatar.skeleton.joints[0] - body.points(self.betas)[1][0]
        for index, label in enumerate(self.labels):
            drawn = premultiplied(render(avatar, label.pose, camera=label.camera(self.dataset.size).moved(shift)))
            errors.append(squared_error(drawn, self.dataset.pictures(np.array([index]))[0].transpose(1, 2, 0)))
        return decibels(errors)

    def _read(self, maps: Tensor) -> Tensor:
        return self.model.anchors.read(maps, self.model.anchoring)

    def _descend(self, what: str, leaves: list[Tensor], steps: int, make: Callable[[], tuple[Tensor, Tensor]]) -> None:
        """`make` gives the values at the anchors, and a penalty."""
        optimizer = torch.optim.Adam(
            [leaf.requires_grad_() for leaf in leaves], betas=(0.9, 0.99), eps=1e-9, fused=True
        )
        for step in tqdm(range(steps), f"Fitting the {what}", unit="step", delay=1):
            optimizer.param_groups[0]["lr"] = 0.042 + 0.038 * math.cos(math.pi * step / steps)
            indices, (values, penalty) = self.random.permutation(len(self.labels))[:_VIEWS], make()
            labels = [self.labels[index] for index in indices]
            drawn = self.stage.draw(self.model.attributes(values), labels, self.dataset.size)
            optimizer.zero_grad()
            (functional.mse_loss(drawn, drawn.new_tensor(self.dataset.pictures(indices))) + penalty).backward()
            optimizer.step()


def _blank() -> GsmModel:
    body, config = open_body(), replace(PRESETS["small"].network, shells=2)
    with torch.random.fork_rng(devices=[]):
        model = blank_model(body.bare, body.folded_uvs, config, 60_000, "triangles", 0.025)
    for head in model.network.heads.values():
        head.get_parameter("layer2.weight").zero_()
    return model
