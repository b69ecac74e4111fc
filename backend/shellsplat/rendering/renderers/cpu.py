"""The threaded CPU rasteriser: project, bin into tiles, then sort and blend each tile eight pixels at a time."""

import math
import threading
from collections.abc import Sequence

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import THREADS, in_parallel, kernel
from shellsplat.core.simd import LANES, all_less, exp2, load, prefetch, ramp, store, where_less
from shellsplat.core.vectors import ONE, TWO, ZERO
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.instances import Instances, SkinnedGaussians
from shellsplat.rendering.renderers.projection import (
    BLUE,
    DEPTH,
    GREEN,
    MIN_POWER,
    POWER,
    RED,
    WIDTH,
    XX,
    XY,
    YY,
    X,
    Y,
    arrays_of,
    lens_of,
    project,
)  # fmt: skip

_TILE = 32
# A tile is held as blocks of 4 x 2 pixels, each a vector of the light let through, then of red, green, blue and depth.
_BLOCK = 5 * LANES
_BLOCK_ROW = _TILE // 4 * _BLOCK
_OPAQUE = np.float32(2e-3)  # pixels that let less light through are finished
_buffers = threading.local()


def rasterize(gaussians: Gaussians, camera: Camera, antialiased: bool = True) -> Frame:
    return draw([Instances(SkinnedGaussians(gaussians))], camera, antialiased)


def draw(scene: Sequence[Instances], camera: Camera, antialiased: bool = True) -> Frame:
    (width, height), lens = camera.size, lens_of(camera, antialiased)
    across, down = -(-width // _TILE), -(-height // _TILE)
    counts = [len(each.rigged.gaussians) for each in scene]
    firsts = np.cumsum([0, *(count * len(each.tables) for count, each in zip(counts, scene))]).tolist()
    arrays, total = [arrays_of(each) for each in scene], firsts[-1]
    splats, boxes = _reused("splats", total, WIDTH, np.float32), _reused("boxes", total, 4, np.int16)
    # Each thread projects a share into the same rows of `splats`, and counts what it has for each tile.
    shares = [[total * thread // THREADS] * 2 for thread in range(THREADS + 1)]
    places = np.zeros((THREADS, across * down), np.int64)

    def project_share(thread: int, _: int) -> None:
        share, end = shares[thread], shares[thread + 1][0]
        for first, last, count, own in zip(firsts, firsts[1:], counts, arrays):
            if (start := max(share[0], first)) < (stop := min(end, last)):
                share[1] = project(start - first, stop - first, count, *own, lens, splats, boxes, share[1])
        _bin(*share, splats, boxes, across, places[thread], np.empty(0, np.int64))

    in_parallel(project_share, THREADS)
    lengths = places.sum(axis=0)
    ends = lengths.cumsum()
    places[:] = ends - places[::-1].cumsum(axis=0)[::-1]
    items = _reused("items", ends[-1], 1, np.int64).ravel()
    in_parallel(lambda thread, _: _bin(*shares[thread], splats, boxes, across, places[thread], items), THREADS)

    # Dealing the busiest tiles out in turn gives each thread about the same work.
    busiest = np.argsort(-lengths)[: np.count_nonzero(lengths)]
    tiles = np.concatenate([busiest[thread::THREADS] for thread in reversed(range(THREADS))])
    frame = Frame(np.zeros((height, width, 4), np.float32), np.zeros((height, width), np.float32))
    in_parallel(_draw, len(tiles), tiles, across, ends, lengths, items, splats, boxes, frame.rgba, frame.depth)
    return frame


def _reused(name: str, rows: int, columns: int, dtype: type) -> Array:
    """Scratch space that outlives the frame, since fresh pages cost as much as the projection that fills them."""
    held = getattr(_buffers, name, None)
    if held is None or not rows <= len(held) <= 4 * rows + 1_000_000:
        held = np.empty((rows + rows // 8, columns), dtype)
        setattr(_buffers, name, held)
    return held[:rows]


@kernel
def _bin(start: int, stop: int, splats: Array, boxes: Array, across: int, places: Array, items: Array) -> None:
    """Lists each splat, as its depth's bits and its row, under each tile that it touches. With no `items`, counts."""
    bits = splats.view(np.uint32)
    for i in range(start, stop):
        left, right = np.uint16(boxes[i, 0]) // _TILE, np.uint16(boxes[i, 2] - 1) // _TILE
        for row in range(np.uint16(boxes[i, 1]) // _TILE, np.uint16(boxes[i, 3] - 1) // _TILE + 1):
            for tile in range(row * across + left, row * across + right + 1):
                if len(items):
                    items[places[tile]] = np.int64(bits[i, DEPTH]) << 32 | i
                places[tile] += 1


@kernel
def _front_to_back(items: Array, spare: Array, slots: Array) -> Array:
    """A radix sort on the upper halves, into either array. The bits of positive floats sort as the floats do."""
    least = most = items[0]
    for item in items:
        least, most = min(least, item), max(most, item)
    least = least >> 32 << 32
    span = int(math.log2(((most - least) >> 32) + 1)) + 1
    passes = -(-span // (11 if len(items) > 600 else 8))
    width = -(-span // passes)
    mask = np.uint64((1 << width) - 1)
    for shift in range(32, 32 + span, width):
        slots[: 1 << width] = 0
        for item in items:
            slots[np.uint64(item - least) >> np.uint64(shift) & mask] += 1
        total = 0
        for digit in range(1 << width):
            slots[digit], total = total, total + slots[digit]
        for item in items:
            slot = np.uint64(item - least) >> np.uint64(shift) & mask
            spare[slots[slot]] = item
            slots[slot] += 1
        items, spare = spare, items
    return items


@kernel
def _draw(
    start: int, stop: int, tiles: Array, across: int, ends: Array, lengths: Array, items: Array, splats: Array,
    boxes: Array, rgba: Array, depth: Array,
) -> None:  # fmt: skip
    canvas = np.empty(_TILE // 2 * _BLOCK_ROW, np.float32)
    spare, slots = np.empty(lengths.max(), np.int64), np.empty(1 << 11, np.uint32)
    for tile in tiles[start:stop]:
        left, top = tile % across * _TILE, tile // across * _TILE
        for at in range(0, len(canvas), LANES):
            store(canvas, at, ONE if at % _BLOCK == 0 else ZERO)
        members = _front_to_back(items[ends[tile] - lengths[tile] : ends[tile]], spare[: lengths[tile]], slots)
        _blend(canvas, left, top, members, splats, boxes)
        for y in range(min(_TILE, rgba.shape[0] - top)):
            for x in range(min(_TILE, rgba.shape[1] - left)):
                at = (y >> 1) * _BLOCK_ROW + (x >> 2) * _BLOCK + (y & 1) * 4 + (x & 3)
                alpha = ONE - canvas[at]
                if alpha > 0:
                    row, column, inverse = np.uint64(top + y), np.uint64(left + x), ONE / alpha
                    for channel in range(3):
                        rgba[row, column, channel] = min(canvas[np.uint64(at + (channel + 1) * LANES)] * inverse, ONE)
                    rgba[row, column, 3], depth[row, column] = alpha, canvas[np.uint64(at + 4 * LANES)] * inverse


@kernel
def _blend(canvas: Array, left: int, top: int, members: Array, splats: Array, boxes: Array) -> None:
    rows = where_less(ramp(), np.float32(3.5), ZERO, ONE)
    columns = ramp() - np.float32(4) * rows
    for place, member in enumerate(members):
        i, coming = np.uint32(member), np.uint32(members[min(place + 8, len(members) - 1)])
        prefetch(splats, WIDTH * coming)
        prefetch(splats, WIDTH * coming + BLUE)
        prefetch(boxes, 4 * coming)
        x0, x1 = max(boxes[i, 0] - left, 0) >> 2, (min(boxes[i, 2] - left, _TILE) + 3) >> 2
        y0, y1 = max(boxes[i, 1] - top, 0) >> 1, (min(boxes[i, 3] - top, _TILE) + 1) >> 1
        red, green, blue, z, yy = splats[i, RED], splats[i, GREEN], splats[i, BLUE], splats[i, DEPTH], splats[i, YY]
        for x in range(x0, x1):
            dx, dy = (
                columns + (np.float32(left + 4 * x) - splats[i, X]),
                rows + (np.float32(top + 2 * y0) - splats[i, Y]),
            )
            constant, linear = dx * dx * splats[i, XX] + splats[i, POWER], dx * splats[i, XY]
            for y in range(y0, y1):
                at = y * _BLOCK_ROW + x * _BLOCK
                clear, power, dy = load(canvas, at), (linear + yy * dy) * dy + constant, dy + TWO
                if all_less(clear, _OPAQUE):
                    continue
                weight = clear * where_less(power, MIN_POWER, ZERO, exp2(power))
                store(canvas, at, clear - weight)
                store(canvas, at + LANES, load(canvas, at + LANES) + weight * red)
                store(canvas, at + 2 * LANES, load(canvas, at + 2 * LANES) + weight * green)
                store(canvas, at + 3 * LANES, load(canvas, at + 3 * LANES) + weight * blue)
                store(canvas, at + 4 * LANES, load(canvas, at + 4 * LANES) + weight * z)
