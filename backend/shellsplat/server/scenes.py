"""Calls that draw and export what is in Blender's scene. `scene` is the path of a snapshot."""

import io
from collections.abc import Generator
from typing import Literal

import numpy as np
from PIL import Image

from shellsplat.core.arrays import Array
from shellsplat.core.colors import BACKDROP, flattened, to_linear_premultiplied
from shellsplat.core.files import reading
from shellsplat.core.writing import write_bytes, writing
from shellsplat.formats import images, video
from shellsplat.formats.export import export
from shellsplat.rendering.passes import color_pass, depth_pass, normal_pass
from shellsplat.server.shot import Shot
from shellsplat.server.snapshot import read_snapshot

_FRAME_QUALITY = 99  # of JPEG, whose loss the video's own then dwarfs


def passes(output: str, scene: str, shot: Shot, names: list[Literal["Combined", "Depth", "Normal"]]) -> None:
    """Writes OUTPUT.NAME.npy for each named pass, as Blender holds it: linear, premultiplied, bottom row first."""
    gaussians = read_snapshot(scene)
    frame = color_pass(gaussians, shot.settings)
    behind = (0, 0, 0, 0) if shot.background is None else (*shot.background, 1)
    _write_pass(output, "Combined", to_linear_premultiplied(frame.rgba[::-1], behind))
    if "Depth" in names:
        _write_pass(output, "Depth", depth_pass(frame)[::-1])
    if "Normal" in names:
        _write_pass(output, "Normal", normal_pass(gaussians, shot.settings)[::-1])


def _write_pass(output: str, name: str, pixels: Array) -> None:
    with writing(f"{output}.{name}.npy") as partial:
        np.save(partial, np.ascontiguousarray(pixels))


def write_scene(path: str, scene: str, shot: Shot | None) -> None:
    """A splat file, or given a shot an image."""
    if shot is None:
        export(read_snapshot(scene), path)
    else:
        images.write_image(path, color_pass(read_snapshot(scene), shot.settings).rgba, shot.backdrop)


def write_frame(path: str, scene: str, shot: Shot) -> None:
    """A frame for `encode`."""
    rgba = color_pass(read_snapshot(scene), shot.settings).rgba
    rgb = flattened(rgba, BACKDROP if shot.backdrop is None else shot.backdrop)
    content = io.BytesIO()
    Image.fromarray(rgb).save(content, "JPEG", quality=_FRAME_QUALITY, subsampling=0)
    write_bytes(path, content.getvalue())


def encode(path: str, frames: list[str], fps: float) -> Generator[float, None, None]:
    with video.writer(path, fps) as write:
        for done, frame in enumerate(frames):
            with reading(frame, "a video's frame"), Image.open(frame) as image:
                pixels = np.asarray(image)
            write(pixels)
            yield done / len(frames)
