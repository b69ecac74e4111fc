"""Splits a scene, in any unit, into the things that stand in it. One of them may be a person."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shellsplat.core.arrays import Array, dot, nearest_points, normalized
from shellsplat.importing.person.views import some

_SAMPLES = 16_000
_LEAST_SAMPLES = 120  # of a lump
_MOST_LUMPS = 8  # of a scene, or of a lump
_LEVELS = 3  # of lumps within lumps
_NEIGHBORS = 8
_LINK = 2.0  # times the distance to the last neighbour, from both ends, within which points are joined
_PLANE_TRIALS = 200
_PLANE_SAMPLES = 2000
_MOST_PLANES = 7
_PLANE_SHARE = 0.05  # of all points, that a plane holds beyond what lies beside it
_THICKNESSES = (0.008, 0.025)  # from a plane's middle to its face, in median distances from the middle of the scene
_SHARPNESS = 2.5  # how many times more lies in a plane than beside it


def lumps(points: Array, rows: Array, levels: int = _LEVELS) -> Iterator[Array]:
    """The rows of each, largest first. A large lump has only a sample of its rows."""
    sample = points[some(rows, _SAMPLES)].astype(float)
    if len(sample) < _LEAST_SAMPLES:
        return
    free = ~_in_planes(sample)
    labels = np.zeros(len(sample), int)
    if free.sum() >= _LEAST_SAMPLES:
        labels[free] = 1 + _components(sample[free])
    sizes = np.bincount(labels[labels > 0], minlength=1)
    pool = some(rows, 24 * _SAMPLES)
    pooled = points[pool]
    for label in np.argsort(-sizes)[: min(_MOST_LUMPS, (sizes >= _LEAST_SAMPLES).sum())]:
        members = sample[labels == label]
        in_box = ((pooled >= members.min(axis=0)) & (pooled <= members.max(axis=0))).all(axis=1)
        inside = pool[in_box]
        if len(members) < len(sample) * 0.97:
            inside = some(inside, 4 * _SAMPLES)
            inside = inside[labels[nearest_points(sample, points[inside])] == label]
        is_coarse = _radius(members) < _radius(sample) / 2 or _in_planes(members).any()
        yield from lumps(points, inside, levels - 1) if levels > 1 and is_coarse else [inside]


def _radius(points: Array) -> float:
    return float(np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1)))


def _components(points: Array) -> Array:
    distances, neighbors = KDTree(points).query(points, _NEIGHBORS + 1)
    joined = distances <= _LINK * distances[neighbors, -1]
    ends = (np.nonzero(joined)[0], neighbors[joined])
    return connected_components(coo_array((joined[joined], ends), shape=(len(points),) * 2), directed=False)[1]


def _in_planes(points: Array) -> Array:
    """[N] whether each point belongs to a floor, a wall or the like."""
    random = np.random.default_rng(0)
    taken = np.zeros(len(points), bool)
    radius = _radius(points)
    for thickness in radius * np.array(_THICKNESSES):
        for _ in range(_MOST_PLANES):
            rest = points[~taken]
            if len(rest) < _LEAST_SAMPLES or radius == 0:
                break
            origin, axes = best_plane(some(rest, _PLANE_SAMPLES), thickness, random)
            local = (rest - origin) @ axes.T / thickness
            within, beside = np.histogram(np.abs(local[:, 2]), (0, 1, 2))[0]
            if within - beside < _PLANE_SHARE * len(points) or within < _SHARPNESS * beside:
                break
            taken[~taken] = (np.abs(local[:, 2]) < 2) & ~_passes_through(local)
    return taken


def best_plane(points: Array, thickness: float, random: np.random.Generator) -> tuple[Array, Array]:
    """A point of the plane in which most points lie and fewest lie beside, and its axes [3, 3], the normal last."""
    first, second, third = points[random.integers(len(points), size=(3, _PLANE_TRIALS))]
    normals = normalized(np.cross(second - first, third - first))
    distances = np.abs(normals @ points.T - dot(normals, first)[:, None])
    scores = 2 * (distances < thickness).sum(axis=1) - (distances < 2 * thickness).sum(axis=1)
    best = (scores * normals.any(axis=1)).argmax()
    offsets = distances[best]
    for _ in range(3):
        inliers = points[offsets <= 1.5 * thickness]
        origin = inliers.mean(axis=0)
        axes = np.linalg.eigh((inliers - origin).T @ (inliers - origin))[1].T[::-1]
        offsets = np.abs((points - origin) @ axes[2])
    return origin, axes


def _passes_through(local: Array) -> Array:
    """[N] where something stands on both sides of a plane, as a person does at the height of a table top."""
    columns = np.floor(local[:, :2] / 8) @ (1, 1e6)
    cells = np.unique(columns, return_inverse=True)[1]
    below, within, above = (np.bincount(cells, np.abs(local[:, 2] - middle) < 2) for middle in (-4, 0, 4))
    return (np.minimum(below, above) > within / 4)[cells]
