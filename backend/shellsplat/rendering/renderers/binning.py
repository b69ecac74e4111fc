"""The CPU rasteriser's second stage: lists the splats that touch each tile, and sorts a tile's from the front.

A list holds keys: int64 values with the bits of a splat's depth in the upper half and its row in the lower. The bits of
positive floats sort as the floats do.
"""

import math

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import kernel
from shellsplat.rendering.renderers.projection import BOTTOM, DEPTH, LEFT, RIGHT, TOP

TILE = 32  # pixels on a side
MAX_DIGIT_BITS = 11
_SHORT_LIST = 600  # keys, up to which smaller digits sort faster
_SHORT_DIGIT_BITS = 8
_ROW_BITS = 32


@kernel
def bin_splats(
    start: int,
    stop: int,
    splats: Array,  # [capacity, SPLAT_WIDTH]
    boxes: Array,  # [capacity, BOX_WIDTH]
    tiles_across: int,
    cursors: Array,  # [tiles] where each tile's next key goes; advanced
    keys: Array,  # [all lists] out; if it is empty, `cursors` only count
) -> None:
    bits = splats.view(np.uint32)
    for i in range(start, stop):
        first_column = np.uint16(boxes[i, LEFT]) // TILE
        last_column = np.uint16(boxes[i, RIGHT] - 1) // TILE
        for row in range(np.uint16(boxes[i, TOP]) // TILE, np.uint16(boxes[i, BOTTOM] - 1) // TILE + 1):
            for tile in range(row * tiles_across + first_column, row * tiles_across + last_column + 1):
                if len(keys):
                    keys[cursors[tile]] = np.int64(bits[i, DEPTH]) << _ROW_BITS | i
                cursors[tile] += 1


@kernel
def front_to_back(
    keys: Array,  # [K], at least one
    spare: Array,  # [K] scratch
    histogram: Array,  # [2 ** MAX_DIGIT_BITS] uint32 scratch
) -> Array:  # `keys` or `spare`
    """A stable radix sort by depth, on only as many bits as the depths differ in."""
    least = most = keys[0]
    for key in keys:
        least = min(least, key)
        most = max(most, key)
    least = least >> _ROW_BITS << _ROW_BITS
    depth_bits = int(math.log2(((most - least) >> _ROW_BITS) + 1)) + 1
    widest = MAX_DIGIT_BITS if len(keys) > _SHORT_LIST else _SHORT_DIGIT_BITS
    passes = (depth_bits + widest - 1) // widest
    digit_bits = (depth_bits + passes - 1) // passes
    mask = np.uint64((1 << digit_bits) - 1)
    for shift in range(_ROW_BITS, _ROW_BITS + depth_bits, digit_bits):
        histogram[: 1 << digit_bits] = 0
        for key in keys:
            histogram[np.uint64(key - least) >> np.uint64(shift) & mask] += 1
        total = 0
        for bucket in range(1 << digit_bits):
            count = histogram[bucket]
            histogram[bucket] = total
            total += count
        for key in keys:
            digit = np.uint64(key - least) >> np.uint64(shift) & mask
            spare[histogram[digit]] = key
            histogram[digit] += 1
        keys, spare = spare, keys
    return keys
