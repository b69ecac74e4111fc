"""The colours that Gaussians with harmonics show to a camera."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shellsplat.core import harmonics
from shellsplat.core.arrays import Array, read_only
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.harmonics import STEP, basis
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import ONE, ZERO, Quat, Vector, axes, dot, plus, put3, row3, row4, unit
from shellsplat.rendering.camera import Camera

Bands = tuple[Array, ...]  # [N, 9], [N, 15] and [N, 21]. One that the Gaussians lack has no rows.
_NO_BAND = read_only(np.zeros((0, 0), np.int8))


def band_arrays(attributes: Mapping[str, Array]) -> Bands:
    return tuple(
        read_only(np.ascontiguousarray(attributes[name], np.int8)) if name in attributes else _NO_BAND
        for name in harmonics.BANDS
    )


def seen_by(gaussians: Gaussians, camera: Camera) -> Gaussians:
    """Without harmonics, and in the colours that those gave from there."""
    if not harmonics.degree(gaussians.attributes):
        return gaussians
    colors = np.array(gaussians.colors, np.float32, order="C")
    directions = np.array(camera.directions(gaussians.means), np.float32, order="C")
    quats = np.array(gaussians.quats, np.float32, order="C")
    in_parallel(_add_harmonics, len(colors), band_arrays(gaussians.attributes), quats, directions, colors)
    return replace(gaussians, colors=colors.clip(0), attributes=harmonics.without_bands(gaussians.attributes))


@inline
def in_own_frame(direction: Vector, quat: Quat) -> Vector:
    """At unit length."""
    x, y, z = axes(quat)
    return unit((dot(direction, x), dot(direction, y), dot(direction, z)))


@inline
def added_color(bands: Bands, i: int, direction: Vector) -> Vector:
    """What the harmonics of Gaussian i add along a unit direction in its own frame."""
    values = basis(direction)
    total = _added_by_band((ZERO, ZERO, ZERO), bands[0], i, values[:3])
    total = _added_by_band(total, bands[1], i, values[3:8])
    return _added_by_band(total, bands[2], i, values[8:])


@inline
def _added_by_band(total: Vector, band: Array, i: int, values: tuple[float, ...]) -> Vector:
    if len(band):
        for k in range(len(values)):
            red = np.float32(band[i, 3 * k])
            green = np.float32(band[i, 3 * k + 1])
            blue = np.float32(band[i, 3 * k + 2])
            total = plus(total, (red * abs(red), green * abs(green), blue * abs(blue)), values[k] * STEP)
    return total


@kernel
def _add_harmonics(
    start: int,
    stop: int,
    bands: Bands,
    quats: Array,  # [N, 4]
    directions: Array,  # [N, 3] in the world
    colors: Array,  # [N, 3] changed in place
) -> None:
    for i in range(start, stop):
        added = added_color(bands, i, in_own_frame(row3(directions, i), row4(quats, i)))
        put3(colors, i, plus(row3(colors, i), added, ONE))
