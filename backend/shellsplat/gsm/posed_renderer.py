"""Poses generated Gaussians as labels say, and draws them with gradients."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.deforming import FLAT_BELOW, FLAT_FADE, LEAST_STRETCH, MOST_STRETCH
from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.core.gaussians import Gaussians
from shellsplat.gsm.anchor_motion import AnchorPoser
from shellsplat.gsm.labels import Label
from shellsplat.gsm.model import GsmModel
from shellsplat.rendering.renderers import differentiable


def as_labelled(avatar: Avatar, body: LinearBodyModel, label: Label) -> Gaussians:
    """A wardrobe's avatar has a shape of its own, so it is scaled to the height that the label has."""
    gaussians = avatar.posed(label.pose)
    factor = np.float32(body.skeleton(label.betas).joint("head")[2] / avatar.skeleton.joint("head")[2])
    means = gaussians.means * factor - body.origin.astype(np.float32)
    return replace(gaussians, means=means, scales=gaussians.scales * factor)


class PosedRenderer:
    """Its Gaussians follow the proxy mesh as an avatar's do, so a model is trained on what it will later show."""

    def __init__(self, model: GsmModel) -> None:
        self._model = model
        self._poser = AnchorPoser(model)

    def posed(self, attributes: Mapping[str, Tensor], labels: Sequence[Label]) -> differentiable.Batch:
        """`attributes` are those of one person for each label, or of the same one for all."""
        batch = {name: tensor.expand(len(labels), *tensor.shape[1:]) for name, tensor in attributes.items()}
        device = batch["quats"].device
        means, gradients, turns, normals, bends = (torch.from_numpy(array).to(device) for array in self._poser(labels))
        if "offsets" in batch or self._model.anchors.offsets.any():
            offsets = means.new_tensor(self._model.anchors.offsets.T[None]) + batch.get("offsets", 0)
            heights = (offsets * normals).sum(dim=1, keepdim=True)
            raised = ((heights.abs() - FLAT_BELOW) / FLAT_FADE).clamp(0, 1)
            means = means + (gradients * offsets[:, None]).sum(dim=2) + bends * heights * raised
        with torch.no_grad():  # orientations learn from the picture, not from how much they would stretch
            squares = torch.stack(
                [differentiable.unturned(batch["quats"], row) for row in gradients.unbind(1)]
            ).square_()
            stretch = squares.sum(dim=0).sqrt_().clamp_(LEAST_STRETCH, MOST_STRETCH)
        quats = differentiable.multiply(turns, batch["quats"])
        return differentiable.Batch(means, quats, batch["scales"] * stretch, batch["opacities"], batch["colors"])

    def draw(self, attributes: Mapping[str, Tensor], labels: Sequence[Label], size: tuple[int, int]) -> Tensor:
        """Premultiplied RGBA, [B, 4, H, W]."""
        cameras = [label.camera(size) for label in labels]
        return differentiable.draw(self.posed(attributes, labels), cameras, self._model.antialiased)
