"""Posing in torch. Gaussians are uploaded once and stay on the device, so a frame sends only its joint tables."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shellsplat.core import rotations
from shellsplat.rendering.instances import Instances, SkinnedGaussians

_uploads: WeakKeyDictionary[SkinnedGaussians, dict[str, Tensor]] = WeakKeyDictionary()


def posed(scene: Sequence[Instances], device: str) -> list[Tensor]:
    """The columns of `Gaussians`, for all copies of everything."""
    parts = [_posed(each, device) for each in scene]
    return parts[0] if len(parts) == 1 else [torch.cat(columns) for columns in zip(*parts)]


def _uploaded(rigged: SkinnedGaussians, device: str) -> dict[str, Tensor]:
    if rigged not in _uploads:
        columns = {name: column.astype(np.float32) for name, column in rigged.gaussians.columns().items()}
        if rigged.skin_weights:
            # A turn q takes this Gaussian's quaternion to q @ spin, which makes posing two batched products.
            spins = rotations.multiply(np.eye(4, dtype=np.float32), columns["quats"][:, None])
            columns |= {"spins": spins, "joints": rigged.skin_weights.joints.astype(np.int32)}
            columns["weights"] = rigged.skin_weights.weights[..., None]
        if rigged.tint_mask:
            columns |= {
                "layers": rigged.tint_mask.layers.astype(np.int32),
                "strengths": rigged.tint_mask.strengths[:, None],
            }
        _uploads[rigged] = {name: torch.from_numpy(column).to(device) for name, column in columns.items()}
    return _uploads[rigged]


def _posed(instances: Instances, device: str) -> list[Tensor]:
    own, copies = _uploaded(instances.rigged, device), len(instances.tables)
    means, quats, scales, colors = (own[name][None] for name in ("means", "quats", "scales", "colors"))
    if "joints" in own:
        rows = torch.from_numpy(instances.tables).to(device)[:, own["joints"]]  # [copies, N, 4, 16]
        turns = rows[..., 12:]
        turns *= (turns * turns[:, :, :1]).sum(dim=-1, keepdim=True).sign()
        blended = (rows * own["weights"]).sum(dim=2)
        means = (blended[..., :9].unflatten(-1, (3, 3)) * means[..., None]).sum(dim=-2) + blended[..., 9:12]
        quats = functional.normalize((blended[..., 12:, None] * own["spins"]).sum(dim=-2), dim=-1)
    if (instances.sizes != 1).any():
        scales = scales * torch.from_numpy(instances.sizes).to(device)[:, None, None]
    if "layers" in own:
        colors = colors.addcmul(torch.from_numpy(instances.tints).to(device)[:, own["layers"]], own["strengths"]).relu()
    columns = means, quats, scales, own["opacities"][None], colors
    return [column.expand(copies, *column.shape[1:]).flatten(0, 1) for column in columns]
