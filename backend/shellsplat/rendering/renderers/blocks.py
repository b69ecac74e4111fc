"""The CPU kernels composite blocks of 4 x 2 pixels, a pixel to a lane."""

import numpy as np

from shellsplat.core.kernels import inline
from shellsplat.core.simd import Float8, ramp, where_less
from shellsplat.core.vectors import ONE, ZERO

BLOCK_WIDTH = 4
BLOCK_HEIGHT = 2
_WIDTH_BITS = 2
_HEIGHT_BITS = 1


@inline
def lane_offsets() -> tuple[Float8, Float8]:
    """The x and the y of each lane's pixel within its block."""
    y = where_less(ramp(), np.float32(BLOCK_WIDTH), ZERO, ONE)
    return ramp() - np.float32(BLOCK_WIDTH) * y, y


@inline
def block_columns(left: int, right: int) -> tuple[int, int]:
    """The range of blocks that covers a range of pixels."""
    return left >> _WIDTH_BITS, (right + BLOCK_WIDTH - 1) >> _WIDTH_BITS


@inline
def block_rows(top: int, bottom: int) -> tuple[int, int]:
    return top >> _HEIGHT_BITS, (bottom + BLOCK_HEIGHT - 1) >> _HEIGHT_BITS


@inline
def locate(x: int, y: int) -> tuple[int, int, int]:
    """A pixel's block column, block row and lane."""
    return x >> _WIDTH_BITS, y >> _HEIGHT_BITS, (y & (BLOCK_HEIGHT - 1)) * BLOCK_WIDTH + (x & (BLOCK_WIDTH - 1))
