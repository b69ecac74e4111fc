"""Renders and splat files of the scene."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Depsgraph, Image, Object

from .. import preferences
from ..backend.process import call
from ..errors import Failure
from ..jobs import Steps, Task, scratch
from ..scene import avatars, cameras, crowds, current, modes, people, snapshot
from ..scene.capture import playhead_kept
from ..sequences import numbered

VIDEOS = (".mp4", ".mov", ".mkv")
Filter = Callable[[Object], bool]


def render(path: str, animation: bool = False, credits: bool = False) -> Steps[None]:
    """An image, a numbered image for each frame, or a video. A scene with no camera gets one once that is written."""
    scene = current.scene()
    view = None if scene.camera else cameras.framing(people.among(scene.objects))
    rate = current.frame_rate() / scene.frame_step
    device = preferences.current().device

    def shot(depsgraph: Depsgraph) -> dict[str, Any]:
        if view is None:
            return snapshot.shot(depsgraph, current.scene().camera, device)
        with cameras.temporary(view) as camera:
            return snapshot.shot(depsgraph, camera, device)

    with scratch() as folder:
        if Path(path).suffix.lower() in VIDEOS:
            frames = yield from _written(folder / "######.jpg", True, _is_rendered, shot, "write_frame")
            yield call("encode", path=path, frames=frames, fps=rate)
        else:
            yield from _written(Path(path), animation, _is_rendered, shot)
    if credits:
        yield _credits(path, _is_rendered)
    if view and current.scene().camera is None:
        cameras.add(view)


def preview() -> Steps[Image]:
    """Renders into an image datablock, and returns it."""
    with scratch() as folder:
        path = str(folder / "Shellsplat Render.png")
        yield from render(path)
        image = bpy.data.images.load(path)
        image.pack()
    image.filepath_raw = "//render.png"
    return image


def export_splats(path: str, animation: bool = False, selected: bool = False, credits: bool = False) -> Steps[None]:
    chosen = {each.session_uid for each in (*modes.selected(), *avatars.selected())}
    wanted = (lambda candidate: candidate.session_uid in chosen) if selected else _is_rendered
    yield from _written(Path(path), animation, wanted, lambda _: None)
    if credits:
        yield _credits(path, wanted)


def _is_rendered(candidate: Object) -> bool:
    return not candidate.hide_render and not all(collection.hide_render for collection in candidate.users_collection)


def _written(
    path: Path,
    animation: bool,
    wanted: Filter,
    shot: Callable[[Depsgraph], dict[str, Any] | None],
    writer: str = "write_scene",
) -> Steps[list[Path]]:
    """Blender evaluates each frame while the backend writes the one before."""
    scene = current.scene()
    frames = range(scene.frame_start, scene.frame_end + 1, scene.frame_step) if animation else [scene.frame_current]
    targets = [numbered(path, frame, always=True) if animation else path for frame in frames]
    pending = None
    with scratch() as folder, playhead_kept() as go, crowds.at_render_detail():
        for done, (frame, target) in enumerate(zip(frames, targets)):
            depsgraph = go(frame) if animation else bpy.context.evaluated_depsgraph_get()
            file = folder / f"{done % 2}.npz"
            if not snapshot.write_splats(depsgraph, file, wanted) and not animation:
                raise Failure("There are no visible avatars, crowds or other splats to write")
            arguments = {"path": target, "scene": file, "shot": shot(depsgraph)}
            if pending:
                yield pending
            pending = call(writer, **arguments)
            yield done / len(frames)
        assert pending
        yield pending
    return targets


def _credits(path: str, wanted: Filter) -> Task:
    clouds = filter(wanted, people.among(current.scene().objects))
    return call("credits", credits=[credit for cloud in clouds for credit in people.credits(cloud)], path=path)
