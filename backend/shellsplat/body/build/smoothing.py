"""Laplacian smoothing of values on a mesh's vertices."""

import numpy as np
from scipy import sparse

from shellsplat.body import mesh
from shellsplat.core.arrays import Array


def adjacency(faces: Array, vertex_count: int) -> sparse.coo_array:
    """[V, V] 1 where two vertices share an edge."""
    first, second = mesh.edges(faces).T
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(vertex_count, vertex_count))
    return links + links.T


def smoothed(values: Array, faces: Array, rounds: int, inertia: float = 3) -> Array:
    """In each round, `values` [V, D] become the mean of their neighbours and of themselves, taken `inertia` times."""
    links = adjacency(faces, len(values)) + inertia * sparse.eye_array(len(values))
    mean = sparse.diags_array(1 / links.sum(axis=1)) @ links
    for _ in range(rounds):
        values = mean @ values
    return values
