"""The GAN generators: what the trainer needs of a model, and the one for GSM models."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.gsm.blank import reference_scale
from shellsplat.gsm.labels import Label
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.model_file import write_gsm_model
from shellsplat.gsm.network import CHANNELS, ShellGenerator
from shellsplat.gsm.posed_renderer import PosedRenderer

_W_AVG_DECAY = 0.998


class Fakes(NamedTuple):
    pictures: Tensor  # [B, 4, H, W] premultiplied
    scale_loss: Tensor  # the paper's Eq. 8


class GanGenerator(Protocol):
    """Its methods take its `network`, or the moving average of that."""

    @property
    def body(self) -> LinearBodyModel: ...
    @property
    def network(self) -> nn.Module: ...

    def draw(self, network: Any, labels: Sequence[Label], size: tuple[int, int], seeds: Sequence[int]) -> Fakes:
        """A picture for each label and seed."""

    def write(self, network: Any, folder: Path, credits: tuple[dict[str, Any], ...]) -> None:
        """Writes a model, which passes on the dataset's `credits`."""


class ShellMapGenerator:
    """Trains all of a GSM model's network."""

    def __init__(self, model: GsmModel, device: str) -> None:
        self.body = model.body_model
        self.network = model.network.to(device).requires_grad_()
        self._model = model
        self._renderer = PosedRenderer(model)
        self._reference_scale = reference_scale(model)

    def draw(
        self, network: ShellGenerator, labels: Sequence[Label], size: tuple[int, int], seeds: Sequence[int]
    ) -> Fakes:
        """While training, it also tracks the mean of w and draws fresh noise."""
        w = network.mapping(network.latents(seeds))
        if torch.is_grad_enabled():
            network.mapping.w_avg.lerp_(w.detach().float().mean(dim=0), 1 - _W_AVG_DECAY)
            for conv in network.synthesis.convs:
                conv.get_buffer("noise_const").normal_()
        maps = network(network.for_each_layer(w))
        with torch.autocast(maps.device.type, enabled=False):
            values = self._model.anchors.read(maps.float())
            scale_loss = (values[:, CHANNELS["scales"]] - self._reference_scale).square().sum(dim=1).mean()
            return Fakes(self._renderer.draw(self._model.attributes(values), labels, size), scale_loss)

    def write(self, network: ShellGenerator, folder: Path, credits: tuple[dict[str, Any], ...]) -> None:
        write_gsm_model(folder, replace(self._model.crediting(credits), network=network))
