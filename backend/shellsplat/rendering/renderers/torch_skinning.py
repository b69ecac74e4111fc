"""Skinning in torch. Gaussians are uploaded once and stay on the device, so a frame sends only its joint tables."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.rendering.instances import AXES, QUAT, TRANSLATION, Instances, SkinnedGaussians

_uploads: WeakKeyDictionary[SkinnedGaussians, dict[str, Tensor]] = WeakKeyDictionary()


def posed(scene: Sequence[Instances], device: str) -> list[Tensor]:
    """Means, quaternions, scales, opacities and colours, for all copies of everything."""
    parts = [_posed(instances, device) for instances in scene]
    return parts[0] if len(parts) == 1 else [torch.cat(columns) for columns in zip(*parts)]


def upload(array: Array, device: str) -> Tensor:
    """A copy, as float32 or as indices."""
    return torch.from_numpy(array.astype(np.float32 if array.dtype.kind == "f" else np.int32)).to(device)


def _posed(instances: Instances, device: str) -> list[Tensor]:
    resident = _resident(instances, device)
    means, quats, scales, opacities, colors = (
        resident[name][None] for name in ("means", "quats", "scales", "opacities", "colors")
    )
    if instances.skinned.skin_weights is not None:
        means, quats = _skinned(resident, upload(instances.tables, device))
    if (instances.sizes != 1).any():
        scales = scales * upload(instances.sizes, device)[:, None, None]
    if instances.skinned.tint_mask is not None:
        tints = upload(instances.tints, device)[:, resident["layers"]]
        colors = colors.addcmul(tints, resident["strengths"][:, None]).relu()
    copies = len(instances.tables)
    columns = (means, quats, scales, opacities, colors)
    return [column.expand(copies, *column.shape[1:]).flatten(0, 1) for column in columns]


def _resident(instances: Instances, device: str) -> dict[str, Tensor]:
    skinned = instances.skinned
    if skinned not in _uploads:
        columns = replace(skinned, gaussians=replace(skinned.gaussians, attributes={})).columns()
        if skinned.skin_weights is not None:
            columns["dense_weights"] = skinned.skin_weights.dense(instances.tables.shape[1])
            columns["quat_matrices"] = rotations.right_matrix(skinned.gaussians.quats)
        _uploads[skinned] = {name: upload(column, device) for name, column in columns.items()}
    return _uploads[skinned]


def _skinned(resident: dict[str, Tensor], tables: Tensor) -> tuple[Tensor, Tensor]:
    """Means [copies, N, 3] and quaternions [copies, N, 4], from joint tables [copies, J, 16].

    A crowd's skeleton is small, so its matrices are blended by one product with dense weights [N, J].
    """
    blended = resident["dense_weights"] @ tables[..., : TRANSLATION.stop]  # [copies, N, 12]
    means = blended[..., TRANSLATION]
    for axis, image in enumerate(blended[..., AXES].split(3, dim=-1)):
        means = means.addcmul(image, resident["means"][:, axis, None])

    # Each quaternion is taken on the side of the strongest joint's, so they are added one influence at a time.
    joint_quats = tables[..., QUAT]
    joints = resident["joints"]
    weights = resident["weights"]
    strongest = joint_quats[:, joints[:, 0]]
    rotation = strongest * weights[:, :1]
    for influence in range(1, joints.shape[1]):
        other = joint_quats[:, joints[:, influence]]
        side = torch.linalg.vecdot(other, strongest)
        rotation.addcmul_(other, weights[:, influence].copysign(side)[..., None])
    quats = torch.einsum("cni,nij->cnj", rotation, resident["quat_matrices"])
    return means, functional.normalize(quats, dim=-1)
