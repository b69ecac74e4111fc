"""A texture at every halving of its size, for kernels to look up."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline
from shellsplat.formats.textured_mesh import Texture, Wrap

WHITE = Texture(np.full((1, 1, 4), 255, np.uint8))
_CLAMP = int(Wrap.CLAMP)
_MIRROR = int(Wrap.MIRROR)
_FARTHEST = 1e9  # texels


class Pyramid(NamedTuple):
    texels: Array  # [T, 4] uint8: the rows of every level, the finest first
    levels: Array  # [L, 3] where each starts, its width and its height
    wraps: Array  # [2]
    is_blocky: bool
    is_opaque: bool


def pyramid_levels(pixels: Array, is_opaque: bool) -> tuple[Array, Array]:
    """A pyramid's `texels` and `levels`. Unless it is opaque, colours are averaged by their alpha."""
    height, width = pixels.shape[:2]
    mode = "RGBX" if is_opaque else "RGBA"
    image = Image.frombuffer(mode, (width, height), np.ascontiguousarray(pixels), "raw", mode, 0, 1)
    arrays = [pixels]
    while max(image.size) > 1:
        if image.width % 2 or image.height % 2:
            image = image.resize((max(image.width // 2, 1), max(image.height // 2, 1)), Image.Resampling.BOX)
        else:
            image = image.reduce(2)
        arrays.append(np.asarray(image))
    sizes = np.array([array.shape[1::-1] for array in arrays])
    counts = sizes.prod(axis=1)
    return np.concatenate([array.reshape(-1, 4) for array in arrays]), np.column_stack(
        [counts.cumsum() - counts, sizes]
    )


@inline
def _wrapped(index: int, size: int, wrap: int) -> int:
    if 0 <= index < size:
        return index
    if wrap == _CLAMP:
        return min(max(index, 0), size - 1)
    if wrap == _MIRROR and index // size % 2:
        return size - 1 - index % size
    return index % size


@inline
def look_up(pyramid: Pyramid, level: int, u: float, v: float) -> tuple[float, float, float, float]:
    """Bilinear RGBA from 0 to 1, premultiplied."""
    start = pyramid.levels[level, 0]
    width = pyramid.levels[level, 1]
    height = pyramid.levels[level, 2]
    x = min(max(u * width - 0.5, -_FARTHEST), _FARTHEST)
    y = min(max(v * height - 0.5, -_FARTHEST), _FARTHEST)
    if pyramid.is_blocky and level == 0:
        x = float(math.floor(x + 0.5))
        y = float(math.floor(y + 0.5))
    column = math.floor(x)
    row = math.floor(y)
    red = 0.0
    green = 0.0
    blue = 0.0
    alpha = 0.0
    for down in range(2):
        first = start + width * _wrapped(row + down, height, pyramid.wraps[1])
        for right in range(2):
            texel = np.uint64(first + _wrapped(column + right, width, pyramid.wraps[0]))
            share = (1 - abs(column + right - x)) * (1 - abs(row + down - y))
            if not pyramid.is_opaque:
                share *= pyramid.texels[texel, 3] / 255
            red += share * pyramid.texels[texel, 0]
            green += share * pyramid.texels[texel, 1]
            blue += share * pyramid.texels[texel, 2]
            alpha += share
    return red / 255, green / 255, blue / 255, alpha
