"""Vectors and quaternions as tuples, for use inside kernels, where small arrays would be allocated."""

import math

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline

Vector = tuple[float, float, float]
Quat = tuple[float, float, float, float]

# Python's literals are float64 to Numba, and would widen everything they touch.
ZERO: float = np.float32(0)  # type: ignore[assignment]
HALF: float = np.float32(0.5)  # type: ignore[assignment]
ONE: float = np.float32(1)  # type: ignore[assignment]
TWO: float = np.float32(2)  # type: ignore[assignment]
TINY: float = np.float32(1e-30)  # type: ignore[assignment]


@inline
def row3(array: Array, i: int) -> Vector:
    """Row i of an [N, 3] array."""
    return array[i, 0], array[i, 1], array[i, 2]


@inline
def row4(array: Array, i: int) -> Quat:
    """Row i of an [N, 4] array."""
    return array[i, 0], array[i, 1], array[i, 2], array[i, 3]


@inline
def put3(array: Array, i: int, v: Vector) -> None:
    array[i, 0], array[i, 1], array[i, 2] = v


@inline
def put4(array: Array, i: int, q: Quat) -> None:
    array[i, 0], array[i, 1], array[i, 2], array[i, 3] = q


@inline
def scaled(v: Vector, s: float) -> Vector:
    return v[0] * s, v[1] * s, v[2] * s


@inline
def plus(a: Vector, b: Vector, s: float) -> Vector:
    """a + s * b."""
    return a[0] + s * b[0], a[1] + s * b[1], a[2] + s * b[2]


@inline
def combine(a: Vector, b: Vector, c: Vector, weights: Vector) -> Vector:
    """The weighted sum of a, b and c."""
    return plus(plus(scaled(a, weights[0]), b, weights[1]), c, weights[2])


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def unit(v: Vector) -> Vector:
    return scaled(v, ONE / math.sqrt(dot(v, v) + TINY))


@inline
def unit_quat(q: Quat) -> Quat:
    s = ONE / math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3] + TINY)
    return q[0] * s, q[1] * s, q[2] * s, q[3] * s


@inline
def multiply(a: Quat, b: Quat) -> Quat:
    """The rotation b followed by a."""
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


@inline
def axes(q: Quat) -> tuple[Vector, Vector, Vector]:
    """Where a unit quaternion takes the x, y and z axes."""
    w, x, y, z = q
    return (
        (ONE - TWO * (y * y + z * z), TWO * (x * y + w * z), TWO * (x * z - w * y)),
        (TWO * (x * y - w * z), ONE - TWO * (x * x + z * z), TWO * (y * z + w * x)),
        (TWO * (x * z + w * y), TWO * (y * z - w * x), ONE - TWO * (x * x + y * y)),
    )


@inline
def from_axes(x: Vector, y: Vector, z: Vector) -> Quat:
    """The inverse of `axes`, by whichever of the four formulas is best conditioned."""
    if z[2] < 0:
        if x[0] > y[1]:
            return unit_quat((y[2] - z[1], ONE + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2]))
        return unit_quat((z[0] - x[2], x[1] + y[0], ONE - x[0] + y[1] - z[2], y[2] + z[1]))
    if x[0] < -y[1]:
        return unit_quat((x[1] - y[0], z[0] + x[2], y[2] + z[1], ONE - x[0] - y[1] + z[2]))
    return unit_quat((ONE + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]))
