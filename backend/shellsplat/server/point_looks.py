"""Harmonics, normals and `uncompensated` as attributes of Blender's points.

All are in each point's own frame, so no node need turn them. The harmonics' bytes fill `harmonics0` and onwards, four
to an integer.
"""

from collections.abc import Mapping

import numpy as np

from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians

LOOK = "look/"  # what their names start with in archives
_WORD = 4  # bytes
_WORDS = tuple(-(-3 * count // _WORD) for count in harmonics.COUNTS)  # by degree


def to_points(gaussians: Gaussians) -> dict[str, Array]:
    """Those that the Gaussians have, each as look/NAME."""
    attributes = gaussians.attributes
    stored = np.zeros((len(gaussians), _WORD * _WORDS[harmonics.degree(attributes)]), np.int8)
    for name, values in harmonics.bands(attributes).items():
        stored[:, _bytes_of(name)] = values
    points = {f"harmonics{number}": words for number, words in enumerate(stored.view("<i4").T)}
    if "uncompensated" in attributes:
        points["uncompensated"] = attributes["uncompensated"].astype(bool)
    if "normal" in attributes:
        points["own_normal"] = rotations.rotate(rotations.inverse(gaussians.quats), attributes["normal"])
    return {LOOK + name: values for name, values in points.items()}


def from_points(points: Mapping[str, Array], prefix: str, quats: Array) -> dict[str, Array]:
    """The attributes of Gaussians with these orientations [N, 4], from whichever arrays PREFIX + NAME there are."""
    attributes = {}
    stored = np.zeros((len(quats), _WORDS[-1]), "<i4")
    count = 0
    while count < _WORDS[-1] and f"{prefix}harmonics{count}" in points:
        stored[:, count] = points[f"{prefix}harmonics{count}"]
        count += 1
    for name, words in zip(harmonics.BANDS, _WORDS[1:]):
        if words <= count:
            attributes[name] = stored.view(np.int8)[:, _bytes_of(name)].copy()
    if f"{prefix}uncompensated" in points:
        attributes["uncompensated"] = points[f"{prefix}uncompensated"].astype(np.uint8)
    if f"{prefix}own_normal" in points:
        attributes["normal"] = rotations.rotate(quats, points[f"{prefix}own_normal"])
    return attributes


def _bytes_of(name: str) -> slice:
    band = harmonics.BANDS[name]
    return slice(3 * band.start, 3 * band.stop)
