"""The names of numbered frames. It imports only the standard library, so the add-on is given this same file."""

import os
import re
from pathlib import Path

_DIGITS = 4  # for a name that has no #


def is_sequence(path: str | os.PathLike[str]) -> bool:
    return "##" in Path(path).name


def numbered(path: str | os.PathLike[str], frame: int, always: bool = False) -> Path:
    """With the frame number in place of the longest run of #, or the last of equally long ones.

    A name that is no sequence stays as it is, unless it is `always` numbered. Then, as in Blender, a single # counts
    too, and without one four digits go before the extension.
    """
    path = Path(path)
    if not (always or is_sequence(path)):
        return path
    runs = list(re.finditer("#+", path.name))
    if not runs:
        return path.with_stem(f"{path.stem}{frame:0{_DIGITS}}")
    run = max(reversed(runs), key=lambda run: len(run[0]))
    return path.with_name(f"{path.name[: run.start()]}{frame:0{len(run[0])}}{path.name[run.end() :]}")
