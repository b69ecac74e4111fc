"""Render passes of Gaussians in world space: lit colour, depth and normals. The top row comes first."""

from dataclasses import dataclass, replace

import numpy as np

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.harmonics import without_bands
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.lighting import Lighting, facing_normals, lit
from shellsplat.rendering.view_colors import seen_by

NO_DEPTH = np.float32(1e10)  # as Cycles marks the background
_MIN_DEPTH_ALPHA = 0.5
_MIN_NORMAL_ALPHA = 0.01


@dataclass(frozen=True, eq=False)
class RenderSettings:
    camera: Camera
    lighting: Lighting | None = None  # without it, colours are drawn as they are
    device: str = "auto"
    antialiased: bool = True


def color_pass(gaussians: Gaussians, settings: RenderSettings) -> Frame:
    if not settings.lighting:
        return _rasterized(gaussians, settings)
    gaussians = seen_by(gaussians, settings.camera)
    colors = lit(gaussians, facing_normals(gaussians, settings.camera), settings.lighting).colors
    brightest = colors.max(initial=1)  # rasterisers stop at white, so they blend dimmed colours
    frame = _rasterized(replace(gaussians, colors=colors / brightest), settings)
    frame.rgba[..., :3] *= brightest
    return frame


def depth_pass(frame: Frame) -> Array:
    """[height, width]: the distance along the view axis where a pixel is mostly covered, and elsewhere NO_DEPTH."""
    return np.where(frame.rgba[..., 3] > _MIN_DEPTH_ALPHA, frame.depth, NO_DEPTH)


def normal_pass(gaussians: Gaussians, settings: RenderSettings) -> Array:
    """[height, width, 3]: unit normals in world space, and zero where nothing is drawn."""
    as_colors = facing_normals(gaussians, settings.camera) / 2 + 0.5
    plain = replace(gaussians, colors=as_colors, attributes=without_bands(gaussians.attributes))
    rgba = _rasterized(plain, settings).rgba
    return normalized(rgba[..., :3] - 0.5) * (rgba[..., 3:] > _MIN_NORMAL_ALPHA)


def _rasterized(gaussians: Gaussians, settings: RenderSettings) -> Frame:
    return choose(settings.device).rasterize(gaussians, settings.camera, settings.antialiased)
