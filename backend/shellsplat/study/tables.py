"""CSV files as people and spreadsheets save them."""

import csv
import re
import unicodedata
from itertools import product, zip_longest
from pathlib import Path

import pandas as pd

from shellsplat.core.files import check_size

_MAX_MEBIBYTES = 64
_MAX_TITLE_LINES = 100
_MAX_HEADER_LENGTH = 10_000
_NAMES_IN_HEADER = 3
_MAX_QUOTED = 40  # characters of a cell, in an error
_DELIMITERS = ",;\t"
_THOUSANDS = r"[1-9]\d{0,2}([,.']\d{3})+"


def read_table(path: Path, known: set[str]) -> pd.DataFrame:
    """All cells as text, indexed by line number. The header is the first row with the most of the `known` names."""
    check_size(path.stat().st_size, _MAX_MEBIBYTES)
    lines = unicodedata.normalize("NFKC", path.read_text("utf-8-sig", "backslashreplace")).split("\n")
    first, delimiter = _find_header(lines, known)
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    names = [_column_name(cell) for cell in next(reader)]
    rows = {}
    for cells in reader:
        row = [cell.strip() for cell in cells]
        is_header = len(known.intersection(map(str.lower, row))) >= _NAMES_IN_HEADER  # of a file joined to this one
        if any(row) and not is_header:
            rows[first + reader.line_num] = row
    if not rows:
        raise ValueError("it has no rows")
    if repeated := [name for name in sorted(known) if names.count(name) > 1]:
        raise ValueError(f"it has two columns named {repeated[0]}")
    columns = zip_longest(names, *rows.values(), fillvalue="")  # rows may end early
    return pd.DataFrame({column[0]: column[1:] for column in columns if column[0] in known}, list(rows))


def numbers(cells: pd.Series) -> pd.Series:
    """Reads 80, 80 %, 62,5 or 12k. Anything else becomes NaN."""
    plain = cells.str.lower().str.replace(r"\s|%$", "", regex=True)
    return pd.to_numeric(plain.str.replace(",", ".").str.replace("k", "e3"), errors="coerce")


def counts(cells: pd.Series) -> pd.Series:
    """As `numbers`, but 12,000, 12.000 and 12'000 are thousands."""
    return numbers(cells.mask(cells.str.fullmatch(_THOUSANDS), cells.str.replace(r"\D", "", regex=True)))


def require(cells: pd.Series, good: pd.Series, wanted: str) -> None:
    if not good.all():
        line = good.idxmin()
        raise ValueError(f"its {cells.name} on line {line} is {cells[line][:_MAX_QUOTED]!r}, which is not {wanted}")


def _find_header(lines: list[str], known: set[str]) -> tuple[int, str]:
    """The header's index in `lines`, and its delimiter."""
    matches = {}
    for (index, line), delimiter in product(enumerate(lines[: _MAX_TITLE_LINES + 1]), _DELIMITERS):
        cells = line[:_MAX_HEADER_LENGTH].split(delimiter)
        matches[index, delimiter] = len(known.intersection(map(_column_name, cells)))
    if not any(matches.values()):
        raise ValueError(
            "it has no column names, such as lod or choice, in UTF-8; save a workbook or UTF-16 text as CSV UTF-8"
        )
    return max(matches, key=lambda candidate: matches[candidate])


def _column_name(cell: str) -> str:
    """Its words in lower case, so `Reference Side` is reference_side and `Pixels (%)` is pixels."""
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))
