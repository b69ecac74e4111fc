"""Placing Gaussians in a world."""

import numpy as np

from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import Array, normalized
from shellsplat.core.gaussians import Gaussians

_SIMILARITY_TOLERANCE = 1e-4


def transformed(gaussians: Gaussians, matrix: Array) -> Gaussians:
    """Moved by any affine 4x4 matrix, mirrors and uneven scales included. Normals and harmonics go along."""
    linear = matrix[:3, :3].astype(np.float32)
    means = gaussians.means @ linear.T + matrix[:3, 3].astype(np.float32)
    left, sizes, right = np.linalg.svd(linear)
    is_mirror = np.linalg.det(left @ right) < 0
    # A Gaussian's shape is its own mirror image through its centre, which leaves a rotation.
    turn = rotations.from_matrices(-left @ right if is_mirror else left @ right)
    quats = gaussians.quats @ rotations.left_matrix(turn)
    attributes = dict(gaussians.attributes)
    if is_mirror:
        attributes |= harmonics.inverted(attributes)
    if "normal" in attributes:
        attributes["normal"] = normalized(attributes["normal"] @ np.linalg.pinv(linear))
    if np.ptp(sizes) <= _SIMILARITY_TOLERANCE * sizes[0]:
        scales = gaussians.scales * sizes.mean()
        return Gaussians(means, quats, scales, gaussians.opacities, gaussians.colors, attributes)
    scaled_axes = linear @ rotations.to_matrices(gaussians.quats) * gaussians.scales[:, None]
    axes, scales, _ = np.linalg.svd(scaled_axes)
    axes[..., 2] = np.cross(axes[..., 0], axes[..., 1])  # right-handed
    stretched = rotations.from_matrices(axes)
    attributes |= harmonics.reframed(attributes, rotations.multiply(rotations.inverse(quats), stretched))
    return Gaussians(means, stretched, scales, gaussians.opacities, gaussians.colors, attributes)
