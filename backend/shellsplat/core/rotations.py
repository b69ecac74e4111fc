"""Rotations of NumPy arrays. Quaternions are (w, x, y, z).

SciPy has all of this, but importing it would add a third of a second to every `shellsplat render`.
"""

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.core.arrays import Array, dot, normalized

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def _cross(a: Array, b: Array) -> Array:
    """`np.cross` without its overhead, which is most of the cost of posing one skeleton."""
    return a[..., _NEXT] * b[..., _LAST] - a[..., _LAST] * b[..., _NEXT]


def multiply(a: Array, b: Array) -> Array:
    """The rotation b followed by a."""
    w = a[..., :1] * b[..., :1] - dot(a[..., 1:], b[..., 1:])[..., None]
    v = a[..., :1] * b[..., 1:] + b[..., :1] * a[..., 1:] + _cross(a[..., 1:], b[..., 1:])
    return np.concatenate([w, v], axis=-1)


def inverse(quats: Array) -> Array:
    return quats * np.array([1, -1, -1, -1], quats.dtype)


def rotate(quats: Array, vectors: Array) -> Array:
    twice = 2 * _cross(quats[..., 1:], vectors)
    return vectors + quats[..., :1] * twice + _cross(quats[..., 1:], twice)


def to_matrices(quats: Array) -> Array:
    return np.swapaxes(rotate(quats[..., None, :], np.eye(3, dtype=quats.dtype)), -1, -2)


def from_rotvecs(rotvecs: ArrayLike) -> Array:
    """From axis times angle in radians."""
    vectors = np.asarray(rotvecs, float)
    half = np.linalg.norm(vectors, axis=-1, keepdims=True) / 2
    return np.concatenate([np.cos(half), vectors * np.sinc(half / np.pi) / 2], axis=-1)


def about(axis: int, degrees: ArrayLike) -> Array:
    """A turn about the x, y or z axis, numbered from 0."""
    half = np.radians(degrees) / 2
    quats = np.zeros((*half.shape, 4))
    quats[..., 0], quats[..., 1 + axis] = np.cos(half), np.sin(half)
    return quats


def from_degrees(x: ArrayLike = 0, y: ArrayLike = 0, z: ArrayLike = 0) -> Array:
    """Turns about the fixed x, y and z axes, in that order."""
    return multiply(about(2, z), multiply(about(1, y), about(0, x)))


def between(a: Array, b: Array) -> Array:
    """The shortest turn from direction a to direction b."""
    a, b = normalized(a), normalized(b)
    scalar = 1 + dot(a, b)[..., None]
    axis = np.where(scalar < 1e-9, np.cross(a, (1e-3, 1, 1e-6)), np.cross(a, b))  # any will do between opposites
    return normalized(np.concatenate([scalar, axis], axis=-1))
