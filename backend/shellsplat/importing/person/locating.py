"""Finds the one person in a scene."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.body_keypoints import find_figure
from shellsplat.importing.person.lumps import lumps
from shellsplat.importing.person.stick_figure import StickFigure
from shellsplat.importing.person.views import sketch

_FAINT = 0.03  # the opacity under which a Gaussian says nothing of what is where
_LEAST_GAUSSIANS = 300
_MOST_LUMPS = 12
_SKETCH = 25_000  # Gaussians
_APART = 0.02  # standing heights outside one person's capsules, where another may begin
_OTHER_SIZES = (0.45, 2.0)  # of another person's extent, in the first one's standing heights
_OTHER_SHARE = 0.25  # of a person's lump, that must be left over to hold another


def locate(gaussians: Gaussians, name: str) -> StickFigure:
    """Rough keypoints, in the space of the Gaussians."""
    rows = np.flatnonzero(gaussians.opacities > _FAINT)
    candidates = (
        lump
        for lump in chain(islice(lumps(gaussians.means, rows), _MOST_LUMPS), [rows])
        if len(lump) >= _LEAST_GAUSSIANS
    )
    for lump in candidates:
        if figure := find_figure(sketch(gaussians, lump, _SKETCH)):
            if _has_company(gaussians, figure, chain([lump], (other for other in candidates if other is not rows))):
                raise ShellsplatError(f"{name} holds more than one person: delete all but one, or select only one")
            return figure
    raise ShellsplatError(f"found no person in {name}: it must show one whole body, from the head to the feet")


def _has_company(gaussians: Gaussians, figure: StickFigure, candidates: Iterator[Array]) -> bool:
    for lump in candidates:
        rest = lump[figure.clearance(gaussians.means[lump]) > _APART]
        if len(rest) >= max(_LEAST_GAUSSIANS, _OTHER_SHARE * len(lump)):
            extent = np.linalg.norm(np.ptp(gaussians.means[rest], axis=0)) / figure.height
            other = _OTHER_SIZES[0] < extent and find_figure(sketch(gaussians, rest, _SKETCH))
            if other and _OTHER_SIZES[0] < other.height / figure.height < _OTHER_SIZES[1]:
                return True
    return False
