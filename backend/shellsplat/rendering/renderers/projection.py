"""The CPU rasteriser's first stage: skins and projects Gaussians, eight at a time, and keeps those in view."""

import math
from typing import NamedTuple

import numpy as np

from shellsplat.body.skinning import blended_row, moved
from shellsplat.core.arrays import Array, read_only
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.simd import (
    LANES,
    Float8,
    all_less,
    broadcast,
    columns3,
    columns4,
    load,
    store,
    store_halves,
    where_less,
)
from shellsplat.core.vectors import HALF, ONE, TWO, ZERO, Quat, Vector, axes, dot, plus, row3, scaled
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import BLUR, HALF_LOG2_E, MAX_PEAK, MIN_ALPHA
from shellsplat.rendering.instances import Instances
from shellsplat.rendering.view_colors import Bands, added_color, band_arrays, in_own_frame

# A splat is one row of floats. At (dx, dy) from its centre its alpha is 2 ** (POWER + XX dx dx + XY dx dy + YY dy dy).
X, Y, XX, XY, YY, POWER, DEPTH, RED, GREEN, BLUE = range(10)
SPLAT_WIDTH = 10
# Its box is the pixels that it touches, without the right and bottom edges.
LEFT, TOP, RIGHT, BOTTOM = range(4)
BOX_WIDTH = 4
MIN_POWER = np.float32(math.log2(MIN_ALPHA))

_GEOMETRY_WIDTH = DEPTH + 1  # the columns of a splat that projection gives
_QUAD = 4 * LANES  # floats in a quarter of a joint table's row, for all lanes
_BLUR = np.float32(BLUR)
_MIN_ALPHA = np.float32(MIN_ALPHA)
_MAX_PEAK = np.float32(MAX_PEAK)
_HALF_LOG2_E = np.float32(HALF_LOG2_E)
_EMPTY = np.float32(1e-6)  # pixels across
_NO_SKIN_WEIGHTS = np.zeros((0, 4), np.uint8), np.zeros((0, 4), np.float32)
_NO_TINT_MASK = np.zeros(0, np.uint8), np.zeros(0, np.float32)
_NO_FLAGS = np.zeros(0, np.uint8)


class ImageAxis(NamedTuple):
    """How a camera maps the world to x or to y."""

    direction: Vector  # in the world
    translation: float
    focal: float
    center: float
    size: float
    min_slope: float  # see `Camera.slope_limits`
    max_slope: float


class CameraUniforms(NamedTuple):
    x: ImageAxis
    y: ImageAxis
    position: Vector
    forward: Vector
    forward_translation: float
    near: float
    far: float
    orthographic: bool
    antialiased: bool


class InstanceArrays(NamedTuple):
    """`Instances` in the form that kernels take. The arrays of whatever they lack are empty."""

    gaussian_count: int  # N, in each copy
    means: Array  # [N, 3]; these five are padded to at least LANES rows
    quats: Array  # [N, 4]
    scales: Array  # [N, 3]
    opacities: Array  # [N]
    colors: Array  # [N, 3]
    joints: Array  # [N, 4] uint8
    weights: Array  # [N, 4]
    tint_layers: Array  # [N] uint8
    tint_strengths: Array  # [N]
    tables: Array  # [copies, J, 16]
    sizes: Array  # [copies]
    tints: Array  # [copies, layers, 3]
    uncompensated: Array  # [N] uint8
    bands: Bands


def camera_uniforms(camera: Camera, antialiased: bool) -> CameraUniforms:
    """In Python's own floats, which Numba takes in faster than NumPy's."""
    right, down, forward = np.asarray(camera.view[:3], float).tolist()
    slopes = camera.slope_limits()

    def image_axis(row: list[float], axis: int) -> ImageAxis:
        settings = camera.focal[axis], camera.center[axis], camera.size[axis], *slopes[2 * axis : 2 * axis + 2]
        return ImageAxis((row[0], row[1], row[2]), row[3], *map(float, settings))

    return CameraUniforms(
        x=image_axis(right, 0),
        y=image_axis(down, 1),
        position=tuple(np.asarray(camera.position, float).tolist()),
        forward=tuple(forward[:3]),
        forward_translation=forward[3],
        near=float(camera.near),
        far=float(camera.far),
        orthographic=bool(camera.orthographic),
        antialiased=bool(antialiased),
    )


def instance_arrays(instances: Instances) -> InstanceArrays:
    rest = instances.skinned.gaussians
    skin = instances.skinned.skin_weights
    mask = instances.skinned.tint_mask
    count = len(rest.means)
    columns: list[Array] = [
        np.ascontiguousarray(column, np.float32)
        for column in (rest.means, rest.quats, rest.scales, rest.opacities, rest.colors)
    ]
    if count < LANES:  # lanes are always loaded whole
        columns = [np.resize(column, (LANES, *column.shape[1:])) for column in columns]
    columns += (skin.joints, skin.weights) if skin else _NO_SKIN_WEIGHTS
    columns += (mask.layers, mask.strengths) if mask else _NO_TINT_MASK
    columns += instances.tables, instances.sizes, instances.tints
    columns.append(read_only(np.ascontiguousarray(rest.attributes.get("uncompensated", _NO_FLAGS), np.uint8)))
    return InstanceArrays(count, *columns, band_arrays(rest.attributes))  # type: ignore[call-arg, arg-type]


@kernel
def project(
    start: int,
    stop: int,
    instances: InstanceArrays,
    camera: CameraUniforms,
    splats: Array,  # [capacity, SPLAT_WIDTH] out
    boxes: Array,  # [capacity, BOX_WIDTH] int16, out
    first_row: int,
) -> int:
    """Projects Gaussians `start` to `stop`, counting through the copies in turn.

    Those in view are written from `first_row` on. Returns the row after the last.
    """
    count = instances.gaussian_count
    table_rows = np.zeros((4, _QUAD), np.float32)
    projected = np.empty((_GEOMETRY_WIDTH + BOX_WIDTH, LANES), np.float32)
    compensations = np.full(LANES, camera.antialiased, np.float32)
    directions = np.empty((3, LANES), np.float32)
    has_flags = camera.antialiased and len(instances.uncompensated) > 0
    has_harmonics = len(instances.bands[0]) + len(instances.bands[1]) + len(instances.bands[2]) > 0
    row = np.uint64(first_row)  # unsigned indices are not checked for counting from the end
    for copy in range(start // count, (stop - 1) // count + 1):
        table = instances.tables[copy]
        last = min(stop - copy * count, count)
        for first in range(max(start - copy * count, 0), last, LANES):
            base = min(first, len(instances.means) - LANES)  # the Gaussian in lane 0
            end = min(first + LANES, last)
            mean = columns3(instances.means, 3 * base)
            quat = columns4(instances.quats, 4 * base)
            if len(instances.joints):
                mean, quat = moved(_blended_rows(instances, table, base, first, end, table_rows), mean, quat)
            scale = scaled(columns3(instances.scales, 3 * base), instances.sizes[copy])
            if has_flags:
                for i in range(first, end):
                    compensations[i - base] = instances.uncompensated[i] == 0
            opacity = load(instances.opacities, base)
            if not _project_lanes(mean, quat, scale, opacity, load(compensations, 0), camera, projected):
                continue
            if has_harmonics:
                _store_directions(mean, quat, camera, directions)
            for i in range(first, end):
                lane = i - base
                color = row3(instances.colors, i)
                if has_harmonics:
                    direction = directions[0, lane], directions[1, lane], directions[2, lane]
                    color = plus(color, added_color(instances.bands, i, direction), ONE)
                row += np.uint64(_write_splat(instances, copy, i, color, projected, lane, splats, boxes, row))
    return int(row)


@inline
def _blended_rows(
    instances: InstanceArrays,
    table: Array,  # [J, 16]
    base: int,
    first: int,
    end: int,
    scratch: Array,  # [4, _QUAD]
) -> tuple[Float8, ...]:
    """The 16 columns of the blended joint table for Gaussians `first` to `end`, transposed four at a time."""
    for i in range(first, end):
        low, high = blended_row(table, instances.joints, instances.weights, i)
        at = 4 * (i - base)
        store_halves(scratch, at, at + _QUAD, low)
        store_halves(scratch, at + 2 * _QUAD, at + 3 * _QUAD, high)
    return columns4(scratch, 0) + columns4(scratch, _QUAD) + columns4(scratch, 2 * _QUAD) + columns4(scratch, 3 * _QUAD)


@inline
def _store_directions(
    mean: Vector,  # these two are of Float8
    quat: Quat,
    camera: CameraUniforms,
    directions: Array,  # [3, LANES] out
) -> None:
    """The lines of sight, each in its Gaussian's own frame."""
    forward = broadcast(camera.forward[0]), broadcast(camera.forward[1]), broadcast(camera.forward[2])
    sight = forward if camera.orthographic else plus(mean, camera.position, -ONE)
    for axis, values in enumerate(in_own_frame(sight, quat)):
        store(directions, axis * LANES, values)


@inline
def _project_lanes(
    mean: Vector,  # these five are of Float8
    quat: Quat,
    scale: Vector,
    opacity: Float8,
    compensation: Float8,  # 1 where opacity makes up for the blur, and otherwise 0
    camera: CameraUniforms,
    projected: Array,  # [_GEOMETRY_WIDTH + BOX_WIDTH, LANES] out
) -> bool:
    """Fills `projected` with the splats' columns up to DEPTH, then their boxes. Returns whether any is in view."""
    depth = dot(mean, camera.forward) + camera.forward_translation
    perspective = broadcast(ONE) if camera.orthographic else ONE / depth
    x, jacobian_x = _project_axis(mean, perspective, camera.x, camera)
    y, jacobian_y = _project_axis(mean, perspective, camera.y, camera)

    # The 2D covariance, from how far each of the Gaussian's scaled axes reaches across and down the picture.
    a, b, c = axes(quat)
    across = dot(jacobian_x, a) * scale[0], dot(jacobian_x, b) * scale[1], dot(jacobian_x, c) * scale[2]
    down = dot(jacobian_y, a) * scale[0], dot(jacobian_y, b) * scale[1], dot(jacobian_y, c) * scale[2]
    variance_x = dot(across, across)
    variance_y = dot(down, down)
    covariance = dot(across, down)
    determinant = max(variance_x * variance_y - covariance * covariance, ZERO)
    inverse_blurred_determinant = ONE / (determinant + _BLUR * (variance_x + variance_y + _BLUR))
    variance_x = variance_x + _BLUR
    variance_y = variance_y + _BLUR

    compensated = opacity * math.sqrt(determinant * inverse_blurred_determinant) + _MIN_ALPHA
    peak = where_less(compensation, HALF, opacity, compensated)
    power = math.log2(min(max(peak, ZERO), _MAX_PEAK))
    reach = (power - MIN_POWER) * (ONE / _HALF_LOG2_E)  # squared, in standard deviations, to where alpha is negligible
    left, right = _pixel_range(x, math.sqrt(reach * variance_x), camera.x.size)
    top, bottom = _pixel_range(y, math.sqrt(reach * variance_y), camera.y.size)
    right = where_less(depth, camera.near, ZERO, where_less(camera.far, depth, ZERO, right))
    if all_less(min(right - left, bottom - top), _EMPTY):
        return False
    k = inverse_blurred_determinant * _HALF_LOG2_E
    conic = -k * variance_y, TWO * k * covariance, -k * variance_x
    for column, values in enumerate((x, y, conic[0], conic[1], conic[2], power, depth, left, top, right, bottom)):
        store(projected, column * LANES, values)
    return True


@inline
def _project_axis(mean: Vector, perspective: Float8, axis: ImageAxis, camera: CameraUniforms) -> tuple[Float8, Vector]:
    """The coordinate, with pixel centres at whole numbers, and its gradient with respect to the world position."""
    slope = (dot(mean, axis.direction) + axis.translation) * perspective
    foreshortening = broadcast(ZERO) if camera.orthographic else min(max(slope, axis.min_slope), axis.max_slope)
    jacobian = scaled(plus(axis.direction, camera.forward, -foreshortening), perspective * axis.focal)
    return slope * axis.focal + (axis.center - HALF), jacobian


@inline
def _pixel_range(center: Float8, radius: Float8, size: float) -> tuple[Float8, Float8]:
    """To be rounded down. A NaN anywhere, as from a negative reach, ends as an empty range."""
    return min(max(center - radius + ONE, ZERO), size), min(max(center + radius + ONE, ZERO), size)


@inline
def _write_splat(
    instances: InstanceArrays,
    copy: int,
    i: int,
    color: Vector,
    projected: Array,  # [_GEOMETRY_WIDTH + BOX_WIDTH, LANES]
    lane: int,
    splats: Array,  # [capacity, SPLAT_WIDTH] out
    boxes: Array,  # [capacity, BOX_WIDTH] out
    row: np.uint64,
) -> np.bool_:
    """Returns whether it covers a pixel. It is written either way, which is quicker than a branch."""
    left = np.int32(projected[_GEOMETRY_WIDTH + LEFT, lane])
    top = np.int32(projected[_GEOMETRY_WIDTH + TOP, lane])
    right = np.int32(projected[_GEOMETRY_WIDTH + RIGHT, lane])
    bottom = np.int32(projected[_GEOMETRY_WIDTH + BOTTOM, lane])
    boxes[row, LEFT] = left
    boxes[row, TOP] = top
    boxes[row, RIGHT] = right
    boxes[row, BOTTOM] = bottom
    for column in range(_GEOMETRY_WIDTH):
        splats[row, column] = projected[column, lane]
    if len(instances.tint_layers):
        color = plus(color, row3(instances.tints[copy], instances.tint_layers[i]), instances.tint_strengths[i])
    for channel in range(3):
        splats[row, RED + channel] = max(color[channel], ZERO)
    return (left < right) & (top < bottom)
