"""Still images."""

import io
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from shellsplat.core.arrays import Array
from shellsplat.core.colors import BACKDROP, flattened, to_linear, to_linear_premultiplied
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import MAX_IMAGE_SIDE, PathLike, library_errors
from shellsplat.core.writing import write_bytes

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
SUFFIXES = (*_FORMATS, ".exr")
_READABLE = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "TGA")
_QUALITY = 92  # of JPEG and WebP
_PNG_COMPRESSION = 2  # of 9; higher levels are much slower, for little gain
_16_TO_8_BITS = 257


def read_image(file: Path | BinaryIO) -> Image.Image:
    """Turned as its EXIF data says, with 8 bits a channel."""
    with library_errors():
        try:
            with Image.open(file, formats=_READABLE) as opened:
                if max(opened.size) > MAX_IMAGE_SIDE:
                    raise Image.DecompressionBombError
                image = ImageOps.exif_transpose(opened)
        except UnidentifiedImageError as error:
            raise ValueError(f"it is not one of {', '.join(_READABLE)}") from error
        except Image.DecompressionBombError as error:
            raise ValueError(f"it has a side of more than {MAX_IMAGE_SIDE} pixels") from error
    return image.point(lambda value: value / _16_TO_8_BITS).convert("L") if image.mode == "I;16" else image


def write_image(path: PathLike, rgba: Array, backdrop: Array | None = None) -> None:
    """`rgba` is what `render` returns, and `backdrop` an sRGB colour. JPEGs without one get a light grey."""
    check_image_name(path)
    suffix = Path(path).suffix.lower()
    content = io.BytesIO()  # the encoders' own writing does not always notice a full disk
    if suffix == ".exr":
        _encode_exr(content, rgba, backdrop)
    else:
        _encode_8_bit(content, _FORMATS[suffix], rgba, backdrop)
    write_bytes(path, content.getvalue())


def check_image_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise ShellsplatError(f"cannot write {path}: an image's name ends in {', '.join(SUFFIXES)}")


def _encode_exr(content: BinaryIO, rgba: Array, backdrop: Array | None) -> None:
    import OpenEXR

    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    behind = (0, 0, 0, 0) if backdrop is None else (*to_linear(np.asarray(backdrop)), 1)
    pixels = to_linear_premultiplied(rgba, behind).clip(None, np.finfo(np.float16).max)
    OpenEXR.File(header, {"RGBA": pixels.astype(np.float16)}).write(content)


def _encode_8_bit(content: BinaryIO, kind: str, rgba: Array, backdrop: Array | None) -> None:
    if backdrop is not None or kind == "JPEG":
        pixels = flattened(rgba, BACKDROP if backdrop is None else np.asarray(backdrop))
    else:
        pixels = (rgba.clip(0, 1) * 255 + 0.5).astype(np.uint8)
    Image.fromarray(pixels).save(content, kind, quality=_QUALITY, subsampling=0, compress_level=_PNG_COMPRESSION)
