"""What the backend offers, fetched once for the panels: items, poses, motions, regions and sliders."""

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
        entries.update((yield process.call("catalog", model=preferences.model())))
        entries.update((yield process.call("hello", device=preferences.current().device)))
    except Failure as failure:
        error = str(failure)


def keep_fresh(again: bool = False) -> None:
    """Fetches in the background, unless that was done for the present settings. This also warms the backend up."""
    global _asked
    wanted = process.command(), preferences.model(), preferences.current().device
    if wanted[0] and (again or wanted != _asked):
        _asked = wanted
        in_background(fetch(), "Starting the backend")
