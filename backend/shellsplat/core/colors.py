"""Between sRGB and linear light, and between straight, premultiplied and flattened pictures."""

from collections.abc import Sequence

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import in_parallel, kernel

BACKDROP = np.array([0.80, 0.81, 0.83], np.float32)  # for formats that have no alpha


def to_linear(srgb: Array) -> Array:
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: Array) -> Array:
    return np.where(linear < 0.0031308, linear * 12.92, 1.055 * linear.clip(0) ** (1 / 2.4) - 0.055)


_LINEAR = to_linear(np.arange(1026, dtype=np.float32) / 1024)


def to_linear_premultiplied(rgba: Array, behind: Sequence[float] = (0, 0, 0, 0)) -> Array:
    """As EXR files and Blender's render results hold colour, over a colour `behind` that is held so too."""
    converted = np.empty(rgba.shape, np.float32)
    in_parallel(_premultiply, len(rgba), np.asarray(rgba, np.float32), np.array(behind, np.float32), _LINEAR, converted)
    return converted


@kernel
def _premultiply(start: int, stop: int, rgba: Array, behind: Array, curve: Array, converted: Array) -> None:
    for y in range(start, stop):
        for x in range(rgba.shape[1]):
            alpha = rgba[y, x, 3]
            converted[y, x, 3] = alpha + (1 - alpha) * behind[3]
            for c in range(3):
                converted[y, x, c] = (1 - alpha) * behind[c]
                if alpha > 0 and rgba[y, x, c] > 0:
                    place = min(rgba[y, x, c], 1) * 1024
                    low, high = curve[int(place)], curve[int(place) + 1]
                    converted[y, x, c] += alpha * (low + (place - int(place)) * (high - low))


def flattened(rgba: Array, backdrop: Array = BACKDROP) -> Array:
    """8-bit RGB over the backdrop."""
    rgb = np.empty((*rgba.shape[:2], 3), np.uint8)
    in_parallel(_flatten, len(rgba), np.ascontiguousarray(rgba, np.float32), backdrop.astype(np.float32), rgb)
    return rgb


@kernel
def _flatten(start: int, stop: int, rgba: Array, backdrop: Array, rgb: Array) -> None:
    for y in range(start, stop):
        for x in range(rgba.shape[1]):
            for c in range(3):
                value = backdrop[c] + rgba[y, x, 3] * (rgba[y, x, c] - backdrop[c])
                rgb[y, x, c] = min(max(int(value * np.float32(255) + np.float32(0.5)), 0), 255)


def premultiplied(rgba: Array) -> Array:
    return np.dstack([rgba[..., :3] * rgba[..., 3:], rgba[..., 3]])


def straight(rgba: Array) -> Array:
    return np.dstack([rgba[..., :3] / np.maximum(rgba[..., 3:], 1e-6), rgba[..., 3]])
