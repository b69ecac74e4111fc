"""The GAN generator for a wardrobe, which has no network. It learns a smooth correction to each item's colours."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import SLOTS
from shellsplat.core.arrays import Array
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.labels import Label
from shellsplat.gsm.posed_renderer import as_labelled
from shellsplat.gsm.training.generators import Fakes
from shellsplat.rendering.renderers import differentiable
from shellsplat.wardrobe.model import WardrobeModel
from shellsplat.wardrobe.model_file import write_wardrobe_model

_TERMS = 7  # a constant, three coordinates, and their squares
_MAX_LOG_GAIN = 1.0
_LEAST_EXTENT = 0.01  # metres


class ColorCorrection(nn.Module):
    """The logarithm of a gain on an item's albedo, quadratic over the item's extent on the body.

    Each slot has coefficients too, so items that training seldom draws follow those that it draws often.
    """

    def __init__(self, model: WardrobeModel) -> None:
        super().__init__()
        self._item_indices = {name: index for index, name in enumerate(model.items)}
        self.of_items = nn.Parameter(torch.zeros(len(model.items), _TERMS, 3))
        self.of_slots = nn.Parameter(torch.zeros(len(SLOTS), _TERMS, 3))

    def forward(self, piece: Piece, sites: Array) -> Tensor:
        """[N, 3] for a piece whose Gaussians stand over `sites` [N, 3]."""
        middle = (sites.max(axis=0) + sites.min(axis=0)) / 2
        coordinates = 2 * (sites - middle) / np.ptp(sites, axis=0).clip(_LEAST_EXTENT)
        terms = np.column_stack([np.ones(len(sites), np.float32), coordinates, coordinates**2])
        coefficients = self.of_items[self._item_indices[piece.name]] + self.of_slots[SLOTS.index(piece.slot)]
        return _MAX_LOG_GAIN * (torch.from_numpy(terms) @ coefficients).tanh()


class WardrobeGenerator:
    """Only colours are trained, so garments keep their shapes, stay opaque and stay separate."""

    def __init__(self, model: WardrobeModel, device: str) -> None:
        self.body = default_body().linear
        self.network = ColorCorrection(model)
        self._model = model
        self._proxy = model.body_model.default.proxy
        self._device = device

    def draw(
        self, network: ColorCorrection, labels: Sequence[Label], size: tuple[int, int], seeds: Sequence[int]
    ) -> Fakes:
        with torch.autocast("cpu", enabled=False), torch.autocast(self._device, enabled=False):
            pictures = [self._picture(network, label, size, int(seed)) for label, seed in zip(labels, seeds)]
        return Fakes(torch.cat(pictures), torch.zeros(()))

    @torch.no_grad()
    def write(self, network: ColorCorrection, folder: Path, credits: tuple[dict[str, Any], ...]) -> None:
        albedos = {}
        for name in self._model.items:
            piece = self._model.piece(name)
            albedos[name] = _corrected(piece, network(piece, piece.sites(self._proxy))).gaussians.albedo
        # Every item has learned from every picture, so a credit counts even if it is also one item's own.
        further = tuple(credit for credit in credits if credit not in self._model.credits)
        write_wardrobe_model(folder, self._model.with_albedo(albedos, further))

    def _picture(self, network: ColorCorrection, label: Label, size: tuple[int, int], seed: int) -> Tensor:
        """The avatar is dressed as any other is. Gradients pass dyes and shading as if those only multiplied."""
        avatar = self._model.generate(seed)
        log_gains = [network(piece, piece.sites(self._proxy)) for piece in avatar.pieces]
        avatar = replace(avatar, pieces=tuple(map(_corrected, avatar.pieces, log_gains)))
        firsts = np.cumsum([0, *map(len, log_gains)])
        drawn = firsts[avatar.dressed.labels.pieces] + avatar.dressed.labels.rows
        shown = torch.cat(list(map(_after_dye, avatar.pieces, log_gains))).index_select(0, torch.from_numpy(drawn))
        posed = as_labelled(avatar, self.body, label)
        fixed = (torch.from_numpy(column) for column in (posed.means, posed.quats, posed.scales, posed.opacities))
        colors = torch.from_numpy(posed.colors) * (1 + shown - shown.detach())
        batch = differentiable.Batch(*(column.t().contiguous()[None].to(self._device) for column in (*fixed, colors)))
        return differentiable.draw(batch, [label.camera(size)], self._model.antialiased)


def _corrected(piece: Piece, log_gains: Tensor) -> Piece:
    albedo = (piece.gaussians.albedo * log_gains.detach().exp().numpy()).clip(0, 1)
    return replace(piece, gaussians=replace(piece.gaussians, albedo=albedo))


def _after_dye(piece: Piece, log_gains: Tensor) -> Tensor:
    """A dye sets a piece's main colour, whatever its albedo. Only changes in lightness across the piece still show."""
    if piece.dye is None:
        return log_gains
    return (log_gains.mean(dim=1, keepdim=True) - log_gains.mean()).expand_as(log_gains)
