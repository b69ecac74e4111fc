"""Finds the one person in a scene."""

from itertools import islice

import numpy as np

from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.body_keypoints import find_figure
from shellsplat.importing.person.lumps import Lump, lumps
from shellsplat.importing.person.stick_figure import StickFigure
from shellsplat.importing.person.views import sketch

_FAINT = 0.03  # the opacity under which a Gaussian says nothing of what is where
_LEAST_GAUSSIANS = 300
_MOST_LUMPS = 12
_SKETCH = 25_000  # Gaussians
_SAMPLES = 250_000
# In the first person's standing heights.
_APART = 0.02  # outside their capsules, where another may begin
_NEIGHBORHOOD = 3.0  # within which another counts. Passers-by farther off are removed with the surroundings.
_OTHER_SIZES = (0.5, 1.8)  # of another's height
_OTHER_EXTENTS = (0.4, 2.5)  # of the longest side of a lump that may be another
_OTHER_SHARE = 0.15  # of the first person's Gaussians, that another has at least


def locate(gaussians: Gaussians, name: str) -> StickFigure:
    """Rough keypoints, in the space of the Gaussians."""
    scene = Lump(np.flatnonzero(gaussians.opacities > _FAINT))
    for lump in islice(lumps(gaussians.means, scene), _MOST_LUMPS):
        if figure := _figure_in(gaussians, lump):
            if _has_company(gaussians, scene.thinned(_SAMPLES), figure):
                raise ShellsplatError(f"{name} holds more than one person: delete all but one, or select only one")
            return figure
    raise ShellsplatError(f"found no person in {name}: it must show one whole body, from the head to the feet")


def _figure_in(gaussians: Gaussians, lump: Lump) -> StickFigure | None:
    is_enough = len(lump.rows) >= _LEAST_GAUSSIANS
    return find_figure(sketch(gaussians, lump.rows, _SKETCH, lump.weight)) if is_enough else None


def _has_company(gaussians: Gaussians, scene: Lump, figure: StickFigure) -> bool:
    clearances = figure.clearance(gaussians.means[scene.rows])
    least = _OTHER_SHARE * (clearances <= _APART).sum() * scene.weight
    rest = Lump(scene.rows[(clearances > _APART) & (clearances < _NEIGHBORHOOD)], scene.weight)
    for lump in lumps(gaussians.means, rest, levels=1) if len(rest.rows) * rest.weight >= least else ():
        if len(lump.rows) * lump.weight < least:
            continue
        extent = np.ptp(gaussians.means[lump.rows], axis=0).max() / figure.height
        if _OTHER_EXTENTS[0] < extent < _OTHER_EXTENTS[1]:
            other = _figure_in(gaussians, lump)
            if other and _OTHER_SIZES[0] < other.height / figure.height < _OTHER_SIZES[1]:
                return True
    return False
