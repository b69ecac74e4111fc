"""Between sRGB and linear light, and between straight, premultiplied and flattened pictures."""

from collections.abc import Sequence

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import in_parallel, kernel

BACKDROP = np.array([0.80, 0.81, 0.83], np.float32)  # for formats that have no alpha
_SRGB_OFFSET = 0.055
_SRGB_SCALE = 1.055
_SRGB_GAMMA = 2.4


def to_linear(srgb: Array) -> Array:
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + _SRGB_OFFSET) / _SRGB_SCALE) ** _SRGB_GAMMA)


def to_srgb(linear: Array) -> Array:
    curved = _SRGB_SCALE * linear.clip(0) ** (1 / _SRGB_GAMMA) - _SRGB_OFFSET
    return np.where(linear < 0.0031308, linear * 12.92, curved)


_CURVE_STEPS = 1024
_LINEAR_CURVE = to_linear(np.arange(_CURVE_STEPS + 2, dtype=np.float32) / _CURVE_STEPS)  # with one step past white


def to_linear_premultiplied(rgba: Array, behind: Sequence[float] = (0, 0, 0, 0)) -> Array:
    """As EXR files and Blender's render results hold colour, over a colour `behind` that is held so too."""
    converted = np.empty(rgba.shape, np.float32)
    source = np.asarray(rgba, np.float32)
    in_parallel(_premultiply, len(rgba), source, np.array(behind, np.float32), _LINEAR_CURVE, converted)
    return converted


@kernel
def _premultiply(
    start: int,
    stop: int,
    rgba: Array,  # [height, width, 4] sRGB, straight
    behind: Array,  # [4]
    curve: Array,  # [_CURVE_STEPS + 2]
    converted: Array,  # [height, width, 4] out
) -> None:
    for y in range(start, stop):
        for x in range(rgba.shape[1]):
            alpha = rgba[y, x, 3]
            converted[y, x, 3] = alpha + (1 - alpha) * behind[3]
            for channel in range(3):
                converted[y, x, channel] = (1 - alpha) * behind[channel]
                value = rgba[y, x, channel]
                if value > 1:  # brighter than white, where the curve's table ends
                    converted[y, x, channel] += alpha * ((value + _SRGB_OFFSET) / _SRGB_SCALE) ** _SRGB_GAMMA
                elif alpha > 0 and value > 0:
                    position = value * _CURVE_STEPS
                    step = int(position)
                    linear = curve[step] + (position - step) * (curve[step + 1] - curve[step])
                    converted[y, x, channel] += alpha * linear


def flattened(rgba: Array, backdrop: Array = BACKDROP) -> Array:
    """8-bit RGB over the backdrop."""
    rgb = np.empty((*rgba.shape[:2], 3), np.uint8)
    in_parallel(_flatten, len(rgba), np.ascontiguousarray(rgba, np.float32), backdrop.astype(np.float32), rgb)
    return rgb


@kernel
def _flatten(
    start: int,
    stop: int,
    rgba: Array,  # [height, width, 4] straight
    backdrop: Array,  # [3]
    rgb: Array,  # [height, width, 3] uint8, out
) -> None:
    for y in range(start, stop):
        for x in range(rgba.shape[1]):
            for channel in range(3):
                value = backdrop[channel] + rgba[y, x, 3] * (rgba[y, x, channel] - backdrop[channel])
                rgb[y, x, channel] = min(max(int(value * np.float32(255) + np.float32(0.5)), 0), 255)


def premultiplied(rgba: Array) -> Array:
    return np.dstack([rgba[..., :3] * rgba[..., 3:], rgba[..., 3]])


def straight(rgba: Array) -> Array:
    return np.dstack([rgba[..., :3] / np.maximum(rgba[..., 3:], 1e-6), rgba[..., 3]])
