"""The CPU rasteriser's first stage: skins and projects Gaussians, eight at a time, and keeps those in view."""

import math
from typing import Any

import numpy as np

from shellsplat.body.skinning import blended_row, moved
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.simd import LANES, all_less, columns3, columns4, load, store, store_halves, where_less
from shellsplat.core.vectors import HALF, ONE, TWO, ZERO, Quat, Vector, axes, dot, plus, scaled
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import BLUR, MAX_PEAK, MIN_ALPHA
from shellsplat.rendering.instances import Instances

# A splat is one row of floats. Its alpha is 2 ** (POWER + XX dx dx + XY dx dy + YY dy dy).
X, Y, XX, XY, YY, POWER, DEPTH, RED, GREEN, BLUE, WIDTH = range(11)
MIN_POWER = np.float32(math.log2(MIN_ALPHA))
_BLUR, _MIN_ALPHA, _MAX_PEAK, _HALF_LOG2_E = np.array([BLUR, MIN_ALPHA, MAX_PEAK, 0.5 / math.log(2)], np.float32)
_NO_INFLUENCES = np.zeros((0, 4), np.uint8), np.zeros((0, 4), np.float32)
_NO_DYEING = np.zeros(0, np.uint8), np.zeros(0, np.float32)


def lens_of(camera: Camera, antialiased: bool) -> Array:
    settings = camera.near, camera.far, camera.orthographic, antialiased
    return np.array(
        [*camera.view[:3].flat, *camera.focal, *camera.center, *camera.size, *camera.slope_limits(), *settings], "f"
    )


def arrays_of(instances: Instances) -> tuple[Array, ...]:
    """The arguments that `project` takes for them."""
    rigged = instances.rigged
    columns = [np.ascontiguousarray(column, np.float32) for column in rigged.gaussians.columns().values()]
    if len(rigged.gaussians) < LANES:  # lanes are always loaded whole
        columns = [np.resize(column, (LANES, *column.shape[1:])) for column in columns]
    skin_weights = (rigged.skin_weights.joints, rigged.skin_weights.weights) if rigged.skin_weights else _NO_INFLUENCES
    tint_mask = (rigged.tint_mask.layers, rigged.tint_mask.strengths) if rigged.tint_mask else _NO_DYEING
    return *columns, *skin_weights, *tint_mask, instances.tables, instances.sizes, instances.tints


@kernel
def project(
    start: int, stop: int, count: int, means: Array, quats: Array, scales: Array, opacities: Array, colors: Array,
    joints: Array, weights: Array, layers: Array, strengths: Array, tables: Array, sizes: Array, tints: Array,
    lens: Array, splats: Array, boxes: Array, kept: Any,
) -> int:  # fmt: skip
    """Of the `count` Gaussians of each copy in turn, takes those from `start` to `stop`.

    Appends to `splats` and their pixel `boxes` (x0, y0, x1, y1), which hold `kept` so far. Returns the new total.
    """
    rows, found = np.zeros((4, 4 * LANES), np.float32), np.empty((DEPTH + 5, LANES), np.float32)
    kept = np.uint64(kept)  # unsigned indices are not checked for counting from the end
    for copy in range(start // count, (stop - 1) // count + 1):
        table, last = tables[copy], min(stop - copy * count, count)
        for first in range(max(start - copy * count, 0), last, LANES):
            base, end = min(first, len(means) - LANES), min(first + LANES, last)
            mean, quat = columns3(means, 3 * base), columns4(quats, 4 * base)
            if len(joints):
                for i in range(first, end):
                    low, high = blended_row(table, joints, weights, i)
                    store_halves(rows, 4 * (i - base), 4 * (i - base + LANES), low)
                    store_halves(rows, 4 * (i - base + 2 * LANES), 4 * (i - base + 3 * LANES), high)
                row = columns4(rows, 0) + columns4(rows, 32) + columns4(rows, 64) + columns4(rows, 96)
                mean, quat = moved(row, mean, quat)
            scale = scaled(columns3(scales, 3 * base), sizes[copy])
            if not _project_lanes(mean, quat, scale, load(opacities, base), lens, found):
                continue
            for i in range(first, end):
                lane = i - base
                x0, y0, x1, y1 = (
                    found[DEPTH + 1, lane],
                    found[DEPTH + 2, lane],
                    found[DEPTH + 3, lane],
                    found[DEPTH + 4, lane],
                )
                boxes[kept, 0], boxes[kept, 1], boxes[kept, 2], boxes[kept, 3] = x0, y0, x1, y1
                for column in range(DEPTH + 1):
                    splats[kept, column] = found[column, lane]
                for channel in range(3):
                    tint = strengths[i] * tints[copy, layers[i], channel] if len(layers) else ZERO
                    splats[kept, RED + channel] = max(colors[i, channel] + tint, ZERO)
                kept += np.uint64((np.int32(x0) < np.int32(x1)) & (np.int32(y0) < np.int32(y1)))
    return kept


@inline
def _project_lanes(mean: Vector, quat: Quat, scale: Vector, opacity: Any, lens: Array, found: Array) -> bool:
    """Fills `found` with the splats' values up to DEPTH, then their boxes. Returns whether any may be seen."""
    to_right, to_down, ahead = (lens[0], lens[1], lens[2]), (lens[4], lens[5], lens[6]), (lens[8], lens[9], lens[10])
    fx, fy, cx, cy, width, height = lens[12], lens[13], lens[14], lens[15], lens[16], lens[17]
    near, far, orthographic, antialiased = lens[22], lens[23], lens[24], lens[25]
    z = dot(mean, ahead) + lens[11]
    shrink = where_less(ZERO, orthographic, ONE, ONE / z)
    x, y = (dot(mean, to_right) + lens[3]) * shrink, (dot(mean, to_down) + lens[7]) * shrink
    du = scaled(plus(to_right, ahead, min(max(x, lens[18]), lens[19]) * (orthographic - ONE)), shrink * fx)
    dv = scaled(plus(to_down, ahead, min(max(y, lens[20]), lens[21]) * (orthographic - ONE)), shrink * fy)
    a, b, c = axes(quat)
    u = dot(du, a) * scale[0], dot(du, b) * scale[1], dot(du, c) * scale[2]
    v = dot(dv, a) * scale[0], dot(dv, b) * scale[1], dot(dv, c) * scale[2]
    uu, uv, vv = dot(u, u), dot(u, v), dot(v, v)
    sharp = max(uu * vv - uv * uv, ZERO)
    inverse = ONE / (sharp + _BLUR * (uu + vv + _BLUR))
    uu, vv = uu + _BLUR, vv + _BLUR
    peak = where_less(ZERO, antialiased, opacity * math.sqrt(sharp * inverse) + _MIN_ALPHA, opacity)
    power = math.log2(min(max(peak, ZERO), _MAX_PEAK))
    reach = (power - MIN_POWER) * (ONE / _HALF_LOG2_E)  # squared, in standard deviations, to where alpha is negligible
    x, y, rx, ry = x * fx + (cx - HALF), y * fy + (cy - HALF), math.sqrt(reach * uu), math.sqrt(reach * vv)
    # A NaN anywhere, or a negative reach, ends as an empty box.
    x0, x1 = min(max(x - rx + ONE, ZERO), width), min(max(x + rx + ONE, ZERO), width)
    y0, y1 = min(max(y - ry + ONE, ZERO), height), min(max(y + ry + ONE, ZERO), height)
    x1 = where_less(z, near, ZERO, where_less(far, z, ZERO, x1))
    if all_less(min(x1 - x0, y1 - y0), np.float32(1e-6)):
        return False
    k = inverse * _HALF_LOG2_E
    for column, values in enumerate((x, y, -k * vv, TWO * k * uv, -k * uu, power, z, x0, y0, x1, y1)):
        store(found, column * LANES, values)
    return True
