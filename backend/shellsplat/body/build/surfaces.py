"""Meshes that carry shape directions and skin weights while the proxy mesh is built from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull, KDTree

from shellsplat.body import mesh
from shellsplat.body.build.scattering import face_areas
from shellsplat.body.build.smoothing import smoothed
from shellsplat.core.arrays import Array

_QUARTERS = [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]]  # of a triangle's three corners and three midpoints
_QUAD_ROWS = np.array([0, 1, 1, 0, 1, 0])  # of the corners of a grid cell's two triangles
_QUAD_COLUMNS = np.array([0, 0, 1, 0, 1, 1])
_NEIGHBOURS = 400
_OVERHANG = 0.015  # metres below a ring from which points still hold it out


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: Array  # [V, 3]
    faces: Array  # [F, 3]
    uvs: Array  # [F, 3, 2]
    directions: Array  # [V, K * 3]
    weights: Array  # [V, J]

    def smoothed(self, rounds: int) -> "Surface":
        return self._mapped(lambda values: smoothed(values, self.faces, rounds))

    def subdivided(self) -> "Surface":
        """With each triangle cut in four."""
        count = len(self.vertices)
        edges = mesh.edges(self.faces).astype(np.int64)
        sides = np.sort(np.stack([self.faces, np.roll(self.faces, -1, axis=1)], axis=-1), axis=-1)
        midpoints = count + np.searchsorted(edges @ (count, 1), sides @ (count, 1))
        faces = np.hstack([self.faces, midpoints])[:, _QUARTERS].reshape(-1, 3)
        uvs = np.hstack([self.uvs, (self.uvs + np.roll(self.uvs, -1, axis=1)) / 2])[:, _QUARTERS].reshape(-1, 3, 2)
        finer = self._mapped(lambda values: np.vstack([values, values[edges].mean(axis=1)]))
        return replace(finer, faces=faces, uvs=uvs)

    def transfer(self, points: Array, width: float | Array) -> sparse.csr_array:
        """[N, V] averages the vertices that are within about `width` of being the nearest to each point."""
        distances, indices = KDTree(self.vertices).query(points, k=_NEIGHBOURS)
        masses = np.bincount(self.faces.ravel(), np.repeat(face_areas(self.vertices, self.faces), 3))
        falloff = np.exp((distances[:, :1] ** 2 - distances**2) / (2 * np.reshape(width, (-1, 1)) ** 2))
        weights = falloff * masses[indices]
        shares = weights / weights.sum(axis=1, keepdims=True)
        starts = np.arange(len(points) + 1) * _NEIGHBOURS
        return sparse.csr_array((shares.ravel(), indices.ravel(), starts), shape=(len(points), len(self.vertices)))

    def _mapped(self, function: Callable[[Array], Array]) -> "Surface":
        return replace(
            self, vertices=function(self.vertices), directions=function(self.directions), weights=function(self.weights)
        )


def draped(points: Array, origins: Array, slopes: Array, around: int) -> Surface:
    """Cloth dropped over `points`: a ring per origin, where rays rising at `slopes` leave the hull of all above.

    It has no directions or weights yet.
    """
    angles = np.arange(around) * 2 * np.pi / around
    rings = []
    for origin, slope in zip(origins, slopes):
        above = points[points[:, 2] > origin[2] - _OVERHANG]
        above = above[ConvexHull(above).vertices]
        planes = ConvexHull(np.vstack([above, above - (0, 0, 1)])).equations
        rays = np.stack([-np.sin(angles), np.cos(angles), np.full(around, np.tan(slope))], axis=1)
        reach = -(planes[:, :3] @ origin + planes[:, 3]) / np.maximum(rays @ planes[:, :3].T, 1e-9)
        rings.append(origin + rays * reach.min(axis=1)[:, None])
    cell_rows, cell_columns = np.mgrid[: len(origins) - 1, :around].reshape(2, -1, 1)
    rows = (cell_rows + _QUAD_ROWS).reshape(-1, 3)
    columns = (cell_columns + _QUAD_COLUMNS).reshape(-1, 3)
    vertices = np.vstack(rings)
    uvs = np.stack([columns, -rows], axis=-1).astype(float)
    nothing = np.zeros((len(vertices), 0))
    return Surface(vertices, rows * around + columns % around, uvs, nothing, nothing)
