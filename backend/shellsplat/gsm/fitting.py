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
from shellsplat.avatar.model import Model
from shellsplat.core.colors import premultiplied
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.gsm.blank import blank_model
from shellsplat.gsm.build_fitting import fit_build
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.labels import Label
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.network import CHANNELS
from shellsplat.gsm.posed_renderer import PosedRenderer
from shellsplat.gsm.training.config import PRESETS
from shellsplat.rendering.devices import compute_device
from shellsplat.rendering.measures import decibels, squared_error
from shellsplat.rendering.pictures import render

_LATENT_SHARE = 0.25  # of the steps
_VIEWS = 2  # in a step
_BUILD_VIEWS = 4  # from which the build is found, if the labels do not give it
_RESIDUAL_SIDES = (16, 64)  # of the maps that are added. Coarse ones reach what no picture shows.
_LR_MULTIPLIERS = {"colors": 1.0, "opacities": 1.0, "scales": 0.3, "quats": 0.3, "offsets": 0.25}
_FIRST_LEARNING_RATE = 0.08
_LAST_LEARNING_RATE = 0.004
_LATENT_PENALTY = 2e-3  # on w's distance from the mean
_ANCHOR_PENALTY = 1e-3  # on each anchor's own residual
# The figure that a fit starts from when it has no model.
_BLANK_SHELLS = 2
_BLANK_GAUSSIANS = 60_000
_BLANK_REACH = 0.025  # metres

Objective = Callable[[], tuple[Tensor, Tensor]]  # gives the values at the anchors, and a penalty


class Fit(NamedTuple):
    avatar: Avatar
    decibels: float  # its PSNR against the pictures, on the figure's pixels


def fit(
    dataset: PathLike,
    model: Model | None = None,
    size: tuple[int, int] | None = None,
    steps: int = 400,
    device: str = "auto",
) -> Fit:
    """Without a model, it starts from a blank figure, so the pictures should show every side."""
    if model is not None and not isinstance(model, GsmModel):
        raise ShellsplatError(f"the model {model.name!r} makes layers; fitting needs a whole-person model, or none")
    latent_steps = round(_LATENT_SHARE * steps) if model else 0
    start = model or _blank()
    fitter = _Fitter(start, Dataset(dataset, size, start.body_model.kind), compute_device(device))
    values = fitter.fit_maps(fitter.fit_latent(latent_steps), steps - latent_steps)
    origin = {"model": start.name, "seed": 0, "truncation": 0.0, "edits": ["fit"]}
    avatar = start.crediting(fitter.dataset.credits).avatar(values, fitter.shape, origin)
    return Fit(avatar, fitter.psnr(avatar))


class _Fitter:
    def __init__(self, model: GsmModel, dataset: Dataset, device: str) -> None:
        self.model = model
        self.dataset = dataset
        self.renderer = PosedRenderer(model)
        self.network = copy.deepcopy(model.network).to(device)
        self.random = np.random.default_rng(0)
        labels = dataset.labels if any(len(label.betas) for label in dataset.labels) else self._with_fitted_build()
        count = len(model.sliders)
        self.shape = model.shape_of(np.mean([np.pad(each.betas, (0, count))[:count] for each in labels], axis=0))
        self.betas = np.array(list(self.shape.values()))
        self.labels = [replace(label, betas=self.betas) for label in labels]

    def fit_latent(self, steps: int) -> Tensor:
        """A w for each layer, held near the mean."""
        mean = self.network.for_each_layer(self.network.mapping.w_avg[None])
        ws = mean.clone()

        def objective() -> tuple[Tensor, Tensor]:
            return self.model.anchors.read(self.network(ws)), _LATENT_PENALTY * (ws - mean).square().mean()

        self._optimize("latent", [ws], steps, objective)
        return ws.detach()

    def fit_maps(self, ws: Tensor, steps: int) -> Tensor:
        """Values at the anchors. Maps change at two sizes and at each anchor, and gain offsets for loose clothes."""
        read = self.model.anchors.read
        multipliers = ws.new_empty(CHANNELS["offsets"].stop, 1)
        for head, multiplier in _LR_MULTIPLIERS.items():
            multipliers[CHANNELS[head]] = multiplier
        start = read(self.network(ws))
        start = functional.pad(start, (0, 0, 0, len(multipliers) - start.shape[1]))
        at_anchors = torch.zeros_like(start)
        maps = [
            start.new_zeros(1, self.network.config.shells, side, side, len(multipliers)) for side in _RESIDUAL_SIDES
        ]

        def objective() -> tuple[Tensor, Tensor]:
            residuals = sum(map(read, maps), at_anchors)
            return start.addcmul(residuals, multipliers), _ANCHOR_PENALTY * at_anchors.square().mean()

        self._optimize("maps", [at_anchors, *maps], steps, objective)
        return objective()[0].detach().cpu()

    def psnr(self, avatar: Avatar) -> float:
        """Of the finished avatar, which stands on the floor and is drawn as any other is."""
        body = self.model.body_model
        shift = body.origin + avatar.skeleton.joints[0] - body.skeleton(self.betas).joints[0]
        errors = []
        for index, label in enumerate(self.labels):
            drawn = premultiplied(render(avatar, label.pose, camera=label.camera(self.dataset.size).moved(shift)))
            errors.append(squared_error(drawn, self.dataset.pictures(np.array([index]))[0].transpose(1, 2, 0)))
        return decibels(errors)

    @torch.no_grad()
    def _with_fitted_build(self) -> list[Label]:
        mean = self.network.for_each_layer(self.network.mapping.w_avg[None])
        attributes = self.model.attributes(self.model.anchors.read(self.network(mean)))
        indices = self.random.permutation(len(self.dataset))[:_BUILD_VIEWS]
        with_build = fit_build(
            lambda labels: self.renderer.draw(attributes, labels, self.dataset.size)[:, 3].cpu().numpy(),
            [self.dataset.labels[index] for index in indices],
            self.dataset.pictures(indices)[:, 3],
        )
        return list(map(with_build, self.dataset.labels))

    def _optimize(self, what: str, parameters: list[Tensor], steps: int, objective: Objective) -> None:
        """By Adam, with a learning rate that falls along a cosine."""
        parameters = [parameter.requires_grad_() for parameter in parameters]
        optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.99), eps=1e-9, fused=True)
        for step in tqdm(range(steps), f"Fitting the {what}", unit="step", delay=1):
            left = (1 + math.cos(math.pi * step / steps)) / 2
            optimizer.param_groups[0]["lr"] = _LAST_LEARNING_RATE + left * (_FIRST_LEARNING_RATE - _LAST_LEARNING_RATE)
            indices = self.random.permutation(len(self.labels))[:_VIEWS]
            labels = [self.labels[index] for index in indices]
            values, penalty = objective()
            drawn = self.renderer.draw(self.model.attributes(values), labels, self.dataset.size)
            optimizer.zero_grad()
            (functional.mse_loss(drawn, drawn.new_tensor(self.dataset.pictures(indices))) + penalty).backward()
            optimizer.step()


def _blank() -> GsmModel:
    body = default_body()
    config = replace(PRESETS["small"].backbone, shells=_BLANK_SHELLS)
    with torch.random.fork_rng(devices=[]):
        model = blank_model(body.linear, body.folded_uvs, config, _BLANK_GAUSSIANS, "triangles", _BLANK_REACH)
    for head in model.network.heads.values():
        head.get_parameter("layer2.weight").zero_()
    return model
