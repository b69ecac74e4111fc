"""A bake as the generator sees it: values before activation at each anchor, and the codes that are fitted to them."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.importing.bake import Bake
from shellsplat.wardrobe.anchors import Anchors
from shellsplat.wardrobe.catalogue import Item
from shellsplat.wardrobe.codec import FINENESS, steps


@dataclass(frozen=True, eq=False)
class Lesson:
    """The form or the paint of one item."""

    kind: str
    item: Item
    index: int  # of its latent
    anchors: Tensor  # [N]
    targets: Tensor  # [N, channels]
    importance: Tensor  # [N] faint Gaussians matter less
    codes: Tensor  # [N, codes], in steps

    @property
    def fineness(self) -> float:
        return FINENESS[self.kind].get(self.item.slot, 1.0)


def lessons_of(bake: Bake) -> tuple[dict[str, Item], list[Lesson]]:
    """The catalogue, with each item's form named, and all that is to be learned."""
    items, lessons = {}, []
    forms: dict[bytes, str] = {}
    for index, (name, item) in enumerate(bake.items.items()):
        baked = bake.gaussians(name)
        geometry = hashlib.sha256(baked.anchors.tobytes() + baked.offsets.tobytes() + item.slot.encode()).digest()
        items[name] = item = replace(item, form=forms.setdefault(geometry, name))
        targets = {"paint": logit(((baked.colors + 0.001) / 1.002).clip(0.012, 0.988))}
        if item.form == name:
            targets["form"] = _form_targets(baked, bake.anchors)
        shared = torch.from_numpy(baked.anchors), torch.from_numpy(baked.opacities.clip(0.15, 1))
        for kind, values in targets.items():
            codes = torch.zeros(len(values), len(steps(kind)))
            lessons.append(Lesson(kind, item, index, shared[0], torch.from_numpy(values).float(), shared[1], codes))
    return items, lessons


def _form_targets(baked: BoundGaussians, anchors: Anchors) -> np.ndarray:
    shells, columns = anchors.split(baked.anchors)
    units = anchors.spacings[columns, None]
    offsets = baked.offsets - anchors.heights[shells, None] * (0, 0, 1)
    opacities = logit(baked.opacities.clip(0.01, 0.997))
    quats = baked.quats / baked.quats[:, :1]
    return np.column_stack([opacities, np.log(baked.scales / units), quats, offsets / units, np.log(baked.shades)])
