"""The definition of a picture: a slow, plain rasteriser that the fast ones are tested against."""

import numpy as np

from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import Array, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import BLUR, MAX_ALPHA, MIN_ALPHA, Frame

_REACH = 3.5  # standard deviations, beyond which any alpha is under MIN_ALPHA


def rasterize(gaussians: Gaussians, camera: Camera, antialiased: bool = True) -> Frame:
    """In double precision, so that finite differences of it can check gradients."""
    width, height = camera.size
    points = gaussians.means @ camera.view[:3, :3].T + camera.view[:3, 3]
    scaled_axes = camera.view[:3, :3] @ rotations.to_matrices(gaussians.quats) * gaussians.scales[:, None]
    limits = np.reshape(camera.slope_limits(), (2, 2))
    colors = _colors(gaussians, camera)
    uncompensated = gaussians.attributes.get("uncompensated", gaussians.default("uncompensated"))
    sums = np.zeros((height, width, 4))  # of colour and depth
    transmittance = np.ones((height, width))
    for i in np.argsort(points[:, 2], kind="stable"):
        xy = points[i, :2]
        z = points[i, 2]
        if not camera.near <= z <= camera.far:
            continue
        if camera.orthographic:
            center = xy
            jacobian = np.eye(2, 3)
        else:
            center = xy / z
            jacobian = np.column_stack([np.eye(2), -np.clip(xy / z, *limits.T)]) / z
        center = center * camera.focal + camera.center
        projected_axes = np.diag(camera.focal) @ jacobian @ scaled_axes[i]
        covariance = projected_axes @ projected_axes.T
        blurred = covariance + BLUR * np.eye(2)
        opacity = gaussians.opacities[i]
        if antialiased and not uncompensated[i]:
            # Make up for the blur, and for the tail that is cut off below, or a distant face would fade away.
            opacity = opacity * np.sqrt(max(np.linalg.det(covariance), 0) / np.linalg.det(blurred)) + MIN_ALPHA
        radii = _REACH * np.sqrt(np.diag(blurred))
        (left, top), (right, bottom) = np.clip([center - radii, center + radii + 1], 0, camera.size).astype(int)
        offsets = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), axis=-1) + 0.5 - center
        alpha = np.minimum(opacity * np.exp(-0.5 * (offsets @ np.linalg.inv(blurred) * offsets).sum(-1)), MAX_ALPHA)
        alpha[alpha < MIN_ALPHA] = 0
        box = np.s_[top:bottom, left:right]
        sums[box] += (transmittance[box] * alpha)[..., None] * (*colors[i], z)
        transmittance[box] *= 1 - alpha
    means = sums / np.maximum(1 - transmittance, 1e-12)[..., None]
    return Frame(np.dstack([means[..., :3].clip(None, 1), 1 - transmittance]), means[..., 3])


def _colors(gaussians: Gaussians, camera: Camera) -> Array:
    """[N, 3] with what their harmonics add along the line of sight."""
    if not harmonics.degree(gaussians.attributes):
        return gaussians.colors
    directions = rotations.rotate(rotations.inverse(gaussians.quats), normalized(camera.directions(gaussians.means)))
    coefficients = harmonics.unpacked(gaussians.attributes)
    values = np.array(harmonics.basis.py_func(directions.T))[: coefficients.shape[1]]
    return (gaussians.colors + np.einsum("kn,nkc->nc", values, coefficients)).clip(0)
