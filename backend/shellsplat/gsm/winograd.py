"""A large generator's values at its anchors, on the CPU, without making its maps.

The 3x3 convolutions go by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications. Each layer's filter,
noise, bias and activation are one pass, and a head's last layer is run only for the shell that an anchor is on.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shellsplat.core.kernels import in_parallel
from shellsplat.core.simd import LANES
from shellsplat.gsm import winograd_kernels as passes
from shellsplat.gsm.network import Config, ShellGenerator
from shellsplat.gsm.stylegan import GAIN, StyledConv, ToFeatures

_G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_BAND = 16  # rows at a time
_TILES = 256  # at a time, which keeps their transforms in the cache


def suits(config: Config) -> bool:
    """Whether a network is large enough to gain, and has whole vectors of channels."""
    widths = config.features, config.channel_max, min(config.channel_base // config.resolution, config.channel_max)
    return config.resolution >= 128 and not any(width % LANES for width in widths)


def values_at(network: ShellGenerator, ws: Tensor, shells: Tensor, uvs: Tensor) -> Tensor:
    """As `sample(network(ws[None])[0], shells, uvs)`, for a network that `suits` and needs no gradients."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # each of our threads multiplies its own band, which is then still in its cache
    try:
        with torch.inference_mode(False):
            return _values_at(network, ws.clone(), shells, uvs)
    finally:
        torch.set_num_threads(threads)


def _values_at(network: ShellGenerator, ws: Tensor, shells: Tensor, uvs: Tensor) -> Tensor:
    synthesis: Any = network.synthesis
    limit = network.config.conv_clamp or math.inf
    x, image = _framed(4, len(synthesis.const)), None  # images are rows x columns x channels, inside a frame of zeros
    x[1:-1, 1:-1] = synthesis.const.permute(1, 2, 0)
    for row, conv in enumerate(synthesis.convs):
        x = _styled(conv, x, ws[row], limit)
        if row % 2 == 0:
            image = _features(synthesis.outputs[row // 2], x, ws[row + 1], limit, image)
    assert image is not None
    return _heads(network, image, shells, uvs)


def _framed(side: int, channels: int) -> Tensor:
    return torch.from_numpy(np.zeros((side + 2, side + 2, channels), np.float32))


@lru_cache(maxsize=32)
def _prepared(conv: StyledConv) -> tuple[Tensor, Tensor]:
    """The weights as matrices from inputs to outputs, and their squares summed over the taps."""
    taps = conv.weight.permute(2, 3, 1, 0).flatten(0, 1)
    taps = (
        taps.transpose(0, 1).flatten(1) if conv.up else torch.tensordot(torch.tensor(np.kron(_G, _G)).float(), taps, 1)
    )
    return taps.contiguous(), conv.weight.square().sum(dim=(2, 3))


def _styled(conv: StyledConv, x: Tensor, w: Tensor, limit: float) -> Tensor:
    (taps, squares), styles, side, outputs = _prepared(conv), conv.affine(w), len(conv.noise_const), len(conv.bias)
    gains, noise = (squares @ styles.square() + 1e-8).rsqrt() * GAIN, conv.noise_const * conv.noise_strength * GAIN
    found = _framed(side, outputs)
    finish = gains.numpy(), (conv.bias * GAIN).numpy(), noise.numpy(), np.float32(limit), found.numpy()
    if conv.up:
        taps = taps * styles[:, None]

        def upsample(start: int, stop: int) -> None:
            for first in range(start, stop, band := max(16, 4096 // side)):
                passes.gather_doubled(first, (x[first : min(first + band, stop) + 2] @ taps).numpy(), *finish)

        in_parallel(upsample, side // 2)
        return found

    def convolve(start: int, stop: int) -> None:
        for first in range(start, stop, _TILES):
            spread = torch.empty(36, min(_TILES, stop - first), x.shape[2])
            passes.into_tiles(first, x.numpy(), styles.numpy(), spread.numpy())
            passes.out_of_tiles(first, torch.bmm(spread, taps).numpy(), *finish)

    in_parallel(convolve, (side // 4) ** 2)
    return found


def _features(output: ToFeatures, x: Tensor, w: Tensor, limit: float, smaller: Tensor | None) -> Tensor:
    weight, image = (
        output.weight[..., 0, 0] * output.affine(w) / x.shape[2] ** 0.5,
        _framed(len(x) - 2, len(output.bias)),
    )

    def fill(start: int, stop: int) -> None:
        for first in range(start + 1, stop + 1, _BAND):
            rows = slice(first, min(first + _BAND, stop + 1))
            image[rows, 1:-1] = functional.linear(x[rows], weight, output.bias)[:, 1:-1].clamp_(-limit, limit)
            if smaller is not None:
                passes.add_doubled(rows.start - 1, rows.stop - 1, smaller.numpy(), image.numpy())

    in_parallel(fill, len(x) - 2)
    return image


def _heads(network: ShellGenerator, image: Tensor, shells: Tensor, uvs: Tensor) -> Tensor:
    firsts, seconds = zip(*((head.layer1, head.layer2) for head in network.heads.values()))
    weight = torch.cat([layer.weight * layer.weight_gain for layer in firsts])
    bias, side = torch.cat([layer.bias * layer.bias_gain for layer in firsts]), len(image) - 2
    # For each shell, its rows of all the second layers.
    matrices = zip(*((layer.weight * layer.weight_gain).chunk(network.config.shells) for layer in seconds))
    lasts = torch.stack([torch.block_diag(*parts) for parts in matrices])
    values = torch.cat([(layer.bias * layer.bias_gain).view(len(lasts), -1) for layer in seconds], dim=1)[shells]
    places = (torch.stack([1 - uvs[:, 1], uvs[:, 0]], dim=1).clamp(0, 1) * (side - 1)).numpy()
    bands = (places[:, 0] // _BAND).astype(np.uint16)
    order, bounds = np.argsort(bands, kind="stable"), np.append(0, np.bincount(bands).cumsum())

    def read(start: int, stop: int) -> None:
        for band in range(start, stop):
            texels = functional.linear(image[band * _BAND + 1 : (band + 1) * _BAND + 2], weight, bias).numpy()
            where = order[bounds[band] : bounds[band + 1]], places, shells.numpy(), band * _BAND
            passes.read_heads(*where, texels, lasts.numpy(), values.numpy())

    in_parallel(read, len(bounds) - 1)
    return values
