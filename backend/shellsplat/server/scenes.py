"""Calls that draw and export what is in Blender's scene. `scene` is the path of a snapshot.

`write_scene` and `write_frame` return whether anything showed. They write to the add-on's temporary folder, and
`publish` or `encode` makes the artist's file from that, so that a cancelled or empty job replaces nothing.
"""

import io
import shutil
from collections.abc import Generator
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from shellsplat.core.arrays import Array
from shellsplat.core.colors import BACKDROP, flattened, to_linear_premultiplied
from shellsplat.core.credits import credit_lines, crediting
from shellsplat.core.files import reading
from shellsplat.core.sequences import numbered
from shellsplat.core.writing import check_writable, write_bytes, writing
from shellsplat.formats import images, video
from shellsplat.formats.export import check_splat_output, write_splats
from shellsplat.rendering.empty import is_empty
from shellsplat.rendering.passes import color_pass, depth_pass, normal_pass
from shellsplat.server.shot import Shot
from shellsplat.server.snapshot import read_snapshot

_FRAME_QUALITY = 99  # of JPEG, whose loss the video's own then dwarfs


def passes(
    output: str,
    scene: str,
    shot: Shot,
    names: list[Literal["Combined", "Depth", "Normal"]],
    credits: tuple[dict[str, str], ...] = (),
) -> dict[str, object]:
    """Writes OUTPUT.NAME.npy for each named pass, as Blender holds it: linear, premultiplied, bottom row first."""
    gaussians = read_snapshot(scene)
    settings = shot.settings
    frame = color_pass(gaussians, settings)
    behind = (0, 0, 0, 0) if shot.background is None else (*shot.background, 1)
    _write_pass(output, "Combined", to_linear_premultiplied(frame.rgba[::-1], behind))
    if "Depth" in names:
        _write_pass(output, "Depth", depth_pass(frame)[::-1])
    if "Normal" in names:
        _write_pass(output, "Normal", normal_pass(gaussians, settings)[::-1])
    return {"is_empty": is_empty(frame.rgba), "credits": "; ".join(credit_lines(credits))}


def _write_pass(output: str, name: str, pixels: Array) -> None:
    with writing(f"{output}.{name}.npy") as partial:
        np.save(partial, np.ascontiguousarray(pixels))


def check_output(paths: list[str], is_picture: bool) -> None:
    """Refuses files that could not be written, before any work goes into them."""
    for path in paths:
        if not is_picture:
            check_splat_output(path)
            continue
        if not video.is_video(path):
            images.check_image_name(path)
        check_writable(path)


def write_scene(path: str, scene: str, shot: Shot | None) -> bool:
    """A splat file, or given a shot an image."""
    if shot is None:
        gaussians = read_snapshot(scene)
        write_splats(path, gaussians, True)
        return len(gaussians) > 0
    rgba = color_pass(read_snapshot(scene), shot.settings).rgba
    images.write_image(path, rgba, shot.backdrop)
    return not is_empty(rgba)


def write_frame(path: str, scene: str, shot: Shot) -> bool:
    """A frame for `encode`."""
    rgba = color_pass(read_snapshot(scene), shot.settings).rgba
    rgb = flattened(rgba, BACKDROP if shot.backdrop is None else shot.backdrop)
    content = io.BytesIO()
    Image.fromarray(rgb).save(content, "JPEG", quality=_FRAME_QUALITY, subsampling=0)
    write_bytes(path, content.getvalue())
    return not is_empty(rgba)


def publish(path: str, source: str, credits: list[dict[str, str]], frames: list[int]) -> None:
    """Moves a finished file to where the artist wants it. In a sequence, it is the last of the `frames` so far."""
    target = numbered(path, frames[-1], always=True) if frames else path
    with crediting(path, credits, frames), writing(target) as partial:
        shutil.copyfile(source, partial)
    Path(source).unlink()


def encode(
    path: str, frames: list[str], fps: float, credits: tuple[dict[str, str], ...] = ()
) -> Generator[float, None, None]:
    with crediting(path, credits), video.writer(path, fps) as write:
        for done, frame in enumerate(frames):
            with reading(frame, "a video's frame"), Image.open(frame) as image:
                pixels = np.asarray(image)
            write(pixels)
            yield done / len(frames)
