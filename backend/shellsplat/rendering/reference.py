"""The definition of a picture: a slow, plain rasteriser that the fast ones are tested against."""

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.gaussians import Gaussians
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import BLUR, MAX_ALPHA, MIN_ALPHA, Frame


def rasterize(gaussians: Gaussians, camera: Camera, antialiased: bool = True) -> Frame:
    """In double precision, so that finite differences of it can check gradients."""
    width, height = camera.size
    points = gaussians.means @ camera.view[:3, :3].T + camera.view[:3, 3]
    spans = camera.view[:3, :3] @ rotations.to_matrices(gaussians.quats) * gaussians.scales[:, None]
    limits = np.reshape(camera.slope_limits(), (2, 2))
    total, clear = np.zeros((height, width, 4)), np.ones((height, width))
    for i in np.argsort(points[:, 2], kind="stable"):
        xy, z = points[i, :2], points[i, 2]
        if not camera.near <= z <= camera.far:
            continue
        if camera.orthographic:
            center, jacobian = xy, np.eye(2, 3)
        else:
            center, jacobian = xy / z, np.column_stack([np.eye(2), -np.clip(xy / z, *limits.T)]) / z
        center = center * camera.focal + camera.center
        span = np.diag(camera.focal) @ jacobian @ spans[i]
        sharp = span @ span.T
        covariance = sharp + BLUR * np.eye(2)
        opacity = gaussians.opacities[i]
        if antialiased:
            # Make up for the blur, and for the tail that is cut off below, or a distant face would fade away.
            opacity = opacity * np.sqrt(max(np.linalg.det(sharp), 0) / np.linalg.det(covariance)) + MIN_ALPHA
        reach = 3.5 * np.sqrt(np.diag(covariance))
        (x0, y0), (x1, y1) = np.clip([center - reach, center + reach + 1], 0, camera.size).astype(int)
        away = np.stack(np.meshgrid(np.arange(x0, x1), np.arange(y0, y1)), axis=-1) + 0.5 - center
        alpha = np.minimum(opacity * np.exp(-0.5 * (away @ np.linalg.inv(covariance) * away).sum(-1)), MAX_ALPHA)
        alpha[alpha < MIN_ALPHA] = 0
        total[y0:y1, x0:x1] += (clear[y0:y1, x0:x1] * alpha)[..., None] * (*gaussians.colors[i], z)
        clear[y0:y1, x0:x1] *= 1 - alpha
    mean = total / np.maximum(1 - clear, 1e-12)[..., None]
    return Frame(np.dstack([mean[..., :3], 1 - clear]), mean[..., 3])
