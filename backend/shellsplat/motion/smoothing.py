"""Smoothing over time."""

import numpy as np

from shellsplat.core.arrays import Array

_REACH = 2.5  # deviations either way


def smoothed(track: Array, deviation: float) -> Array:
    """A Gaussian blur along the first axis, by that many frames. The ends are mirrored."""
    reach = int(_REACH * deviation)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    columns = np.pad(track.reshape(len(track), -1), ((reach, reach), (0, 0)), "reflect").T
    blurred = [np.convolve(column, weights / weights.sum(), "valid") for column in columns]
    return np.column_stack(blurred).reshape(track.shape)
