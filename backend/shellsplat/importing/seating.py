"""Which sites a mesh may be bound to."""

import numpy as np

from shellsplat.avatar.slots import Seat, Slot
from shellsplat.body.body import Body
from shellsplat.body.build.proxy_parts import SKIRT_TOP
from shellsplat.body.joints import Role
from shellsplat.body.landmarks import CROTCH, HIPS_HALF_WIDTH
from shellsplat.body.proxy import Part
from shellsplat.core.arrays import Array
from shellsplat.formats.makehuman import Mesh
from shellsplat.wardrobe.anchors import Anchors

_HEAD_SHARE = 0.8  # of a site's skin weights
# Metres.
_BROW_RISE = 0.03  # above the eyes
_MIDLINE = 0.002  # half its width
_HEM_DEPTH = 0.02
_FORK_HALF_DEPTH = 0.025
_HIGHEST_HEM = CROTCH + 0.045  # of a skirt
_HEM_RISE = 0.25  # of a skirt between the legs, over its lowest point


def usable_sites(slot: Slot, mesh: Mesh, body: Body, anchors: Anchors) -> Array:
    proxy = body.proxy
    x, _, z = proxy.at(proxy.vertices, anchors.triangles, anchors.barys).T
    usable = proxy.faces_in(slot.part)[anchors.triangles]
    if slot.seat is Seat.HEAD:
        skin_weights = proxy.skin_weights_at(anchors.triangles, anchors.barys)
        usable &= skin_weights.share(body.skeleton.with_roles(Role.HEAD)) > _HEAD_SHARE
    elif slot.seat is Seat.CROWN:
        usable &= z > z[proxy.faces_in(Part.EYES)[anchors.triangles]].mean() + _BROW_RISE
    elif slot.seat is Seat.HIPS and _is_skirted(mesh, body):
        low = z < body.skeleton.joint("pelvis")[2] + SKIRT_TOP
        on_arm = (np.abs(x) > HIPS_HALF_WIDTH) & (z > CROTCH)
        usable &= ~low | on_arm
        usable |= low & proxy.faces_in(Part.SKIRT)[anchors.triangles]
    return np.flatnonzero(usable)


def _is_skirted(mesh: Mesh, body: Body) -> bool:
    """Whether cloth hangs across the gap between the legs, down to near its hem."""
    corners = mesh.vertices[mesh.faces]
    middle = corners[(corners[..., 0].min(axis=1) <= _MIDLINE) & (corners[..., 0].max(axis=1) >= -_MIDLINE)]
    lowest = middle[..., 2].min(initial=np.inf)
    hem = middle[middle[..., 2].min(axis=1) < lowest + _HEM_DEPTH].reshape(-1, 3)
    # The fork of a pair of trousers also crosses, but runs on from front to back between the thighs.
    forked = np.abs(hem[:, 1] - body.skeleton.joint("pelvis")[1]) < _FORK_HALF_DEPTH
    return bool(lowest < min(_HIGHEST_HEM, corners[..., 2].min() + _HEM_RISE) and not forked.any())
