"""Wardrobe models of formats 1 and 2, whose items are a small network's maps plus integer codes. Imports torch."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.core.archives import read_tensors
from shellsplat.core.arrays import Array
from shellsplat.core.files import reading
from shellsplat.core.packing import unpack
from shellsplat.gsm.network import CHANNELS, Config, ShellGenerator, activate, sample
from shellsplat.gsm.stylegan import Dense, leaky
from shellsplat.gsm.weights import with_weights
from shellsplat.wardrobe.anchors import Anchors
from shellsplat.wardrobe.body_file import read_body
from shellsplat.wardrobe.catalogue import Item, catalogue
from shellsplat.wardrobe.model import WardrobeModel
from shellsplat.wardrobe.model_description import BODY_FILE, DESCRIPTION_FILE, read_description

# These formats call geometry "form" and albedo "paint", and do not hold the constants that follow.
_GENERATOR_FILE = "generator.safetensors"
_WEIGHTS = "network/"
_SPANS = {"paint": slice(0, 3), "form": slice(3, 15)}  # of the maps' channels
_CODES = {"paint": 3, "form": 10}  # for each anchor
_INVERSE_STEPS = {
    "form": {"skin": 4.0, "eyes": 3.0, "brows": 2.0, "lashes": 2.0, "glasses": 2.0, "beard": 1.5, "hair": 0.8},
    "paint": {"skin": 1.3, "eyes": 1.5, "hair": 0.6},
}
_HIDDEN_WIDTH = 16
_HIDDEN_GAIN = 0.2
_CODE_RANGE = 8
_CACHED_GEOMETRIES = 12


class _Form(msgspec.Struct):
    name: str
    form: str  # the first item with the same geometry


class _Forms(msgspec.Struct):
    items: list[_Form]


class _Description(msgspec.Struct):
    antialiased: bool
    network: Config
    items: list[Item]


def read(folder: Path) -> WardrobeModel:
    description = read_description(folder, _Description)
    forms = {item.name: item.form for item in read_description(folder, _Forms).items}
    with reading(folder / DESCRIPTION_FILE, "a model"):
        items = catalogue(description.items)
        if not set(forms.values()) <= items.keys() or description.network.heads != len(CHANNELS):
            raise ValueError("its items do not suit its network")
    body, anchors = read_body(folder / BODY_FILE)
    with reading(folder / _GENERATOR_FILE, "a model's generator"):
        stored = read_tensors(folder / _GENERATOR_FILE)
        weights = {key.removeprefix(_WEIGHTS): value for key, value in stored.items() if key.startswith(_WEIGHTS)}
        network = with_weights(lambda: _Network(description.network, len(items)), weights)
        needed = [key for name, form in forms.items() for key in (f"paint/{name}", f"form/{form}", f"anchors/{form}")]
        wardrobe = _NetworkWardrobe(network, anchors, items, forms, {key: stored[key] for key in needed})
    return WardrobeModel(body, wardrobe, folder.resolve().name, folder / BODY_FILE, description.antialiased)


class _CodeDecoder(nn.Module):
    basis: Tensor

    def __init__(self, kind: str) -> None:
        super().__init__()
        channels = _SPANS[kind].stop - _SPANS[kind].start
        self.register_buffer("basis", torch.zeros(_CODES[kind], channels))
        self.hidden = Dense(_CODES[kind], _HIDDEN_WIDTH)
        self.output = Dense(_HIDDEN_WIDTH, channels)

    def forward(self, codes: Tensor) -> Tensor:
        return torch.addmm(_HIDDEN_GAIN * self.output(leaky(self.hidden(codes / _CODE_RANGE))), codes, self.basis)


class _Network(nn.Module):
    def __init__(self, config: Config, items: int) -> None:
        super().__init__()
        self.shell_maps = ShellGenerator(config)
        self.latents = nn.ParameterDict({kind: torch.randn(items, config.z_size) for kind in _SPANS})
        self.decoders = nn.ModuleDict({kind: _CodeDecoder(kind) for kind in _SPANS})


class _NetworkWardrobe:
    def __init__(
        self,
        network: _Network,
        anchors: Anchors,
        items: Mapping[str, Item],
        forms: Mapping[str, str],
        codes: Mapping[str, Array],
    ) -> None:
        self.anchors = anchors
        self.items = items
        self._network = network
        self._forms = forms
        self._codes = codes
        self._geometry = lru_cache(_CACHED_GEOMETRIES)(self._generate_geometry)

    @torch.inference_mode()
    def gaussians(self, mix: Mapping[str, float]) -> BoundGaussians:
        with reading(_GENERATOR_FILE, f"a model with {' and '.join(mix)}"):
            geometry = self._geometry(self._forms[next(iter(mix))])
            values = self._values("paint", mix, geometry["anchors"])
            albedo = activate("colors", values, self._network.shell_maps.config).clamp(max=1)
            return BoundGaussians.from_columns(geometry | {"albedo": _finite(albedo)})

    def _generate_geometry(self, name: str) -> dict[str, Array]:
        numbers = unpack(self._codes[f"anchors/{name}"], np.int32, 1)[0]
        binding = self.anchors.binding(numbers)
        ranks, sites = self.anchors.split(numbers)
        values = self._values("form", {name: 1.0}, numbers)
        spacings = torch.from_numpy(self.anchors.spacings[sites, None])
        config = self._network.shell_maps.config
        first = _SPANS["form"].start
        columns = {
            head: _finite(activate(head, values[:, span.start - first : span.stop - first], config, spacings))
            for head, span in CHANNELS.items()
            if head != "colors"
        }
        columns["offsets"][:, 2] += self.anchors.heights[ranks]
        columns["occlusion"] = columns.pop("shades")
        return binding | columns

    def _values(self, kind: str, mix: Mapping[str, float], numbers: Array) -> Tensor:
        """[N, channels] before activation."""
        generator = self._network.shell_maps
        latents = self._network.latents[kind][[list(self.items).index(name) for name in mix]]
        maps = generator(generator.styles(latents))[..., _SPANS[kind]]
        mixed = torch.einsum("i,i...->...", torch.tensor(list(mix.values()), dtype=maps.dtype), maps)
        codes = torch.zeros(_CODES[kind], len(numbers))
        for name, weight in mix.items():
            stored = unpack(self._codes[f"{kind}/{name}"], np.int16, len(codes)).reshape(codes.shape)
            codes.add_(torch.from_numpy(stored), alpha=weight / _INVERSE_STEPS[kind].get(self.items[name].slot, 1.0))
        ranks, sites = self.anchors.split(numbers)
        coarse = sample(mixed, torch.from_numpy(ranks), torch.from_numpy(self._uvs.take(sites, axis=0)))
        return self._network.decoders[kind](codes.T) + coarse

    @cached_property
    def _uvs(self) -> Array:
        return self.anchors.uvs()


def _finite(values: Tensor) -> Array:
    return np.asarray_chkfinite(values.contiguous().numpy())
