"""Triangle mesh geometry."""

import numpy as np

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.kernels import kernel
from shellsplat.core.vectors import ONE, cross, plus, put3, row3


def face_normals(vertices: Array, faces: Array) -> Array:
    """Each as long as its face's area."""
    a, b, c = np.moveaxis(vertices[faces], 1, 0)
    return np.cross(b - a, c - a) / 2


def vertex_normals(vertices: Array, faces: Array) -> Array:
    return normalized(_summed_normals(vertices.astype(np.float32), faces.astype(np.int32)))


@kernel
def _summed_normals(vertices: Array, faces: Array, /) -> Array:
    total = np.zeros_like(vertices)
    for f in range(len(faces)):
        a, b, c = row3(vertices, faces[f, 0]), row3(vertices, faces[f, 1]), row3(vertices, faces[f, 2])
        normal = cross(plus(b, a, -ONE), plus(c, a, -ONE))
        for k in range(3):
            put3(total, faces[f, k], plus(row3(total, faces[f, k]), normal, ONE))
    return total


def edges(faces: Array) -> Array:
    """Each edge once, [E, 2], the lower vertex first."""
    pairs = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
    keys = np.sort(pairs[:, 0] << 32 | pairs[:, 1])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1).astype(np.int32)


def interpolate(corners: Array, barys: Array) -> Array:
    """Values inside triangles, from values at their corners [N, 3, D] and the weights of the last two [N, 2]."""
    first = corners[:, 0]
    return first + barys[:, :1] * (corners[:, 1] - first) + barys[:, 1:] * (corners[:, 2] - first)
