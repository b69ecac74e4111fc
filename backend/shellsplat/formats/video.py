"""H.264 video."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from shellsplat.arrays import Array
from shellsplat.errors import ShellsplatError
from shellsplat.formats.files import PathLike, writing
from shellsplat.formats.images import flattened

SUFFIXES = (".mp4", ".mov", ".mkv")
_BT709 = 1


def write_video(path: PathLike, pictures: Iterable[Array], fps: float = 30, crf: int = 17) -> None:
    """`pictures` are as `render` returns them, or 8-bit RGB. Each is encoded while the next is made."""
    import av

    if Path(path).suffix.lower() not in SUFFIXES:
        raise ShellsplatError(f"cannot write {path}: a video's name ends in {', '.join(SUFFIXES)}")
    if not 1 <= fps <= 1000:
        raise ShellsplatError(f"a video has 1 to 1000 frames per second, not {fps:g}")
    with writing(path) as partial, av.open(str(partial), "w") as file, ThreadPoolExecutor(1) as encoder:
        stream: Any = file.add_stream("libx264", Fraction(fps).limit_denominator(1001))
        stream.options = {"crf": str(crf), "preset": "veryfast"}
        codec = stream.codec_context
        codec.pix_fmt, codec.colorspace, codec.color_primaries, codec.color_trc = "yuv420p", _BT709, _BT709, _BT709

        def encode(rgb: Array) -> None:
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format="yuv420p", dst_colorspace="ITU709")
            file.mux(stream.encode(frame))

        pending: Future[None] | None = None
        for picture in pictures:
            rgb = picture if picture.dtype == np.uint8 else flattened(picture)
            if rgb.shape[0] % 2 or rgb.shape[1] % 2:  # H.264 needs even sides
                rgb = np.pad(rgb, ((0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)), "edge")
            if pending is None:
                stream.height, stream.width = rgb.shape[:2]
            else:
                pending.result()
            pending = encoder.submit(encode, rgb)
        if pending is None:
            raise ShellsplatError("a video needs at least one frame")
        pending.result()
        file.mux(stream.encode())
