"""Renders and splat files of the scene."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bpy
from bpy.types import Depsgraph, Image, Object

from .. import preferences
from ..backend.process import call
from ..errors import Failure
from ..jobs import Steps, Task, scratch
from ..scene import as_rendered, avatars, cameras, current, framing, modes, snapshot
from ..scene.cameras import Framing
from ..sequences import numbered

VIDEOS = (".mp4", ".mov", ".mkv")
_NOTHING_IN_VIEW = "The picture would be empty: no avatar, crowd or other splats that render are in the camera's view"
_NOTHING_TO_EXPORT = "There are no {}avatars, crowds or other splats that are visible in renders"
Credits = list[dict[str, str]]


class _Subject(NamedTuple):
    """What is written of each frame."""

    writer: str  # the backend's call
    wanted: snapshot.Filter
    view: Framing | None  # in place of the scene's camera
    is_picture: bool
    if_empty: str  # the error


def render(path: str, animation: bool = False, credits: bool = True) -> Steps[None]:
    """An image, a numbered image for each frame, or a video. A scene with no camera gets one once that is written."""
    is_video = Path(path).suffix.lower() in VIDEOS
    frames = _frames(animation or is_video)
    numbers = frames if animation and not is_video else []
    targets = _targets(path, numbers)
    rate = current.frame_rate() / current.scene().frame_step
    yield call("check_output", paths=targets, is_picture=True)
    view = None if _has_camera() else framing.of_frames(frames)
    subject = _Subject("write_frame" if is_video else "write_scene", lambda _: True, view, True, _NOTHING_IN_VIEW)
    with scratch() as folder:
        files = [folder / f"{frame}{'.jpg' if is_video else Path(path).suffix}" for frame in frames]
        shown = yield from _written(subject, frames, files, [] if is_video else targets)
        if is_video:
            yield call("encode", path=path, frames=files, fps=rate)
    if credits:
        yield call("credits", path=path, credits=shown, frames=numbers)
    if view and not _has_camera():
        cameras.add(view)


def preview() -> Steps[Image]:
    """Renders into an image datablock, and returns it."""
    with scratch() as folder:
        path = str(folder / "Shellsplat Render.png")
        yield from render(path, credits=False)
        image = bpy.data.images.load(path)
        image.pack()
    image.filepath_raw = "//render.png"
    return image


def export_splats(path: str, animation: bool = False, selected: bool = False, credits: bool = True) -> Steps[None]:
    chosen = {each.session_uid for each in (*modes.selected(), *avatars.selected())}
    frames = _frames(animation)
    numbers = frames if animation else []
    targets = _targets(path, numbers)
    yield call("check_output", paths=targets, is_picture=False)

    def wanted(candidate: Object) -> bool:
        return not selected or candidate.session_uid in chosen

    view = None if _has_camera() else framing.for_detail()
    subject = _Subject("write_scene", wanted, view, False, _NOTHING_TO_EXPORT.format("selected " if selected else ""))
    with scratch() as folder:
        files = [folder / f"{frame}{Path(path).suffix}" for frame in frames]
        shown = yield from _written(subject, frames, files, targets)
    if credits:
        yield call("credits", path=path, credits=shown, frames=numbers)


def _has_camera() -> bool:
    scene = current.scene()
    return bool(scene.camera or any(marker.camera for marker in scene.timeline_markers))


def _frames(animation: bool) -> list[int]:
    scene = current.scene()
    return list(range(scene.frame_start, scene.frame_end + 1, scene.frame_step)) if animation else [scene.frame_current]


def _targets(path: str, numbers: Sequence[int]) -> list[Path]:
    return [numbered(path, number, always=True) for number in numbers] or [Path(path)]


def _written(
    subject: _Subject, frames: Sequence[int], files: Sequence[Path], targets: Sequence[Path]
) -> Steps[Credits]:
    """Has each frame written to its temporary file, and that moved to its target, if any, once a frame shows something.

    Blender evaluates each frame while the backend writes the one before. Returns the credits of all that was in them.
    """
    credits: dict[tuple[str, ...], dict[str, str]] = {}
    pending = None
    has_shown = False
    published = 0

    def finish(task: Task, done: int) -> Steps[None]:
        nonlocal has_shown, published
        has_shown = (yield task) or has_shown
        while has_shown and published < min(done, len(targets)):
            yield call("publish", path=targets[published], source=files[published])
            published += 1

    with scratch() as folder, _playhead() as go:
        for done, (frame, file) in enumerate(zip(frames, files)):
            scene = folder / f"{done % 2}.npz"
            go(frame)
            with cameras.temporary(subject.view) if subject.view else nullcontext() as camera:
                shot, shown = as_rendered.evaluate(partial(_read, subject, scene), frame, camera)
            credits |= {tuple(credit.values()): credit for credit in shown}
            if pending:
                yield from finish(pending, done)
            pending = call(subject.writer, path=file, scene=scene, shot=shot)
            yield done / len(frames)
        assert pending
        yield from finish(pending, len(frames))
    if not has_shown:
        raise Failure(subject.if_empty)
    return list(credits.values())


def _read(subject: _Subject, file: Path, depsgraph: Depsgraph, camera: Object) -> tuple[dict[str, Any] | None, Credits]:
    shot = snapshot.shot(depsgraph, camera, preferences.current().device) if subject.is_picture else None
    return shot, snapshot.write_splats(depsgraph, file, subject.wanted)


@contextmanager
def _playhead() -> Iterator[Callable[[int], None]]:
    """Gives a function that goes to a frame. The playhead comes back, and is not touched if it need not move."""
    name = current.scene().name
    start = current.scene().frame_current
    subframe = current.scene().frame_subframe

    def go(frame: int) -> None:
        if current.scene().name != name:
            raise Failure("The scene was changed while the job ran")
        if frame != current.scene().frame_current:
            as_rendered.advance(current.scene(), frame)

    try:
        yield go
    finally:
        scene = bpy.data.scenes.get(name)
        if scene and scene.frame_current != start:
            scene.frame_set(start, subframe=subframe)
