"""Compact storage of integer arrays whose rows change slowly."""

import numpy as np
import zstandard
from numpy.typing import DTypeLike

from shellsplat.core.arrays import Array

_MOST_BYTES = 1 << 30


def pack(values: Array, level: int = 15) -> Array:
    """Differences along the last axis, split into byte planes, each row compressed with statistics of its own."""
    rows = values.reshape(-1, values.shape[-1])
    return compress(np.diff(rows, axis=1, prepend=np.zeros((len(rows), 1), rows.dtype)), level)


def unpack(packed: Array, dtype: DTypeLike, rows: int) -> Array:
    """[rows, N]."""
    return decompress(packed, dtype, rows).cumsum(axis=1, dtype=dtype)


def compress(rows: Array, level: int) -> Array:
    """[rows, N] integers as they are."""
    planes = np.ascontiguousarray(rows).view(np.uint8).reshape(*rows.shape, -1).swapaxes(1, 2)
    stream = zstandard.ZstdCompressor(level=level).compressobj(size=planes.size)
    chunks = []
    for plane in planes.reshape(-1, rows.shape[1]):
        chunks += [stream.compress(plane.tobytes()), stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)]
    return np.frombuffer(b"".join([*chunks, stream.flush()]), np.uint8)


def decompress(packed: Array, dtype: DTypeLike, rows: int) -> Array:
    """[rows, N]."""
    if not 0 <= zstandard.frame_content_size(packed.data) <= _MOST_BYTES:
        raise ValueError("an array in it unpacks to more than 1 GiB")
    planes = np.frombuffer(zstandard.decompress(packed.data), np.uint8).reshape(rows, np.dtype(dtype).itemsize, -1)
    interleaved = np.stack(list(planes.swapaxes(0, 1)), axis=-1)  # several times as fast as a transposed copy
    return interleaved.view(dtype)[..., 0]
