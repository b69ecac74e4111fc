"""Thumbnails of the library's items, and of seeds, which the backend draws while the artist works."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy.utils.previews

from . import jobs, preferences
from .backend.process import call
from .errors import Failure

PAGE = 6
_previews: Any = None
_showing: object = None
_job: jobs.Job | None = None


def icons(first: int, truncation: float) -> dict[int, int]:
    """The icon of each seed on a page, or 0 until it has been drawn."""
    global _showing, _job
    keys = {seed: repr((preferences.model(), seed, round(truncation, 2))) for seed in range(first, first + PAGE)}
    if keys != _showing:
        if _job is not None:
            _job.cancel()
        _showing = keys
        _job = jobs.in_background(_draw(keys, truncation), "Drawing thumbnails")
    return {seed: _previews[key].icon_id if key in _previews else 0 for seed, key in keys.items()}


def file_icon(path: str) -> int:
    """0 for a picture that is missing. One that was written again is loaded again."""
    try:
        key = repr((path, Path(path).stat().st_mtime_ns))
    except OSError:
        return 0
    return (_previews[key] if key in _previews else _previews.load(key, path, "IMAGE")).icon_id


def _draw(keys: dict[int, str], truncation: float) -> jobs.Steps[None]:
    with suppress(Failure), jobs.scratch() as folder:  # Generate will report the same cause
        for done, (seed, key) in enumerate(keys.items()):
            while jobs.busy():
                yield done / len(keys)
            if key not in _previews:
                path = folder / f"{seed}.png"
                yield call("thumbnail", path=path, model=preferences.model(), seed=seed, truncation=truncation)
                _previews.load(key, str(path), "IMAGE").image_size[:]  # reading it loads the file now
                yield (done + 1) / len(keys)


def register() -> None:
    global _previews, _showing
    _previews = bpy.utils.previews.new()
    _showing = None


def unregister() -> None:
    bpy.utils.previews.remove(_previews)
