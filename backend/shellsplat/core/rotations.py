"""Rotations of NumPy arrays. Quaternions are (w, x, y, z), and leading axes broadcast.

SciPy has all of this, but importing it would add a third of a second to every `shellsplat render`.
"""

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.kernels import kernel
from shellsplat.core.vectors import from_axes, put4, row3

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
_NEXT_AXIS = np.array([1, 2, 0])
_PREVIOUS_AXIS = np.array([2, 0, 1])
_OPPOSITE = 1e-9  # 1 + cosine, under which two directions have no cross product to speak of
_SKEW_DIRECTION = (1e-3, 1, 1e-6)  # parallel to no direction that is likely to occur


def _cross(a: Array, b: Array) -> Array:
    """`np.cross` without its overhead, which is most of the cost of posing one skeleton."""
    return a[..., _NEXT_AXIS] * b[..., _PREVIOUS_AXIS] - a[..., _PREVIOUS_AXIS] * b[..., _NEXT_AXIS]


def multiply(a: Array, b: Array) -> Array:
    """The rotation b followed by a."""
    scalar = a[..., :1] * b[..., :1] - dot(a[..., 1:], b[..., 1:])[..., None]
    vector = a[..., :1] * b[..., 1:] + b[..., :1] * a[..., 1:] + _cross(a[..., 1:], b[..., 1:])
    return np.concatenate([scalar, vector], axis=-1)


def left_matrix(a: Array) -> Array:
    """[..., 4, 4] such that `b @ left_matrix(a)` is `multiply(a, b)`. One matrix product then rotates many rows."""
    return multiply(a[..., None, :], np.eye(4, dtype=a.dtype))


def right_matrix(b: Array) -> Array:
    """[..., 4, 4] such that `a @ right_matrix(b)` is `multiply(a, b)`."""
    return multiply(np.eye(4, dtype=b.dtype), b[..., None, :])


def inverse(quats: Array) -> Array:
    return quats * np.array([1, -1, -1, -1], quats.dtype)


def nlerp(a: Array, b: Array, share: Array | float) -> Array:
    """Normalised linear interpolation from a to b, the short way round. `share` broadcasts over the leading axes."""
    nearer = np.where(dot(a, b)[..., None] < 0, -b, b)
    weight = share[..., None] if isinstance(share, np.ndarray) else share
    return normalized(a + weight * (nearer - a))


def rotate(quats: Array, vectors: Array) -> Array:
    twice = 2 * _cross(quats[..., 1:], vectors)
    return vectors + quats[..., :1] * twice + _cross(quats[..., 1:], twice)


def to_matrices(quats: Array) -> Array:
    """[..., 3, 3] that act on column vectors, so their columns are the rotated axes."""
    return np.swapaxes(rotate(quats[..., None, :], np.eye(3, dtype=quats.dtype)), -1, -2)


def from_matrices(matrices: Array) -> Array:
    """The inverse of `to_matrices`, up to sign. The matrices must be rotations; float32 stays float32."""
    dtype = np.result_type(matrices, np.float32)
    frames = np.array(np.swapaxes(matrices, -1, -2), dtype, order="C").reshape(-1, 3, 3)
    quats = np.empty((len(frames), 4), dtype)
    _from_frames(frames, quats)
    return quats.reshape(*matrices.shape[:-2], 4)


@kernel
def _from_frames(
    frames: Array,  # [N, axis, 3]
    quats: Array,  # [N, 4] out
) -> None:
    for i in range(len(frames)):
        put4(quats, i, from_axes(row3(frames[i], 0), row3(frames[i], 1), row3(frames[i], 2)))


def from_rotvecs(rotvecs: ArrayLike) -> Array:
    """From axis times angle in radians."""
    vectors = np.asarray(rotvecs, float)
    half = np.linalg.norm(vectors, axis=-1, keepdims=True) / 2
    return np.concatenate([np.cos(half), vectors * np.sinc(half / np.pi) / 2], axis=-1)


def about(axis: int, degrees: ArrayLike) -> Array:
    """A rotation about the x, y or z axis, numbered from 0."""
    half = np.radians(degrees) / 2
    quats = np.zeros((*half.shape, 4))
    quats[..., 0] = np.cos(half)
    quats[..., 1 + axis] = np.sin(half)
    return quats


def from_degrees(x: ArrayLike = 0, y: ArrayLike = 0, z: ArrayLike = 0) -> Array:
    """Rotations about the fixed x, y and z axes, in that order."""
    return multiply(about(2, z), multiply(about(1, y), about(0, x)))


def between(a: Array, b: Array) -> Array:
    """The shortest rotation from direction a to direction b. Between opposites, any perpendicular axis will do."""
    a = normalized(a)
    b = normalized(b)
    scalar = 1 + dot(a, b)[..., None]
    axis = np.where(scalar < _OPPOSITE, np.cross(a, _SKEW_DIRECTION), np.cross(a, b))
    return normalized(np.concatenate([scalar, axis], axis=-1))
