"""Still images."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from shellsplat.arrays import Array
from shellsplat.errors import ShellsplatError
from shellsplat.files import PathLike, writing
from shellsplat.render.camera import MAX_SIDE
from shellsplat.render.colors import BACKDROP, flattened, to_linear, to_linear_premultiplied

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".exr")
_READABLE = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "TGA")


def read_image(file: Path | BinaryIO) -> Image.Image:
    """Turned as its EXIF data says, with 8 bits a channel."""
    try:
        with Image.open(file, formats=_READABLE) as opened:
            if max(opened.size) > MAX_SIDE:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(opened)
    except UnidentifiedImageError as error:
        raise ValueError(f"it is not one of {', '.join(_READABLE)}") from error
    except Image.DecompressionBombError as error:
        raise ValueError(f"it has a side of more than {MAX_SIDE} pixels") from error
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
