"""A large generator's values at its anchors, on the CPU, without making its maps. `ShellGenerator` is the reference.

The 3x3 convolutions go by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications. Each layer's filter,
noise, bias and activation are one pass, and a head's last layer is run only for the shell that an anchor is on.
Images are [row, column, channel], and padded by a pixel of zeros on every side.
"""

import math
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shellsplat.core.kernels import in_parallel
from shellsplat.core.simd import LANES
from shellsplat.gsm import winograd_kernels as kernels
from shellsplat.gsm.network import Config, Head, ShellGenerator
from shellsplat.gsm.stylegan import EPSILON, FIRST_SIDE, GAIN, StyledConv, ToFeatures
from shellsplat.gsm.winograd_kernels import PATCH, TILE, Epilogue

# G of Lavin and Gray's "Fast Algorithms for Convolutional Neural Networks". The kernels hold its A and B.
_FILTER_TRANSFORM = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_LEAST_RESOLUTION = 128  # below which it gains nothing
# How much is done at a time, which keeps it in the cache.
_BAND_ROWS = 16
_BAND_PIXELS = 4096
_BATCH_TILES = 256


class _Weights(NamedTuple):
    matrices: Tensor  # [inputs, 9 * outputs] where the layer upsamples, and otherwise [36, inputs, outputs]
    squares: Tensor  # [outputs, inputs] summed over the taps, for demodulation


def suits(config: Config) -> bool:
    """Whether a network is large enough to gain, and has whole vectors of channels."""
    last_width = min(config.channel_base // config.resolution, config.channel_max)
    widths = (config.features, config.channel_max, last_width)
    return config.resolution >= _LEAST_RESOLUTION and not any(width % LANES for width in widths)


def values_at(network: ShellGenerator, ws: Tensor, shells: Tensor, uvs: Tensor) -> Tensor:
    """As `sample(network(ws[None])[0], shells, uvs)`, for a network that `suits` and needs no gradients."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # each of our threads multiplies its own band, which is then still in its cache
    try:
        with torch.inference_mode(False):
            return _heads(network, _synthesize(network, ws.clone()), shells, uvs)
    finally:
        torch.set_num_threads(threads)


def _synthesize(network: ShellGenerator, ws: Tensor) -> Tensor:
    synthesis = network.synthesis
    limit = network.config.conv_clamp or math.inf
    x = _padded_zeros(FIRST_SIDE, len(synthesis.const))
    x[1:-1, 1:-1] = synthesis.const.permute(1, 2, 0)
    image = None
    for row, conv in enumerate(synthesis.convs):
        x = _styled_conv(cast(StyledConv, conv), x, ws[row], limit)
        if row % 2 == 0:
            image = _to_features(cast(ToFeatures, synthesis.outputs[row // 2]), x, ws[row + 1], limit, image)
    assert image is not None
    return image


def _padded_zeros(side: int, channels: int) -> Tensor:
    """NumPy's zeros cost nothing until they are written."""
    return torch.from_numpy(np.zeros((side + 2, side + 2, channels), np.float32))


@lru_cache(maxsize=32)
def _weights(conv: StyledConv) -> _Weights:
    taps = conv.weight.permute(2, 3, 1, 0).flatten(0, 1)  # [9, inputs, outputs]
    if conv.up:
        matrices = taps.transpose(0, 1).flatten(1)
    else:
        matrices = torch.tensordot(taps.new_tensor(np.kron(_FILTER_TRANSFORM, _FILTER_TRANSFORM)), taps, 1)
    return _Weights(matrices.contiguous(), conv.weight.square().sum(dim=(2, 3)))


def _styled_conv(conv: StyledConv, x: Tensor, w: Tensor, limit: float) -> Tensor:
    weights = _weights(conv)
    styles = conv.affine(w)
    side = len(conv.noise_const)
    output = _padded_zeros(side, len(conv.bias))
    epilogue = Epilogue(
        gains=(GAIN * (weights.squares @ styles.square() + EPSILON).rsqrt()).numpy(),
        bias=(GAIN * conv.bias).numpy(),
        noise=(GAIN * conv.noise_strength * conv.noise_const).numpy(),
        limit=np.float32(limit),
        output=output.numpy(),
    )
    if conv.up:
        in_parallel(_upsample_rows, side // 2, x, weights.matrices * styles[:, None], epilogue)
    else:
        in_parallel(_convolve_tiles, (side // TILE) ** 2, x, styles, weights.matrices, epilogue)
    return output


def _upsample_rows(start: int, stop: int, x: Tensor, matrix: Tensor, epilogue: Epilogue) -> None:
    band = max(_BAND_ROWS, _BAND_PIXELS // len(epilogue.noise))
    for first in range(start, stop, band):
        products = x[first : min(first + band, stop) + 2] @ matrix
        kernels.gather_upsampled(first, products.numpy(), epilogue)


def _convolve_tiles(start: int, stop: int, x: Tensor, styles: Tensor, matrices: Tensor, epilogue: Epilogue) -> None:
    for first in range(start, stop, _BATCH_TILES):
        patches = torch.empty(PATCH * PATCH, min(_BATCH_TILES, stop - first), x.shape[2])
        kernels.transform_inputs(first, x.numpy(), styles.numpy(), patches.numpy())
        kernels.transform_outputs(first, torch.bmm(patches, matrices).numpy(), epilogue)


def _to_features(layer: ToFeatures, x: Tensor, w: Tensor, limit: float, smaller: Tensor | None) -> Tensor:
    """The feature image at the size of x, with the last block's added to it."""
    side = len(x) - 2
    weight = layer.weight[..., 0, 0] * layer.affine(w) / math.sqrt(x.shape[2])
    image = _padded_zeros(side, len(layer.bias))

    def fill_rows(start: int, stop: int) -> None:
        for first in range(start, stop, _BAND_ROWS):
            last = min(first + _BAND_ROWS, stop)
            rows = slice(first + 1, last + 1)
            image[rows, 1:-1] = functional.linear(x[rows], weight, layer.bias)[:, 1:-1].clamp_(-limit, limit)
            if smaller is not None:
                kernels.add_upsampled(first, last, smaller.numpy(), image.numpy())

    in_parallel(fill_rows, side)
    return image


def _heads(network: ShellGenerator, image: Tensor, shells: Tensor, uvs: Tensor) -> Tensor:
    """[N, D]. The second layers are linear, so they can follow the interpolation."""
    count = network.config.shells
    first_weights, first_biases = zip(*(cast(Head, head).layer1.scaled() for head in network.heads.values()))
    second_weights, second_biases = zip(*(cast(Head, head).layer2.scaled() for head in network.heads.values()))
    first_weight = torch.cat(first_weights)
    first_bias = torch.cat(first_biases)
    by_shell = zip(*(weight.chunk(count) for weight in second_weights))
    second_weight = torch.stack([torch.block_diag(*blocks) for blocks in by_shell]).numpy()
    values = torch.cat([bias.view(count, -1) for bias in second_biases], dim=1)[shells]

    last_texel = len(image) - 3
    texels = (torch.stack([1 - uvs[:, 1], uvs[:, 0]], dim=1).clamp(0, 1) * last_texel).numpy()
    bands = (texels[:, 0] // _BAND_ROWS).astype(np.uint16)
    members = np.split(np.argsort(bands, kind="stable"), np.bincount(bands).cumsum()[:-1])

    def read_bands(start: int, stop: int) -> None:
        for band in range(start, stop):
            first = band * _BAND_ROWS
            hidden = functional.linear(image[first + 1 : first + _BAND_ROWS + 2], first_weight, first_bias).numpy()
            kernels.read_heads(members[band], texels, shells.numpy(), first, hidden, second_weight, values.numpy())

    in_parallel(read_bands, len(members))
    return values
