"""Finds a person's build from their masks, for pictures whose labels have no betas of the model's body."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from shellsplat.core.arrays import Array
from shellsplat.gsm.labels import Label

_BETAS = 4  # later ones change an outline less than clothes do
_ROUNDS = 3
_BETA_STEP = 0.3  # of the finite differences
_SHIFT_UNIT = 0.05  # metres that count as much as a beta of 1
_BLUR = 0.01  # of the picture's height, so that outlines which are some way apart still pull at each other
_PRIOR = 2e-3  # the cost of a beta of 1, as a share of the masks' area that is missed
_LARGEST_BETA = 3


def fit_build(draw: Callable[[list[Label]], Array], labels: Sequence[Label], masks: Array) -> Callable[[Label], Label]:
    """By Gauss-Newton steps. `draw` gives the body's alpha [B, H, W] for labels, to be compared with `masks`.

    It gives what puts the betas in a label. That also shifts the body, since another model has its origin elsewhere.
    """

    def changed(label: Label, values: Array) -> Label:
        shift = np.eye(4)
        shift[:3, 3] = _SHIFT_UNIT * values[_BETAS:]
        return replace(label, betas=values[:_BETAS], view=label.view @ shift)

    def residuals(values: Array) -> Array:
        misses = draw([changed(label, values) for label in labels]) - masks
        blurred = gaussian_filter(misses, _BLUR * masks.shape[1], axes=(1, 2))
        return np.append(blurred / np.sqrt(masks.sum()), np.sqrt(_PRIOR) * values)

    values = np.zeros(_BETAS + 3)
    for _ in range(_ROUNDS):
        present = residuals(values)
        slopes = [(residuals(values + _BETA_STEP * unit) - present) / _BETA_STEP for unit in np.eye(len(values))]
        step = np.linalg.lstsq(np.column_stack(slopes), present)[0]
        values = (values - step).clip(-_LARGEST_BETA, _LARGEST_BETA)
    return lambda label: changed(label, values)
