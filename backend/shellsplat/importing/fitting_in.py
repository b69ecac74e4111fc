"""Between what an artist sees of an avatar and the frames that its pieces are stored in."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.placement import place_on, surface_frames
from shellsplat.avatar.slots import SLOT
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.importing.unposing import PosedProxy

_CORRECTIONS = 2


def posed_proxy(avatar: Avatar, pose: Pose) -> PosedProxy:
    """At life size, with the artist's changes to the rig."""
    return PosedProxy(avatar.body.proxy, avatar.dressed.vertices(pose) / np.float32(avatar.rig_edits.size))


def posed_joints(avatar: Avatar, pose: Pose) -> dict[str, Array]:
    """At life size."""
    skeleton = avatar.skeleton
    return dict(zip(skeleton.names, skeleton.transforms(pose).apply(skeleton.joints) / avatar.rig_edits.size))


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
