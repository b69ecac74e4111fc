"""Harmonics and `uncompensated` in torch. They are uploaded once and stay on the device."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.linalg import cross
from torch.nn import functional

from shellsplat.core import harmonics
from shellsplat.core.gaussians import Gaussians, for_drawing
from shellsplat.rendering.camera import Camera

Sources = Sequence[tuple[Gaussians, int]]  # what posed columns were made from: Gaussians, and their number of copies

_uploads: WeakKeyDictionary[Gaussians, dict[str, Tensor]] = WeakKeyDictionary()


def seen_by(columns: Sequence[Tensor], sources: Sources, camera: Camera) -> list[Tensor]:
    """The columns of `Gaussians`, in the colours that the camera sees."""
    means, quats, scales, opacities, colors = columns
    if not any(harmonics.degree(gaussians.attributes) for gaussians, _ in sources):
        return list(columns)
    counts = [len(gaussians) * copies for gaussians, copies in sources]
    parts = []
    for (gaussians, copies), *posed in zip(sources, means.split(counts), quats.split(counts), colors.split(counts)):
        own_means, own_quats, own_colors = (column.unflatten(0, (copies, len(gaussians))) for column in posed)
        added = _added_colors(_resident(gaussians, means.device), own_means, own_quats, camera)
        parts.append((own_colors + added).relu().flatten(0, 1))
    return [means, quats, scales, opacities, torch.cat(parts)]


def uncompensated(sources: Sources, device: torch.device) -> Tensor | None:
    """That flag for all copies of everything, if anything has it."""
    if not any("uncompensated" in gaussians.attributes for gaussians, _ in sources):
        return None
    parts = []
    for gaussians, copies in sources:
        unset = torch.zeros(len(gaussians), dtype=torch.bool, device=device)
        parts.append(_resident(gaussians, device).get("uncompensated", unset).bool().repeat(copies))
    return torch.cat(parts)


def _resident(gaussians: Gaussians, device: torch.device) -> dict[str, Tensor]:
    if gaussians not in _uploads:
        attributes = for_drawing(gaussians).attributes
        _uploads[gaussians] = {name: torch.tensor(values, device=device) for name, values in attributes.items()}
    return _uploads[gaussians]


def _added_colors(resident: dict[str, Tensor], means: Tensor, quats: Tensor, camera: Camera) -> Tensor:
    """[copies, N, 3] from means [copies, N, 3] and quaternions [copies, N, 4]."""
    added = torch.zeros_like(means)
    if harmonics.BANDS.keys().isdisjoint(resident):
        return added
    if camera.orthographic:
        directions = means.new_tensor(camera.view[2, :3]).expand_as(means)
    else:
        directions = functional.normalize(means - means.new_tensor(camera.position), dim=-1)
    twice = 2 * cross(directions, quats[..., 1:])
    own = directions + quats[..., :1] * twice + cross(twice, quats[..., 1:])
    values = torch.stack(harmonics.basis.py_func(own.unbind(dim=-1)), dim=-1)
    for name, band in harmonics.BANDS.items():
        if name in resident:
            roots = resident[name].unflatten(1, (-1, 3)).float()
            added += (values[..., band, None] * roots * roots.abs()).sum(dim=-2)
    return added * harmonics.STEP
