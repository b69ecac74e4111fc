"""H.264 video."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.colors import flattened
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.writing import writing

SUFFIXES = (".mp4", ".mov", ".mkv")
_BT709 = 1
_CRF = 17  # x264's quality scale, on which lower is finer
_MAX_FPS = 1000
_NTSC_DENOMINATOR = 1001


def is_video(path: PathLike) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def write_video(path: PathLike, pictures: Iterable[Array], fps: float = 30, crf: int = _CRF) -> None:
    """`pictures` are as `render` returns them, or 8-bit RGB."""
    with writer(path, fps, crf) as write:
        for picture in pictures:
            write(picture)


@contextmanager
def writer(path: PathLike, fps: float, crf: int = _CRF) -> Iterator[Callable[[Array], None]]:
    """Gives a function that takes pictures. Each is encoded while the next is made."""
    import av

    if not is_video(path):
        raise ShellsplatError(f"cannot write {path}: a video's name ends in {', '.join(SUFFIXES)}")
    if not 1 <= fps <= _MAX_FPS:
        raise ShellsplatError(f"a video has 1 to {_MAX_FPS} frames per second, not {fps:g}")
    with writing(path) as partial, av.open(str(partial), "w") as file, ThreadPoolExecutor(1) as encoder:
        stream: Any = file.add_stream("libx264", Fraction(fps).limit_denominator(_NTSC_DENOMINATOR))
        codec = stream.codec_context
        codec.options = {"crf": str(crf), "preset": "veryfast"}
        codec.pix_fmt = "yuv420p"
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        pending: list[Future[None]] = []

        def encode(rgb: Array) -> None:
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format="yuv420p", dst_colorspace="ITU709")
            file.mux(stream.encode(frame))

        def write(picture: Array) -> None:
            rgb = picture if picture.dtype == np.uint8 else flattened(picture)
            if rgb.shape[0] % 2 or rgb.shape[1] % 2:  # H.264 needs even sides
                rgb = np.pad(rgb, ((0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)), "edge")
            if pending:
                pending.pop().result()
            else:
                codec.height, codec.width = rgb.shape[:2]
            pending.append(encoder.submit(encode, rgb))

        yield write
        if not pending:
            raise ShellsplatError("a video needs at least one frame")
        pending.pop().result()
        file.mux(stream.encode())


def join(path: PathLike, parts: Sequence[Path], seconds: float) -> None:
    """Puts videos from `writer` end to end without encoding them again. All but the last are `seconds` long."""
    import av

    with writing(path) as partial, av.open(str(partial), "w") as file:
        for index, part in enumerate(parts):
            with av.open(str(part)) as source:
                track: Any = source.streams.video[0]
                stream = file.streams[0] if index else file.add_stream_from_template(track)
                delay = round(index * seconds / track.time_base)
                for packet in source.demux(track):
                    if packet.dts is not None and packet.pts is not None:
                        packet.pts += delay
                        packet.dts += delay
                        packet.stream = stream
                        file.mux(packet)
