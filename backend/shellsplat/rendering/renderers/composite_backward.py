"""Composites one picture's splats on the CPU, and takes gradients back through that, eight pixels at a time."""

import math

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.simd import LANES, Float8, accumulate, all_less, broadcast, exp2, load, store, total, where_less
from shellsplat.core.vectors import HALF, ONE, TWO, ZERO
from shellsplat.rendering.frame import MIN_ALPHA
from shellsplat.rendering.renderers.blocks import BLOCK_HEIGHT, BLOCK_WIDTH, block_columns, block_rows, lane_offsets
from shellsplat.rendering.renderers.projection import BOTTOM, LEFT, RIGHT, TOP

# The rows of `splats`. At (dx, dy) from its centre a splat's alpha is PEAK * 2 ** (XX dx dx + XY dx dy + YY dy dy).
X, Y, XX, XY, YY, PEAK, RED, GREEN, BLUE = range(9)
# Offsets of a block's planes. Forwards, the first three sum the colour; backwards, they hold the loss's gradient by it.
# _LOSS_BEHIND is the part of sum(picture * gradient) that comes from the splats which are still to be visited.
_RED, _GREEN, _BLUE, _TRANSMITTANCE, _ALPHA_GRADIENT, _LOSS_BEHIND = range(0, 6 * LANES, LANES)

_MIN_ALPHA = np.float32(MIN_ALPHA)
_MIN_POWER = np.float32(-30)  # which keeps `exp2` in its range
_MIN_TRANSMITTANCE = np.float32(1e-4)  # as in gsplat
_LN_2 = np.float32(math.log(2))


def forward(size: tuple[int, int], splats: Array, order: Array, boxes: Array) -> Array:
    """Premultiplied RGBA, [4, height, width], from splats [9, N], their order from the front and their boxes [4, N]."""
    width, height = size
    planes = np.zeros((4, height, width), np.float32)
    planes[3] = 1
    canvas = _to_blocks(planes)
    _forward(splats, order, boxes, canvas)
    picture = _from_blocks(canvas)[:, :height, :width]
    picture[3] = 1 - picture[3]
    return picture


def backward(splats: Array, order: Array, boxes: Array, picture: Array, picture_gradient: Array) -> Array:
    """The loss's gradient by `splats`, [9, N], given the `picture` from `forward` and the loss's gradient by that."""
    loss = (picture * picture_gradient).sum(axis=0, keepdims=True)
    canvas = _to_blocks(np.concatenate([picture_gradient[:3], np.ones_like(loss), picture_gradient[3:], loss]))
    gradients = np.zeros_like(splats)
    _backward(splats, order, boxes, canvas, gradients)
    return gradients


def _to_blocks(planes: Array) -> Array:
    """[planes, height, width] as [rows, columns, planes, LANES], padded with zeros."""
    count, height, width = planes.shape
    padded = np.pad(planes, ((0, 0), (0, -height % BLOCK_HEIGHT), (0, -width % BLOCK_WIDTH)))
    rows = padded.shape[1] // BLOCK_HEIGHT
    blocks = padded.reshape(count, rows, BLOCK_HEIGHT, -1, BLOCK_WIDTH).transpose(1, 3, 0, 2, 4)
    return np.ascontiguousarray(blocks.reshape(rows, -1, count, LANES))


def _from_blocks(canvas: Array) -> Array:
    rows, columns, count, _ = canvas.shape
    planes = canvas.reshape(rows, columns, count, BLOCK_HEIGHT, BLOCK_WIDTH).transpose(2, 0, 3, 1, 4)
    return planes.reshape(count, rows * BLOCK_HEIGHT, columns * BLOCK_WIDTH)


@inline
def _alpha(dx: Float8, dy: Float8, xx: float, xy: float, yy: float, peak: float) -> Float8:
    alpha = peak * exp2(max((dx * xx + dy * xy) * dx + dy * dy * yy, _MIN_POWER))
    return where_less(alpha, _MIN_ALPHA, ZERO, alpha)


@inline
def _falloff_and_color(splats: Array, i: int) -> tuple[tuple[float, float, float, float], tuple[float, float, float]]:
    falloff = splats[XX, i], splats[XY, i], splats[YY, i], splats[PEAK, i]
    return falloff, (splats[RED, i], splats[GREEN, i], splats[BLUE, i])


@kernel
def _forward(
    splats: Array,  # [9, N]
    order: Array,  # [K] from the front
    boxes: Array,  # [4, N]
    canvas: Array,  # [rows, columns, 4, LANES], updated
) -> None:
    lane_x, lane_y = lane_offsets()
    flat = canvas.ravel()
    for i in order:
        (xx, xy, yy, peak), (red, green, blue) = _falloff_and_color(splats, i)
        first_column, end_column = block_columns(boxes[LEFT, i], boxes[RIGHT, i])
        first_row, end_row = block_rows(boxes[TOP, i], boxes[BOTTOM, i])
        for row in range(first_row, end_row):
            dy = lane_y + (np.float32(BLOCK_HEIGHT * row) + HALF - splats[Y, i])
            for column in range(first_column, end_column):
                block = (row * canvas.shape[1] + column) * canvas.shape[2] * LANES
                transmittance = load(flat, block + _TRANSMITTANCE)
                if all_less(transmittance, _MIN_TRANSMITTANCE):
                    continue
                dx = lane_x + (np.float32(BLOCK_WIDTH * column) + HALF - splats[X, i])
                weight = transmittance * _alpha(dx, dy, xx, xy, yy, peak)
                store(flat, block + _TRANSMITTANCE, transmittance - weight)
                accumulate(flat, block + _RED, weight * red)
                accumulate(flat, block + _GREEN, weight * green)
                accumulate(flat, block + _BLUE, weight * blue)


@kernel
def _backward(
    splats: Array,  # [9, N]
    order: Array,  # [K] from the front
    boxes: Array,  # [4, N]
    canvas: Array,  # [rows, columns, 6, LANES], updated
    gradients: Array,  # [9, N] out
) -> None:
    """Walks from the front, as `_forward` does. A splat adds its own colour to the loss, and dims those behind it."""
    lane_x, lane_y = lane_offsets()
    flat = canvas.ravel()
    for i in order:
        (xx, xy, yy, peak), (red, green, blue) = _falloff_and_color(splats, i)
        first_column, end_column = block_columns(boxes[LEFT, i], boxes[RIGHT, i])
        first_row, end_row = block_rows(boxes[TOP, i], boxes[BOTTOM, i])
        # Moments in dx and dy of the gradient by log(alpha), and the gradient by the colour.
        sum_1 = sum_x = sum_y = sum_xx = sum_xy = sum_yy = by_red = by_green = by_blue = broadcast(ZERO)
        for row in range(first_row, end_row):
            dy = lane_y + (np.float32(BLOCK_HEIGHT * row) + HALF - splats[Y, i])
            for column in range(first_column, end_column):
                block = (row * canvas.shape[1] + column) * canvas.shape[2] * LANES
                transmittance = load(flat, block + _TRANSMITTANCE)
                if all_less(transmittance, _MIN_TRANSMITTANCE):
                    continue
                dx = lane_x + (np.float32(BLOCK_WIDTH * column) + HALF - splats[X, i])
                alpha = _alpha(dx, dy, xx, xy, yy, peak)
                weight = transmittance * alpha
                store(flat, block + _TRANSMITTANCE, transmittance - weight)

                red_gradient = load(flat, block + _RED)
                green_gradient = load(flat, block + _GREEN)
                blue_gradient = load(flat, block + _BLUE)
                alpha_gradient = load(flat, block + _ALPHA_GRADIENT)
                loss = weight * (red_gradient * red + green_gradient * green + blue_gradient * blue + alpha_gradient)
                loss_behind = load(flat, block + _LOSS_BEHIND) - loss
                store(flat, block + _LOSS_BEHIND, loss_behind)
                by_log_alpha = loss - loss_behind * alpha / (ONE - alpha)

                sum_1 = sum_1 + by_log_alpha
                sum_x = sum_x + by_log_alpha * dx
                sum_y = sum_y + by_log_alpha * dy
                sum_xx = sum_xx + by_log_alpha * dx * dx
                sum_xy = sum_xy + by_log_alpha * dx * dy
                sum_yy = sum_yy + by_log_alpha * dy * dy
                by_red = by_red + weight * red_gradient
                by_green = by_green + weight * green_gradient
                by_blue = by_blue + weight * blue_gradient
        moment_x = -_LN_2 * total(sum_x)
        moment_y = -_LN_2 * total(sum_y)
        gradients[X, i] = TWO * xx * moment_x + xy * moment_y
        gradients[Y, i] = TWO * yy * moment_y + xy * moment_x
        gradients[XX, i] = _LN_2 * total(sum_xx)
        gradients[XY, i] = _LN_2 * total(sum_xy)
        gradients[YY, i] = _LN_2 * total(sum_yy)
        gradients[PEAK, i] = total(sum_1) / peak
        gradients[RED, i] = total(by_red)
        gradients[GREEN, i] = total(by_green)
        gradients[BLUE, i] = total(by_blue)
