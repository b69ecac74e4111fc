"""The two kinds of generator that a discriminator can teach."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.gsm.blank import reference_scale
from shellsplat.gsm.default_body import open_body
from shellsplat.gsm.labels import Label
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.network import CHANNELS
from shellsplat.gsm.posed_renderer import PosedRenderer, as_labelled
from shellsplat.rendering.renderers import differentiable
from shellsplat.wardrobe.decoder import Layers
from shellsplat.wardrobe.model import Model
from shellsplat.wardrobe.model_file import write_model, write_whole_model

_W_DECAY = 0.998


class Student(Protocol):
    @property
    def body(self) -> LinearBodyModel: ...
    @property
    def network(self) -> nn.Module: ...

    def draw(
        self, network: Any, labels: Sequence[Label], size: tuple[int, int], seeds: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """With its own `network` or a copy: a picture for each label and seed, and the scale regulariser."""

    def write(self, network: Any, folder: Path, credits: tuple[dict[str, Any], ...]) -> None: ...


class WholeStudent:
    def __init__(self, model: GsmModel, device: str) -> None:
        self.model, self.body, self.stage = model, model.body, PosedRenderer(model)
        self.network, self._scale = model.network.to(device).requires_grad_(), reference_scale(model)

    def draw(
        self, network: Any, labels: Sequence[Label], size: tuple[int, int], seeds: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        mean = network.mapping.w_avg
        z = np.array([np.random.RandomState(seed).randn(network.config.z_size) for seed in seeds])
        w = network.mapping(mean.new_tensor(z))
        if torch.is_grad_enabled():
            mean.lerp_(w.detach().float().mean(dim=0), 1 - _W_DECAY)
            for conv in network.synthesis.convs:
                conv.noise_const.normal_()
        maps = network(w[:, None].expand(-1, len(network.synthesis.convs) + 1, -1))
        with torch.autocast(maps.device.type, enabled=False):
            values = self.model.anchors.read(maps.float(), self.model.anchoring)
            penalty = (values[:, CHANNELS["scales"]] - self._scale).square().sum(dim=1).mean()
            return self.stage.draw(self.model.attributes(values), labels, size), penalty

    def write(self, network: Any, folder: Path, credits: tuple[dict[str, Any], ...]) -> None:
        credits = (*self.model.credits, *(credit for credit in credits if credit not in self.model.credits))
        write_whole_model(folder, replace(self.model, network=network, credits=credits))


class LayeredStudent:
    """Only paint is trained, so garments keep their forms, stay opaque and stay separate."""

    def __init__(self, model: Model, folder: Path, device: str) -> None:
        assert isinstance(model.layers, Layers)
        self.model, self.layers, self.folder, self.device = model, model.layers, folder, device
        self.body, self.network = open_body().bare, model.layers.network
        for name, weights in self.network.named_parameters():
            weights.requires_grad_("paint" in name or "heads.colors" in name)

    def draw(
        self, network: Any, labels: Sequence[Label], size: tuple[int, int], seeds: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        pictures = []
        with torch.autocast("cpu", enabled=False):
            model, taught = replace(self.model, layers=self._layers(network)), self._layers(network)
            for label, seed in zip(labels, seeds):
                avatar = model.generate(seed)
                *rest, colors = (
                    torch.from_numpy(own.T) for own in as_labelled(avatar, self.body, label).columns().values()
                )
                columns = (*rest, colors * _sensitivity(avatar, taught).T)
                batch = differentiable.Batch(*(column.contiguous()[None].to(self.device) for column in columns))
                pictures.append(differentiable.draw(batch, [label.camera(size)], model.antialiased))
        return torch.cat(pictures), torch.zeros(())

    def write(self, network: Any, folder: Path, credits: tuple[dict[str, Any], ...]) -> None:
        write_model(folder, self._layers(network), self.folder / "body.safetensors")

    def _layers(self, network: Any) -> Layers:
        """Afresh, since they remember their maps."""
        return Layers(network, self.layers.anchors, self.layers.items, self.layers.details)


def _sensitivity(avatar: Avatar, layers: Layers) -> Tensor:
    """Ones, [N, 3], that carry gradients past dyeing and shading, which about multiply a Gaussian's paint."""
    labels, factors = avatar.dressed.labels, []
    for layer in np.unique(labels.layers):
        piece = avatar.pieces[SLOTS[layer]]
        paint = layers.paint({piece.name: 1.0}, piece.gaussians.anchors)[labels.rows[labels.layers == layer]] + 0.05
        relative = paint / paint.mean(dim=0) if piece.dye else paint  # a dye sets the main colour, whatever the paint
        factors.append(relative / relative.detach())
    return torch.cat(factors)[np.argsort(np.argsort(labels.layers, kind="stable"))]
