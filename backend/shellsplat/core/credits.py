"""Credits for the assets that a model or an avatar comes from, as plain text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from shellsplat.core.files import Entries, PathLike
from shellsplat.core.sequences import numbered
from shellsplat.core.writing import write_bytes

_PREFACE = """\
Made with Shellsplat from the assets below, which were refitted, resampled as Gaussians and recoloured.
Those under CC-BY must be credited wherever you publish the result. The body comes from MakeHuman's CC0 data.
"""
_INDENT = "  "


def read_credits(entries: Iterable[Any]) -> tuple[dict[str, Any], ...]:
    """From what a file's JSON holds."""
    return tuple({key: str(entry[key]) for key in ("title", "author", "licence", "source")} for entry in map(Entries, entries))


def credits_text(credits: Iterable[Mapping[str, str]]) -> str:
    return "\n".join([_PREFACE, *credit_lines(credits), ""])


def write_credits(beside: PathLike, credits: Iterable[Mapping[str, str]], frames: Sequence[int] = ()) -> None:
    """Lists them in NAME.credits.txt, under the name of the file NAME.EXTENSION, or of those `frames` of a sequence.

    Only an earlier list under that same name is replaced. The rest of the text stays, since other outputs share it.
    """
    output = Path(beside)
    path = output.with_name(output.stem.replace("##", "").rstrip("#_-.") + ".credits.txt")
    ends = [numbered(output, frame, always=True).name for frame in (*frames[:1], *frames[-1:])]
    heading = f"In {_one_line(' to '.join(dict.fromkeys(ends)) or output.name)}:"
    entries = "".join(f"{_INDENT}{line}\n" for line in credit_lines(credits))
    if not entries and not path.exists():
        return
    text = path.read_text("utf-8", "surrogateescape") if path.exists() else _PREFACE
    text = re.sub(rf"\n{re.escape(heading)}\n({_INDENT}.*\n)*", "", text.rstrip("\n") + "\n")
    if entries:
        text += f"\n{heading}\n{entries}"
    write_bytes(path, text.encode("utf-8", "surrogateescape"))


def credit_lines(credits: Iterable[Mapping[str, str]]) -> list[str]:
    lines = {
        f"{credit['title']} by {credit['author'] or 'an unnamed author'} "
        f"({credit['licence'] or 'licence not stated'}) {credit['source']}"
        for credit in credits
    }
    return sorted(map(_one_line, lines))


def _one_line(text: str) -> str:
    return " ".join(text.strip().splitlines())
