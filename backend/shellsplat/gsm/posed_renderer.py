"""Poses generated Gaussians as labels say, and draws them with gradients."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shellsplat.avatar.avatar import Avatar
from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import skin
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.gsm.labels import Label
from shellsplat.gsm.model import GsmModel
from shellsplat.rendering.renderers import differentiable


def skeleton_of(body: LinearBodyModel, label: Label) -> Skeleton:
    return replace(body.default.skeleton, joints=body.points(label.betas, joints_only=True)[1])


def as_labelled(avatar: Avatar, body: LinearBodyModel, label: Label) -> Gaussians:
    """A layered avatar has a shape of its own, so it is scaled to the height that the label has."""
    gaussians, factor = (
        avatar.posed(label.pose),
        skeleton_of(body, label).joint("head")[2] / avatar.skeleton.joint("head")[2],
    )
    means, scales = gaussians.means * factor - body.origin, gaussians.scales * factor
    return replace(gaussians, means=means.astype("f"), scales=scales.astype("f"))


class PosedRenderer:
    """For a whole-person model."""

    def __init__(self, model: GsmModel) -> None:
        self.model, anchors = model, model.anchors
        self._influences = model.body.default.proxy.skin_weights_at(anchors.triangles, anchors.barys)
        self._unturned = np.tile(rotations.IDENTITY.astype("f"), (len(anchors), 1))

    def at_rest(self, betas: Array) -> Array:
        body, anchors = self.model.body, self.model.anchors
        return body.default.proxy.at(body.points(betas)[0], anchors.triangles, anchors.barys) + anchors.offsets

    def draw(self, attributes: Mapping[str, Tensor], labels: Sequence[Label], size: tuple[int, int]) -> Tensor:
        """Premultiplied RGBA, [B, 4, H, W], of one person for each label, or of the same one for all."""
        own: Any = {name: tensor.expand(len(labels), *tensor.shape[1:]) for name, tensor in attributes.items()}
        means, turns = (
            torch.from_numpy(np.array(column, "f")).to(own["quats"].device) for column in zip(*map(self._posed, labels))
        )
        if "offsets" in own:
            means = means + differentiable.unturned(turns * turns.new_tensor([[-1], [1], [1], [1]]), own["offsets"])
        quats = differentiable.multiply(turns, own["quats"])
        batch = differentiable.Batch(means, quats, own["scales"], own["opacities"], own["colors"])
        return differentiable.draw(batch, [label.camera(size) for label in labels], self.model.antialiased)

    def _posed(self, label: Label) -> tuple[Array, Array]:
        """The anchors' places [3, N] and turns [4, N]."""
        body, rest = self.model.body, self.at_rest(label.betas)
        bare = Gaussians(rest, self._unturned, rest, rest, rest)
        posed = skin(bare, self._influences, skeleton_of(body, label).transforms(label.pose))
        return posed.means.T - body.origin[:, None], posed.quats.T
