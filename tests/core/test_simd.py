import math

import numpy as np

from shellsplat.core.kernels import kernel
from shellsplat.core.simd import LANES, exp2, load, store


@kernel
def _exp2_and_log2(values, powers, logarithms):
    for at in range(0, len(values), LANES):
        store(powers, at, exp2(load(values, at)))
        store(logarithms, at, math.log2(load(powers, at)))


def test_the_approximations_are_as_close_as_they_say():
    values = np.linspace(-125, 126, 10_000 * LANES, dtype=np.float32)
    powers, logarithms = np.empty_like(values), np.empty_like(values)
    _exp2_and_log2(values, powers, logarithms)
    assert np.abs(powers / np.exp2(values.astype(float)) - 1).max() < 1 / 570
    assert np.abs(logarithms - np.log2(powers.astype(float))).max() < 0.0002
