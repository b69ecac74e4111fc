"""Reads responses: the page's files with their key, or plain tables."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, check_size, reading
from shellsplat.study import FACTORS

_NEEDED = ("participant", *FACTORS, "reference_side", "choice")
_MAX_MEBIBYTES = 64
_HEADER = re.compile(r"(?i)[,;\t][\s\"]*(choice|lod)\b")
_DECORATION = re.compile(r"\s|%$|(?<=\d)[,.'](?=\d{3}(?![\de]))")  # spaces, a percent sign, thousands separators


def read_responses(paths: Sequence[PathLike], key: PathLike | None = None) -> pd.DataFrame:
    """A row for each trial: participant, motion, lod, pixels, screen and whether it was `correct`, if answered.

    Without `key`, a key.csv among `paths` or beside a response file is used.
    """
    files = list(dict.fromkeys(Path(path).resolve() for path in paths))
    key = key or next((path for path in files if path.name.lower() == "key.csv"), None)
    tables = [
        _trials(path, Path(key or path.with_name("key.csv")))
        for path in files
        if not key or path != Path(key).resolve()
    ]
    if not tables:
        raise ShellsplatError("there are no response files, only a key")
    trials = pd.concat(tables, ignore_index=True)
    return trials[trials["clip"].isna() | ~trials.duplicated(["participant", "clip"])]  # a file that was sent twice


def _table(path: Path) -> pd.DataFrame:
    """All cells as text, from the header on. The index is the line number."""
    check_size(path.stat().st_size, _MAX_MEBIBYTES)
    lines = unicodedata.normalize("NFKC", path.read_text("utf-8-sig", "backslashreplace")).splitlines() or [""]
    first = next((at for at, line in enumerate(lines) if _HEADER.search(line)), 0)
    reader = csv.reader(lines[first:], delimiter=max(",;\t", key=lines[first].count), skipinitialspace=True)
    numbered = enumerate(([cell.strip() for cell in row] for row in reader), first + 1)
    rows = {line: row for line, row in numbered if any(row)}
    if len(rows) < 2:
        raise ValueError("it has no rows")
    cells = zip_longest(*rows.values(), fillvalue="")  # by column, since rows may end early
    table = pd.DataFrame(dict(enumerate(cells)), list(rows))
    table.columns = table.iloc[0].str.lower().str.replace(" ", "_")
    if repeated := set(table.columns[table.columns.duplicated()]) - {""}:
        raise ValueError(f"it has two columns named {min(repeated)}")
    return table.iloc[1:].loc[:, table.columns != ""]


def _trials(path: Path, key: Path) -> pd.DataFrame:
    with reading(path, "study responses"):
        table = _table(path)
        if "clip" in table and "reference_side" not in table:
            table = _joined(table, key)
        if missing := [name for name in _NEEDED if name not in table]:
            raise ValueError(f"it has no {missing[0]} column")
        for name in ("participant", "motion"):
            _require(table[name], table[name] != "", "filled in")
        sides = table["reference_side"].str.lower()
        choices = table["choice"].str.lower()
        _require(sides, sides.isin(["left", "right"]), "left or right")
        _require(choices, choices.isin(["left", "right", ""]), "left or right")
        columns = {
            "motion": table["motion"].str.lower(),
            "lod": _numbers(table["lod"]),
            "pixels": _numbers(table["pixels"]),
        }
        return table.reindex(columns=["participant", "screen", "clip"]).assign(
            **columns, correct=(sides == choices).where(choices != "").astype(float)
        )


def _joined(table: pd.DataFrame, key: Path) -> pd.DataFrame:
    if not key.is_file():
        raise ValueError(f"it needs the study's key, and there is no {key}; name it with --key")
    with reading(key, "a study's key"):
        conditions = _table(key).set_index("clip")[["block", *FACTORS, "reference_side"]]
        if not conditions.index.is_unique:
            raise ValueError("it lists a clip twice")
    _require(table["clip"], table["clip"].isin(conditions.index), f"in {key}")
    joined = table.merge(conditions, "left", left_on="clip", right_index=True, suffixes=("_given", ""))
    return joined[joined["block"] != "practice"]


def _numbers(cells: pd.Series) -> pd.Series:
    """As spreadsheets show them: 12000, 12,000, 12 000, 12.000, 12k, 80%, or 62,5."""
    plain = cells.str.lower().str.replace(_DECORATION, "", regex=True)
    numbers = pd.to_numeric(plain.str.replace(",", ".").str.replace("k", "e3"), errors="coerce")
    _require(cells, numbers.between(1e-3, 1e9), "a positive number")
    return numbers


def _require(cells: pd.Series, good: pd.Series, wanted: str) -> None:
    if not good.all():
        line = good.idxmin()
        raise ValueError(f"its {cells.name} on line {line} is {cells[line][:40]!r}, which is not {wanted}")
