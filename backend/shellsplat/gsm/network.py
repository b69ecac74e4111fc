"""The shell map generator: latents to maps, maps to values at anchors, and values to Gaussian attributes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shellsplat.gsm.stylegan import FIRST_SIDE, Dense, Mapping, Synthesis, leaky

# The maps' channels. The GSM paper has the first four heads, and only old wardrobe models have the last.
CHANNELS = {
    "colors": slice(0, 3),
    "opacities": slice(3, 4),
    "scales": slice(4, 7),
    "quats": slice(7, 11),
    "offsets": slice(11, 14),
    "shades": slice(14, 15),
}
_RANGES = {
    "shells": (1, 32), "resolution": (8, 2048), "heads": (4, len(CHANNELS)), "z_size": (1, 4096), "w_size": (1, 4096),
    "label_size": (0, 4096), "mapping_depth": (1, 32), "channel_base": (8, 1 << 18), "channel_max": (1, 2048),
    "features": (1, 1024),
}  # fmt: skip
_SCALE_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "exp": torch.exp,
    "softplus": functional.softplus,
    "sigmoid": torch.sigmoid,
}
_LARGEST_SCALE = 100  # metres
_LARGEST_CLAMP = 1e9
_COLOR_MARGIN = 0.001  # by which the sigmoid is widened at each end, so that it can reach black and white
_LEAST_SQUARED_NORM = 1e-24


@dataclass(frozen=True)
class Config:
    """The defaults are the network of the GSM paper."""

    shells: int = 8
    resolution: int = 512
    heads: int = 4  # how many of CHANNELS
    z_size: int = 512
    w_size: int = 512
    label_size: int = 25
    mapping_depth: int = 2
    channel_base: int = 32768
    channel_max: int = 512
    features: int = 64
    conv_clamp: float | None = None
    max_scale: float = 0.02  # metres
    scale_activation: str = "exp"

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if type(value := getattr(self, name)) is not int or not least <= value <= most:
                raise ValueError(f"its network's {name} is {value!r} instead of {least} to {most}")
        if self.resolution & (self.resolution - 1) or self.channel_base < self.resolution:
            raise ValueError(f"its network cannot make maps of {self.resolution} texels")
        if not (
            0 < self.max_scale < _LARGEST_SCALE and (self.conv_clamp is None or 0 < self.conv_clamp < _LARGEST_CLAMP)
        ):
            raise ValueError("its network's limits are not positive numbers")
        if self.scale_activation not in _SCALE_ACTIVATIONS:
            raise ValueError(f"its scale activation is {self.scale_activation!r}, which is not supported")


def block_sides(resolution: int) -> list[int]:
    """The size in texels of each block of the synthesis network."""
    return [FIRST_SIDE << block for block in range((resolution // FIRST_SIDE).bit_length())]


class ShellGenerator(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        widths = [min(config.channel_base // side, config.channel_max) for side in block_sides(config.resolution)]
        self.mapping = Mapping(config.z_size, config.label_size, config.w_size, config.mapping_depth)
        self.synthesis = Synthesis(widths, config.features, config.w_size, config.conv_clamp)
        self.heads = nn.ModuleDict()
        for name, span in list(CHANNELS.items())[: config.heads]:
            self.heads[name] = Head(config.features, config.shells * (span.stop - span.start))

    def latents(self, seeds: Iterable[int]) -> Tensor:
        """[B, Z]. Seeds give the latents that they give in the authors' code."""
        latents = [np.random.RandomState(seed).randn(self.config.z_size) for seed in seeds]
        return self.mapping.w_avg.new_tensor(np.array(latents))

    def styles(self, z: Tensor, truncation: float = 1.0, cutoff: int | None = None) -> Tensor:
        """One w for each layer, [B, rows, W]. Those before `cutoff` are drawn towards the mean."""
        ws = self.for_each_layer(self.mapping(z))
        truncated = self.mapping.w_avg.lerp(ws[:, :cutoff], truncation)
        return torch.cat([truncated, ws[:, truncated.shape[1] :]], dim=1)

    def for_each_layer(self, w: Tensor) -> Tensor:
        """From [B, W] to [B, rows, W]."""
        return w[:, None].repeat(1, len(self.synthesis.convs) + 1, 1)

    def forward(self, ws: Tensor) -> Tensor:
        """Shell maps before activation, [B, shell, row, column, channel]."""
        features = self.synthesis(ws).permute(0, 2, 3, 1)
        maps = [head(features).unflatten(-1, (self.config.shells, -1)) for head in self.heads.values()]
        return torch.cat(maps, dim=-1).permute(0, 3, 1, 2, 4)


class Head(nn.Module):
    def __init__(self, features: int, outputs: int) -> None:
        super().__init__()
        self.layer1 = Dense(features, features)
        self.layer2 = Dense(features, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.layer2(leaky(self.layer1(x)))


def sample(maps: Tensor, shells: Tensor, uvs: Tensor) -> Tensor:
    """One identity's maps [S, R, R, D], read bilinearly on each anchor's own shell. Returns [N, D]."""
    count, side = maps.shape[:2]
    u, v = uvs.clamp(0, 1).unbind(dim=1)
    rows = shells * side + (1 - v) * (side - 1)
    grid = torch.stack([2 * u - 1, rows * (2 / (count * side - 1)) - 1], dim=1)
    stacked = maps.flatten(0, 1).permute(2, 0, 1).contiguous()
    return functional.grid_sample(stacked[None], grid[None, None], align_corners=True)[0, :, 0].T


def activate(head: str, values: Tensor, config: Config, units: Tensor | float = 1.0) -> Tensor:
    """An attribute from its channels. Lengths come out in `units`, which may differ from anchor to anchor."""
    match head:
        case "colors":
            return ((1 + 2 * _COLOR_MARGIN) * values.sigmoid() - _COLOR_MARGIN).clamp(min=0)
        case "opacities":
            return values[:, 0].sigmoid()
        case "scales":
            return (_SCALE_ACTIVATIONS[config.scale_activation](values) * units).clamp(max=config.max_scale)
        case "quats":
            return values * values.square().sum(dim=1, keepdim=True).clamp(min=_LEAST_SQUARED_NORM).rsqrt()
        case "offsets":
            return values * units
        case _:
            return values[:, 0].exp()
