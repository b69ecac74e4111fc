"""Rate-distortion optimised quantisation: integers that are near their targets, and cheap to store."""

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import kernel

ERROR_COST = 6.0  # bits that a squared error of one step is worth
_CANDIDATES = 4  # integers around each target
_REACH = 256  # residuals beyond this all cost the same
_LARGEST_CODE = 2**14 - 1  # so that differences fit in 16 bits
_UNSEEN = 0.1  # the count that stands in for a residual that has not occurred
_CONVERGED = 1e-3  # bits for each value, that a pass must save for another to follow


def quantise(targets: Array, weights: Array, passes: int) -> tuple[Array, bool]:
    """int16 codes for `targets` [N], in steps, and whether they are cheaper as differences from the code before.

    Each pass finds the codes that minimise bits plus weighted squared error, at the bits that the last pass's residuals
    would cost. With no pass, targets are only rounded.
    """
    targets = np.ascontiguousarray(targets.clip(-_LARGEST_CODE, _LARGEST_CODE), np.float32)
    error_costs = np.ascontiguousarray(ERROR_COST * weights, np.float32)
    codes = np.rint(targets).astype(np.int16)
    predicted = _entropy(codes, True)[1] < _entropy(codes, False)[1]
    previous = np.inf
    for _ in range(passes):
        bits, mean_bits = _entropy(codes, predicted)
        cost = mean_bits + float(np.mean(error_costs * np.square(targets - codes)))
        if previous - cost < _CONVERGED:
            break
        previous = cost
        codes = cheapest_codes(targets, error_costs, bits, int(predicted))
    return codes, predicted


def _entropy(codes: Array, predicted: bool) -> tuple[Array, float]:
    """The bits of each residual from minus to plus `_REACH`, and their mean over the codes."""
    residuals = np.diff(codes, prepend=np.int16(0)) if predicted else codes
    counts = np.bincount(residuals.clip(-_REACH, _REACH) + _REACH, minlength=2 * _REACH + 1)
    bits = np.log2(len(codes) / np.maximum(counts, _UNSEEN))
    return bits, float(counts @ bits) / len(codes)


@kernel
def cheapest_codes(
    targets: Array,  # [N] float32
    error_costs: Array,  # [N] float32, bits for a squared error of one step
    bits: Array,  # [2 R + 1] of the residuals from -R to R
    prediction: int,  # 1 where a residual is the difference from the code before, and 0 where it is the code
) -> Array:
    """The Viterbi algorithm, over the integers nearest to each target."""
    reach = len(bits) // 2
    lowest = np.floor(targets).astype(np.int32) - (_CANDIDATES // 2 - 1)
    best_before = np.zeros((len(targets), _CANDIDATES), np.uint8)
    totals = np.full(_CANDIDATES, 1e30)
    totals[0] = 0
    earlier = np.empty(_CANDIDATES)
    for i in range(len(targets)):
        earlier[:] = totals
        for k in range(_CANDIDATES):
            code = lowest[i] + k
            least = 1e30
            for j in range(_CANDIDATES):
                residual = code - prediction * (lowest[i - 1] + j if i else 0)
                total = earlier[j] + bits[min(max(residual, -reach), reach) + reach]
                if total < least:
                    least = total
                    best_before[i, k] = j
            totals[k] = least + error_costs[i] * (targets[i] - code) ** 2
    codes = np.empty(len(targets), np.int16)
    chosen = totals.argmin()
    for i in range(len(targets) - 1, -1, -1):
        codes[i] = lowest[i] + chosen
        chosen = best_before[i, chosen]
    return codes
