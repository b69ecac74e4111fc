"""Runs the generator for items of a model's catalogue."""

from collections.abc import Mapping
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.files import reading
from shellsplat.core.packing import unpack
from shellsplat.gsm.network import CHANNELS, activate
from shellsplat.wardrobe.anchors import Anchors
from shellsplat.wardrobe.catalogue import Item
from shellsplat.wardrobe.codec import FINENESS, SPANS, LayerGenerator, steps


class Layers:
    """`details` holds packed arrays: `paint/NAME` for every item, `form/NAME` and `anchors/NAME` for every form."""

    def __init__(
        self, network: LayerGenerator, anchors: Anchors, items: Mapping[str, Item], details: Mapping[str, Array]
    ) -> None:
        self.network, self.anchors, self.items, self.details = network, anchors, items, details
        self._form = lru_cache(maxsize=12)(self._generate_form)
        self._maps = lru_cache(maxsize=256)(self._generate_maps)

    @torch.inference_mode()
    def generate(self, mix: Mapping[str, float]) -> BoundGaussians:
        """One item, or a weighted mix of items that share a form."""
        with reading("generator.safetensors", f"a model with {' and '.join(mix)}"):  # items are unpacked only now
            form = self._form(self.items[next(iter(mix))].form)
            return BoundGaussians.from_columns(form | {"albedo": _stored(self.paint(mix, form["anchors"]))})

    def paint(self, mix: Mapping[str, float], anchors: Array) -> Tensor:
        """The colours at all the anchors of the items' form."""
        return activate("colors", self._values("paint", mix, anchors), self.network.shell_maps.config).clamp(max=1)

    def _generate_form(self, name: str) -> dict[str, Array]:
        anchors = unpack(self.details[f"anchors/{name}"], np.int32, 1)[0]
        check_indices("anchors", anchors, len(self.anchors.heights) * len(self.anchors.triangles))
        shells, columns = self.anchors.split(anchors)
        values, units = (
            self._values("form", {name: 1.0}, anchors),
            torch.from_numpy(self.anchors.spacings[columns, None]),
        )
        found = {
            head: activate(head, values[:, span.start - 3 : span.stop - 3], self.network.shell_maps.config, units)
            for head, span in CHANNELS.items()
            if head != "colors"
        }
        found["offsets"][:, 2] += torch.from_numpy(self.anchors.heights[shells])
        found["barys"] = torch.from_numpy(self.anchors.barys.take(columns, axis=0))
        stored = {head: _stored(tensor) for head, tensor in found.items()}
        stored["occlusion"] = stored.pop("shades")
        return {"anchors": anchors, "shells": shells, "triangles": self.anchors.triangles[columns], **stored}

    def _generate_maps(self, kind: str, name: str) -> Tensor:
        z = self.network.latents[kind][list(self.items).index(name), None]
        return self.network.maps(z)[0, ..., SPANS[kind]].contiguous()

    def _values(self, kind: str, mix: Mapping[str, float], anchors: Array) -> Tensor:
        maps = torch.stack([weight * self._maps(kind, name) for name, weight in mix.items()]).sum(dim=0)
        codes = torch.zeros(len(steps(kind)), len(anchors))
        for name, weight in mix.items():
            own = torch.from_numpy(unpack(self.details[f"{kind}/{name}"], np.int16, len(codes)).reshape(codes.shape))
            codes.add_(own, alpha=weight / FINENESS[kind].get(self.items[name].slot, 1.0))
        shells, columns = self.anchors.split(anchors)
        where = torch.from_numpy(shells), torch.from_numpy(self._uvs.take(columns, axis=0))
        return self.network.values(kind, maps, *where, codes.T)

    @cached_property
    def _uvs(self) -> Array:
        return self.anchors.uvs()


def _stored(values: Tensor) -> Array:
    """Rounded as an avatar file keeps them, so that saving changes nothing."""
    return np.asarray_chkfinite(values.half().float().contiguous().numpy())
