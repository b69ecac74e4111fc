"""Named places on the default body, at its default shape and in the bind pose. All are in metres."""

import numpy as np

SOLE = 0.012  # between the floor and the bare foot, which shoes fill
CROTCH = 0.795  # height
BUST_POINT = np.array([0.07, -0.152, 1.221])  # the left one
