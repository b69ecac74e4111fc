"""Credits for the assets that a model or an avatar comes from, as plain text."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from shellsplat.core.files import PathLike
from shellsplat.core.writing import write_bytes

_PREFACE = """\
Made with Shellsplat from the assets below, which were refitted, resampled as Gaussians and recoloured.
Those under CC-BY must be credited wherever you publish the result. The body comes from MakeHuman's CC0 data.
"""


def read_credits(entries: Iterable[Any]) -> tuple[dict[str, Any], ...]:
    """From what a file's JSON holds."""
    return tuple({key: str(entry[key]) for key in ("title", "author", "licence", "source")} for entry in entries)


def credits_text(credits: Iterable[Mapping[str, str]]) -> str:
    lines = {
        f"{credit['title']} by {credit['author'] or 'an unnamed author'} "
        f"({credit['licence'] or 'licence not stated'}) {credit['source']}".strip()
        for credit in credits
    }
    return "\n".join([_PREFACE, *sorted(lines), ""])


def write_credits(beside: PathLike, credits: Iterable[Mapping[str, str]]) -> None:
    """Writes NAME.credits.txt beside the file NAME.EXTENSION."""
    path = Path(beside).with_name(Path(beside).stem.replace("##", "").rstrip("#_-.") + ".credits.txt")
    write_bytes(path, credits_text(credits).encode())
