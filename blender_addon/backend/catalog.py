"""What the backend offers, fetched once for the panels: items, poses, motions, regions, sliders and the library."""

from contextlib import suppress
from typing import Any

from .. import preferences
from ..errors import Failure
from ..jobs import Steps, in_background
from . import process

entries: dict[str, Any] = {}
error = ""
_asked: object = None


def fetch() -> Steps[None]:
    global error
    entries.clear()
    error = ""
    try:
        offered = yield process.call("catalog", model=preferences.model())
        entries.update(offered | (yield process.call("library")))
        entries.update((yield process.call("hello", device=preferences.current().device)))
    except Failure as failure:
        error = str(failure)


def fetch_library() -> Steps[None]:
    with suppress(Failure):  # whatever uses the library next will report the same cause
        entries.update((yield process.call("library")))


def keep_fresh(again: bool = False) -> None:
    """Fetches in the background, unless that was done for the present settings. This also warms the backend up."""
    global _asked
    wanted = process.command(), preferences.model(), preferences.current().device
    if wanted[0] and (again or wanted != _asked):
        _asked = wanted
        in_background(fetch(), "Starting the backend")
