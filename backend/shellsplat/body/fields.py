"""Spreading per-vertex values along a scaffold's edges."""

import numpy as np

from shellsplat.body.proxy import ProxyMesh
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import kernel


def distance_from(sources: Array, proxy: ProxyMesh, limit: float) -> Array:
    """How far each vertex is along the surface from the nearest one in the mask `sources`, up to `limit`."""
    return _relax(np.where(sources, 0, limit).astype(np.float32), proxy.edges, proxy.edge_lengths)


def draped(heights: Array, proxy: ProxyMesh, slope: float) -> Array:
    """A smooth field that clears `heights` and falls away from their peaks at about `slope`."""
    tent = -slope * _relax((-heights / slope).astype(np.float32), proxy.edges, proxy.edge_lengths)
    return smoothed(tent, proxy, 4)


def smoothed(values: Array, proxy: ProxyMesh, rounds: int) -> Array:
    return _smooth(values.astype(np.float32), proxy.edges, rounds)


@kernel
def _relax(values: Array, edges: Array, lengths: Array) -> Array:
    """Lowers values until none exceeds a neighbour's by more than the edge between them."""
    for sweep in range(12):
        changed = False
        for e in range(len(edges) - 1, -1, -1) if sweep % 2 else range(0, len(edges), 1):
            a, b = edges[e, 0], edges[e, 1]
            if abs(values[a] - values[b]) > lengths[e] + np.float32(2e-4):
                values[a if values[a] > values[b] else b] = min(values[a], values[b]) + lengths[e]
                changed = True
        if not changed:
            break
    return values


@kernel
def _smooth(values: Array, edges: Array, rounds: int) -> Array:
    for _ in range(rounds):
        before = values.copy()
        for e in range(len(edges)):
            flow = np.float32(0.11) * (before[edges[e, 0]] - before[edges[e, 1]])
            values[edges[e, 0]] -= flow
            values[edges[e, 1]] += flow
    return values
