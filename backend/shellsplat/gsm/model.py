"""The models of the GSM paper, which make a whole person as one piece: a skin with clothes of its own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.model import VARIATION_REACH, GenerateOptions, Model, Slider
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.placement import bind
from shellsplat.body.body import Body
from shellsplat.body.linear_model import UPRIGHT, LinearBodyModel
from shellsplat.body.shape import BETAS
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.gsm import winograd
from shellsplat.gsm.anchoring import ShellAnchors
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.network import CHANNELS, ShellGenerator, activate
from shellsplat.gsm.transfer import bound_to_skin

TRAINING_ORIENTATION = rotations.from_degrees(x=180)  # of the body in the authors' training pictures
_TRUNCATION_CUTOFF = 14  # layers from this one on are not truncated
_OFFSET_UNIT = 0.02  # metres


@dataclass(frozen=True, eq=False)
class GsmModel(Model):
    network: ShellGenerator
    body_model: LinearBodyModel  # whose proxy mesh is all the shells, or on the default body the skin under them
    anchors: ShellAnchors
    name: str
    antialiased: bool = True
    pose_first: bool = False  # whether it was trained as the authors rotate Gaussians: by the pose, then by the maps
    credits: tuple[dict[str, Any], ...] = ()  # of what it was trained on

    @property
    def sliders(self) -> dict[str, Slider]:
        return {name: BETAS[name] for name in self.body_model.beta_names}

    @cached_property
    def on_default_body(self) -> bool:
        """Whether its avatars are on the default proxy mesh."""
        proxy = self.body_model.default.proxy
        if self.body_model.kind != "default":
            return False
        return default_body().skin_shell(proxy) == slice(0, len(proxy.template))

    def sample(self, options: GenerateOptions) -> Avatar:
        """Blends and variations are linear in w."""
        ws = self.styles(options.seed, options.truncation)
        for target, reach in ((options.blend, 1), (options.vary, VARIATION_REACH)):
            if target is not None:
                seed, amount = target
                ws = ws.lerp(self.styles(seed, options.truncation), reach * amount)
        return self.avatar(self.values(ws), options.shape, options.origin(self.name))

    def body(self, shape: Mapping[str, float]) -> Body:
        if unknown := shape.keys() - self.sliders.keys():
            choices = ", ".join(self.sliders)
            raise ShellsplatError(f"this model has no slider named {min(unknown)!r}; choose from {choices}")
        return default_body().shaped(shape) if self.on_default_body else self.body_model.shaped(shape)

    def reshape(self, avatar: Avatar, shape: Mapping[str, float]) -> Avatar:
        """A body that the wardrobe shaped has no betas, so it starts from the nearest ones."""
        if self.on_default_body and not avatar.body.t_posed and not avatar.body.shape.keys() & self.sliders.keys():
            shape = self.shape_of(default_body().betas(avatar.body)) | dict(shape)
        return super().reshape(avatar, shape)

    def shape_of(self, betas: Array) -> dict[str, float]:
        """The sliders that come nearest to betas."""
        pairs = zip(self.sliders.items(), betas)
        return {name: float(np.clip(beta, least, greatest)) for (name, (least, _, greatest)), beta in pairs}

    def crediting(self, credits: Iterable[dict[str, Any]]) -> "GsmModel":
        return replace(self, credits=(*self.credits, *(credit for credit in credits if credit not in self.credits)))

    def styles(self, seed: int, truncation: float) -> Tensor:
        """One w for each layer, [rows, W]."""
        return self.network.styles(self.network.latents([seed]), truncation, _TRUNCATION_CUTOFF)[0]

    def values(self, ws: Tensor) -> Tensor:
        """One person's values at the anchors before activation, [1, D, N]."""
        config = self.network.config
        if self.anchors.depths is not None or not winograd.suits(config):
            return self.anchors.read(self.network(ws[None]))
        indices = torch.from_numpy(self.anchors.map_indices(config.shells))
        return winograd.values_at(self.network, ws, indices, torch.from_numpy(self.anchors.uvs)).T[None]

    def attributes(self, values: Tensor) -> dict[str, Tensor]:
        """From values [B, D, N] to the Gaussians in the T-pose, in our axes. It has offsets only if the values do."""
        widths = {head: span.stop - span.start for head, span in CHANNELS.items() if span.stop <= values.shape[1]}
        attributes = {
            head: activate(head, channels, self.network.config, _OFFSET_UNIT if head == "offsets" else 1.0)
            for head, channels in zip(widths, values.split(list(widths.values()), dim=1))
        }
        # The authors' Gaussians do not turn rigidly with the body. Ours keep the orientation that they had in training.
        to_ours = rotations.left_matrix(rotations.multiply(UPRIGHT, rotations.inverse(TRAINING_ORIENTATION)))
        if self.pose_first:
            to_ours = rotations.right_matrix(TRAINING_ORIENTATION) @ to_ours
        attributes["quats"] = values.new_tensor(to_ours.T) @ attributes["quats"]
        if "offsets" in attributes:  # x points outwards, which keeps a figure symmetric if its sides share texels
            proxy = self.body_model.default.proxy
            signs = np.ones((3, len(self.anchors)))
            signs[0] = np.copysign(1, proxy.template[proxy.faces[self.anchors.triangles, 0], 0])
            attributes["offsets"] = attributes["offsets"] * values.new_tensor(signs)
        return attributes

    def avatar(self, values: Tensor, shape: Mapping[str, float], origin: Mapping[str, Any]) -> Avatar:
        """From values [1, D, N]. Its Gaussians come in the anchors' order."""
        if not values.isfinite().all():
            raise ShellsplatError(f"the model {self.name!r} gives values that are not finite; its weights are damaged")
        body = self.body(shape)
        t_posed = self.body_model.shaped(shape).proxy
        triangles = self.anchors.triangles
        barys = self.anchors.barys
        columns = {head: batch[0].t().contiguous().numpy() for head, batch in self.attributes(values).items()}
        means = t_posed.at(t_posed.vertices, triangles, barys) + self.anchors.offsets + columns.pop("offsets", 0)
        shell_count = self.network.config.shells
        from_inside = shell_count - 1 - self.anchors.map_indices(shell_count)
        gaussians = Gaussians(means, **columns, attributes={"shells": from_inside})
        if self.on_default_body:
            bound = bound_to_skin(gaussians, t_posed.vertices, triangles, barys, body)
        else:
            bound = bind(gaussians, body.proxy, triangles, barys)
        piece = Piece("skin", "whole", bound, body.proxy.parts, self.credits, clothed=True)
        return Avatar(body, (piece,), origin, self.antialiased)
