"""The threaded CPU rasteriser: project, sort by depth, bin into tiles, blend eight pixels at a time."""

import math

import numpy as np

from shellsplat.arrays import Array
from shellsplat.gaussians import Gaussians
from shellsplat.kernels import THREADS, in_parallel, kernel
from shellsplat.render.camera import Camera
from shellsplat.render.frame import BLUR, MAX_ALPHA, MIN_ALPHA, Frame
from shellsplat.render.lanes import LANES, all_less, exp2, load, ramp, store, where_less
from shellsplat.vectors import HALF, ONE, TWO, ZERO, axes, dot, plus, row3, row4, scaled

_TILE = 32
_STRIDE = _TILE + LANES  # rows are padded so that a vector may start at any pixel
_PLANE = _TILE * _STRIDE
_OPAQUE = np.float32(5e-4)  # pixels that let less light through are finished
_BLUR, _MAX_ALPHA, _MIN_POWER = np.float32([BLUR, MAX_ALPHA, math.log2(MIN_ALPHA)])
_HALF_LOG2_E = np.float32(0.5 / math.log(2))
_RADIX_BITS = 11

# A splat is one row of floats. Its alpha is 2 ** (POWER + XX dx dx + XY dx dy + YY dy dy).
_X, _Y, _XX, _XY, _YY, _POWER, _RED, _GREEN, _BLUE, _DEPTH = range(10)


def rasterize(gaussians: Gaussians, camera: Camera, antialiased: bool = True) -> Frame:
    count, (width, height) = len(gaussians), camera.size
    splats, boxes = np.empty((count, 10), np.float32), np.empty((count, 4), np.int16)
    depths = np.empty(count, np.float32)
    lens = np.array([*camera.focal, *camera.center, *camera.size, *camera.slope_limits(), camera.near, camera.far], "f")
    columns = (np.ascontiguousarray(column, np.float32) for column in gaussians.columns().values())
    view = camera.view.astype(np.float32)
    in_parallel(_project, count, *columns, view, lens, camera.orthographic, antialiased, splats, boxes, depths)

    across, down = -(-width // _TILE), -(-height // _TILE)
    starts, members = _bin(boxes, depths.view(np.uint32), across, down)
    # Dealing the busiest tiles out in turn gives each thread about the same work.
    busiest = np.argsort(-np.diff(starts))[: np.count_nonzero(np.diff(starts))]
    tiles = np.concatenate([busiest[thread::THREADS] for thread in range(THREADS)])
    frame = Frame(np.zeros((height, width, 4), np.float32), np.zeros((height, width), np.float32))
    in_parallel(_draw, len(tiles), tiles, across, starts, members, splats, boxes, frame.rgba, frame.depth)
    return frame


@kernel
def _project(
    start: int, stop: int, means: Array, quats: Array, scales: Array, opacities: Array, colors: Array,
    view: Array, lens: Array, orthographic: bool, antialiased: bool, splats: Array, boxes: Array, depths: Array,
) -> None:  # fmt: skip
    """Fills `splats`, their pixel `boxes` (x0, y0, x1, y1; empty if unseen) and their `depths`."""
    fx, fy, cx, cy, width, height, left, right, top, bottom, near, far = lens
    to_right, to_down, ahead = row3(view, 0), row3(view, 1), row3(view, 2)
    for i in range(start, stop):
        boxes[i, 0] = boxes[i, 1] = boxes[i, 2] = boxes[i, 3] = 0
        mean = row3(means, i)
        x, y, z = dot(to_right, mean) + view[0, 3], dot(to_down, mean) + view[1, 3], dot(ahead, mean) + view[2, 3]
        if not near <= z <= far:
            continue
        if orthographic:
            du, dv = scaled(to_right, fx), scaled(to_down, fy)
        else:
            x, y = x / z, y / z
            du = scaled(plus(to_right, ahead, -min(max(x, left), right)), fx / z)
            dv = scaled(plus(to_down, ahead, -min(max(y, top), bottom)), fy / z)
        a, b, c = axes(row4(quats, i))
        sa, sb, sc = row3(scales, i)
        u = dot(du, a) * sa, dot(du, b) * sb, dot(du, c) * sc
        v = dot(dv, a) * sa, dot(dv, b) * sb, dot(dv, c) * sc
        uu, uv, vv = dot(u, u), dot(u, v), dot(v, v)
        sharp = max(uu * vv - uv * uv, ZERO)
        blurred = sharp + _BLUR * (uu + vv + _BLUR)
        uu, vv = uu + _BLUR, vv + _BLUR
        power = math.log2(opacities[i] * math.sqrt(sharp / blurred) if antialiased else opacities[i])
        reach = (power - _MIN_POWER) / _HALF_LOG2_E  # squared, in standard deviations, to where alpha is negligible
        x, y = x * fx + cx - HALF, y * fy + cy - HALF
        rx, ry = math.sqrt(reach * uu), math.sqrt(reach * vv)
        if not (x + rx >= 0 and x - rx < width and y + ry >= 0 and y - ry < height):
            continue
        boxes[i, 0], boxes[i, 2] = math.ceil(max(x - rx, ZERO)), int(min(x + rx + ONE, width))
        boxes[i, 1], boxes[i, 3] = math.ceil(max(y - ry, ZERO)), int(min(y + ry + ONE, height))
        k = _HALF_LOG2_E / blurred
        splats[i, _X], splats[i, _Y], splats[i, _POWER] = x, y, power
        splats[i, _XX], splats[i, _XY], splats[i, _YY] = -k * vv, TWO * k * uv, -k * uu
        splats[i, _RED], splats[i, _GREEN], splats[i, _BLUE] = row3(colors, i)
        splats[i, _DEPTH] = depths[i] = z


@kernel
def _front_to_back(boxes: Array, depth_bits: Array) -> Array:
    """Indices of the splats that are seen, by a radix sort. The bits of positive floats sort as the floats do."""
    items = np.empty(len(boxes), np.int64)
    count, least, most = 0, 1 << 32, 0
    for i in range(len(boxes)):
        if boxes[i, 0] < boxes[i, 2] and boxes[i, 1] < boxes[i, 3]:
            key = np.int64(depth_bits[i])
            items[count] = key << 32 | i
            count, least, most = count + 1, min(least, key), max(most, key)
    spare = np.empty(count, np.int64)
    shift, mask = 0, (1 << _RADIX_BITS) - 1
    while count and (most - least) >> shift:
        slots = np.zeros(mask + 2, np.int32)
        for i in range(count):
            slots[(((items[i] >> 32) - least) >> shift & mask) + 1] += 1
        for digit in range(mask):
            slots[digit + 1] += slots[digit]
        for i in range(count):
            digit = ((items[i] >> 32) - least) >> shift & mask
            spare[slots[digit]] = items[i]
            slots[digit] += 1
        items, spare, shift = spare, items, shift + _RADIX_BITS
    return items[:count].astype(np.uint32)


@kernel
def _bin(boxes: Array, depth_bits: Array, across: int, down: int) -> tuple[Array, Array]:
    """Tile t draws `members[starts[t]:starts[t + 1]]`, nearest first."""
    starts = np.zeros(across * down + 2, np.int64)
    for i in range(len(boxes)):
        if boxes[i, 0] < boxes[i, 2] and boxes[i, 1] < boxes[i, 3]:
            for row in range(boxes[i, 1] // _TILE, (boxes[i, 3] - 1) // _TILE + 1):
                for column in range(boxes[i, 0] // _TILE, (boxes[i, 2] - 1) // _TILE + 1):
                    starts[row * across + column + 2] += 1
    for tile in range(1, len(starts)):
        starts[tile] += starts[tile - 1]
    members = np.empty(starts[-1], np.uint32)
    for i in _front_to_back(boxes, depth_bits):
        for row in range(boxes[i, 1] // _TILE, (boxes[i, 3] - 1) // _TILE + 1):
            for column in range(boxes[i, 0] // _TILE, (boxes[i, 2] - 1) // _TILE + 1):
                members[starts[row * across + column + 1]] = i
                starts[row * across + column + 1] += 1
    return starts[:-1], members


@kernel
def _draw(
    start: int, stop: int, tiles: Array, across: int, starts: Array, members: Array, splats: Array, boxes: Array,
    rgba: Array, depth: Array,
) -> None:  # fmt: skip
    canvas = np.empty(5 * _PLANE, np.float32)  # planes: light let through, red, green, blue, depth
    for tile in tiles[start:stop]:
        left, top = tile % across * _TILE, tile // across * _TILE
        width, height = min(_TILE, rgba.shape[1] - left), min(_TILE, rgba.shape[0] - top)
        canvas[:] = 0
        for y in range(height):
            canvas[y * _STRIDE : y * _STRIDE + width] = 1
        _blend(canvas, left, top, members[starts[tile] : starts[tile + 1]], splats, boxes)
        for y in range(height):
            for x in range(width):
                at = y * _STRIDE + x
                alpha = ONE - canvas[at]
                if alpha > 0:
                    for channel in range(3):
                        rgba[top + y, left + x, channel] = min(canvas[at + (channel + 1) * _PLANE] / alpha, ONE)
                    rgba[top + y, left + x, 3] = alpha
                    depth[top + y, left + x] = canvas[at + 4 * _PLANE] / alpha


@kernel
def _blend(canvas: Array, left: int, top: int, members: Array, splats: Array, boxes: Array) -> None:
    for i in members:
        x0, x1 = max(boxes[i, 0] - left, 0), min(boxes[i, 2] - left, _TILE)
        y0, y1 = max(boxes[i, 1] - top, 0), min(boxes[i, 3] - top, _TILE)
        red, green, blue, z = splats[i, _RED], splats[i, _GREEN], splats[i, _BLUE], splats[i, _DEPTH]
        yy, center_y = splats[i, _YY], splats[i, _Y] - np.float32(top)
        for x in range(x0, x1, LANES):
            dx = ramp() + (np.float32(left + x) - splats[i, _X])
            constant, linear = dx * dx * splats[i, _XX] + splats[i, _POWER], dx * splats[i, _XY]
            for y in range(y0, y1):
                at = y * _STRIDE + x
                clear = load(canvas, at)
                if all_less(clear, _OPAQUE):
                    continue
                dy = np.float32(y) - center_y
                power = (linear + yy * dy) * dy + constant
                alpha = where_less(power, _MIN_POWER, ZERO, exp2(power))
                weight = clear * where_less(alpha, _MAX_ALPHA, alpha, _MAX_ALPHA)
                store(canvas, at, clear - weight)
                store(canvas, at + _PLANE, load(canvas, at + _PLANE) + weight * red)
                store(canvas, at + 2 * _PLANE, load(canvas, at + 2 * _PLANE) + weight * green)
                store(canvas, at + 3 * _PLANE, load(canvas, at + 3 * _PLANE) + weight * blue)
                store(canvas, at + 4 * _PLANE, load(canvas, at + 4 * _PLANE) + weight * z)
