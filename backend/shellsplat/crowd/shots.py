"""Writes a crowd's frames to files. A run that was cut short goes on where it stopped."""

import hashlib
import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.sequences import is_sequence, numbered
from shellsplat.crowd.crowd import Crowd
from shellsplat.crowd.drawing import render_crowd
from shellsplat.formats import video
from shellsplat.formats.images import write_image

_PART = 60  # frames of a video that are kept together


def write_crowd(
    path: PathLike, crowd: Crowd, frames: range, fps: float = 30, size: tuple[int, int] = (1280, 720), **options: Any
) -> Iterator[int]:
    """A video, NAME###.png or one image. Yields each frame once it is done. `options` are those of `render_crowd`."""
    target, options = Path(path), options | {"camera": options.get("camera") or crowd.camera(size)}
    if not frames or not 1 <= fps <= 1000:
        raise ShellsplatError("a render needs at least one frame, at 1 to 1000 frames per second")
    if len(frames) > 1 and not video.is_video(target) and not is_sequence(target):
        raise ShellsplatError("several frames need a video, or a name with ### for the frame number")

    def picture(frame: int) -> Array:
        return render_crowd(crowd, frame / fps, **options).rgba

    # What is finished is noted in a folder named for all that decides the pictures, so other settings start afresh.
    progress = target.with_name(f".{target.name}.{_stamp(crowd, options, frames, fps)}.unfinished")
    if video.is_video(target):
        parts = {progress / f"{first}.mp4": frames[first : first + _PART] for first in range(0, len(frames), _PART)}
        for part, own in parts.items():
            if part.exists():
                yield from own
                continue
            with video.writer(part, fps) as write:
                for frame in own:
                    write(picture(frame))
                    yield frame
        video.join(target, list(parts), _PART / fps)
    else:

        def save(frame: int, rgba: Array) -> None:
            write_image(numbered(target, frame), rgba)
            progress.mkdir(exist_ok=True)
            (progress / str(frame)).touch()

        with ThreadPoolExecutor(1) as saver:
            pending: Future[Any] = saver.submit(int)
            for frame in frames:
                if not ((progress / str(frame)).exists() and numbered(target, frame).exists()):
                    rgba = picture(frame)
                    pending.result()
                    pending = saver.submit(save, frame, rgba)
                yield frame
            pending.result()
    shutil.rmtree(progress)


def _stamp(crowd: Crowd, options: dict[str, Any], frames: range, fps: float) -> str:
    digest = hashlib.sha256(repr((crowd.templates.fingerprint, crowd.templates.count, options, frames, fps)).encode())
    for table in (crowd.routes, crowd.places, crowd.members):
        for column in table.columns().values():
            digest.update(column.tobytes())
    digest.update(crowd.clips.quats.tobytes())
    return digest.hexdigest()[:12]
