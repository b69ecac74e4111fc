"""Placing Gaussians in a world."""

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians

_SIMILARITY_TOLERANCE = 1e-4


def transformed(gaussians: Gaussians, matrix: Array) -> Gaussians:
    """Moved by any affine 4x4 matrix, mirrors and uneven scales included. Further attributes are left out."""
    linear = matrix[:3, :3].astype(np.float32)
    means = gaussians.means @ linear.T + matrix[:3, 3].astype(np.float32)
    size = np.cbrt(np.linalg.det(linear))
    if size and np.allclose(linear.T @ linear / size**2, np.eye(3), atol=_SIMILARITY_TOLERANCE):
        # A Gaussian is its own mirror image through its centre, so a negative size needs no more than that.
        quats = gaussians.quats @ rotations.left_matrix(rotations.from_matrices(linear / size))
        return Gaussians(means, quats, gaussians.scales * abs(size), gaussians.opacities, gaussians.colors)
    scaled_axes = linear @ rotations.to_matrices(gaussians.quats) * gaussians.scales[:, None]
    axes, scales, _ = np.linalg.svd(scaled_axes)
    axes[..., 2] = np.cross(axes[..., 0], axes[..., 1])  # right-handed
    return Gaussians(means, rotations.from_matrices(axes), scales, gaussians.opacities, gaussians.colors)
