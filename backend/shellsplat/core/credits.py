"""Credits for the assets that a model or an avatar comes from, as plain text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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
_LIST = re.compile(rf"\nIn (.+):\n((?:{_INDENT}.*\n)+)")
_FRAME_DIGITS = 4  # for a name that has no #


def read_credits(entries: Iterable[Any]) -> tuple[dict[str, Any], ...]:
    """From what a file's JSON holds."""
    return tuple(
        {key: str(entry[key]) for key in ("title", "author", "licence", "source")} for entry in map(Entries, entries)
    )


def credits_text(credits: Iterable[Mapping[str, str]]) -> str:
    return "\n".join([_PREFACE, *credit_lines(credits), ""])


def write_credits(beside: PathLike, credits: Iterable[Mapping[str, str]], frames: Sequence[int] = ()) -> None:
    """Lists them in NAME.credits.txt, under the name of the file NAME.EXTENSION, or of those `frames` of a sequence.

    Earlier lists lose those files, even if there are no credits. The rest of the text stays, as other outputs share it.
    """
    _update(Path(beside), credit_lines(credits), frames, frames)


@contextmanager
def crediting(beside: PathLike, credits: Iterable[Mapping[str, str]], frames: Sequence[int] = ()) -> Iterator[None]:
    """For writing a file, or the last of the `frames` so far, which meanwhile is in its old list and its new."""
    lines = credit_lines(credits)
    if frames:
        _update(Path(beside), lines, frames, frames[:-1])
    yield
    _update(Path(beside), lines, frames, frames)


def _update(output: Path, lines: list[str], listed: Sequence[int], replaced: Sequence[int]) -> None:
    path = output.with_name(output.stem.replace("##", "").rstrip("#_-.") + ".credits.txt")
    if not lines and not path.exists():
        return
    indented = [_INDENT + line for line in lines]

    def what_stays(earlier: re.Match[str]) -> str:
        files, entries = earlier.groups()
        if not listed:
            return "" if files == _files(output, ()) else earlier[0]
        span = _span(output, files)
        if span and min(listed) <= span[0] <= span[-1] <= max(listed) and set(entries.splitlines()) <= set(indented):
            return ""
        if not (span and replaced) or span[-1] < min(replaced) or span[0] > max(replaced):
            return earlier[0]
        return "".join(_list(output, ends, entries) for ends in _remains(output, span, replaced))

    before = path.read_text("utf-8", "surrogateescape") if path.exists() else _PREFACE
    text = _LIST.sub(what_stays, before.rstrip("\n") + "\n")
    if lines:
        text += _list(output, listed, "".join(f"{line}\n" for line in indented))
    if text == _PREFACE:
        path.unlink()
    elif text != before:
        write_bytes(path, text.encode("utf-8", "surrogateescape"))


def _list(output: Path, frames: Sequence[int], entries: str) -> str:
    return f"\nIn {_files(output, frames)}:\n{entries}"


def _files(output: Path, frames: Sequence[int]) -> str:
    """As a heading names them."""
    ends = [numbered(output, frame, always=True).name for frame in (*frames[:1], *frames[-1:])]
    return _one_line(" to ".join(dict.fromkeys(ends)) or output.name)


def _span(output: Path, files: str) -> range:
    """The frames from the first to the last that a heading names. It is empty for the heading of another output."""
    width = len(output.name) + _FRAME_DIGITS
    ones, twos = (_files(output, [int(digit * width)]) for digit in "12")
    start = next(index for index, pair in enumerate(zip(ones, twos)) if pair == ("1", "2"))
    name = rf"{re.escape(ones[:start])}(-?\d+){re.escape(ones[start + width :])}"
    found = re.fullmatch(f"{name}(?: to {name})?", files)
    ends = [int(number) for number in found.groups() if number] if found else []
    return range(min(ends), max(ends) + 1) if ends and _files(output, ends) == files else range(0)


def _remains(output: Path, span: range, replaced: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The first and last of the frames in `span` that still exist, before those `replaced`, among them and after."""
    gone = set(replaced)
    start = max(min(gone), span.start)
    stop = min(max(gone) + 1, span.stop)

    def existing(frames: range) -> Iterator[int]:
        return (frame for frame in frames if frame not in gone and numbered(output, frame, always=True).exists())

    for part in (range(span.start, start), range(start, stop), range(stop, span.stop)):
        if (first := next(existing(part), None)) is not None:
            yield first, next(existing(part[::-1]), first)


def credit_lines(credits: Iterable[Mapping[str, str]]) -> list[str]:
    lines = {
        f"{credit['title']} by {credit['author'] or 'an unnamed author'} "
        f"({credit['licence'] or 'licence not stated'}) {credit['source']}"
        for credit in credits
    }
    return sorted(map(_one_line, lines))


def _one_line(text: str) -> str:
    return " ".join(text.strip().splitlines())
