"""Where a crowd may stand. Each ground lays a lattice of places over itself."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.kernels import kernel
from shellsplat.core.vectors import ONE, cross, plus, row3, unit

_MOST_PLACES = 4_000_000
_STEEPEST = 0.75  # the least upward component of a normal that can be stood on
_FOOTING = 0.3  # metres around a place that need ground too
_MOST_UNEVEN = 0.55  # metres of height within that
_GRID_ASPECT = 0.95  # columns for each row
_SPARE_ROWS = 16  # of a grid
_MOST_ACROSS = 2000  # places, on a surface
_TIGHTER = 0.9  # each time that a surface has too few places
_PATH_SAMPLE = 0.1  # metres
_MOST_PATH_SAMPLES = 200_000
_MOST_ALONG = 100_000  # places, on a path
_WIDER = 1.15  # each time that a path has too few places
_MOST_TRIED = 8  # places on a path for each person
# A gentle shear each way hides a lattice's straight lanes, where places are more than _SWAY_FROM metres apart.
_SWAY_FROM = 0.95
_MOST_SWAY = 0.6  # places
_SWAY_ACROSS = 0.42  # radians for each place
_SWAY_ALONG = 0.11
# In a path's bends, in metres.
_BEND_PROBE = 0.2
_LEAST_STEP = 0.85  # that places are squeezed to
_MOST_SQUEEZE = 0.95  # of the step, which is allowed however short that is
_OTHER_STRETCH = 3  # along the path, beyond which it counts as another stretch
_STRETCH_GAP = 0.8
_NEAR_SAMPLES = 40  # of the path, among which another stretch is looked for
_LEAST_STRIP = 1e-3  # metres
_EDGE = 1e-9  # within which a point is on a triangle


class Lattice(Protocol):
    shape: tuple[int, int]  # rows and columns
    step: float  # metres between places
    lengthwise: bool  # whether people walk along the rows only
    filled: bool  # whether places are taken in order until the crowd is complete, rather than all over

    def world(self, points: Array) -> Array:
        """From (column, row), [N, 2], to places on the ground, with a NaN height where there is none."""


class Ground(Protocol):
    def lattice(self, count: int, spacing: float) -> Lattice: ...


class Grid:
    """A level rectangle about the origin."""

    def lattice(self, count: int, spacing: float) -> Lattice:
        columns = math.ceil(math.sqrt(_GRID_ASPECT * count))
        rows = math.ceil(count / columns)
        origin = spacing * np.array([1 - columns, 1 - rows]) / 2
        return _Plane((2 * rows + _SPARE_ROWS, max(columns, 2)), spacing, origin, filled=True)


class Surface:
    """The top of a mesh, where it is not too steep."""

    def __init__(self, vertices: ArrayLike, faces: ArrayLike) -> None:
        points = np.asarray(vertices, float).reshape(-1, 3)
        triangles = np.asarray(faces, int).reshape(-1, 3)
        if (
            not triangles.size
            or not 0 <= triangles.min() <= triangles.max() < len(points)
            or not np.isfinite(points).all()
        ):
            raise ShellsplatError("a crowd's surface needs triangles between finite vertices")
        self.corners = points[triangles]

    def lattice(self, count: int, spacing: float) -> Lattice:
        least = self.corners[..., :2].min(axis=(0, 1))
        size = np.ptp(self.corners[..., :2], axis=(0, 1))
        step = max(spacing, math.sqrt(size.prod() / count), size.max() / _MOST_ACROSS)
        while True:  # as far apart as still leaves a place for everyone
            columns, rows = np.maximum(size // step, 1).astype(int)
            origin = least + (size - step * np.array([columns - 1, rows - 1])) / 2
            lattice = _Plane((rows + 2, columns + 2), step, origin - step, filled=False, corners=self.corners)
            if step <= spacing or rows * columns > _MOST_PLACES or usable(lattice).sum() >= count:
                return lattice
            step = max(spacing, _TIGHTER * step)


class Path:
    """A band along a line of points, as wide as the crowd needs."""

    def __init__(self, points: ArrayLike) -> None:
        self.points = np.asarray(points, float).reshape(-1, 3)
        if len(self.points) < 2 or not np.isfinite(self.points).all() or not np.ptp(self.points[:, :2], axis=0).any():
            raise ShellsplatError("a crowd's path needs at least two different, finite points")

    def lattice(self, count: int, spacing: float) -> Lattice:
        lengths = np.append(0, np.linalg.norm(np.diff(self.points[:, :2], axis=0), axis=1).cumsum())
        along = np.linspace(0, lengths[-1], min(int(lengths[-1] / _PATH_SAMPLE) + 2, _MOST_PATH_SAMPLES))
        line = np.column_stack([np.interp(along, lengths, axis) for axis in self.points.T])
        columns = min(int(lengths[-1] / spacing) + 1, _MOST_ALONG)
        rows = 2
        while True:
            band = _Band((rows, columns), spacing, along, line)
            if rows * columns > min(_MOST_TRIED * count + 2 * columns, _MOST_PLACES) or usable(band).sum() >= count:
                return band
            rows = max(rows + 1, int(rows * _WIDER))


def usable(lattice: Lattice) -> Array:
    """[rows, columns] whether each place can be stood on."""
    return is_firm(lattice, np.indices(lattice.shape)[::-1].reshape(2, -1).T).reshape(lattice.shape)


def is_firm(lattice: Lattice, places: Array) -> Array:
    """Whether there is ground at each place and around it."""
    around = _FOOTING / lattice.step * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    heights = np.array([lattice.world(places + offset)[:, 2] for offset in around])
    return np.ptp(heights, axis=0) < _MOST_UNEVEN


@dataclass(eq=False)
class _Plane:
    shape: tuple[int, int]
    step: float
    origin: Array
    filled: bool
    corners: Array | None = None  # [F, 3, 3] of the ground's triangles; without them it is level
    lengthwise: bool = False

    def world(self, points: Array) -> Array:
        amplitude = min(max(self.step - _SWAY_FROM, 0) * 2, _MOST_SWAY)
        sway = amplitude * np.sin(_SWAY_ACROSS * points[:, ::-1] + _SWAY_ALONG * points)
        flat = self.origin + self.step * (points + sway)
        return np.column_stack([flat, np.zeros(len(flat)) if self.corners is None else _heights(flat, self.corners)])


@dataclass(eq=False)
class _Band:
    shape: tuple[int, int]
    step: float
    along: Array  # [P] metres from the start
    line: Array  # [P, 3]
    filled: bool = False
    lengthwise: bool = True

    def _at(self, distances: Array) -> Array:
        return np.column_stack([np.interp(distances, self.along, axis) for axis in self.line.T])

    def world(self, points: Array) -> Array:
        from scipy.spatial import KDTree

        distances = self.step * points[:, 0]
        aside = self.step * (points[:, 1] - (self.shape[0] - 1) / 2)

        def place(at: Array) -> Array:
            x, y, _ = normalized((self._at(at + self.step) - self._at(at - self.step)) * (1, 1, 0)).T
            return self._at(at) + aside[:, None] * np.column_stack([-y, x, 0 * x])

        places = place(distances)
        probed = np.linalg.norm(place(distances + _BEND_PROBE) - place(distances - _BEND_PROBE), axis=1)
        # There is no room inside tight bends, nor where another stretch of the path has the better claim.
        cramped = probed < 2 * _BEND_PROBE * min(_LEAST_STEP / self.step, _MOST_SQUEEZE)
        gaps, nearest = KDTree(self.line[:, :2]).query(places[:, :2], k=min(_NEAR_SAMPLES, len(self.line)))
        offsets = np.abs(aside[:, None])
        elsewhere = np.abs(self.along[nearest] - distances[:, None]) > _OTHER_STRETCH + offsets
        claimed = (elsewhere & (gaps < offsets + _STRETCH_GAP)).any(axis=1)
        places[cramped | claimed, 2] = np.nan
        return places


def _heights(flat: Array, corners: Array) -> Array:
    """Points are sorted into strips and along them, so each triangle visits only those in its box."""
    width = max(np.ptp(flat[:, 1]) / math.sqrt(len(flat)), _LEAST_STRIP)
    strips = ((flat[:, 1] - flat[:, 1].min()) / width).astype(int)
    order = np.lexsort((flat[:, 0], strips))
    starts = np.searchsorted(strips[order], np.arange(strips.max() + 2))
    heights = np.empty(len(flat))
    heights[order] = _topmost(flat[order, 0], flat[order, 1], starts, flat[:, 1].min(), width, corners)
    return heights


@kernel
def _topmost(
    xs: Array,  # [N] strip by strip, and rising within each
    ys: Array,  # [N]
    starts: Array,  # [strips + 1]
    bottom: float,  # of the first strip
    width: float,  # of each strip
    corners: Array,  # [F, 3, 3]
) -> Array:
    """[N] the height of the highest triangle over each point, or NaN if there is none or it is too steep."""
    tops = np.full(len(xs), -np.inf)
    heights = np.full(len(xs), np.nan)
    for triangle in corners:
        a = row3(triangle, 0)
        b = row3(triangle, 1)
        c = row3(triangle, 2)
        u = plus(b, a, -ONE)
        v = plus(c, a, -ONE)
        area = cross(u, v)[2]
        if area == 0:
            continue
        level = abs(unit(cross(u, v))[2]) > _STEEPEST
        first = (min(a[1], b[1], c[1]) - bottom) / width
        last = (max(a[1], b[1], c[1]) - bottom) / width
        for strip in range(int(max(first, 0)), int(min(last + 1, len(starts) - 1))):
            strip_xs = xs[starts[strip] : starts[strip + 1]]
            left = np.searchsorted(strip_xs, min(a[0], b[0], c[0]))
            right = np.searchsorted(strip_xs, max(a[0], b[0], c[0]) + _EDGE)
            for i in range(starts[strip] + left, starts[strip] + right):
                x = xs[i] - a[0]
                y = ys[i] - a[1]
                s = (x * v[1] - y * v[0]) / area
                t = (y * u[0] - x * u[1]) / area
                z = a[2] + s * u[2] + t * v[2]
                if min(s, t, 1 - s - t) > -_EDGE and z > tops[i]:
                    tops[i] = z
                    heights[i] = z if level else np.nan
    return heights
