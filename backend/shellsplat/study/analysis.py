"""`shellsplat study analyze`: from trials to plain data."""

import json
import warnings
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from shellsplat.core.errors import ShellsplatError
from shellsplat.crowd.detail import Thresholds
from shellsplat.study import FACTORS, HEIGHT
from shellsplat.study.anova import effects

NOTICED = 0.75  # accuracy halfway between guessing and always knowing
_MAX_CELLS = 1000
_MAX_NAMED = 10  # participants in an error


def analyze(trials: pd.DataFrame) -> dict[str, Any]:
    """What `--json` prints. docs/study.md lists the keys."""
    scores, incomplete = _scores(trials)
    shape = [scores.columns.get_level_values(factor).nunique() for factor in FACTORS]
    by_size = _averaged(scores, ["lod", "pixels"])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # scores without variance give NaN
        comparisons = [row for factor in FACTORS for row in _compared(_averaged(scores, [factor]), factor)]
        for lod in by_size.columns.unique("lod"):
            comparisons += [row | {"lod": lod} for row in _compared(by_size[lod], "pixels")]
        analysis = {
            "participants": len(scores),
            "incomplete": incomplete,
            "interrupted": _interrupted(trials),
            "effects": effects(scores.to_numpy().reshape(len(scores), *shape), FACTORS),
            "cells": _accuracies(scores),
            "lod_by_pixels": _accuracies(by_size),
            "comparisons": comparisons,
            "screen_size": _screen_check(scores, trials),
            "thresholds": [_threshold(lod, by_size[lod].mean()) for lod in by_size.columns.unique("lod")],
        }
    # Through JSON, which makes Python's numbers of NumPy's, and None of NaN.
    return json.loads(json.dumps(analysis, default=np.generic.item), parse_constant=lambda _: None)


def thresholds_of(analysis: dict[str, Any]) -> Thresholds:
    return Thresholds(tuple((row["lod"], row["height"]) for row in analysis["thresholds"]))


def _scores(trials: pd.DataFrame) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """Each complete participant's accuracy in each cell, and who is not complete.

    Interrupted trials are not scored. They make nobody incomplete, unless a cell has no others.
    """
    levels = [np.sort(trials[factor].unique()) for factor in FACTORS]
    if np.prod([len(each) for each in levels], dtype=float) > _MAX_CELLS:
        raise ShellsplatError(f"the responses have more than {_MAX_CELLS} combinations of motion, lod and pixels")
    design = pd.MultiIndex.from_product(levels, names=FACTORS)
    cells = [trials[name] for name in ("participant", *FACTORS)]
    scored = trials["correct"].mask(trials["interrupted"])
    counts = trials["correct"].groupby(cells).count().unstack(list(FACTORS)).reindex(columns=design).fillna(0)
    scores = scored.groupby(cells).mean().unstack(list(FACTORS)).reindex(columns=design)
    if (unasked := scores.isna().all()).any():
        cell = "motion {!r}, lod {:g} and pixels {:g}".format(*unasked.idxmax())
        raise ShellsplatError(f"nobody has an uninterrupted response for {cell}")
    usual = np.ceil(counts[counts > 0].median())
    if (doubled := (counts >= 2 * usual).all(axis=1)).any():
        raise ShellsplatError(
            f"participant {doubled.idxmax()!r} has at least twice as many trials as most; give each person an id of "
            "their own, and list each trial once"
        )
    lacking = (usual - counts.where(scores.notna(), 0)).clip(lower=0).sum(axis=1)
    incomplete = [{"participant": name, "missing_trials": int(count)} for name, count in lacking[lacking > 0].items()]
    if (lacking == 0).sum() < 2:
        named = "".join(
            f"; {row['participant']!r} lacks {row['missing_trials']} trials" for row in incomplete[:_MAX_NAMED]
        )
        raise ShellsplatError(f"the analysis needs at least two participants who answered everything{named}")
    return scores[lacking == 0], incomplete


def _interrupted(trials: pd.DataFrame) -> list[dict[str, Any]]:
    counts = trials.groupby("participant")["interrupted"].sum()
    return [{"participant": name, "trials": count} for name, count in counts[counts > 0].items()]


def _accuracies(scores: pd.DataFrame) -> list[dict[str, Any]]:
    return pd.DataFrame({"accuracy": scores.mean(), "standard_error": scores.sem()}).reset_index().to_dict("records")


def _averaged(scores: pd.DataFrame, kept: list[str]) -> pd.DataFrame:
    return scores.T.groupby(kept).mean().T


def _compared(scores: pd.DataFrame, factor: str) -> list[dict[str, Any]]:
    """Paired t tests between all levels, with Bonferroni's correction for their number."""
    pairs = list(combinations(scores.columns, 2))
    rows = []
    for a, b in pairs:
        test = stats.ttest_rel(scores[a], scores[b])
        levels = {"factor": factor, "a": a, "b": b, "difference": (scores[a] - scores[b]).mean()}
        corrected = np.minimum(test.pvalue * len(pairs), 1)
        rows.append(levels | {"t": test.statistic, "df": test.df, "p_bonferroni": corrected})
    return rows


def _screen_check(scores: pd.DataFrame, trials: pd.DataFrame) -> dict[str, Any] | None:
    """A one-way ANOVA of each participant's mean accuracy over their screen sizes."""
    given = trials[trials["screen"] != ""].groupby("participant")["screen"]
    screens = given.agg(lambda sizes: sizes.mode().iloc[0]).reindex(scores.index)
    groups = scores.mean(axis=1).groupby(screens)
    if not 1 < len(groups) < screens.count():
        return None
    test = stats.f_oneway(*(group for _, group in groups))
    sizes = [{"screen": name, "participants": len(group), "accuracy": group.mean()} for name, group in groups]
    return {
        "df1": len(groups) - 1,
        "df2": screens.count() - len(groups),
        "F": test.statistic,
        "p": test.pvalue,
        "groups": sizes,
    }


def _threshold(lod: float, accuracies: pd.Series) -> dict[str, Any]:
    """The height in pixels at which a level starts to be noticed, taking accuracy to rise with size."""
    heights = accuracies.index.to_numpy() * HEIGHT / 100
    rising = optimize.isotonic_regression(accuracies).x
    if rising[0] > NOTICED:  # all we know is that it lies below the smallest size, so go well below
        return {"lod": lod, "height": heights[0] / 2, "basis": "noticed at every size"}
    if rising[-1] <= NOTICED:
        return {"lod": lod, "height": heights[-1], "basis": "noticed at no size"}
    first = int(np.argmax(rising > NOTICED))
    return {
        "lod": lod,
        "height": np.interp(NOTICED, rising[first - 1 : first + 1], heights[first - 1 : first + 1]),
        "basis": "measured",
    }
