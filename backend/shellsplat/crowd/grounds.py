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
        columns = math.ceil(math.sqrt(0.95 * count))
        rows = math.ceil(count / columns)
        return _Plane((2 * rows + 16, max(columns, 2)), spacing, spacing * np.array([1 - columns, 1 - rows]) / 2, True)


class Surface:
    """The top of a mesh, where it is not too steep."""

    def __init__(self, vertices: ArrayLike, faces: ArrayLike) -> None:
        points, triangles = np.asarray(vertices, float).reshape(-1, 3), np.asarray(faces, int).reshape(-1, 3)
        if (
            not triangles.size
            or not 0 <= triangles.min() <= triangles.max() < len(points)
            or not np.isfinite(points).all()
        ):
            raise ShellsplatError("a crowd's surface needs triangles between finite vertices")
        self.corners = points[triangles]

    def lattice(self, count: int, spacing: float) -> Lattice:
        least, size = self.corners[..., :2].min(axis=(0, 1)), np.ptp(self.corners[..., :2], axis=(0, 1))
        step = max(spacing, math.sqrt(size.prod() / count), size.max() / 2000)
        while True:  # as far apart as still leaves a place for everyone
            columns, rows = np.maximum(size // step, 1).astype(int)
            origin = least + (size - step * np.array([columns - 1, rows - 1])) / 2
            lattice = _Plane((rows + 2, columns + 2), step, origin - step, False, self.corners)
            if step <= spacing or rows * columns > _MOST_PLACES or usable(lattice).sum() >= count:
                return lattice
            step = max(spacing, 0.9 * step)


class Path:
    """A band along a line of points, as wide as the crowd needs."""

    def __init__(self, points: ArrayLike) -> None:
        self.points = np.asarray(points, float).reshape(-1, 3)
        if len(self.points) < 2 or not np.isfinite(self.points).all() or not np.ptp(self.points[:, :2], axis=0).any():
            raise ShellsplatError("a crowd's path needs at least two different, finite points")

    def lattice(self, count: int, spacing: float) -> Lattice:
        lengths = np.append(0, np.linalg.norm(np.diff(self.points[:, :2], axis=0), axis=1).cumsum())
        along = np.linspace(0, lengths[-1], min(int(lengths[-1] / 0.1) + 2, 200_000))
        line = np.column_stack([np.interp(along, lengths, axis) for axis in self.points.T])
        columns, rows = min(int(lengths[-1] / spacing) + 1, 100_000), 2
        while True:
            band = _Band((rows, columns), spacing, along, line)
            if rows * columns > min(8 * count + 2 * columns, _MOST_PLACES) or usable(band).sum() >= count:
                return band
            rows = max(rows + 1, int(rows * 1.15))


def usable(lattice: Lattice) -> Array:
    """[rows, columns]."""
    return is_firm(lattice, np.indices(lattice.shape)[::-1].reshape(2, -1).T).reshape(lattice.shape)


def is_firm(lattice: Lattice, places: Array) -> Array:
    """Whether there is ground at each place and around it."""
    around = 0.3 / lattice.step * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    heights = np.array([lattice.world(places + offset)[:, 2] for offset in around])
    return np.ptp(heights, axis=0) < 0.55


@dataclass(eq=False)
class _Plane:
    shape: tuple[int, int]
    step: float
    origin: Array
    filled: bool
    corners: Array | None = None
    lengthwise: bool = False

    def world(self, points: Array) -> Array:
        # A gentle shear each way hides the lattice's straight lanes, where there is room for it.
        sway = min(max(self.step - 0.95, 0) * 2, 0.6) * np.sin(0.42 * points[:, ::-1] + 0.11 * points)
        flat = self.origin + self.step * (points + sway)
        return np.column_stack([flat, np.zeros(len(flat)) if self.corners is None else _heights(flat, self.corners)])


@dataclass(eq=False)
class _Band:
    shape: tuple[int, int]
    step: float
    along: Array
    line: Array
    filled: bool = False
    lengthwise: bool = True

    def _at(self, distances: Array) -> Array:
        return np.column_stack([np.interp(distances, self.along, axis) for axis in self.line.T])

    def world(self, points: Array) -> Array:
        from scipy.spatial import KDTree

        distances, aside = self.step * points[:, 0], self.step * (points[:, 1] - (self.shape[0] - 1) / 2)

        def place(at: Array) -> Array:
            x, y, _ = normalized((self._at(at + self.step) - self._at(at - self.step)) * (1, 1, 0)).T
            return self._at(at) + aside[:, None] * np.column_stack([-y, x, 0 * x])

        found, ahead, behind = place(distances), place(distances + 0.2), place(distances - 0.2)
        # There is no room inside tight bends, nor where another stretch of the path has the better claim.
        cramped = np.linalg.norm(ahead - behind, axis=1) < 0.4 * min(0.85 / self.step, 0.95)
        gaps, nearest = KDTree(self.line[:, :2]).query(found[:, :2], k=min(40, len(self.line)))
        rival = (np.abs(self.along[nearest] - distances[:, None]) > 3 + np.abs(aside[:, None])) & (
            gaps < np.abs(aside[:, None]) + 0.8
        )
        found[cramped | rival.any(axis=1), 2] = np.nan
        return found


def _heights(flat: Array, corners: Array) -> Array:
    """Points are sorted into strips and along them, so each triangle visits only those in its box."""
    width = max(np.ptp(flat[:, 1]) / math.sqrt(len(flat)), 1e-3)
    strips = ((flat[:, 1] - flat[:, 1].min()) / width).astype(int)
    order = np.lexsort((flat[:, 0], strips))
    starts, heights = np.searchsorted(strips[order], np.arange(strips.max() + 2)), np.empty(len(flat))
    heights[order] = _topmost(flat[order, 0], flat[order, 1], starts, flat[:, 1].min(), width, corners)
    return heights


@kernel
def _topmost(xs: Array, ys: Array, starts: Array, bottom: float, width: float, corners: Array) -> Array:
    tops, heights = np.full(len(xs), -1e30), np.full(len(xs), np.nan)
    for triangle in corners:
        a, b, c = row3(triangle, 0), row3(triangle, 1), row3(triangle, 2)
        u, v = plus(b, a, -ONE), plus(c, a, -ONE)
        area, level = cross(u, v)[2], abs(unit(cross(u, v))[2]) > _STEEPEST
        first, last = (min(a[1], b[1], c[1]) - bottom) / width, (max(a[1], b[1], c[1]) - bottom) / width
        for strip in range(int(max(first, 0)), int(min(last + 1, len(starts) - 1)) if area else 0):
            own = xs[starts[strip] : starts[strip + 1]]
            left, right = (
                np.searchsorted(own, min(a[0], b[0], c[0])),
                np.searchsorted(own, max(a[0], b[0], c[0]) + 1e-9),
            )
            for i in range(starts[strip] + left, starts[strip] + right):
                x, y = xs[i] - a[0], ys[i] - a[1]
                s, t = (x * v[1] - y * v[0]) / area, (y * u[0] - x * u[1]) / area
                z = a[2] + s * u[2] + t * v[2]
                if min(s, t, 1 - s - t) > -1e-9 and z > tops[i]:
                    tops[i], heights[i] = z, z if level else np.nan
    return heights
