"""A few points that bound a figure in any pose, as each is carried by the bone that it is nearest to."""

from itertools import product
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from . import affine, tracking
from .clouds import Array

_DIRECTIONS = np.array([each for each in product((-1, 0, 1), repeat=3) if any(each)], np.float32)
_ALONG_BONES = np.array([0.1, 0.5, 0.9])  # the places whose distance to a point is measured
_BATCH = 256  # frames


class Outline(NamedTuple):
    bones: Array  # [B] indices
    points: Array  # [B, N, 3] in their spaces


def of(points: Array, carrier: Object) -> Outline:
    """`points` [N, 3] are in the space of the evaluated `carrier`, which is an armature or the figure itself."""
    matrices = tracking.bone_matrices(carrier)
    nearest = _nearest_bones(points, carrier)
    bones = np.unique(nearest)
    bounds = np.array([_outermost(points[nearest == bone]) for bone in bones])
    return Outline(bones, affine.transformed(np.linalg.pinv(matrices[bones]), bounds))


def posed(outline: Outline, track: tracking.Track) -> Array:
    """[T, N, 3] in the world."""
    batches = []
    for first in range(0, len(track.world), _BATCH):
        frames = slice(first, first + _BATCH)
        points = affine.transformed(track.world[frames, None] @ track.bones[frames, outline.bones], outline.points)
        batches.append(_outermost(points.reshape(len(points), -1, 3)))
    return np.concatenate(batches)


def _nearest_bones(points: Array, carrier: Object) -> Array:
    bones = carrier.pose.bones[:] if carrier.pose else []
    deforming = np.flatnonzero([bone.bone.use_deform for bone in bones])
    if not len(deforming):
        return np.zeros(len(points), int)
    heads, tails = np.array([(bones[index].head, bones[index].tail) for index in deforming]).swapaxes(0, 1)
    places = (heads[:, None] + _ALONG_BONES[:, None] * (tails - heads)[:, None]).reshape(-1, 3)
    distances = np.square(places).sum(axis=1) - 2 * points @ places.T  # squared, less what is the same for all places
    return deforming[distances.argmin(axis=1) // len(_ALONG_BONES)]


def _outermost(points: Array) -> Array:
    """Of points [..., N, 3], the farthest in each direction."""
    return np.take_along_axis(points, (_DIRECTIONS @ points.swapaxes(-1, -2)).argmax(axis=-1)[..., None], axis=-2)
