"""Repeated-measures ANOVA with the Greenhouse-Geisser correction, for any number of factors.

No Python library corrects more than two within-subject factors. So each effect is tested on its orthonormal contrast
scores, which give both the F ratio and the correction; the tests compare the result with R's afex.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
from scipy import linalg, stats

from shellsplat.core.arrays import Array


def significance(f: float, df1: float, df2: float, epsilon: float = 1.0) -> dict[str, float]:
    return {
        "df1": df1,
        "df2": df2,
        "F": f,
        "p": float(stats.f.sf(f, df1, df2)),
        "partial_eta_squared": f * df1 / (f * df1 + df2),
        "epsilon": epsilon,
        "df1_gg": epsilon * df1,
        "df2_gg": epsilon * df2,
        "p_gg": float(stats.f.sf(f, epsilon * df1, epsilon * df2)),
    }


def effects(scores: Array, factors: Sequence[str]) -> list[dict[str, Any]]:
    """`scores` is [participants, levels of each factor...]. An effect on which nobody differs has NaN for its F."""
    people, *levels = scores.shape
    varied, found = [axis for axis, count in enumerate(levels) if count > 1], []
    for axes in (axes for order in range(1, len(varied) + 1) for axes in combinations(varied, order)):
        parts = [
            linalg.helmert(count) if axis in axes else np.full((1, count), count**-0.5)
            for axis, count in enumerate(levels)
        ]
        contrasts = scores.reshape(people, -1) @ reduce(np.kron, parts).T
        df, covariance = contrasts.shape[1], np.atleast_2d(np.cov(contrasts, rowvar=False))
        error = np.trace(covariance) if np.trace(covariance) > 1e-20 else np.nan
        f, epsilon = (
            people * np.square(contrasts.mean(axis=0)).sum() / error,
            error**2 / (df * np.square(covariance).sum()),
        )
        found.append(
            {
                "effect": ":".join(factors[axis] for axis in axes),
                **significance(float(f), df, df * (people - 1), float(epsilon)),
            }
        )
    return found
