"""Models that make a whole person, clothes and all, as one layer. Those of the GSM paper do."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.model import TRUNCATION, VARIATION_REACH, Towards, checked_origin, locked
from shellsplat.avatar.piece import Piece
from shellsplat.body.body import Body
from shellsplat.body.linear_model import UPRIGHT, LinearBodyModel
from shellsplat.body.shape import BETAS, complete
from shellsplat.core import rotations
from shellsplat.core.errors import ShellsplatError
from shellsplat.gsm.anchoring import ShellAnchors
from shellsplat.gsm.network import CHANNELS, ShellGenerator, activate
from shellsplat.gsm.winograd import suits, values_at
from shellsplat.wardrobe.catalogue import Item

TRAINING_TURN = rotations.from_degrees(x=180)  # of the body in the authors' training pictures
_CUTOFF = 14  # layers from this one on are not truncated
_OFFSET_UNIT = 0.02  # metres


@dataclass(frozen=True, eq=False)
class GsmModel:
    network: ShellGenerator
    body: LinearBodyModel  # whose scaffold is all the shells
    anchors: ShellAnchors
    name: str
    anchoring: str = "triangles"
    antialiased: bool = True
    turned: bool = False  # whether it was trained as the authors turn Gaussians, in the reverse of the rigid order
    credits: tuple[dict[str, Any], ...] = ()  # of what it was trained on
    items: Mapping[str, Item] = field(default_factory=dict)

    @property
    def sliders(self) -> dict[str, tuple[float, float, float]]:
        return dict(list(BETAS.items())[: len(self.body.directions)])

    def styles(self, seed: int, truncation: float) -> Tensor:
        """Seeds give the latents that they give in the authors' code."""
        z = np.random.RandomState(seed).randn(1, self.network.config.z_size)
        return self.network.styles(self.network.mapping.w_avg.new_tensor(z), truncation, _CUTOFF)[0]

    def values(self, ws: Tensor) -> Tensor:
        """One person's values at the anchors before activation, [1, D, N]."""
        config, anchors = self.network.config, self.anchors
        if suits(config) and self.anchoring in ("triangles", "offsets"):
            return values_at(self.network, ws, anchors.shells(config.shells), torch.from_numpy(anchors.uvs)).T[None]
        return anchors.read(self.network(ws[None]), self.anchoring)

    def attributes(self, values: Tensor) -> dict[str, Tensor]:
        """From values [B, D, N] to the Gaussians at rest, in our axes. With offsets only if the values have them."""
        sizes = {head: span.stop - span.start for head, span in CHANNELS.items() if span.stop <= values.shape[1]}
        found = {
            head: activate(head, own, self.network.config, _OFFSET_UNIT if head == "offsets" else 1.0)
            for head, own in zip(sizes, values.split(list(sizes.values()), dim=1))
        }
        # The authors' Gaussians do not turn rigidly with the body. Ours keep the orientation that they had in training.
        trained = rotations.multiply(np.eye(4), TRAINING_TURN) if self.turned else np.eye(4)
        upright = rotations.multiply(rotations.multiply(UPRIGHT, rotations.inverse(TRAINING_TURN)), trained)
        if "offsets" in found:  # x points outwards, which keeps a figure symmetric if its two sides share texels
            proxy = self.body.default.proxy
            sides = np.copysign(1, proxy.template[proxy.faces[self.anchors.triangles, 0], 0])
            found["offsets"] = found["offsets"] * values.new_tensor(np.stack([sides, sides**2, sides**2]))
        return found | {"quats": values.new_tensor(upright.T) @ found["quats"]}

    def avatar(self, values: Tensor, shape: Mapping[str, float], origin: Mapping[str, Any]) -> Avatar:
        if not values.isfinite().all():
            raise ShellsplatError(f"the model {self.name!r} gives values that are not finite; its weights are damaged")
        found = {head: own[0].t().contiguous().numpy() for head, own in self.attributes(values).items()}
        count, offsets = len(self.anchors), self.anchors.offsets + found.pop("offsets", 0)
        where = np.arange(count, dtype=np.int32), self.anchors.triangles, self.anchors.barys, offsets
        gaussians, proxy = BoundGaussians(*where, **found, shades=np.ones(count, "f")), self.body.default.proxy
        columns = count // self.network.config.shells
        piece = Piece("skin", "whole", gaussians, proxy.fingerprint, columns, self.credits)
        return Avatar(self._figure(shape), {"skin": piece}, origin, self.antialiased)

    def generate(
        self,
        seed: int = 0,
        truncation: float = TRUNCATION,
        *,
        blend: Towards = None,
        vary: Towards = None,
        shape: Mapping[str, float] | None = None,
        base: Avatar | None = None,
        lock: Iterable[str] = (),
    ) -> Avatar:
        """As `Model.generate`. Blends are linear in w, and the shape sliders are SMPL's `beta0` and so on."""
        origin, ws = checked_origin(self.name, seed, truncation, blend, vary), self.styles(seed, truncation)
        for steering, reach in ((blend, 1), (vary, VARIATION_REACH)):
            if steering is not None:
                ws = ws.lerp(self.styles(steering[0], truncation), reach * steering[1])
        return locked(self.avatar(self.values(ws), shape or {}, origin), base, lock)

    def reshape(self, avatar: Avatar, shape: Mapping[str, float]) -> Avatar:
        kept = {name: value for name, value in avatar.body.shape.items() if name in self.sliders}
        return avatar.reshaped(self._figure(kept | dict(shape)), self.name)

    def piece(self, name: Any) -> NoReturn:
        raise ShellsplatError(f"the model {self.name!r} makes whole people, so it has no separate {name}")

    def _figure(self, shape: Mapping[str, float]) -> Body:
        if unknown := shape.keys() - self.sliders.keys():
            raise ShellsplatError(
                f"this model has no slider named {min(unknown)!r}; choose from {', '.join(self.sliders)}"
            )
        shape, template = complete(dict.fromkeys(self.sliders, 0) | dict(shape)), self.body.default
        vertices, joints = self.body.points(np.array([shape[name] for name in self.sliders]))
        foot = template.skeleton.names.index("left_foot")  # which stays on the floor
        drop = np.array([0, 0, joints[foot, 2] - template.skeleton.joints[foot, 2]], "f")
        proxy = replace(template.proxy, vertices=vertices - drop)
        return Body(shape, proxy, replace(template.skeleton, joints=joints - drop))
