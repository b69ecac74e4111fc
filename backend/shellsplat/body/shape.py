"""Body shape as sliders, and the mix of shape directions that they stand for."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError

ANCESTRIES = ("african", "asian", "european")
BUILD = ("height", "weight", "muscle", "bust")
FACE = (
    "face_width", "face_length", "face_fullness", "jaw", "chin", "cheekbones", "nose_width", "nose_length",
    "nose_bridge", "nose_tip", "mouth_width", "lips", "smile", "eye_size", "eye_spacing", "brow_height", "ears",
)  # fmt: skip

# Least, default and greatest value. `sex` runs from female to male, and `age` from about 25 to about 75.
SLIDERS: dict[str, tuple[float, float, float]] = {
    "sex": (0, 0.5, 1),
    "age": (0, 0, 1),
    **dict.fromkeys(ANCESTRIES, (0, 1 / 3, 1)),
    **dict.fromkeys(BUILD + FACE, (-1, 0, 1)),
}
BETAS: dict[str, tuple[float, float, float]] = {f"beta{k}": (-5, 0, 5) for k in range(10)}  # of bodies from SMPL


def complete(shape: Mapping[str, float]) -> dict[str, float]:
    """Checks the sliders that are given and adds the rest."""
    for name, value in shape.items():
        if name not in SLIDERS | BETAS:
            raise ShellsplatError(f"there is no shape slider named {name!r}; choose from {', '.join(SLIDERS)}")
        least, _, greatest = (SLIDERS | BETAS)[name]
        if not least <= value <= greatest:
            raise ShellsplatError(f"the {name} slider runs from {least} to {greatest}, so it cannot be {value}")
    defaults = {name: default for name, (_, default, _) in SLIDERS.items()}
    return {name: float(value) for name, value in (defaults | dict(shape)).items()}


def coefficients(shape: Mapping[str, float], directions: Sequence[str]) -> Array:
    """How much of each direction a shape takes. One named `male*old` takes the product of those two factors."""
    factors = complete(shape)
    total = sum(factors[name] for name in ANCESTRIES)
    factors |= {name: factors[name] / total if total else 1 / 3 for name in ANCESTRIES}
    factors |= {
        "male": factors["sex"],
        "female": 1 - factors["sex"],
        "old": factors["age"],
        "young": 1 - factors["age"],
    }
    for name in BUILD:
        factors |= {f"more_{name}": max(factors[name], 0), f"less_{name}": max(-factors[name], 0)}
    if unknown := {name for direction in directions for name in direction.split("*")} - factors.keys():
        raise ValueError(f"no slider drives its direction {min(unknown)}")
    return np.array([math.prod(factors[name] for name in direction.split("*")) for direction in directions], "f")
