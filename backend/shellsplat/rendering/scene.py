"""Scenes: several sets of Gaussians placed in a world, optionally lit, drawn into render passes."""

from dataclasses import dataclass, replace

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.colors import to_linear, to_srgb
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import kernel
from shellsplat.core.vectors import axes, from_axes, put3, put4, row3, row4
from shellsplat.rendering.camera import Camera


@dataclass(frozen=True, eq=False)
class Lighting:
    """Linear RGB, in Blender's units."""

    ambient: Array  # [3] radiance of the sky
    directions: Array  # [L, 3] towards each sun
    strengths: Array  # [L, 3] irradiance


def transformed(gaussians: Gaussians, matrix: Array) -> Gaussians:
    """Moved by any affine 4x4 matrix, mirrors and uneven scales included."""
    linear = matrix[:3, :3].astype(np.float32)
    means, size = gaussians.means @ linear.T + matrix[:3, 3].astype(np.float32), np.cbrt(np.linalg.det(linear))
    if size and np.allclose(linear.T @ linear / size**2, np.eye(3), atol=1e-4):
        # A Gaussian is its own mirror image through its centre, so a negative size needs no more than that.
        turn = _quats((linear / size).T[None].copy())[0]
        quats = gaussians.quats @ rotations.multiply(turn, np.eye(4, dtype=np.float32))
        return replace(gaussians, means=means, quats=quats, scales=gaussians.scales * abs(size))
    spans = linear @ rotations.to_matrices(gaussians.quats) * gaussians.scales[:, None]
    directions, scales, _ = np.linalg.svd(spans)
    directions[..., 2] = np.cross(directions[..., 0], directions[..., 1])
    return replace(gaussians, means=means, quats=_quats(directions.mT.copy()), scales=scales)


def facing_normals(gaussians: Gaussians, camera: Camera) -> Array:
    """Each Gaussian's thinnest axis, on the side that the camera sees."""
    rotation, shift = camera.view[:3, :3].astype(np.float32), camera.view[:3, 3].astype(np.float32)
    away = rotation[2] if camera.orthographic else gaussians.means + shift @ rotation
    normals = _thinnest(gaussians.quats, gaussians.scales)
    return np.where(dot(normals, away)[:, None] > 0, -normals, normals)


def lit(gaussians: Gaussians, normals: Array, lighting: Lighting) -> Gaussians:
    """Diffuse light, without cast shadows."""
    light = lighting.ambient + (normals @ normalized(lighting.directions).T).clip(0) @ lighting.strengths / np.pi
    return replace(gaussians, colors=to_srgb(to_linear(gaussians.colors) * light.astype(np.float32)))


@kernel
def _quats(frames: Array) -> Array:
    """From each frame's three axes, [N, axis, 3]."""
    quats = np.empty((len(frames), 4), np.float32)
    for i in range(len(frames)):
        put4(quats, i, from_axes(row3(frames[i], 0), row3(frames[i], 1), row3(frames[i], 2)))
    return quats


@kernel
def _thinnest(quats: Array, scales: Array) -> Array:
    normals = np.empty_like(scales)
    for i in range(len(quats)):
        (a, b, c), (x, y, z) = row3(scales, i), axes(row4(quats, i))
        put3(normals, i, z if c <= min(a, b) else y if b <= a else x)
    return normals
