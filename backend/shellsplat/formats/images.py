"""Still images."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from shellsplat.arrays import Array
from shellsplat.errors import ShellsplatError
from shellsplat.formats.files import PathLike, writing
from shellsplat.kernels import in_parallel, kernel
from shellsplat.render.camera import MAX_SIDE

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".exr")
_READABLE = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "TGA")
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


def read_image(file: Path | BinaryIO) -> Image.Image:
    """Turned as its EXIF data says, with 8 bits a channel."""
    try:
        with Image.open(file, formats=_READABLE) as opened:
            if max(opened.size) > MAX_SIDE:
                raise ValueError(f"it has a side of more than {MAX_SIDE} pixels")
            image = ImageOps.exif_transpose(opened)
    except UnidentifiedImageError as error:
        raise ValueError(f"it is not one of {', '.join(_READABLE)}") from error
    except (SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(error) from error
    return image.point(lambda value: value / 257).convert("L") if image.mode == "I;16" else image


def write_image(path: PathLike, rgba: Array, backdrop: Array | None = None) -> None:
    """`rgba` is what `render` returns, and `backdrop` an sRGB colour. JPEGs without one get a light grey."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ShellsplatError(f"cannot write {path}: an image's name ends in {', '.join(SUFFIXES)}")
    with writing(path) as partial:
        if suffix == ".exr":
            import OpenEXR

            header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
            partial.touch()  # so that a folder that cannot be written to is reported as such
            behind = (0, 0, 0, 0) if backdrop is None else (*to_linear(np.asarray(backdrop)), 1)
            OpenEXR.File(header, {"RGBA": to_linear_premultiplied(rgba, behind).astype(np.float16)}).write(str(partial))
        elif backdrop is not None or suffix in (".jpg", ".jpeg"):
            rgb = flattened(rgba, BACKDROP if backdrop is None else np.asarray(backdrop))
            Image.fromarray(rgb).save(partial, quality=92, subsampling=0, compress_level=2)
        else:
            Image.fromarray((rgba.clip(0, 1) * 255 + 0.5).astype(np.uint8)).save(partial, quality=92, compress_level=2)
