"""Spherical harmonics: how a Gaussian's colour changes with the direction from the camera to it.

Coefficients are [N, K, 3] in the order and with the signs of 3DGS, without the constant term, which is the colour.
As attributes they are held in the Gaussian's own frame, so posing leaves them as they are. Each band is one attribute,
with a signed byte for each coefficient. The byte is a square root, so small coefficients get the finest steps.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import HALF, ONE, TWO, ZERO, Vector, axes, combine, plus, put3, row3, row4, unit_quat

BANDS = {"harmonics1": slice(0, 3), "harmonics2": slice(3, 8), "harmonics3": slice(8, 15)}  # and their coefficients
COUNTS: tuple[int, ...] = (0, 3, 8, 15)  # of coefficients, by degree
STEP: float = np.float32(1 / 4096)  # type: ignore[assignment]  # a byte b stands for b * |b| steps, up to 3.9
_EVEN_BAND = "harmonics2"
_LARGEST_BYTE: Any = np.float32(127)
_PROBES = 10  # directions whose colours determine every band
_CHUNK = 1 << 16  # Gaussians that are held as floats at once
_THREE = np.float32(3)
_FOUR = np.float32(4)
_C1 = np.float32(math.sqrt(3 / 4 / math.pi))
_C2 = tuple(np.float32(math.sqrt(square / math.pi)) for square in (15 / 4, 5 / 16, 15 / 16))
_C3 = tuple(np.float32(math.sqrt(square / math.pi)) for square in (35 / 32, 105 / 4, 21 / 32, 7 / 16, 105 / 16))


def own_frame_attributes(coefficients: Array, quats: Array) -> dict[str, Array]:
    """The attributes for coefficients [N, K, 3] in world axes, of Gaussians with these orientations [N, 4]."""
    count = coefficients.shape[1]
    if count not in COUNTS:
        raise ValueError(f"it has {count} harmonics for each colour, which is no degree from 0 to 3")
    runs = _runs(len(quats)) if count else []
    return _gathered(len(quats), ((rows, seen_from(coefficients[rows], quats[rows])) for rows in runs))


def world_coefficients(attributes: Mapping[str, Array], quats: Array) -> Array:
    """[N, K, 3] float32: the inverse of `own_frame_attributes`."""
    coefficients = np.empty((len(quats), COUNTS[degree(attributes)], 3), np.float32)
    for rows, own in _chunks(attributes):
        coefficients[rows] = seen_from(own, rotations.inverse(quats[rows]))
    return coefficients


def reframed(attributes: Mapping[str, Array], quats: Array) -> dict[str, Array]:
    """The bands in other frames, whose orientations [N, 4] are given in the present ones."""
    return _gathered(len(quats), ((rows, seen_from(own, quats[rows])) for rows, own in _chunks(attributes)))


def inverted(attributes: Mapping[str, Array], which: Array | bool = True) -> dict[str, Array]:
    """The bands, once the Gaussians in a mask [N] are mirrored through their centres. The odd ones change sign."""
    signs = np.where(which, np.int8(-1), np.int8(1))[..., None]
    return {name: values if name == _EVEN_BAND else values * signs for name, values in bands(attributes).items()}


def _chunks(attributes: Mapping[str, Array]) -> Iterator[tuple[slice, Array]]:
    """Runs of the Gaussians, each with its coefficients in their own frames."""
    present = bands(attributes)
    for rows in _runs(len(next(iter(present.values())))) if present else ():
        yield rows, unpacked({name: values[rows] for name, values in present.items()})


def _runs(count: int) -> list[slice]:
    """At least one, which may be empty."""
    return [slice(start, start + _CHUNK) for start in range(0, max(count, 1), _CHUNK)]


def _gathered(count: int, runs: Iterable[tuple[slice, Array]]) -> dict[str, Array]:
    attributes: dict[str, Array] = {}
    for rows, coefficients in runs:
        for name, values in packed(coefficients).items():
            if name not in attributes:
                attributes[name] = np.empty((count, values.shape[1]), np.int8)
            attributes[name][rows] = values
    return attributes


def bands(attributes: Mapping[str, Array]) -> dict[str, Array]:
    """Those of the attributes that are harmonics."""
    return {name: attributes[name] for name in BANDS if name in attributes}


def without_bands(attributes: Mapping[str, Array]) -> dict[str, Array]:
    return {name: values for name, values in attributes.items() if name not in BANDS}


def degree(attributes: Mapping[str, Array]) -> int:
    return max((number for number, name in enumerate(BANDS, 1) if name in attributes), default=0)


def packed(coefficients: Array) -> dict[str, Array]:
    """The attributes for coefficients that are in the Gaussians' own frames already."""
    flat = np.ascontiguousarray(coefficients, np.float32).reshape(-1)
    stored = np.empty(coefficients.shape, np.int8)
    in_parallel(_pack, len(flat), flat, stored.reshape(-1))
    return {
        name: np.ascontiguousarray(stored[:, band]).reshape(len(stored), 3 * (band.stop - band.start))
        for name, band in BANDS.items()
        if band.stop <= coefficients.shape[1]
    }


def unpacked(attributes: Mapping[str, Array]) -> Array:
    """[N, K, 3] float32: the inverse of `packed`. There must be at least one band."""
    present = bands(attributes)
    count = len(next(iter(present.values())))
    roots = np.zeros((count, COUNTS[degree(present)], 3), np.float32)
    for name, values in present.items():
        roots[:, BANDS[name]] = values.reshape(count, values.shape[1] // 3, 3)
    roots *= np.abs(roots) * STEP
    return roots


def seen_from(coefficients: Array, quats: Array) -> Array:
    """[N, K, 3] the same colours, for directions that are given in the frames with these orientations [N, 4]."""
    coefficients = np.require(coefficients, np.float32, ["C", "W"])
    quats = np.require(quats, np.float32, ["C", "W"])
    result = np.empty_like(coefficients)
    in_parallel(_turn, len(quats), coefficients, quats, *_probes(), result)
    return result


@cache
def _probes() -> tuple[Array, Array]:
    """Directions [P, 3] in a spiral over half the sphere, and the weights [15, P] of a band's colours there."""
    steps = np.arange(_PROBES)
    heights = (steps + 0.5) / _PROBES
    angles = steps * math.pi * (3 - math.sqrt(5))
    radii = np.sqrt(1 - heights**2)
    directions = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
    values = np.array([basis.py_func(direction) for direction in directions])
    weights = np.vstack([np.linalg.pinv(values[:, band]) for band in BANDS.values()])
    return directions.astype(np.float32), np.ascontiguousarray(weights, np.float32)


@inline
def basis(direction: Vector) -> tuple[Any, ...]:
    """The 15 functions at a unit direction."""
    x, y, z = direction
    xx = x * x
    yy = y * y
    zz = z * z
    return (
        -_C1 * y,
        _C1 * z,
        -_C1 * x,
        _C2[0] * x * y,
        -_C2[0] * y * z,
        _C2[1] * (TWO * zz - xx - yy),
        -_C2[0] * x * z,
        _C2[2] * (xx - yy),
        -_C3[0] * y * (_THREE * xx - yy),
        _C3[1] * x * y * z,
        -_C3[2] * y * (_FOUR * zz - xx - yy),
        _C3[3] * z * (TWO * zz - _THREE * (xx + yy)),
        -_C3[2] * x * (_FOUR * zz - xx - yy),
        _C3[4] * z * (xx - yy),
        -_C3[0] * x * (xx - _THREE * yy),
    )


@kernel
def _pack(
    start: int,
    stop: int,
    coefficients: Array,  # [M]
    stored: Array,  # [M] out
) -> None:
    for i in range(start, stop):
        value = coefficients[i] if math.isfinite(coefficients[i]) else ZERO
        root = min(math.sqrt(abs(value) * (ONE / STEP)) + HALF, _LARGEST_BYTE)
        stored[i] = np.int32(math.copysign(root, value))


@kernel
def _turn(
    start: int,
    stop: int,
    coefficients: Array,  # [N, K, 3]
    quats: Array,  # [N, 4]
    directions: Array,  # [P, 3]
    weights: Array,  # [15, P]
    result: Array,  # [N, K, 3] out
) -> None:
    """A band turns into itself, so its colours at the turned probes give its new coefficients."""
    values = np.empty((_PROBES, COUNTS[3]), np.float32)
    colors = np.empty((_PROBES, 3), np.float32)
    for i in range(start, stop):
        x, y, z = axes(unit_quat(row4(quats, i)))
        for probe in range(_PROBES):
            for k, value in enumerate(basis(combine(x, y, z, row3(directions, probe)))):
                values[probe, k] = value
        for band in range(3):
            if COUNTS[band] >= coefficients.shape[1]:
                break
            for probe in range(_PROBES):
                total = (ZERO, ZERO, ZERO)
                for k in range(COUNTS[band], COUNTS[band + 1]):
                    total = plus(total, row3(coefficients[i], k), values[probe, k])
                put3(colors, probe, total)
            for k in range(COUNTS[band], COUNTS[band + 1]):
                total = (ZERO, ZERO, ZERO)
                for probe in range(_PROBES):
                    total = plus(total, row3(colors, probe), weights[k, probe])
                put3(result[i], k, total)
