"""Diffuse lighting of Gaussians by a sky and suns."""

from dataclasses import dataclass, replace

import numpy as np

from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.colors import to_linear, to_srgb
from shellsplat.core.gaussians import Gaussians, normals_or
from shellsplat.core.kernels import kernel
from shellsplat.core.vectors import axes, put3, row3, row4
from shellsplat.rendering.camera import Camera

_LEAST_OCCLUSION = 0.1  # under which an 8-bit colour says too little about its albedo


@dataclass(frozen=True, eq=False)
class Lighting:
    """Linear RGB, in Blender's units."""

    ambient: Array  # [3] radiance of the sky
    directions: Array  # [L, 3] towards each sun
    strengths: Array  # [L, 3] irradiance


def facing_normals(gaussians: Gaussians, camera: Camera) -> Array:
    """Each Gaussian's `normal`, or else its thinnest axis, on the side that the camera sees."""
    thinnest = _thinnest_axes(gaussians.quats, gaussians.scales)
    faces_away = dot(thinnest, camera.directions(gaussians.means)) > 0
    return normals_or(gaussians, np.where(faces_away[:, None], -thinnest, thinnest))


def lit(gaussians: Gaussians, normals: Array, lighting: Lighting) -> Gaussians:
    """Lambertian shading, without cast shadows. Colours may come out brighter than white.

    Baked `occlusion` is the share of the sky that a Gaussian sees, so it dims the sky's light and not the suns'.
    """
    occlusion = gaussians.attributes.get("occlusion", gaussians.default("occlusion"))
    albedo = np.minimum(gaussians.colors / np.maximum(occlusion, _LEAST_OCCLUSION)[:, None], 1)
    cosines = (normals @ normalized(lighting.directions).T).clip(0)
    from_suns = to_linear(albedo) * (cosines @ lighting.strengths / np.pi)
    from_sky = to_linear(gaussians.colors) * lighting.ambient
    return replace(gaussians, colors=to_srgb((from_suns + from_sky).astype(np.float32)))


@kernel
def _thinnest_axes(
    quats: Array,  # [N, 4]
    scales: Array,  # [N, 3]
) -> Array:  # [N, 3]
    normals = np.empty_like(scales)
    for i in range(len(quats)):
        scale_x, scale_y, scale_z = row3(scales, i)
        axis_x, axis_y, axis_z = axes(row4(quats, i))
        if scale_z <= min(scale_x, scale_y):
            put3(normals, i, axis_z)
        else:
            put3(normals, i, axis_y if scale_y <= scale_x else axis_x)
    return normals
