"""The kernels of `winograd`: all that it does to an image between matrix products.

Each value is a SIMD vector of neighbouring channels, and `load` and `store` take offsets into the flat array.
"""

from typing import NamedTuple

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.simd import LANES, load, store, total
from shellsplat.core.vectors import ONE, TWO
from shellsplat.gsm.stylegan import LEAKY_SLOPE

TILE = 4  # output pixels along the side of a tile
PATCH = 6  # input pixels along the side of what a tile reads
_TAPS = 3  # along the side of a filter
_THREE = np.float32(3)
_FOUR = np.float32(4)
_FIVE = np.float32(5)
_EIGHT = np.float32(8)
_SLOPE: float = np.float32(LEAKY_SLOPE)  # type: ignore[assignment]
_FIR_GAIN = np.float32(1 / 16)  # of the (1, 3, 3, 1) filter along both axes, when it doubles a size


class Epilogue(NamedTuple):
    """What follows a convolution that makes R x R pixels of C channels. The activation's gain is folded in."""

    gains: Array  # [C] demodulation
    bias: Array  # [C]
    noise: Array  # [R, R]
    limit: np.float32
    output: Array  # [R + 2, R + 2, C]


@inline
def _leaky(value: float) -> float:
    return max(value, value * _SLOPE)


@inline
def _finish(value: float, y: int, x: int, c: int, epilogue: Epilogue) -> None:
    gains, bias, noise, limit, output = epilogue
    activated = _leaky(value * load(gains, c) + load(bias, c) + noise[y, x])
    store(output, ((y + 1) * output.shape[1] + x + 1) * output.shape[2] + c, min(max(activated, -limit), limit))


@inline
def _input_transform(source: Array, at: int, step: int, scale: float) -> tuple[float, ...]:
    """Winograd's B transposed, times six values that lie `step` apart."""
    d0 = load(source, at) * scale
    d1 = load(source, at + step) * scale
    d2 = load(source, at + 2 * step) * scale
    d3 = load(source, at + 3 * step) * scale
    d4 = load(source, at + 4 * step) * scale
    d5 = load(source, at + 5 * step) * scale
    # The even and odd parts of the rows for the points 1 and -1, and then for 2 and -2.
    even1 = d4 - _FOUR * d2
    odd1 = d3 - _FOUR * d1
    even2 = d4 - d2
    odd2 = TWO * (d3 - d1)
    first = _FOUR * d0 - _FIVE * d2 + d4
    last = _FOUR * d1 - _FIVE * d3 + d5
    return first, even1 + odd1, even1 - odd1, even2 + odd2, even2 - odd2, last


@inline
def _output_transform(source: Array, at: int, step: int) -> tuple[float, ...]:
    """Winograd's A transposed, times six values that lie `step` apart. It gives four."""
    m0 = load(source, at)
    m1 = load(source, at + step)
    m2 = load(source, at + 2 * step)
    m3 = load(source, at + 3 * step)
    m4 = load(source, at + 4 * step)
    m5 = load(source, at + 5 * step)
    even1 = m1 + m2
    odd1 = m1 - m2
    even2 = m3 + m4
    odd2 = m3 - m4
    return m0 + even1 + even2, odd1 + TWO * odd2, even1 + _FOUR * even2, odd1 + _EIGHT * odd2 + m5


@kernel
def transform_inputs(
    first: int,  # tile
    image: Array,  # [R + 2, R + 2, C]
    styles: Array,  # [C]
    patches: Array,  # [36, tiles, C] out
) -> None:
    """Modulates each tile's patch, and transforms its columns and then its rows."""
    _, width, channels = image.shape
    plane = patches[0].size
    halfway = np.empty(PATCH * PATCH * channels, np.float32)
    for tile in range(patches.shape[1]):
        row, column = divmod(first + tile, width // TILE)
        for x in range(PATCH):
            for c in range(0, channels, LANES):
                top = (TILE * row * width + TILE * column + x) * channels + c
                for y, value in enumerate(_input_transform(image, top, width * channels, load(styles, c))):
                    store(halfway, (PATCH * y + x) * channels + c, value)
        for y in range(PATCH):
            for c in range(0, channels, LANES):
                for x, value in enumerate(_input_transform(halfway, PATCH * y * channels + c, channels, ONE)):
                    store(patches, (PATCH * y + x) * plane + tile * channels + c, value)


@kernel
def transform_outputs(
    first: int,  # tile
    products: Array,  # [36, tiles, C]
    epilogue: Epilogue,
) -> None:
    """Transforms each tile's columns and then its rows back to pixels, and finishes those."""
    channels = products.shape[2]
    plane = products[0].size
    halfway = np.empty(TILE * PATCH * channels, np.float32)
    for tile in range(products.shape[1]):
        row, column = divmod(first + tile, len(epilogue.noise) // TILE)
        for x in range(PATCH):
            for c in range(0, channels, LANES):
                for y, value in enumerate(_output_transform(products, x * plane + tile * channels + c, PATCH * plane)):
                    store(halfway, (PATCH * y + x) * channels + c, value)
        for y in range(TILE):
            for c in range(0, channels, LANES):
                for x, value in enumerate(_output_transform(halfway, PATCH * y * channels + c, channels)):
                    _finish(value, TILE * row + y, TILE * column + x, c, epilogue)


@inline
def _upsampled_pair(source: Array, at: int, step: int, tap: int) -> tuple[float, float]:
    """The two outputs of an input, along one axis, from a stride-2 transposed convolution and the (1, 3, 3, 1) filter.

    Inputs lie `step` apart, and their three taps `tap` apart. An input's last tap lands on the next one's first.
    """
    before = at - step
    after = at + step
    t0 = load(source, before + tap)
    t1 = load(source, before + 2 * tap) + load(source, at)
    t2 = load(source, at + tap)
    t3 = load(source, at + 2 * tap) + load(source, after)
    t4 = load(source, after + tap)
    return t0 + _THREE * (t1 + t2) + t3, t1 + _THREE * (t2 + t3) + t4


@kernel
def gather_upsampled(
    first: int,  # row of the input
    products: Array,  # [rows + 2, R / 2 + 2, 9 * C] what each input pixel gives through each tap
    epilogue: Epilogue,
) -> None:
    """Doubles the rows and then the columns, and finishes the pixels."""
    width = products.shape[1]
    channels = len(epilogue.gains)
    pixel = _TAPS * channels  # values of a pixel, once its rows are doubled
    line = pixel * width
    halfway = np.empty(2 * line, np.float32)
    for row in range(len(products) - 2):
        for x in range(width):
            for c in range(0, pixel, LANES):
                at = ((row + 1) * width + x) * _TAPS * pixel + c
                upper, lower = _upsampled_pair(products, at, _TAPS * line, pixel)
                store(halfway, pixel * x + c, upper)
                store(halfway, line + pixel * x + c, lower)
        for y in range(2):
            for x in range(width - 2):
                for c in range(0, channels, LANES):
                    left, right = _upsampled_pair(halfway, y * line + pixel * (x + 1) + c, pixel, channels)
                    _finish(left * _FIR_GAIN, 2 * (first + row) + y, 2 * x, c, epilogue)
                    _finish(right * _FIR_GAIN, 2 * (first + row) + y, 2 * x + 1, c, epilogue)


@kernel
def add_upsampled(
    start: int,  # row of `large`
    stop: int,
    small: Array,  # [R / 2 + 2, R / 2 + 2, C]
    large: Array,  # [R + 2, R + 2, C] added to
) -> None:
    """Each pixel takes 9 parts of the nearest small one, 3 of the next two, and 1 of the farthest."""
    _, width, channels = small.shape
    for y in range(start, stop):
        for x in range(len(large) - 2):
            nearest = ((y // 2 + 1) * width + x // 2 + 1) * channels
            target = ((y + 1) * len(large) + x + 1) * channels
            down = (2 * (y % 2) - 1) * width * channels
            across = (2 * (x % 2) - 1) * channels
            for c in range(0, channels, LANES):
                at = nearest + c
                value = _THREE * (_THREE * load(small, at) + load(small, at + down) + load(small, at + across))
                value = value + load(small, at + down + across)
                store(large, target + c, load(large, target + c) + value * _FIR_GAIN)


@inline
def _activated_lerp(source: Array, at: int, step: int, share: float) -> float:
    first = _leaky(load(source, at))
    return first + (_leaky(load(source, at + step)) - first) * share


@kernel
def read_heads(
    anchors: Array,  # [A] those in this band of rows
    texels: Array,  # [N, 2] each anchor's row and column
    shells: Array,  # [N]
    first: int,  # row of the band
    hidden: Array,  # [rows, R + 2, H] the heads' first layers over the band, before activation
    weights: Array,  # [S, D, H] their second layers
    values: Array,  # [N, D] added to
) -> None:
    _, width, channels = hidden.shape
    interpolated = np.empty(channels, np.float32)
    for anchor in anchors:
        y = texels[anchor, 0]
        x = texels[anchor, 1]
        corner = ((int(y) - first) * width + int(x) + 1) * channels
        down = y - np.floor(y)
        across = x - np.floor(x)
        for c in range(0, channels, LANES):
            upper = _activated_lerp(hidden, corner + c, channels, across)
            lower = _activated_lerp(hidden, corner + c + width * channels, channels, across)
            store(interpolated, c, upper + (lower - upper) * down)
        for output in range(values.shape[1]):
            row = (shells[anchor] * values.shape[1] + output) * channels
            products = load(interpolated, 0) * load(weights, row)
            for c in range(LANES, channels, LANES):
                products = products + load(interpolated, c) * load(weights, row + c)
            values[anchor, output] += total(products)
