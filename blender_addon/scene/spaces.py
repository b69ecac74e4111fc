"""Where avatar space lies in an avatar's point cloud and proxy, whatever transforms were applied to either.

Apply Transform moves vertices and points, and leaves no record. The proxy's markers tell what was applied to it. The
cloud has had the same, or what keeps it on the proxy, or nothing, and the right guess puts points nearest to their
triangles. `space_nodes.py` reasons alike at every update.
"""

from typing import NamedTuple

import numpy as np
from bpy.types import Object

from . import affine, armature, clouds, proxy
from .clouds import Array

SAMPLES = 1024  # points that judge a guess
MARGIN = 1e-5  # metres by which a later guess must be better


class Spaces(NamedTuple):
    """Matrices [4, 4] from avatar space."""

    cloud: Array
    proxy: Array


def to_rig(child: Object) -> Array:
    """The matrix from the space of a cloud or proxy to its armature's."""
    return np.array(child.matrix_parent_inverse @ child.matrix_basis)


def by_bones(cloud: Object, rig: Object) -> Spaces:
    """For a cloud without a proxy, and for the new proxy that it will get."""
    applied = armature.applied(rig)
    is_plain = np.allclose(applied, np.eye(4), atol=MARGIN)
    return Spaces(np.eye(4), np.eye(4)) if is_plain else Spaces(np.linalg.pinv(to_rig(cloud)) @ applied, applied)


def of(cloud: Object, mesh: Object | None) -> Spaces:
    if mesh is None:
        assert cloud.parent
        return by_bones(cloud, cloud.parent)
    marked = proxy.marked_transform(mesh)
    to_cloud = np.linalg.pinv(to_rig(cloud)) @ to_rig(mesh)
    guesses = [
        Spaces(marked, marked),
        Spaces(to_cloud @ marked, marked),
        Spaces(np.eye(4), np.linalg.pinv(to_cloud)),  # the markers were moved with all other vertices
    ]
    data = clouds.data_of(cloud)
    if np.allclose([marked, to_cloud], np.eye(4), atol=0) or "triangle" not in data.attributes or not len(data.points):
        return guesses[0]
    rows = slice(None, None, max(len(data.points) // SAMPLES, 1))
    origins = proxy.bind_origins(mesh).take(clouds.read(data, "triangle")[rows], axis=0, mode="clip")
    undone = affine.transformed(np.linalg.pinv([guess.cloud for guess in guesses]), clouds.read(data, "position")[rows])
    distances = np.linalg.norm(undone - origins, axis=2).mean(axis=1)
    return guesses[np.argmin(distances + MARGIN * np.arange(len(guesses)))]
