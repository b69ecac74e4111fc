"""Renders and splat files of the scene."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bpy
from bpy.types import Depsgraph, Image, Object

from .. import preferences
from ..backend.process import call
from ..errors import Failure
from ..jobs import Steps, Task, scratch
from ..scene import as_rendered, avatars, cameras, current, framing, lights, modes, snapshot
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


class _Target(NamedTuple):
    path: str
    numbers: Sequence[int]  # in the names of a sequence
    has_credits: bool

    def files(self) -> list[Path]:
        return [numbered(self.path, number, always=True) for number in self.numbers] or [Path(self.path)]


class _Notes(NamedTuple):
    credits: Credits
    warning: str


def render(path: str, animation: bool = False, credits: bool = True) -> Steps[str]:
    """An image, a numbered image for each frame, or a video. Returns a warning, which may be empty.

    A scene with no camera gets one once that is written.
    """
    is_video = Path(path).suffix.lower() in VIDEOS
    frames = _frames(animation or is_video)
    target = _Target(path, frames if animation and not is_video else [], credits)
    rate = current.frame_rate() / current.scene().frame_step
    yield call("check_output", paths=target.files(), is_picture=True)
    view = None if _has_camera() else (yield from framing.of_frames(frames))
    subject = _Subject("write_frame" if is_video else "write_scene", lambda _: True, view, True, _NOTHING_IN_VIEW)
    with scratch() as folder:
        files = [folder / f"{frame}{'.jpg' if is_video else Path(path).suffix}" for frame in frames]
        notes = yield from _written(subject, frames, files, None if is_video else target)
        if is_video:
            yield call("encode", path=path, frames=files, fps=rate, credits=notes.credits if credits else [])
    if view and not _has_camera():
        cameras.add(view)
    return notes.warning


def preview() -> Steps[tuple[Image, str]]:
    """Renders into an image datablock, and returns it with the warning of `render`."""
    with scratch() as folder:
        path = str(folder / "Shellsplat Render.png")
        warning = yield from render(path, credits=False)
        image = bpy.data.images.load(path)
        image.pack()
    image.filepath_raw = "//render.png"
    return image, warning


def export_splats(path: str, animation: bool = False, selected: bool = False, credits: bool = True) -> Steps[None]:
    chosen = {each.session_uid for each in (*modes.selected(), *avatars.selected())}
    frames = _frames(animation)
    target = _Target(path, frames if animation else [], credits)
    yield call("check_output", paths=target.files(), is_picture=False)

    def wanted(candidate: Object) -> bool:
        return not selected or candidate.session_uid in chosen

    view = None if _has_camera() else framing.for_detail()
    subject = _Subject("write_scene", wanted, view, False, _NOTHING_TO_EXPORT.format("selected " if selected else ""))
    with scratch() as folder:
        files = [folder / f"{frame}{Path(path).suffix}" for frame in frames]
        yield from _written(subject, frames, files, target)


def _has_camera() -> bool:
    scene = current.scene()
    return bool(scene.camera or any(marker.camera for marker in scene.timeline_markers))


def _frames(animation: bool) -> list[int]:
    scene = current.scene()
    return list(range(scene.frame_start, scene.frame_end + 1, scene.frame_step)) if animation else [scene.frame_current]


def _written(subject: _Subject, frames: Sequence[int], files: Sequence[Path], target: _Target | None) -> Steps[_Notes]:
    """Has each frame written to its temporary file, and that moved to the target, if any, once a frame shows something.

    Blender evaluates each frame while the backend writes the one before. A frame is moved and credited in one call, so
    a cancel cannot come between.
    """
    credits: dict[tuple[str, ...], dict[str, str]] = {}
    warning = ""
    pending = None
    has_shown = False
    published = 0

    def finish(task: Task, done: int) -> Steps[None]:
        nonlocal has_shown, published
        has_shown = (yield task) or has_shown
        while target and has_shown and published < done:
            listed = list(credits.values()) if target.has_credits else []
            numbers = target.numbers[: published + 1]
            yield call("publish", path=target.path, source=files[published], credits=listed, frames=numbers)
            published += 1

    with scratch() as folder, as_rendered.playhead() as go:
        for done, (frame, file) in enumerate(zip(frames, files)):
            scene = folder / f"{done % 2}.npz"
            go(frame)
            with cameras.temporary(subject.view) if subject.view else nullcontext() as camera:
                shot, notes = as_rendered.evaluate(partial(_read, subject, scene), frame, camera)
            if pending:
                yield from finish(pending, done)
            credits |= {tuple(credit.values()): credit for credit in notes.credits}
            warning = warning or notes.warning
            pending = call(subject.writer, path=file, scene=scene, shot=shot)
            yield done / len(frames)
        assert pending
        yield from finish(pending, len(frames))
    if not has_shown:
        raise Failure(subject.if_empty)
    return _Notes(list(credits.values()), warning)


def _read(subject: _Subject, file: Path, depsgraph: Depsgraph, camera: Object) -> tuple[dict[str, Any] | None, _Notes]:
    shot = snapshot.shot(depsgraph, camera, preferences.current().device) if subject.is_picture else None
    warning = lights.omissions(depsgraph) if subject.is_picture else ""
    return shot, _Notes(snapshot.write_splats(depsgraph, file, subject.wanted), warning)
