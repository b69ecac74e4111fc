"""Reads responses: the page's files with their key, or plain tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from shellsplat.avatar.avatar import LEAST_DETAIL
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading
from shellsplat.study import FACTORS
from shellsplat.study.tables import counts, numbers, read_table, require

_CONDITION = [*FACTORS, "reference_side"]
_NEEDED = ["participant", *_CONDITION, "choice"]
_OPTIONAL = ["screen", "clip", "interrupted"]
_KEY = ["clip", "block", *_CONDITION]
_SIDES = ["left", "right"]
_YES = ["yes", "true", "1"]
_NO = ["no", "false", "0", ""]
_MAX_LOD = 1_000_000_000
_MIN_PERCENT = 3  # fractions lie below this
_MAX_PERCENT = 200  # and heights in pixels above


def read_responses(paths: Sequence[PathLike], key: PathLike | None = None) -> pd.DataFrame:
    """A row for each trial: participant, screen, the factors, `interrupted`, and whether it was `correct`, if answered.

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
    trials = _without_copies(pd.concat(tables, ignore_index=True))
    _check_ids(trials)
    return trials


def _trials(path: Path, key: Path) -> pd.DataFrame:
    with reading(path, "study responses"):
        table = read_table(path, {*_NEEDED, *_OPTIONAL})
        if "clip" in table and "reference_side" not in table:
            table = _joined(table, key)
        else:
            _require_columns(table, _NEEDED)
            table = table.assign(**_conditions(table), clip="")  # a plain table may show a clip more than once
        _require_columns(table, _NEEDED)
        table = table.reindex(columns=[*_NEEDED, *_OPTIONAL], fill_value="")
        choices = table["choice"].str.lower()
        marks = table["interrupted"].str.lower()
        require(table["participant"], table["participant"] != "", "filled in")
        require(choices, choices.isin([*_SIDES, ""]), "left or right")
        require(marks, marks.isin(_YES + _NO), "yes or no")
        correct = (table["reference_side"] == choices).where(choices != "").astype(float)
        return table.assign(choice=choices, interrupted=marks.isin(_YES), correct=correct, file=str(path))


def _require_columns(table: pd.DataFrame, names: list[str]) -> None:
    if missing := [name for name in names if name not in table]:
        raise ValueError(f"it has no {missing[0]} column")


def _conditions(table: pd.DataFrame) -> pd.DataFrame:
    motions = table["motion"].str.lower()
    lods = counts(table["lod"])
    pixels = numbers(table["pixels"])
    sides = table["reference_side"].str.lower()
    require(motions, motions != "", "filled in")
    require(table["lod"], lods.between(LEAST_DETAIL, _MAX_LOD), f"a count of {LEAST_DETAIL} or more Gaussians")
    percentage = f"a percentage from {_MIN_PERCENT} to {_MAX_PERCENT}; write 80 for 80 %, not a fraction or a height"
    require(table["pixels"], pixels.between(_MIN_PERCENT, _MAX_PERCENT), percentage)
    require(sides, sides.isin(_SIDES), "left or right")
    if (pixels % 1 == 0).all():
        pixels = pixels.astype(int)
    return pd.DataFrame({"motion": motions, "lod": lods.round().astype(int), "pixels": pixels, "reference_side": sides})


def _joined(table: pd.DataFrame, key: Path) -> pd.DataFrame:
    """The trials of `table` that are not practice, with what the key says of their clips."""
    if not key.is_file():
        raise ValueError(f"it needs the study's key, and there is no {key}; name it with --key")
    with reading(key, "a study's key"):
        clips = read_table(key, set(_KEY))
        _require_columns(clips, _KEY)
        require(clips["clip"], ~clips["clip"].duplicated(), "the only one of that name")
        conditions = _conditions(clips).assign(block=clips["block"].str.lower()).set_index(clips["clip"])
    require(table["clip"], table["clip"].isin(conditions.index), f"in {key}")
    joined = table.merge(conditions, "left", left_on="clip", right_index=True, suffixes=("_given", ""))
    return joined[joined["block"] != "practice"]


def _without_copies(trials: pd.DataFrame) -> pd.DataFrame:
    """Counts once what was sent twice: a participant's rows that another file has too, or the same answer to a clip."""
    content = [*_NEEDED, *_OPTIONAL]
    hashes = pd.util.hash_pandas_object(trials[content], index=False)
    sums = hashes.groupby([trials["file"], trials["participant"]]).transform("sum")
    trials = trials[trials["file"] == trials["file"].groupby(sums).transform("first")]
    return trials[(trials["clip"] == "") | ~trials.duplicated(content)]


def _check_ids(trials: pd.DataFrame) -> None:
    """Refuses an id that stands for two people. One person's trials may be spread over files, by condition."""
    faults = {
        "different answers to the same trials": trials.groupby(["participant", *_CONDITION])["file"].nunique() > 1,
        "two answers to one clip": trials[trials["clip"] != ""].groupby(["participant", "clip"]).size() > 1,
    }
    for fault, found in faults.items():
        if found.any():
            participant = found.idxmax()[0]
            files = trials.loc[trials["participant"] == participant, "file"].unique()
            raise ShellsplatError(
                f"participant {participant!r} has {fault} in {' and '.join(files[:2])}; give each person an id of "
                "their own, or put one person's repeated trials in one plain table"
            )
