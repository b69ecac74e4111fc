"""The kernels of `sparse`: all that it does to an image between matrix products, eight channels at a time."""

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.simd import LANES, load, store, total

_2, _3, _4, _5, _8, _SLOPE, _SIXTEENTH = np.array([2, 3, 4, 5, 8, 0.2, 1 / 16], np.float32)


@inline
def _leaky(value: float) -> float:
    return max(value, value * _SLOPE)


@inline
def _finish(
    value: float, y: int, x: int, c: int, gains: Array, bias: Array, noise: Array, limit: float, found: Array
) -> None:
    value = value * load(gains, c) + load(bias, c) + noise[y, x]
    store(found, ((y + 1) * found.shape[1] + x + 1) * found.shape[2] + c, min(max(_leaky(value), -limit), limit))


@inline
def _spread_six(source: Array, at: int, step: int, target: Array, to: int, stride: int, scale: float) -> None:
    a, b, c = load(source, at) * scale, load(source, at + step) * scale, load(source, at + 2 * step) * scale
    d, e, f = (
        load(source, at + 3 * step) * scale,
        load(source, at + 4 * step) * scale,
        load(source, at + 5 * step) * scale,
    )
    p, q, r, s = e - _4 * c, d - _4 * b, e - c, _2 * (d - b)
    for k, value in enumerate((_4 * a - _5 * c + e, p + q, p - q, r + s, r - s, _4 * b - _5 * d + f)):
        store(target, to + k * stride, value)


@inline
def _fold_six(source: Array, at: int, step: int) -> tuple[float, float, float, float]:
    b, c, d, e = (
        load(source, at + step),
        load(source, at + 2 * step),
        load(source, at + 3 * step),
        load(source, at + 4 * step),
    )
    p, q, r, s = b + c, b - c, d + e, d - e
    return load(source, at) + p + r, q + _2 * s, p + _4 * r, q + _8 * s + load(source, at + 5 * step)


@kernel
def into_tiles(first: int, x: Array, styles: Array, spread: Array) -> None:
    width, channels, plane = x.shape[1], x.shape[2], spread[0].size
    half = np.empty(36 * channels, np.float32)
    for tile in range(spread.shape[1]):
        row, column = divmod(first + tile, width // 4)
        for k in range(6):
            for c in range(0, channels, LANES):
                at = (4 * row * width + 4 * column + k) * channels + c
                _spread_six(x, at, width * channels, half, k * channels + c, 6 * channels, load(styles, c))
        for k in range(6):
            for c in range(0, channels, LANES):
                _spread_six(
                    half,
                    6 * k * channels + c,
                    channels,
                    spread,
                    6 * k * plane + tile * channels + c,
                    plane,
                    np.float32(1),
                )


@kernel
def out_of_tiles(first: int, mixed: Array, gains: Array, bias: Array, noise: Array, limit: float, found: Array) -> None:
    channels, plane = mixed.shape[2], mixed[0].size
    half = np.empty(24 * channels, np.float32)
    for tile in range(mixed.shape[1]):
        row, column = divmod(first + tile, len(noise) // 4)
        for k in range(6):
            for c in range(0, channels, LANES):
                for y, value in enumerate(_fold_six(mixed, k * plane + tile * channels + c, 6 * plane)):
                    store(half, (6 * y + k) * channels + c, value)
        for y in range(4):
            for c in range(0, channels, LANES):
                for x, value in enumerate(_fold_six(half, 6 * y * channels + c, channels)):
                    _finish(value, 4 * row + y, 4 * column + x, c, gains, bias, noise, limit, found)


@inline
def _doubled(source: Array, at: int, step: int, tap: int) -> tuple[float, float]:
    """Two outputs of a stride-2 transposed convolution and the (1, 3, 3, 1) filter, from three inputs' three taps."""
    before, after = at - step, at + step
    a, b = load(source, before + tap), load(source, before + 2 * tap) + load(source, at)
    c, d, e = load(source, at + tap), load(source, at + 2 * tap) + load(source, after), load(source, after + tap)
    return a + _3 * (b + c) + d, b + _3 * (c + d) + e


@kernel
def gather_doubled(
    first: int, products: Array, gains: Array, bias: Array, noise: Array, limit: float, found: Array
) -> None:
    """`products` holds each input pixel's contribution through each of the nine taps, [rows, columns, 9 * channels]."""
    width, channels = products.shape[1], len(gains)
    line = 3 * channels * width
    half = np.empty(2 * line, np.float32)
    for row in range(len(products) - 2):
        for x in range(width):
            for c in range(0, 3 * channels, LANES):
                upper, lower = _doubled(products, ((row + 1) * width + x) * 9 * channels + c, 3 * line, 3 * channels)
                store(half, 3 * channels * x + c, upper)
                store(half, line + 3 * channels * x + c, lower)
        for y in range(2):
            for x in range(width - 2):
                for c in range(0, channels, LANES):
                    for k, value in enumerate(
                        _doubled(half, y * line + 3 * channels * (x + 1) + c, 3 * channels, channels)
                    ):
                        _finish(
                            value * _SIXTEENTH, 2 * (first + row) + y, 2 * x + k, c, gains, bias, noise, limit, found
                        )


@kernel
def add_doubled(start: int, stop: int, small: Array, large: Array) -> None:
    width, channels = small.shape[1], small.shape[2]
    for y in range(start, stop):
        for x in range(len(large) - 2):
            near, to = ((y // 2 + 1) * width + x // 2 + 1) * channels, ((y + 1) * len(large) + x + 1) * channels
            down, across = (2 * (y % 2) - 1) * width * channels, (2 * (x % 2) - 1) * channels
            for c in range(0, channels, LANES):
                at = near + c
                value = _3 * (_3 * load(small, at) + load(small, at + down) + load(small, at + across))
                store(large, to + c, load(large, to + c) + (value + load(small, at + down + across)) * _SIXTEENTH)


@kernel
def read_heads(
    anchors: Array, places: Array, shells: Array, first: int, texels: Array, lasts: Array, values: Array
) -> None:
    """Activates and interpolates the `texels` about each anchor, and adds its shell's last layer to its `values`."""
    width, channels = texels.shape[1], texels.shape[2]
    hidden = np.empty(channels, np.float32)
    for anchor in anchors:
        y, x = places[anchor, 0], places[anchor, 1]
        at, down, right = ((int(y) - first) * width + int(x) + 1) * channels, y - np.floor(y), x - np.floor(x)
        for c in range(0, channels, LANES):
            a, b = _leaky(load(texels, at + c)), _leaky(load(texels, at + c + channels))
            d, e = (
                _leaky(load(texels, at + c + width * channels)),
                _leaky(load(texels, at + c + (width + 1) * channels)),
            )
            upper, lower = a + (b - a) * right, d + (e - d) * right
            store(hidden, c, upper + (lower - upper) * down)
        for output in range(values.shape[1]):
            row = (shells[anchor] * values.shape[1] + output) * channels
            products = load(hidden, 0) * load(lasts, row)
            for c in range(LANES, channels, LANES):
                products = products + load(hidden, c) * load(lasts, row + c)
            values[anchor, output] += total(products)
