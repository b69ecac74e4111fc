"""Blends one picture's splats on the CPU, and takes gradients back through that, eight pixels at a time."""

import math

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import kernel
from shellsplat.core.simd import LANES, all_less, exp2, load, ramp, store, total, where_less
from shellsplat.core.vectors import HALF, ONE, TWO, ZERO
from shellsplat.rendering.frame import MIN_ALPHA

# The rows of `splats`. A splat's alpha is PEAK * 2 ** (XX dx dx + XY dx dy + YY dy dy).
X, Y, XX, XY, YY, PEAK, RED, GREEN, BLUE = range(9)
_MIN_ALPHA, _LN_2, _OPAQUE = np.array([MIN_ALPHA, math.log(2), 1e-4], np.float32)


def blend(size: tuple[int, int], splats: Array, order: Array, boxes: Array) -> Array:
    """Premultiplied RGBA, [4, height, width], from splats [9, N], their order and their boxes [4, N]."""
    canvas = _blocks(np.zeros((4, size[1], size[0]), np.float32))
    canvas[:, :, 3] = 1
    _sweep(splats, order, boxes, canvas, np.empty((0, 0), np.float32))
    canvas[:, :, 3] = 1 - canvas[:, :, 3]
    planes = canvas.reshape(*canvas.shape[:3], 2, 4).transpose(2, 0, 3, 1, 4)
    return planes.reshape(4, 2 * len(canvas), -1)[:, : size[1], : size[0]]


def gradients(splats: Array, order: Array, boxes: Array, picture: Array, upstream: Array) -> Array:
    """Those of `splats`, from the `picture` that they gave and its own."""
    worth = (picture * upstream).sum(axis=0, keepdims=True)
    found = np.zeros_like(splats)
    _sweep(
        splats, order, boxes, _blocks(np.concatenate([upstream[:3], np.ones_like(worth), upstream[3:], worth])), found
    )
    return found


def _blocks(planes: Array) -> Array:
    """[rows, columns, plane, 8] for blocks of 4 x 2 pixels."""
    count, height, width = planes.shape
    padded = np.pad(planes, ((0, 0), (0, -height % 2), (0, -width % 4)))
    blocks = padded.reshape(count, -(-height // 2), 2, -1, 4).transpose(1, 3, 0, 2, 4)
    return np.ascontiguousarray(blocks.reshape(*blocks.shape[:3], LANES))


@kernel
def _sweep(splats: Array, order: Array, boxes: Array, canvas: Array, found: Array) -> None:
    """Front to back. The canvas has planes of red, green and blue, then of the light that is let through.

    To fill `found`, the first three hold the picture's gradients instead. Two more follow: the gradient of its alpha,
    and what the splats still to come add to the loss, which the splat in hand dims.
    """
    rows = where_less(ramp(), np.float32(3.5), ZERO, ONE)
    columns, nothing, flat = ramp() - np.float32(4) * rows, ramp() * ZERO, canvas.ravel()
    for i in order:
        xx, xy, yy, peak = splats[XX, i], splats[XY, i], splats[YY, i], splats[PEAK, i]
        red, green, blue = splats[RED, i], splats[GREEN, i], splats[BLUE, i]
        by_x = by_y = by_xx = by_xy = by_yy = by_peak = by_red = by_green = by_blue = nothing
        for y in range(boxes[1, i] >> 1, (boxes[3, i] + 1) >> 1):
            dy = rows + (np.float32(2 * y) + HALF - splats[Y, i])
            for x in range(boxes[0, i] >> 2, (boxes[2, i] + 3) >> 2):
                at = (y * canvas.shape[1] + x) * canvas.shape[2] * LANES
                clear = load(flat, at + 3 * LANES)
                if all_less(clear, _OPAQUE):
                    continue
                dx = columns + (np.float32(4 * x) + HALF - splats[X, i])
                alpha = peak * exp2(max((dx * xx + dy * xy) * dx + dy * dy * yy, np.float32(-30)))
                alpha = where_less(alpha, _MIN_ALPHA, ZERO, alpha)
                weight, r, g, b = clear * alpha, load(flat, at), load(flat, at + LANES), load(flat, at + 2 * LANES)
                store(flat, at + 3 * LANES, clear - weight)
                if not len(found):
                    store(flat, at, r + weight * red)
                    store(flat, at + LANES, g + weight * green)
                    store(flat, at + 2 * LANES, b + weight * blue)
                    continue
                own = weight * (r * red + g * green + b * blue + load(flat, at + 4 * LANES))
                behind = load(flat, at + 5 * LANES) - own
                store(flat, at + 5 * LANES, behind)
                pull = own - behind * alpha / (ONE - alpha)  # the gradient of alpha's logarithm
                by_peak, by_x, by_y = by_peak + pull, by_x + pull * dx, by_y + pull * dy
                by_xx, by_xy, by_yy = by_xx + pull * dx * dx, by_xy + pull * dx * dy, by_yy + pull * dy * dy
                by_red, by_green, by_blue = by_red + weight * r, by_green + weight * g, by_blue + weight * b
        if len(found):
            sx, sy = -_LN_2 * total(by_x), -_LN_2 * total(by_y)
            found[X, i], found[Y, i] = TWO * xx * sx + xy * sy, TWO * yy * sy + xy * sx
            found[XX, i], found[XY, i], found[YY, i] = _LN_2 * total(by_xx), _LN_2 * total(by_xy), _LN_2 * total(by_yy)
            found[PEAK, i] = total(by_peak) / peak
            found[RED, i], found[GREEN, i], found[BLUE, i] = total(by_red), total(by_green), total(by_blue)
