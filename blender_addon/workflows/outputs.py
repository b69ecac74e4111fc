"""Renders and splat files of the scene."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import bpy

from .. import preferences
from ..backend.process import call
from ..errors import Failure
from ..jobs import Steps, Task, scratch
from ..scene import avatars, crowds, current, snapshot, staging
from ..scene.capture import playhead_kept

VIDEOS = (".mp4", ".mov", ".mkv")


def splat_objects(objects: Sequence[Any]) -> list[Any]:
    return [each for each in objects if avatars.is_avatar(each) or crowds.is_crowd(each)]


def render(path: str, animation: bool = False, credits: bool = False) -> Steps[None]:
    """An image, a numbered image for each frame, or a video, from the scene's camera."""
    scene: Any = bpy.context.scene
    if scene.camera is None:
        staging.add_camera(splat_objects(scene.objects))
    rate, device = current.frame_rate() / scene.frame_step, preferences.current().device

    def shot(depsgraph: Any) -> dict[str, Any]:
        return snapshot.shot(depsgraph, depsgraph.scene.camera, device)

    with scratch() as folder:
        if Path(path).suffix.lower() in VIDEOS:
            frames = yield from _written(folder / "######.jpg", True, _is_rendered, shot, "write_frame")
            yield call("encode", path=path, frames=frames, fps=rate)
        else:
            yield from _written(Path(path), animation, _is_rendered, shot)
    if credits:
        yield _credits(path, _is_rendered)


def preview() -> Steps[Any]:
    """Renders into an image datablock, and returns it."""
    with scratch() as folder:
        yield from render(str(folder / "Shellsplat Render.png"))
        image: Any = bpy.data.images.load(str(folder / "Shellsplat Render.png"))
        image.pack()
    image.filepath_raw = "//render.png"
    return image


def export_splats(path: str, animation: bool = False, selected: bool = False, credits: bool = False) -> Steps[None]:
    layer: Any = bpy.context.view_layer
    chosen = {each.session_uid for each in (*layer.objects.selected, *avatars.selected())}
    wanted = (lambda candidate: candidate.session_uid in chosen) if selected else _is_rendered
    yield from _written(Path(path), animation, wanted, lambda _: None)
    if credits:
        yield _credits(path, wanted)


def _is_rendered(candidate: Any) -> bool:
    return not candidate.hide_render and not all(collection.hide_render for collection in candidate.users_collection)


def _written(
    path: Path, animation: bool, wanted: Callable[[Any], bool], shot: Callable[[Any], Any], writer: str = "write_scene"
) -> Steps[list[Path]]:
    """Blender evaluates each frame while the backend writes the one before."""
    scene: Any = bpy.context.scene
    frames = range(scene.frame_start, scene.frame_end + 1, scene.frame_step) if animation else [scene.frame_current]
    targets, pending = [_numbered(path, frame) if animation else path for frame in frames], None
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


def _numbered(path: Path, frame: int) -> Path:
    """As Blender numbers frames: in place of the last run of #, or as four digits before the extension."""
    before, run, after = re.fullmatch(r"(.*?)(#*)([^#]*)", path.stem).groups()  # type: ignore[union-attr]
    return path.with_stem(f"{before}{frame:0{len(run)}}{after}" if run else f"{path.stem}{frame:04}")


def _credits(path: str, wanted: Callable[[Any], bool]) -> Task:
    scene: Any = bpy.context.scene
    found: list[dict[str, str]] = []
    for each in filter(wanted, splat_objects(scene.objects)):
        found += crowds.description(each)["credits"] if crowds.is_crowd(each) else avatars.credits(each)
    return call("credits", credits=found, path=path)
