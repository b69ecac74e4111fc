"""Which Gaussians were captured together. They already fit and shade one another, so layering leaves them be.

The attribute `capture` is a number for the scan or character that a Gaussian was seen in, its negative for one that
was filled in where that scan saw nothing, and zero for any other.
"""

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.core.arrays import Array

_MOST_SAMPLES = 1000


def capture_of(bound: BoundGaussians) -> int:
    """The capture that most of them belong to, or zero."""
    if "capture" not in bound.attributes or not len(bound):
        return 0
    samples = np.abs(bound.attributes["capture"][:: len(bound) // _MOST_SAMPLES + 1])
    captures, counts = np.unique(samples, return_counts=True)
    return int(captures[counts.argmax()])


def captured_together(first: int, second: int) -> bool:
    return first == second != 0


def is_filled(bound: BoundGaussians) -> Array:
    """[N] whether each was filled in."""
    return bound.attributes.get("capture", bound.default("capture")) < 0
