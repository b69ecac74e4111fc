"""The CPU rasteriser's last stage: composites each tile's splats from the front, eight pixels at a time."""

from typing import NamedTuple

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.simd import LANES, accumulate, all_less, exp2, load, prefetch, store, where_less
from shellsplat.core.vectors import ONE, ZERO
from shellsplat.rendering.renderers.binning import MAX_DIGIT_BITS, TILE, front_to_back
from shellsplat.rendering.renderers.blocks import (
    BLOCK_HEIGHT,
    BLOCK_WIDTH,
    block_columns,
    block_rows,
    lane_offsets,
    locate,
)
from shellsplat.rendering.renderers.projection import (
    BLUE,
    BOTTOM,
    BOX_WIDTH,
    DEPTH,
    GREEN,
    LEFT,
    MIN_POWER,
    POWER,
    RED,
    RIGHT,
    SPLAT_WIDTH,
    TOP,
    XX,
    XY,
    YY,
    X,
    Y,
)

# A tile's canvas is flat. Each block holds a vector of transmittance and four of weighted sums, at these offsets.
_TRANSMITTANCE, _RED_SUM, _GREEN_SUM, _BLUE_SUM, _DEPTH_SUM = range(0, 5 * LANES, LANES)
_BLOCK_STRIDE = 5 * LANES
_ROW_STRIDE = TILE // BLOCK_WIDTH * _BLOCK_STRIDE
_CANVAS_SIZE = TILE // BLOCK_HEIGHT * _ROW_STRIDE
_MIN_TRANSMITTANCE = np.float32(2e-3)  # a block whose pixels are all below it is finished
_PREFETCH_DISTANCE = 8  # splats


class TileLists(NamedTuple):
    tiles_across: int
    starts: Array  # [tiles] into `keys`
    lengths: Array  # [tiles]
    keys: Array  # [all lists], see binning.py


@kernel
def composite_tiles(
    start: int,
    stop: int,
    tiles: Array,  # [T] those that have splats; this call takes `start` to `stop`
    lists: TileLists,
    splats: Array,  # [capacity, SPLAT_WIDTH]
    boxes: Array,  # [capacity, BOX_WIDTH]
    rgba: Array,  # [height, width, 4] zeros, out
    depth: Array,  # [height, width] zeros, out
) -> None:
    canvas = np.empty(_CANVAS_SIZE, np.float32)
    spare = np.empty(lists.lengths.max(), np.int64)
    histogram = np.empty(1 << MAX_DIGIT_BITS, np.uint32)
    for tile in tiles[start:stop]:
        left = tile % lists.tiles_across * TILE
        top = tile // lists.tiles_across * TILE
        for at in range(0, _CANVAS_SIZE, LANES):
            store(canvas, at, ONE if at % _BLOCK_STRIDE == _TRANSMITTANCE else ZERO)
        first = lists.starts[tile]
        length = lists.lengths[tile]
        keys = front_to_back(lists.keys[first : first + length], spare[:length], histogram)
        _composite(canvas, left, top, keys, splats, boxes)
        _resolve(canvas, left, top, rgba, depth)


@kernel
def _composite(
    canvas: Array,  # [_CANVAS_SIZE]
    left: int,
    top: int,
    keys: Array,  # [K] sorted
    splats: Array,  # [capacity, SPLAT_WIDTH]
    boxes: Array,  # [capacity, BOX_WIDTH]
) -> None:
    lane_x, lane_y = lane_offsets()
    for place, key in enumerate(keys):
        i = np.uint32(key)
        upcoming = np.uint32(keys[min(place + _PREFETCH_DISTANCE, len(keys) - 1)])
        prefetch(splats, SPLAT_WIDTH * upcoming)
        prefetch(splats, SPLAT_WIDTH * upcoming + BLUE)
        prefetch(boxes, BOX_WIDTH * upcoming)
        first_column, end_column = block_columns(max(boxes[i, LEFT] - left, 0), min(boxes[i, RIGHT] - left, TILE))
        first_row, end_row = block_rows(max(boxes[i, TOP] - top, 0), min(boxes[i, BOTTOM] - top, TILE))
        red = splats[i, RED]
        green = splats[i, GREEN]
        blue = splats[i, BLUE]
        depth = splats[i, DEPTH]
        quadratic = splats[i, YY]
        for column in range(first_column, end_column):
            # Down a column of blocks, the power is a polynomial in dy.
            dx = lane_x + (np.float32(left + BLOCK_WIDTH * column) - splats[i, X])
            dy = lane_y + (np.float32(top + BLOCK_HEIGHT * first_row) - splats[i, Y])
            constant = dx * dx * splats[i, XX] + splats[i, POWER]
            linear = dx * splats[i, XY]
            for row in range(first_row, end_row):
                block = row * _ROW_STRIDE + column * _BLOCK_STRIDE
                transmittance = load(canvas, block + _TRANSMITTANCE)
                power = (linear + quadratic * dy) * dy + constant
                dy = dy + np.float32(BLOCK_HEIGHT)
                if all_less(transmittance, _MIN_TRANSMITTANCE):
                    continue
                weight = transmittance * where_less(power, MIN_POWER, ZERO, exp2(power))
                store(canvas, block + _TRANSMITTANCE, transmittance - weight)
                accumulate(canvas, block + _RED_SUM, weight * red)
                accumulate(canvas, block + _GREEN_SUM, weight * green)
                accumulate(canvas, block + _BLUE_SUM, weight * blue)
                accumulate(canvas, block + _DEPTH_SUM, weight * depth)


@inline
def _resolve(
    canvas: Array,  # [_CANVAS_SIZE]
    left: int,
    top: int,
    rgba: Array,  # [height, width, 4] out
    depth: Array,  # [height, width] out
) -> None:
    """Divides a tile's sums by its alpha, into the frame."""
    for y in range(min(TILE, rgba.shape[0] - top)):
        for x in range(min(TILE, rgba.shape[1] - left)):
            column, row, lane = locate(x, y)
            at = row * _ROW_STRIDE + column * _BLOCK_STRIDE + lane
            alpha = ONE - canvas[at + _TRANSMITTANCE]
            if alpha > 0:
                frame_y = np.uint64(top + y)  # unsigned indices are not checked for counting from the end
                frame_x = np.uint64(left + x)
                inverse = ONE / alpha
                for channel in range(3):
                    total = canvas[np.uint64(at + _RED_SUM + channel * LANES)]
                    rgba[frame_y, frame_x, channel] = min(total * inverse, ONE)
                rgba[frame_y, frame_x, 3] = alpha
                depth[frame_y, frame_x] = canvas[np.uint64(at + _DEPTH_SUM)] * inverse
