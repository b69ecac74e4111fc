"""Even scatter over a mesh."""

import numpy as np

from shellsplat.core.arrays import Array, dot, normalized

_PLASTIC = 1.324717957244746  # its powers give a two-dimensional sequence without clumps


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
    across, rows = (base / step + 1).astype(int), (height / (step * 0.75**0.5) + 1).astype(int)

    candidates = across * rows
    triangles = np.repeat(np.arange(len(corners), dtype=np.int32), candidates)
    row, column = np.divmod(
        np.arange(len(triangles)) - (candidates.cumsum() - candidates)[triangles], across[triangles]
    )
    x = (column + (triangles / _PLASTIC + row / 2) % 1) * (step / base)[triangles]
    third = (row + triangles / _PLASTIC**2 % 1) * (step * 0.75**0.5 / height)[triangles]
    second = x - third * (apex / base)[triangles]
    turned = np.stack([1 - second - third, second, third], axis=1)
    inside = (turned >= 0).all(axis=1)
    weights = np.take_along_axis(turned[inside], np.argsort(order)[triangles[inside]], axis=1)
    return triangles[inside], weights[:, 1:].astype(np.float32)


def curve_order(points: Array) -> Array:
    """The order of points along a Hilbert curve, in which consecutive ones are neighbours."""
    bits = 12
    cells = ((points - points.min(axis=0)) / np.ptp(points, axis=0).max() * (2**bits - 1)).astype(np.int64).T.copy()
    for bit in range(bits - 1, 0, -1):  # Skilling's transform
        lower = (1 << bit) - 1
        for axis in cells:
            upper = (axis >> bit & 1).astype(bool)
            swapped = np.where(upper, 0, (cells[0] ^ axis) & lower)
            cells[0] ^= np.where(upper, lower, swapped)
            axis ^= swapped
    gray = sum((cells[axis] >> bit & 1) << (3 * bit + 2 - axis) for bit in range(bits) for axis in range(3))
    for shift in (1, 2, 4, 8, 16, 32):
        gray ^= gray >> shift
    return np.argsort(gray, kind="stable")
