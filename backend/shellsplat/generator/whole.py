"""Models that make a whole person, clothes and all, as one layer. Those of the GSM paper do."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from shellsplat import rotations
from shellsplat.arrays import Array, Table
from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.piece import Piece
from shellsplat.body.body import Figure
from shellsplat.body.shape import BETAS, complete
from shellsplat.errors import ShellsplatError
from shellsplat.generator.catalog import Item
from shellsplat.generator.network import CHANNELS, ShellGenerator, activate, sample
from shellsplat.generator.sparse import suits, values_at
from shellsplat.generator.steering import TRUNCATION, VARIATION_REACH, checked_origin, locked
from shellsplat.shells.anchors import Anchored

UPRIGHT = rotations.from_degrees(x=90)  # from SMPL's axes to ours
TRAINING_TURN = rotations.from_degrees(x=180)  # of the body in the authors' training pictures
_CUTOFF = 14  # layers from this one on are not truncated


@dataclass(frozen=True, eq=False)
class WholeAnchors(Table):
    """Shell by shell, the outermost first, with equally many on each."""

    triangles: Array  # [N] int32
    barys: Array  # [N, 2]
    uvs: Array  # [N, 2]
    offsets: Array  # [N, 3] metres from the shell, in the body's own axes


@dataclass(frozen=True, eq=False)
class WholeModel:
    network: ShellGenerator
    template: Figure
    directions: Array  # [betas, V + J, 3]
    anchors: WholeAnchors
    turned: bool  # whether its Gaussians were turned by the pose in training
    name: str
    items: Mapping[str, Item] = field(default_factory=dict)

    @property
    def sliders(self) -> dict[str, tuple[float, float, float]]:
        return dict(list(BETAS.items())[: len(self.directions)])

    def styles(self, seed: int, truncation: float) -> Tensor:
        """Seeds give the latents that they give in the authors' code."""
        z = np.random.RandomState(seed).randn(1, self.network.config.z_size)
        return self.network.styles(torch.from_numpy(z).float(), truncation, _CUTOFF)[0]

    def attributes(self, ws: Tensor) -> dict[str, Array]:
        """Colours, opacities, scales and orientations at the anchors, as the network gives them."""
        config, uvs = self.network.config, torch.from_numpy(self.anchors.uvs)
        shells = torch.arange(len(uvs)) // (len(uvs) // config.shells)
        values = (
            values_at(self.network, ws, shells, uvs)
            if suits(config)
            else sample(self.network(ws[None])[0], shells, uvs)
        )
        return {
            head: activate(head, values[:, CHANNELS[head]], config).contiguous().numpy() for head in self.network.heads
        }

    def generate(
        self,
        seed: int = 0,
        truncation: float = TRUNCATION,
        *,
        blend: tuple[int, float] | None = None,
        vary: tuple[int, float] | None = None,
        shape: Mapping[str, float] | None = None,
        base: Avatar | None = None,
        lock: Iterable[str] = (),
    ) -> Avatar:
        """As `Model.generate`. Blends are linear in w, and the shape sliders are SMPL's `beta0` and so on."""
        origin, ws = checked_origin(self.name, seed, truncation, blend, vary), self.styles(seed, truncation)
        for steering, reach in ((blend, 1), (vary, VARIATION_REACH)):
            if steering is not None:
                ws = ws.lerp(self.styles(steering[0], truncation), reach * steering[1])
        found, count = self.attributes(ws), len(self.anchors)
        # Their Gaussians do not turn rigidly with the body. Ours keep the orientation that they had in training.
        trained = rotations.multiply(found["quats"], TRAINING_TURN) if self.turned else found["quats"]
        found["quats"] = rotations.multiply(
            rotations.multiply(UPRIGHT, rotations.inverse(TRAINING_TURN)), trained
        ).astype("f")
        where = np.arange(count, dtype=np.int32), self.anchors.triangles, self.anchors.barys, self.anchors.offsets
        gaussians, scaffold = Anchored(*where, **found, shades=np.ones(count, "f")), self.template.scaffold
        piece = Piece("skin", "whole", gaussians, scaffold.fingerprint, count // self.network.config.shells)
        return locked(Avatar(self._figure(shape or {}), {"skin": piece}, origin, antialiased=False), base, lock)

    def reshape(self, avatar: Avatar, shape: Mapping[str, float]) -> Avatar:
        kept = {name: value for name, value in avatar.figure.shape.items() if name in self.sliders}
        return avatar.reshaped(self._figure(kept | dict(shape)), self.name)

    def piece(self, name: Any) -> NoReturn:
        raise ShellsplatError(f"the model {self.name!r} makes whole people, so it has no separate {name}")

    def _figure(self, shape: Mapping[str, float]) -> Figure:
        if unknown := shape.keys() - self.sliders.keys():
            raise ShellsplatError(
                f"this model has no slider named {min(unknown)!r}; choose from {', '.join(self.sliders)}"
            )
        shape, scaffold, skeleton = (
            complete(dict.fromkeys(self.sliders, 0) | dict(shape)),
            self.template.scaffold,
            self.template.skeleton,
        )
        moves = np.tensordot(
            np.array([shape[name] for name in self.sliders], "f"), self.directions[: len(self.sliders)], 1
        )
        moves[:, 2] -= moves[len(scaffold.template) + skeleton.names.index("left_foot"), 2]  # which stays on the floor
        vertices, joints = np.split(
            np.vstack([scaffold.template, skeleton.joints], dtype="f") + moves, [len(scaffold.template)]
        )
        return Figure(shape, replace(scaffold, vertices=vertices), replace(skeleton, joints=joints))
