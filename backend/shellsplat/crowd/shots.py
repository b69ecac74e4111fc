"""Writes a crowd's frames to files. A run that was cut short goes on where it stopped."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from shellsplat.avatar.storage import to_arrays
from shellsplat.core.arrays import Array
from shellsplat.core.credits import crediting, write_credits
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading
from shellsplat.core.sequences import is_sequence, numbered
from shellsplat.core.writing import check_writable, write_bytes
from shellsplat.crowd.crowd import Crowd
from shellsplat.crowd.drawing import render_crowd
from shellsplat.formats import video
from shellsplat.formats.images import write_image
from shellsplat.rendering.empty import is_empty

_PART = 60  # frames of a video that are kept together
_MOST_FPS = 1000
_DIGITS = 12  # of a digest in a name


def write_crowd(
    path: PathLike,
    crowd: Crowd,
    frames: range,
    fps: float = 30,
    size: tuple[int, int] = (1280, 720),
    *,
    credits: bool = True,
    **options: Any,
) -> Iterator[int]:
    """A video, NAME###.png or one image. Yields each frame once it is done. `options` are those of `render_crowd`."""
    target = Path(path)
    options["camera"] = options.get("camera") or crowd.camera(size)
    if not frames or not 1 <= fps <= _MOST_FPS:
        raise ShellsplatError(f"a render needs at least one frame, at 1 to {_MOST_FPS} frames per second")
    if len(frames) > 1 and not video.is_video(target) and not is_sequence(target):
        raise ShellsplatError("several frames need a video, or a name with ### for the frame number")

    is_video = video.is_video(target)
    for file in [target] if is_video else (numbered(target, frame) for frame in frames):
        check_writable(file)

    @lru_cache(maxsize=1)
    def picture(frame: int) -> Array:
        return render_crowd(crowd, frame / fps, **options).rgba

    # What is finished is noted in a folder named for all that decides the pictures, so other settings start afresh.
    progress = target.with_name(f".{target.name}.{_stamp(crowd, options, frames, fps)}.unfinished")
    if not progress.exists() and all(is_empty(picture(frame)) for frame in frames):
        raise ShellsplatError("the picture would be empty: nobody is in the camera's view")
    listed = crowd.credits if credits else ()
    if is_video:
        yield from _write_video(target, progress, picture, frames, fps)
    else:
        yield from _write_images(target, progress, picture, frames, listed)
    write_credits(target, listed, frames if is_sequence(target) and not is_video else ())
    shutil.rmtree(progress, ignore_errors=True)


def _write_video(
    target: Path, progress: Path, picture: Callable[[int], Array], frames: range, fps: float
) -> Iterator[int]:
    parts = {progress / f"{first}.mp4": frames[first : first + _PART] for first in range(0, len(frames), _PART)}
    for part, part_frames in parts.items():
        if part.exists():
            yield from part_frames
            continue
        with video.writer(part, fps) as write:
            for frame in part_frames:
                write(picture(frame))
                yield frame
    video.join(target, list(parts), _PART / fps)


def _write_images(
    target: Path, progress: Path, picture: Callable[[int], Array], frames: range, credits: Sequence[Mapping[str, str]]
) -> Iterator[int]:
    """Each is saved while the next is drawn."""

    def receipt(frame: int) -> Path:
        """Named for the image's content, as another render may have written to the same name since."""
        image = numbered(target, frame)
        with reading(image, "an image"):
            return progress / f"{frame}-{hashlib.sha256(image.read_bytes()).hexdigest()[:_DIGITS]}"

    def save(frame: int, rgba: Array) -> None:
        with crediting(target, credits, frames[: frames.index(frame) + 1] if is_sequence(target) else ()):
            write_image(numbered(target, frame), rgba)
        write_bytes(receipt(frame), b"")

    with ThreadPoolExecutor(1) as saver:
        saving: Future[None] | None = None
        for frame in frames:
            if not (numbered(target, frame).is_file() and receipt(frame).exists()):
                rgba = picture(frame)
                if saving is not None:
                    saving.result()
                saving = saver.submit(save, frame, rgba)
            yield frame
        if saving is not None:
            saving.result()


def _stamp(crowd: Crowd, options: dict[str, Any], frames: range, fps: float) -> str:
    digest = hashlib.sha256(repr((crowd.templates.fingerprint, crowd.templates.count, options, frames, fps)).encode())
    for table in (crowd.routes, crowd.places, crowd.members):
        for column in table.columns().values():
            digest.update(column.tobytes())
    for array in (crowd.clips.quats, crowd.clips.translations, crowd.clips.lengths, *crowd.rates):
        digest.update(array.tobytes())
    digest.update(msgspec.json.encode([crowd.templates.person(index) for index in range(crowd.templates.generated)]))
    for guest in crowd.templates.guests:
        for array in to_arrays(guest).values():
            digest.update(array.tobytes())
    return digest.hexdigest()[:_DIGITS]
