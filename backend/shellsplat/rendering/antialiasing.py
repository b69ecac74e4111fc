"""Antialiased Gaussians among others that need the classic rule, as those of a GSM checkpoint do."""

from dataclasses import replace

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import dot
from shellsplat.core.gaussians import Gaussians
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import BLUR, MIN_ALPHA


def compensated(gaussians: Gaussians, camera: Camera) -> Gaussians:
    """With the opacities at which the classic rule draws, through this camera, what the antialiased rule would."""
    rotation = camera.view[:3, :3].astype(np.float32)
    points = gaussians.means @ rotation.T + camera.view[:3, 3].astype(np.float32)
    axes = rotation @ rotations.to_matrices(gaussians.quats) * gaussians.scales[:, None]
    projected = axes[:, :2]  # [N, 2, 3] how far each axis reaches across and down
    if not camera.orthographic:
        depths = np.maximum(points[:, 2:], camera.near)
        slopes = np.clip(points[:, :2] / depths, *np.reshape(camera.slope_limits(), (2, 2)).T)
        projected = (projected - slopes[..., None] * axes[:, 2:]) / depths[..., None]
    across = projected[:, 0] * camera.focal[0]
    down = projected[:, 1] * camera.focal[1]
    determinant = np.square(np.cross(across, down)).sum(axis=1)
    blurred_determinant = determinant + BLUR * (dot(across, across) + dot(down, down) + BLUR)
    opacities = gaussians.opacities * np.sqrt(determinant / blurred_determinant) + MIN_ALPHA
    return replace(gaussians, opacities=opacities.astype(np.float32))
