"""The floor under a person. Space is in metres, with Z roughly up."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.lumps import best_plane, cell_numbers
from shellsplat.importing.person.stick_figure import StickFigure
from shellsplat.importing.person.views import some

_REACH = 1.0  # round the feet
_BAND = 0.35  # over and under the ankles
_ANKLE_HEIGHTS = (-0.1, 0.3)  # of the lower ankle over a floor
_THICKNESS = 0.015
_STEEPEST = np.cos(np.radians(30))
_SAMPLES = 3000
_CELL = 0.06
_OVERHEAD = (0.05, 0.35)  # heights at which something covers a cell, as a gown does its hem
_LEAST_AREA = 0.12  # square metres of open floor
_LEAST_POINTS = 30
_MAD_TO_DEVIATION = 1.4826
_DEVIATIONS = 3.5  # from the floor's middle to its top
_LEAST_TOP = 0.002
_SHOE_BAND = 0.03  # over the floor's top, where what stands on it shows its outline and its look
_FOOTPRINT = 0.012  # round that outline
_TOES = 0.12  # how far they may reach beyond it
_FRINGE = 0.05  # over the floor's top, where its last Gaussians lie
_LOOK_SCALES = np.array([1, 1, 1, 0.12], np.float32)  # of red, green, blue and the logarithm of size
_LOOK_NEIGHBORS = 7
_SURELY_FLOOR = 0.8  # the share of those that are the floor's


class Floor(NamedTuple):
    origin: Array  # [3]
    normal: Array  # [3] upwards
    top: float  # the height under which nearly all of its Gaussians lie

    def heights(self, points: Array) -> Array:
        return points @ self.normal.astype(np.float32) - np.float32(self.origin @ self.normal)


def find_floor(gaussians: Gaussians, figure: StickFigure) -> Floor | None:
    ankles = figure.pair("ankle")
    offsets = gaussians.means - np.array([*ankles.mean(axis=0)[:2], ankles[:, 2].min()], np.float32)
    near = (np.abs(offsets[:, 2]) < _BAND) & (np.hypot(offsets[:, 0], offsets[:, 1]) < _REACH)
    points = some(gaussians.means[near], 20 * _SAMPLES).astype(float)
    points = points[figure.clearance(points) > 0]
    rest = points
    random = np.random.default_rng(0)
    for _ in range(3):  # walls may come first
        if len(rest) < _LEAST_POINTS:
            break
        origin, axes = best_plane(some(rest, _SAMPLES), _THICKNESS, random)
        floor = Floor(origin, axes[2] * np.sign(axes[2, 2]), _THICKNESS)
        if floor.normal[2] > _STEEPEST and _ANKLE_HEIGHTS[0] < floor.heights(ankles).min() < _ANKLE_HEIGHTS[1]:
            return _measured(floor, points)
        rest = rest[np.abs((rest - origin) @ axes[2]) > 2 * _THICKNESS]
    return None


def _measured(floor: Floor, points: Array) -> Floor | None:
    """With its own thickness, if enough of it lies open."""
    heights = floor.heights(points)
    cells = cell_numbers(points[:, :2], _CELL)
    level = np.abs(heights) < _OVERHEAD[0]
    lying = np.bincount(cells, level)
    is_open = lying > 2 * np.bincount(cells, (heights > _OVERHEAD[0]) & (heights < _OVERHEAD[1]))
    if is_open.sum() * _CELL**2 < _LEAST_AREA:
        return None
    bare = heights[level & is_open[cells]]
    middle = np.median(bare)
    deviation = _MAD_TO_DEVIATION * np.median(np.abs(bare - middle))
    return Floor(floor.origin + middle * floor.normal, floor.normal, max(_DEVIATIONS * float(deviation), _LEAST_TOP))


def standing_on(floor: Floor, gaussians: Gaussians, person: Array) -> Array:
    """The mask of a person, which is known over the floor's top, carried down to their soles and hem.

    Near the floor a Gaussian is theirs if it lies under them, and looks more like them than like the floor.
    """
    heights = floor.heights(gaussians.means)
    shoes = np.flatnonzero(person & (heights < floor.top + _FRINGE + _SHOE_BAND))
    ground = np.flatnonzero(np.abs(heights) <= floor.top)
    if len(shoes) < _LEAST_POINTS:
        return person
    flat = gaussians.means[:, :2] - heights[:, None] * floor.normal[:2]

    def gaps(rows: Array, outline: Array) -> Array:
        return KDTree(flat[outline]).query(flat[rows], distance_upper_bound=2 * _TOES)[0]

    outline = some(shoes, 4 * _SAMPLES)
    to_shoes = gaps(ground, outline)
    is_bare = (to_shoes > _TOES) | ((to_shoes > 2 * _FOOTPRINT) & (heights[ground] <= 0))
    around = some(ground[is_bare & np.isfinite(to_shoes)], _SAMPLES)
    known = KDTree(looks(gaussians, np.concatenate([around, some(shoes, max(len(around), _LEAST_POINTS))])))

    def like_floor(rows: Array) -> Array:
        return (known.query(looks(gaussians, rows), _LOOK_NEIGHBORS)[1] < len(around)).mean(axis=1)

    close = ground[(to_shoes < _TOES) & (heights[ground] > -_FOOTPRINT)]
    close = close[like_floor(close) < 0.5]
    # A thick floor hides the toes. They are denser than its upper part.
    raised = close[heights[close] > floor.top / 3]
    toes = raised[
        KDTree(gaussians.means[raised]).query(gaussians.means[raised], [_LOOK_NEIGHBORS])[0][:, 0] < _FOOTPRINT
    ]
    mask = person.copy()
    mask[close] = gaps(close, np.concatenate([outline, toes])) < _FOOTPRINT
    mask[shoes] = like_floor(shoes) < _SURELY_FLOOR
    return mask


def looks(gaussians: Gaussians, rows: Array) -> Array:
    """[N, 4] colour and size, by which things that touch are told apart."""
    sizes = np.log(gaussians.scales[rows].max(axis=1).clip(1e-6))
    return np.column_stack([gaussians.colors[rows], sizes]) * _LOOK_SCALES
