"""Decodes buffer views as the EXT_meshopt_compression specification describes."""

import numpy as np

from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.kernels import inline, kernel
from shellsplat.formats.gltf_schema import CompressedView

_HEADERS = {"ATTRIBUTES": 0xA0, "TRIANGLES": 0xE1, "INDICES": 0xD1}
_MAX_STRIDE = 256
_MAX_RATIO = 128  # no stream expands by more
_BLOCK_BYTES = 8192
_BLOCK_ROWS = 256
_GROUP = 16  # bytes that share a bit width
_FIFO = 16
_TABLE = 16  # bytes that end a stream of triangles
_SLACK = 32  # bytes that one step may read before the end of the stream is checked again
_NEXT = 0  # codes for a vertex: the next new one, one beside the last explicit one, or an explicit one
_BEFORE_LAST = 13
_EXPLICIT = 15
_FIRST_UNTABLED = 0xFE


def decode(content: memoryview, view: CompressedView) -> memoryview:
    data = np.concatenate([np.frombuffer(content, np.uint8), np.zeros(_SLACK, np.uint8)])
    size = len(content)
    stride = view.byte_stride
    is_sound = data[0] == _HEADERS[view.mode] and view.count * stride <= _MAX_RATIO * size
    if view.mode == "ATTRIBUTES":
        if is_sound and 0 < stride <= min(_MAX_STRIDE, size) and stride % 4 == 0:
            rows = np.empty((view.count, stride), np.uint8)
            if _decode_attributes(data, size, rows):
                return _filtered(rows, view.filter).reshape(-1).view(np.uint8).data
    elif is_sound and stride in (2, 4):
        indices = np.empty(view.count, np.int64)
        if (_decode_triangles if view.mode == "TRIANGLES" else _decode_indices)(data, size, indices):
            return indices.astype(f"<u{stride}").view(np.uint8).data
    raise ValueError("its meshopt data is damaged")


def _filtered(rows: Array, name: str) -> Array:
    if name == "NONE":
        return rows
    if name == "EXPONENTIAL":
        words = rows.view("<i4")
        return np.ldexp((words << 8 >> 8).astype("<f4"), words >> 24)
    if rows.shape[1] not in ((4, 8) if name == "OCTAHEDRAL" else (8,)):
        raise ValueError("its meshopt data is damaged")
    stored = rows.view(f"<i{rows.shape[1] // 4}")
    largest = np.iinfo(stored.dtype).max
    if name == "OCTAHEDRAL":
        flat = stored[:, :2] / stored[:, 2:3]
        height = 1 - np.abs(flat).sum(axis=1, keepdims=True)
        stored[:, :3] = np.rint(
            largest * normalized(np.hstack([flat - np.copysign(height.clip(None, 0), flat), height]))
        )
    else:
        others = stored[:, :3] / (stored[:, 3:] | 3) / np.sqrt(2)
        quats = np.column_stack([np.sqrt((1 - dot(others, others)).clip(0)), others])
        np.put_along_axis(stored, (stored[:, 3:] + np.arange(4)) & 3, np.rint(largest * quats), axis=1)
    return stored


@inline
def _unzigzag(value: int) -> int:
    return (value >> 1) ^ -(value & 1)


@inline
def _varint(data: Array, at: int) -> tuple[int, int]:
    """The number that starts there, and where it ends."""
    value = 0
    for shift in range(0, 35, 7):
        byte = np.int64(data[at])
        at += 1
        value |= (byte & 0x7F) << shift  # type: ignore[assignment]
        if byte < 0x80:
            break
    return value, at


@kernel
def _decode_attributes(
    data: Array,  # [size + _SLACK]
    size: int,
    rows: Array,  # [count, stride] out
) -> bool:
    count, stride = rows.shape
    previous = data[size - stride : size].copy()
    block = min(_BLOCK_BYTES // stride & -_GROUP, _BLOCK_ROWS)
    at = 1
    for first in range(0, count, block):
        groups = (min(block, count - first) + _GROUP - 1) // _GROUP
        for column in range(stride):
            widths = at
            at += (groups + 3) // 4
            for group in range(groups):
                if at > size:
                    return False
                code = data[widths + group // 4] >> 2 * (group % 4) & 3
                bits = 1 << code if code else 0
                packed = at
                at += _GROUP * bits // 8
                for place in range(_GROUP):
                    delta = data[packed + place * bits // 8] >> (8 - bits - place * bits % 8) & (1 << bits) - 1
                    if 0 < bits < 8 and delta == (1 << bits) - 1:  # too large to fit, so it follows in full
                        delta = np.int64(data[at])
                        at += 1
                    row = first + _GROUP * group + place
                    if row < count:
                        previous[column] = previous[column] + _unzigzag(delta) & 0xFF
                        rows[row, column] = previous[column]
    return at <= size - stride


@kernel
def _decode_triangles(
    data: Array,  # [size + _SLACK]
    size: int,
    indices: Array,  # [count] out
) -> bool:
    at = 1 + len(indices) // 3
    if len(indices) % 3 or at + _TABLE > size:
        return False
    edges = np.zeros((_FIFO, 2), np.int64)
    recent = np.zeros(_FIFO, np.int64)
    codes = np.zeros(3, np.int64)
    edge_count = 0
    recent_count = 0
    fresh = 0
    last = 0
    for triangle in range(len(indices) // 3):
        if at > size:
            return False
        corners = indices[3 * triangle : 3 * triangle + 3]
        code = np.int64(data[1 + triangle])
        shares_edge = code >> 4 < _EXPLICIT
        if shares_edge:
            edge = (edge_count - 1 - (code >> 4)) % _FIFO
            corners[0] = edges[edge, 0]
            corners[1] = edges[edge, 1]
            codes[2] = code & 15
        else:
            is_tabled = code < _FIRST_UNTABLED
            pair = np.int64(data[size - _TABLE + (code & 15) if is_tabled else at])
            at += 0 if is_tabled else 1
            if not is_tabled and pair == 0:
                fresh = 0
            codes[0] = _EXPLICIT if code > _FIRST_UNTABLED else _NEXT
            codes[1] = pair >> 4
            codes[2] = pair & 15

        first = 2 if shares_edge else 0
        for corner in range(first, 3):
            if codes[corner] == _NEXT:
                corners[corner] = fresh
                fresh += 1
            elif codes[corner] == _EXPLICIT:
                value, at = _varint(data, at)
                last += _unzigzag(value)
                corners[corner] = last
            elif shares_edge and codes[corner] >= _BEFORE_LAST:
                last += -1 if codes[corner] == _BEFORE_LAST else 1
                corners[corner] = last
                codes[corner] = _EXPLICIT
            else:
                corners[corner] = recent[(recent_count - codes[corner] - (1 if shares_edge else 0)) % _FIFO]
        for corner in range(first, 3):
            if codes[corner] == _NEXT or codes[corner] == _EXPLICIT:
                recent[recent_count % _FIFO] = corners[corner]
                recent_count += 1
        for corner in range(1 if shares_edge else 0, 3):
            edges[edge_count % _FIFO, 0] = corners[(corner + 1) % 3]
            edges[edge_count % _FIFO, 1] = corners[corner]
            edge_count += 1
    return at <= size - _TABLE


@kernel
def _decode_indices(
    data: Array,  # [size + _SLACK]
    size: int,
    indices: Array,  # [count] out
) -> bool:
    baselines = np.zeros(2, np.int64)
    at = 1
    for i in range(len(indices)):
        if at > size:
            return False
        value, at = _varint(data, at)
        baselines[value & 1] += _unzigzag(value >> 1)
        indices[i] = baselines[value & 1]
    return at <= size
