"""Even scatter over a triangle mesh."""

import numpy as np
from scipy.spatial import KDTree

from shellsplat.body import mesh
from shellsplat.core.arrays import Array, dot, normalized

CELL_AREA = 0.75**0.5  # of a point of a hexagonal lattice, in squares of its spacing; also the distance between rows
SAMPLES_PER_CELL = 14
_PLASTIC = 1.324717957244746  # its powers give a two-dimensional sequence without clumps
_RELAXATIONS = 14
_OVER_RELAXATION = 1.5
_CURVE_BITS = 12  # along each axis


def face_areas(vertices: Array, faces: Array) -> Array:
    return np.linalg.norm(mesh.face_normals(vertices, faces), axis=1)


def even_points(corners: Array, counts: Array) -> tuple[Array, Array]:
    """Like `scatter`, but relaxed into a centroidal Voronoi tessellation, so that cells are round across edges too.

    Consecutive points are mostly neighbours.
    """
    triangles, barys = scatter(corners, SAMPLES_PER_CELL * counts)
    samples = mesh.interpolate(corners[triangles], barys)
    points = samples[curve_order(samples)[::SAMPLES_PER_CELL]]
    for _ in range(_RELAXATIONS):
        owners = KDTree(points).query(samples, workers=-1)[1]
        sizes = np.bincount(owners, minlength=len(points))
        sums = np.stack([np.bincount(owners, axis, len(points)) for axis in samples.T], axis=1)
        alive = sizes > 0
        points = points[alive] + _OVER_RELAXATION * (sums[alive] / sizes[alive, None] - points[alive])
    points = points[curve_order(points)]
    nearest = triangles[KDTree(samples).query(points, workers=-1)[1]]
    return nearest, _barys(corners[nearest], points)


def scatter(corners: Array, counts: Array) -> tuple[Array, Array]:
    """Triangles and barycentric weights of points, `counts` (on average) in each of the triangles [F, 3, 3].

    Each triangle cuts its points from a hexagonal lattice, which leaves neither gaps nor clumps even in slivers.
    """
    lengths = np.linalg.norm(np.roll(corners, -1, axis=1) - corners, axis=2)
    order = (lengths.argmax(axis=1)[:, None] + np.arange(3)) % 3  # the longest side first, as the base
    a, b, c = np.moveaxis(np.take_along_axis(corners, order[..., None], axis=1), 1, 0)
    base = np.maximum(lengths.max(axis=1), 1e-12)
    apex = dot(c - a, normalized(b - a))
    height = np.sqrt(np.maximum(dot(c - a, c - a) - apex**2, 1e-24))
    step = np.sqrt(base * height / (np.sqrt(3) * np.maximum(counts, 1e-9)))
    across = (base / step + 1).astype(int)
    rows = (height / (step * CELL_AREA) + 1).astype(int)

    candidates = across * rows
    triangles = np.repeat(np.arange(len(corners), dtype=np.int32), candidates)
    within = np.arange(len(triangles)) - (candidates.cumsum() - candidates)[triangles]
    row, column = np.divmod(within, across[triangles])
    x = (column + (triangles / _PLASTIC + row / 2) % 1) * (step / base)[triangles]
    third = (row + triangles / _PLASTIC**2 % 1) * (step * CELL_AREA / height)[triangles]
    second = x - third * (apex / base)[triangles]
    from_base = np.stack([1 - second - third, second, third], axis=1)
    inside = (from_base >= 0).all(axis=1)
    weights = np.take_along_axis(from_base[inside], np.argsort(order)[triangles[inside]], axis=1)
    return triangles[inside], weights[:, 1:].astype(np.float32)


def curve_order(points: Array) -> Array:
    """The order of points along a Hilbert curve, in which consecutive ones are neighbours."""
    in_unit_cube = (points - points.min(axis=0)) / np.ptp(points, axis=0).max()
    cells = (in_unit_cube * (2**_CURVE_BITS - 1)).astype(np.int64).T.copy()
    for bit in range(_CURVE_BITS - 1, 0, -1):  # Skilling's transform
        lower = (1 << bit) - 1
        for axis in cells:
            upper = (axis >> bit & 1).astype(bool)
            swapped = np.where(upper, 0, (cells[0] ^ axis) & lower)
            cells[0] ^= np.where(upper, lower, swapped)
            axis ^= swapped
    gray = sum((cells[axis] >> bit & 1) << (3 * bit + 2 - axis) for bit in range(_CURVE_BITS) for axis in range(3))
    for shift in (1, 2, 4, 8, 16, 32):
        gray ^= gray >> shift
    return np.argsort(gray, kind="stable")


def _barys(corners: Array, points: Array) -> Array:
    """The weights of the second and third corner for points in or beside their triangles."""
    sides = (corners[:, 1:] - corners[:, :1]).astype(float)
    solved = np.linalg.solve(sides @ sides.mT, sides @ (points - corners[:, 0])[..., None])[..., 0].clip(0)
    return (solved / np.maximum(solved.sum(axis=1, keepdims=True), 1)).astype(np.float32)
