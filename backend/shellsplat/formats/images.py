"""Still images."""

from pathlib import Path

import numpy as np
from PIL import Image

from shellsplat.arrays import Array
from shellsplat.errors import ShellsplatError
from shellsplat.formats.files import PathLike, writing
from shellsplat.kernels import in_parallel, kernel

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".exr")
BACKDROP = np.array([0.80, 0.81, 0.83], np.float32)  # for formats that have no alpha


def to_linear(srgb: Array) -> Array:
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: Array) -> Array:
    return np.where(linear < 0.0031308, linear * 12.92, 1.055 * linear.clip(0) ** (1 / 2.4) - 0.055)


def to_linear_premultiplied(rgba: Array) -> Array:
    """As EXR files and Blender's render results hold colour."""
    covered, converted = rgba[..., 3] > 0, np.zeros_like(rgba)
    pixels = rgba[covered]
    pixels[:, :3] = to_linear(pixels[:, :3]) * pixels[:, 3:]
    converted[covered] = pixels
    return converted


def flattened(rgba: Array) -> Array:
    """8-bit RGB over the backdrop."""
    rgb = np.empty((*rgba.shape[:2], 3), np.uint8)
    in_parallel(_flatten, len(rgba), np.ascontiguousarray(rgba, np.float32), BACKDROP, rgb)
    return rgb


@kernel
def _flatten(start: int, stop: int, rgba: Array, backdrop: Array, rgb: Array) -> None:
    for y in range(start, stop):
        for x in range(rgba.shape[1]):
            for c in range(3):
                value = backdrop[c] + rgba[y, x, 3] * (rgba[y, x, c] - backdrop[c])
                rgb[y, x, c] = min(max(int(value * np.float32(255) + np.float32(0.5)), 0), 255)


def write_image(path: PathLike, rgba: Array, opaque: bool = False) -> None:
    """`rgba` is what `render` returns. JPEGs, and all with `opaque`, get a light grey backdrop."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ShellsplatError(f"cannot write {path}: an image's name ends in {', '.join(SUFFIXES)}")
    with writing(path) as partial:
        if suffix == ".exr":
            import OpenEXR

            header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
            partial.touch()  # so that a folder that cannot be written to is reported as such
            OpenEXR.File(header, {"RGBA": to_linear_premultiplied(rgba).astype(np.float16)}).write(str(partial))
        elif opaque or suffix in (".jpg", ".jpeg"):
            Image.fromarray(flattened(rgba)).save(partial, quality=92, subsampling=0, compress_level=2)
        else:
            Image.fromarray((rgba.clip(0, 1) * 255 + 0.5).astype(np.uint8)).save(partial, quality=92, compress_level=2)
