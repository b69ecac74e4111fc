"""Between what an artist sees of an avatar and the frames that its pieces are stored in."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.placement import place_on, surface_frames
from shellsplat.avatar.slots import SLOT
from shellsplat.body.pose import Pose
from shellsplat.body.skeleton import Transforms
from shellsplat.body.skinning import SkinWeights, skin_points
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.importing.unposing import PosedProxy

_CORRECTIONS = 2
_CRUSHED = 0.1  # what skinning leaves of a length, below which that is not undone


def posed_proxy(avatar: Avatar, pose: Pose) -> PosedProxy:
    """At life size, with the artist's changes to the rig."""
    return PosedProxy(avatar.body.proxy, avatar.dressed.vertices(pose) / np.float32(avatar.rig_edits.size))


def posed_joints(avatar: Avatar, pose: Pose) -> dict[str, Array]:
    """At life size."""
    skeleton = avatar.skeleton
    return dict(zip(skeleton.names, skeleton.transforms(pose).apply(skeleton.joints) / avatar.rig_edits.size))


def unposing_matrices(avatar: Avatar, pose: Pose) -> Array:
    """[V, 12] the rows of the affine matrices that take the space around each vertex from the pose to the bind pose."""
    body = avatar.body
    rig = avatar.rig_edits.rig(body)
    posing = _skinning_gradients(rig.skin_weights, rig.skeleton.transforms(pose))
    linear = _skinning_gradients(body.proxy.skin_weights, body.rest.to_bind) @ np.linalg.pinv(posing, _CRUSHED)
    shifts = body.proxy.vertices - np.einsum("nij,nj->ni", linear, posed_proxy(avatar, pose).vertices)
    return np.dstack([linear, shifts]).reshape(len(linear), -1)


def under_layers(avatar: Avatar, slot: str, bound: BoundGaussians) -> BoundGaussians:
    """Moved so that the avatar's layering brings them back to where they lie without it."""
    proxy = avatar.body.proxy
    normals = proxy.template_normals if SLOT[slot].stiff else proxy.normals
    targets = place_on(bound, proxy, proxy.vertices, normals).means
    to_frames = rotations.inverse(surface_frames(proxy, bound.triangles, bound.barys, normals)[1])
    for _ in range(_CORRECTIONS):
        errors = targets - avatar.layers.placed(slot, proxy, bound).means
        bound = replace(bound, offsets=bound.offsets + rotations.rotate(to_frames, errors))
    return bound


def _skinning_gradients(skin_weights: SkinWeights, transforms: Transforms) -> Array:
    """[V, 3, 3]"""
    points = np.eye(4, 3, dtype=np.float32)[:, None].repeat(len(skin_weights), axis=1)
    *axes, origin = (skin_points(each, skin_weights, transforms) for each in points)
    return np.dstack(axes) - origin[..., None]
