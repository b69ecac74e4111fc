"""Measures of pictures, taken on the figure's pixels only."""

import numpy as np
from scipy import ndimage

from shellsplat.core.arrays import Array
from shellsplat.core.colors import premultiplied

_GRAY = 0.5
_COVERED = 0.5  # alpha, over which a pixel is the figure's
_OPAQUE = 0.9


def squared_error(a: Array, b: Array) -> float:
    """Between two premultiplied pictures over mid grey, on the pixels that either covers by more than half."""
    difference = (a - b)[np.maximum(a[..., 3], b[..., 3]) > _COVERED]
    return float(np.square(difference[:, :3] - _GRAY * difference[:, 3:]).mean())


def decibels(squared_errors: float | list[float]) -> float:
    """The PSNR of the mean error."""
    return float(-10 * np.log10(max(float(np.mean(squared_errors)), 1e-12)))


def psnr(a: Array, b: Array) -> float:
    """Between two pictures as `render` returns them."""
    return decibels(squared_error(premultiplied(a), premultiplied(b)))


def hole_share(rgba: Array) -> float:
    """The share of pixels inside the silhouette whose alpha is under 0.9.

    The silhouette is alpha over 0.5 with gaps of up to two pixels closed, less the two pixels of its soft edge.
    """
    inside = ndimage.binary_erosion(ndimage.binary_closing(rgba[..., 3] > _COVERED), iterations=2)
    return float((rgba[..., 3][inside] < _OPAQUE).mean())
