"""Repeated-measures ANOVA with the Greenhouse-Geisser correction, for any number of factors.

No Python library corrects more than two within-subject factors. So each effect is tested on its orthonormal contrast
scores, which give both the F ratio and the correction; the tests compare the result with R's afex.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np
from scipy import linalg, stats

from shellsplat.core.arrays import Array

_MIN_VARIANCE = 1e-20  # under which it is only rounding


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


def effects(scores: Array, factors: Sequence[str]) -> list[dict[str, float | str]]:
    """`scores` is [participants, levels of each factor...]. An effect on which nobody differs has NaN for its F."""
    varied = [axis for axis, count in enumerate(scores.shape[1:]) if count > 1]
    return [
        {"effect": ":".join(factors[axis] for axis in axes), **_effect(scores, axes)}
        for order in range(1, len(varied) + 1)
        for axes in combinations(varied, order)
    ]


def _effect(scores: Array, axes: tuple[int, ...]) -> dict[str, float]:
    """Contrasts the factors in `axes`, and averages over the others."""
    participants, *levels = scores.shape
    bases = [
        linalg.helmert(count) if axis in axes else np.full((1, count), count**-0.5) for axis, count in enumerate(levels)
    ]
    contrasts = scores.reshape(participants, -1) @ reduce(np.kron, bases).T
    df = contrasts.shape[1]
    covariance = np.atleast_2d(np.cov(contrasts, rowvar=False))
    error = np.trace(covariance) if np.trace(covariance) > _MIN_VARIANCE else np.nan
    f = participants * np.square(contrasts.mean(axis=0)).sum() / error
    epsilon = error**2 / (df * np.square(covariance).sum())
    return significance(float(f), df, df * (participants - 1), float(epsilon))
