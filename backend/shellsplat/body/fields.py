"""Spreading per-vertex values [V] along a proxy mesh's edges. Migrations rely on the exact results."""

import numpy as np

from shellsplat.body.proxy import ProxyMesh
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import kernel

_DILATION_ROUNDS = 4  # of smoothing, which round off its peaks
_MOST_SWEEPS = 12
_TOLERANCE = np.float32(2e-4)  # metres
_DIFFUSION = np.float32(0.11)  # of the difference along an edge, in each round of smoothing


def distance_from(sources: Array, proxy: ProxyMesh, limit: float) -> Array:
    """How far each vertex is along the surface from the nearest one in the mask `sources`, up to `limit`."""
    return _relax(np.where(sources, 0, limit).astype(np.float32), proxy.edges, proxy.edge_lengths)


def dilated(heights: Array, proxy: ProxyMesh, slope: float) -> Array:
    """A slope-limited dilation: a smooth field that about clears `heights`, and falls from their peaks at `slope`."""
    tent = -slope * _relax((-heights / slope).astype(np.float32), proxy.edges, proxy.edge_lengths)
    return smoothed(tent, proxy, _DILATION_ROUNDS)


def smoothed(values: Array, proxy: ProxyMesh, rounds: int) -> Array:
    return _smooth(values.astype(np.float32), proxy.edges, rounds)


@kernel
def _relax(
    values: Array,  # [V] changed in place
    edges: Array,  # [E, 2]
    lengths: Array,  # [E]
) -> Array:
    """Lowers values until none exceeds a neighbour's by more than the edge between them."""
    for sweep in range(_MOST_SWEEPS):
        changed = False
        for e in range(len(edges) - 1, -1, -1) if sweep % 2 else range(0, len(edges), 1):
            a = edges[e, 0]
            b = edges[e, 1]
            if abs(values[a] - values[b]) > lengths[e] + _TOLERANCE:
                values[a if values[a] > values[b] else b] = min(values[a], values[b]) + lengths[e]
                changed = True
        if not changed:
            break
    return values


@kernel
def _smooth(
    values: Array,  # [V] changed in place
    edges: Array,  # [E, 2]
    rounds: int,
) -> Array:
    for _ in range(rounds):
        before = values.copy()
        for e in range(len(edges)):
            flow = _DIFFUSION * (before[edges[e, 0]] - before[edges[e, 1]])
            values[edges[e, 0]] -= flow
            values[edges[e, 1]] += flow
    return values
