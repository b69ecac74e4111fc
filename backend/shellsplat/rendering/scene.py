"""Placing Gaussians in a world."""

from dataclasses import replace

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians

_SIMILARITY_TOLERANCE = 1e-4


def transformed(gaussians: Gaussians, matrix: Array) -> Gaussians:
    """Moved by any affine 4x4 matrix, mirrors and uneven scales included."""
    linear = matrix[:3, :3].astype(np.float32)
    means = gaussians.means @ linear.T + matrix[:3, 3].astype(np.float32)
    size = np.cbrt(np.linalg.det(linear))
    if size and np.allclose(linear.T @ linear / size**2, np.eye(3), atol=_SIMILARITY_TOLERANCE):
        # A Gaussian is its own mirror image through its centre, so a negative size needs no more than that.
        quats = gaussians.quats @ rotations.left_matrix(rotations.from_matrices(linear / size))
        return replace(gaussians, means=means, quats=quats, scales=gaussians.scales * abs(size))
    scaled_axes = linear @ rotations.to_matrices(gaussians.quats) * gaussians.scales[:, None]
    axes, scales, _ = np.linalg.svd(scaled_axes)
    axes[..., 2] = np.cross(axes[..., 0], axes[..., 1])  # right-handed
    return replace(gaussians, means=means, quats=rotations.from_matrices(axes), scales=scales)
