"""Finds the transform that was applied to known points, although some of them were also moved by hand."""

import numpy as np

from .clouds import Array

TOLERANCE = 2e-5  # metres within which a point counts as unmoved
_TRIALS = 200
_LEAST_AGREEMENT = 8  # points; any four agree with some transform
_LEAST_THICKNESS = 1e-3  # metres; a thinner set of points lies in a plane, and does not fix a transform


def transformed(matrix: Array, points: Array) -> Array:
    """`points` [N, 3] under a `matrix` [..., 4, 4]."""
    return points @ matrix[..., :3, :3].swapaxes(-1, -2) + matrix[..., None, :3, 3]


def orthogonal_part(matrix: Array) -> Array:
    """The rotation or reflection [3, 3] that is nearest to a matrix."""
    left, _, right = np.linalg.svd(matrix[:3, :3])
    return left @ right


def agrees(matrix: Array, before: Array, after: Array) -> Array:
    """Which of the points `before` [N, 3] a `matrix` [..., 4, 4] takes to `after`, as [..., N]."""
    size = max(float(np.ptp(after, axis=0).max()), 1e-6)
    rounding = 4 * np.finfo(np.float32).eps * np.abs(after).max()  # Blender stores single precision
    return np.linalg.norm(transformed(matrix, before) - after, axis=-1) < TOLERANCE * size + rounding


def recover(before: Array, after: Array, likely: Array) -> Array | None:
    """The matrix that takes the most points from `before` [N, 3] to `after`, or None if too few agree on one.

    The `likely` matrix stands as long as it explains points that fix a transform, however many others have moved.
    """
    if not _is_solid(before):
        return None
    if _is_solid(before[agrees(likely, before, after)]):
        return likely
    samples = np.random.default_rng(0).random((_TRIALS, len(before))).argsort(axis=1)[:, :4]
    inliers = max(agrees(_least_squares(before[samples], after[samples]), before, after), key=np.count_nonzero)
    if inliers.sum() < _LEAST_AGREEMENT or not _is_solid(before[inliers]):
        return None
    matrix = _least_squares(before[inliers], after[inliers])
    return matrix if np.linalg.matrix_rank(matrix[:3, :3]) == 3 else None


def _least_squares(before: Array, after: Array) -> Array:
    homogeneous = np.concatenate([before, np.ones_like(before[..., :1])], axis=-1)
    matrix = np.zeros((*before.shape[:-2], 4, 4))
    matrix[..., :3, :] = (np.linalg.pinv(homogeneous) @ after).swapaxes(-1, -2)
    matrix[..., 3, 3] = 1
    return matrix


def _is_solid(points: Array) -> bool:
    return len(points) >= 4 and np.linalg.matrix_rank(points - points.mean(axis=0), _LEAST_THICKNESS) == 3
