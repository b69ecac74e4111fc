"""Furniture that touches a person: a seat, a table under a hand, a wall at their back. Space is the working one."""

import numpy as np
from scipy.spatial import KDTree

from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.floor import looks
from shellsplat.importing.person.stick_figure import StickFigure
from shellsplat.importing.person.views import some

# Clearances, in standing heights.
_FAR = 0.4  # beyond what is worn
_CLEAR = 0.03  # beyond the clothes of someone seated
_BEHIND_SHINS = 0.1  # metres
_SAMPLES = 3000
_LEAST_GAUSSIANS = 50
_NEIGHBORS = 5
_UNLIKE = 2.0  # how many times nearer a Gaussian's look must be to the furniture's than to the person's
_ALIKE = 0.01  # the distance between looks that cannot be told apart


def without_furniture(gaussians: Gaussians, figure: StickFigure, person: Array, heights: Array) -> Array:
    """A mask less whatever looks like the furniture in it. `heights` [N] are over the floor.

    Furniture is known by what lies under and behind someone seated, or reaches the floor far from anyone.
    """
    rows = np.flatnonzero(person)
    points = gaussians.means[rows]
    clearances = figure.clearance(points)
    is_seat = np.zeros(len(rows), bool) if figure.stands else _where_a_seat_is(figure, points)
    is_far = clearances > _FAR
    is_grounded = (is_far & (heights[rows] < 2 * _BEHIND_SHINS)).sum() >= _NEIGHBORS
    furniture = rows[(is_seat & (clearances > _CLEAR)) | (is_far & is_grounded)]
    own = rows[~is_seat & (clearances < 0)]
    if min(len(furniture), len(own)) < _LEAST_GAUSSIANS:
        return person
    doubtful = rows[is_seat | (clearances > -_CLEAR)]
    to_furniture, to_person = (
        KDTree(looks(gaussians, some(known, _SAMPLES))).query(looks(gaussians, doubtful), _NEIGHBORS)[0].mean(axis=1)
        for known in (furniture, own)
    )
    mask = person.copy()
    mask[doubtful] = to_person <= _UNLIKE * to_furniture + _ALIKE
    mask[rows[is_far & is_grounded]] = False
    return mask


def _where_a_seat_is(figure: StickFigure, points: Array) -> Array:
    hips = figure.middle("hip")
    shins = max(figure.middle("knee")[1], figure.middle("ankle")[1])
    _, y, z = points.T
    return ((z < hips[2]) & (y > shins + _BEHIND_SHINS)) | ((y > hips[1]) & (z < figure.middle("shoulder")[2]))
