"""Splits a scene, in any unit, into the things that stand in it. One of them may be a person."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from shellsplat.core.arrays import Array, dot, nearest_points
from shellsplat.importing.person.views import some

_SAMPLES = 16_000
_LEAST_SAMPLES = 120  # of a lump
_MOST_LUMPS = 8  # of a scene, or of a lump
_LEVELS = 3  # of lumps within lumps
_NEIGHBORS = 8
_LINK = 2.0  # times the distance to the last neighbour, from both ends, within which points are joined
_GAP = 0.08  # of a lump's length, across which it takes in small ones, such as shoes under a gown
_NEARLY_ALL = 0.9
_ALL = 0.995
_PLANE_TRIALS = 48
_PATCH = 40  # neighbours, to which each trial is fitted
_PLANE_SAMPLES = 2000
_MOST_PLANES = 7
_LONGEST_LINK = 0.1  # in radii: median distances from the middle of the scene
_EVEN_CELL = 0.15  # radii
_EVEN_COUNT = 4  # points in each
_NARROWEST = 0.2  # radii from a plane's long axis to its median point
_GRID = 1e5  # cells along an axis
_PLANE_SHARE = 0.03  # of all points, that a plane holds beyond what lies beside it
_THICKNESSES = (0.008, 0.025)  # from a plane's middle to its face, in radii
_SHARPNESS = 2.5  # how many times more lies in a plane than beside it


class Lump(NamedTuple):
    rows: Array
    weight: float = 1  # how many points each of the rows stands for

    def thinned(self, count: int) -> "Lump":
        rows = some(self.rows, count)
        return Lump(rows, self.weight * len(self.rows) / max(len(rows), 1))


def lumps(points: Array, scene: Lump, levels: int = _LEVELS) -> Iterator[Lump]:
    """The scene itself if it has no floor or walls, and then its parts, largest first."""
    sample = points[some(scene.rows, _SAMPLES)].astype(float)
    if len(sample) < _LEAST_SAMPLES or (radius := _radius(sample)) == 0:
        return
    free = ~_in_planes(sample, radius)
    if free.mean() > _NEARLY_ALL:
        yield scene
    if free.sum() < _LEAST_SAMPLES:
        return
    labels = np.full(len(sample), -1)
    labels[free] = _components(sample[free], radius)
    sizes = np.bincount(labels[free])
    pool = scene.thinned(24 * _SAMPLES)
    pooled = points[pool.rows]
    for label in np.argsort(-sizes)[: min(_MOST_LUMPS, (sizes >= _LEAST_SAMPLES).sum())]:
        is_member = labels == label
        core = sample[is_member]
        gap = _GAP * np.ptp(core, axis=0).max()
        loose = np.flatnonzero(free & (sizes[labels] < len(core) / 4))
        is_member[loose] = KDTree(core).query(sample[loose], distance_upper_bound=gap)[0] < gap
        if is_member.mean() > _ALL:
            continue
        members = sample[is_member]
        in_box = ((pooled >= members.min(axis=0)) & (pooled <= members.max(axis=0))).all(axis=1)
        rows, weight = Lump(pool.rows[in_box], pool.weight).thinned(4 * _SAMPLES)
        lump = Lump(rows[is_member[nearest_points(sample, points[rows])]], weight)
        yield from lumps(points, lump, levels - 1) if levels > 1 and _radius(members) < radius / 2 else [lump]


def _radius(points: Array) -> float:
    return float(np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1)))


def _components(points: Array, radius: float) -> Array:
    distances, neighbors = KDTree(points).query(points, _NEIGHBORS + 1)
    longest = max(_LONGEST_LINK * radius, np.quantile(distances[:, -1], 0.6))
    joined = distances <= (_LINK * distances[neighbors, -1]).clip(max=longest)
    ends = (np.nonzero(joined)[0], neighbors[joined])
    return connected_components(coo_array((joined[joined], ends), shape=(len(points),) * 2), directed=False)[1]


def _in_planes(points: Array, radius: float) -> Array:
    """[N] whether each point belongs to a floor, a wall or the like.

    Planes are judged on points that are spread evenly, or the dense front of a person would pass for one.
    """
    random = np.random.default_rng(0)
    cells = cell_numbers(points, _EVEN_CELL * radius)
    is_even = random.random(len(points)) < _EVEN_COUNT / np.bincount(cells)[cells]
    taken = np.zeros(len(points), bool)
    for thickness in radius * np.array(_THICKNESSES):
        for _ in range(_MOST_PLANES):
            rest = points[is_even & ~taken]
            if len(rest) < _LEAST_SAMPLES:
                break
            origin, axes = best_plane(some(rest, _PLANE_SAMPLES), thickness, random)
            local = (points - origin) @ axes.T / thickness
            _, across, off = np.abs(local[is_even & ~taken]).T
            within, beside = np.histogram(off, (0, 1, 2))[0]
            if within - beside < _PLANE_SHARE * is_even.sum() or within < _SHARPNESS * beside:
                break
            if np.median(across[off < 1]) * thickness < _NARROWEST * radius:
                break
            taken |= (np.abs(local[:, 2]) < 2) & ~_passes_through(local)
    return taken


def cell_numbers(points: Array, size: float) -> Array:
    """[N] counting the occupied cells of a grid, in two or three dimensions."""
    keys = np.floor(points / size).clip(-_GRID / 2, _GRID / 2) @ _GRID ** np.arange(points.shape[1])
    return np.unique(keys, return_inverse=True)[1]


def best_plane(points: Array, thickness: float, random: np.random.Generator) -> tuple[Array, Array]:
    """A point of the plane in which most points lie and fewest lie beside, and its axes [3, 3], the normal last."""
    seeds = points[random.integers(len(points), size=_PLANE_TRIALS)]
    count = min(_PATCH, len(points) - 1)
    patches = points[cdist(seeds, points, "sqeuclidean").argpartition(count)[:, :count]]
    middles = patches.mean(axis=1)
    patches -= middles[:, None]
    normals = np.linalg.eigh(patches.mT @ patches)[1][..., 0]
    distances = np.abs(normals @ points.T - dot(normals, middles)[:, None])
    best = (2 * (distances < thickness).sum(axis=1) - (distances < 2 * thickness).sum(axis=1)).argmax()
    offsets = distances[best]
    for _ in range(3):
        inliers = points[offsets <= max(1.5 * thickness, offsets.min())]
        origin = inliers.mean(axis=0)
        axes = np.linalg.eigh((inliers - origin).T @ (inliers - origin))[1].T[::-1]
        offsets = np.abs((points - origin) @ axes[2])
    return origin, axes


def _passes_through(local: Array) -> Array:
    """[N] where something stands on both sides of a plane, as a person does at the height of a table top."""
    cells = cell_numbers(local[:, :2], 8)
    below, within, above = (np.bincount(cells, np.abs(local[:, 2] - middle) < 2) for middle in (-4, 0, 4))
    return (np.minimum(below, above) > within / 4)[cells]
