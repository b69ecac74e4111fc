"""What every rasteriser returns, and the constants they share (which are gsplat's)."""

import math
from dataclasses import dataclass

from shellsplat.core.arrays import Array

BLUR = 0.3  # square pixels added to each projected covariance
MIN_ALPHA = 1 / 255
MAX_ALPHA = 0.999
MAX_PEAK = 0.998  # which keeps alpha under 1 despite the error of the kernels' `exp2`
HALF_LOG2_E = 0.5 / math.log(2)  # exp(-x / 2) is 2 ** (-HALF_LOG2_E * x)


@dataclass(frozen=True, eq=False)
class Frame:
    rgba: Array  # [height, width, 4] float32, sRGB with straight alpha
    depth: Array  # [height, width] float32, mean distance along the view axis; 0 where nothing is drawn
