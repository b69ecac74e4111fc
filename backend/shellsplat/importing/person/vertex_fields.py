"""What a scan saw, gathered on the vertices of the proxy mesh and continued over those where it saw nothing."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.body.build.scattering import face_areas
from shellsplat.body.proxy import ProxyMesh
from shellsplat.core.arrays import Array

_MOST_SAMPLES = 150_000
_SEEN_COVER = 0.35  # the optical depth from which a vertex counts as seen
_LARGEST_SCALE = 0.01  # metres. A larger Gaussian counts as if it were this size.
_TRUST = 30.0  # in a value that was seen, against one edge of the mesh


class Seen(NamedTuple):
    """[V] or [V, 3] means over the Gaussians around each vertex. They are zero where there are none."""

    covered: Array
    heights: Array
    albedo: Array
    occlusion: Array

    @classmethod
    def of(cls, bound: BoundGaussians, proxy: ProxyMesh) -> "Seen":
        stride = len(bound) // _MOST_SAMPLES + 1
        x, y, z = bound.scales[::stride].T.clip(None, _LARGEST_SCALE)
        cover = 2 * np.pi * stride * bound.opacities[::stride] * np.maximum(x * y, z * np.maximum(x, y))
        shares = corner_shares(proxy, bound.triangles[::stride], bound.barys[::stride]) * cover
        totals = shares.sum(axis=1)
        mean = sparse.diags_array(1 / totals.clip(1e-12)) @ shares
        heights = mean @ bound.offsets[::stride, 2]
        albedo = mean @ bound.albedo[::stride].clip(0, 1)
        return cls(totals > _SEEN_COVER * vertex_areas(proxy), heights, albedo, mean @ bound.occlusion[::stride])


def corner_shares(proxy: ProxyMesh, triangles: Array, barys: Array) -> sparse.csr_array:
    """[V, N] the weight of each vertex at each of some points on the mesh."""
    weights = np.column_stack([1 - barys.sum(axis=1), barys]).clip(0).ravel()
    points = np.arange(len(triangles)).repeat(3)
    return sparse.csr_array((weights, (proxy.faces[triangles].ravel(), points)), (len(proxy.vertices), len(triangles)))


def vertex_areas(proxy: ProxyMesh) -> Array:
    return np.bincount(proxy.faces.ravel(), face_areas(proxy.vertices, proxy.faces).repeat(3) / 3)


def _links(proxy: ProxyMesh, weights: Array) -> sparse.csr_array:
    count = len(proxy.vertices)
    links = sparse.csr_array((weights, tuple(proxy.edges.T)), (count, count))
    return links + links.T


def nearest_along(proxy: ProxyMesh, sources: Array) -> tuple[Array, Array]:
    """[V] the distance along the mesh to the nearest vertex in the mask, and that vertex, or -1."""
    links = _links(proxy, proxy.edge_lengths)
    distances, _, nearest = dijkstra(links, indices=np.flatnonzero(sources), return_predecessors=True, min_only=True)
    return distances, nearest.clip(-1)


def inpainted(values: Array, known: Array, wanted: Array, usual: Array, fading: float, proxy: ProxyMesh) -> Array:
    """Values [V, D] continued smoothly from the `known` vertices over the `wanted` ones.

    They fade to the `usual` ones [D] over about `fading` edges.
    """
    rows = np.flatnonzero(wanted | known)
    links = _links(proxy, np.ones(len(proxy.edges)))[rows][:, rows]
    trust = _TRUST * known[rows]
    system = sparse.diags_array(links.sum(axis=1) + trust + fading**-2) - links
    results = np.tile(usual, (len(values), 1))
    results[rows] += splu(system.tocsc()).solve(trust[:, None] * (values[rows] - usual))
    return results


def least_around(values: Array, proxy: ProxyMesh) -> Array:
    """[V] the least of each vertex's value and its neighbours'."""
    least = values.copy()
    np.minimum.at(least, proxy.edges, values[proxy.edges[:, ::-1]])
    return least
