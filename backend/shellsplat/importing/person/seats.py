"""The face of the proxy mesh that each node's Gaussians are bound near."""

import numpy as np

from shellsplat.avatar.slots import Seat, Slot
from shellsplat.body.build.proxy_parts import SKIRT_TOP
from shellsplat.body.build.scattering import face_areas
from shellsplat.body.joints import Role
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import ARMS, Footing, face_limbs
from shellsplat.importing.person.nodes import longest_scales

_HEAD_SHARE = 0.8  # of the weights of a face that a beard or a hat is bound to
_LOST = 0.05  # metres
_SMALL = 0.006  # metres of standard deviation, under which a Gaussian has to stretch, or its surface would tear
_MOST_GROWTH = 0.008  # metres of standard deviation
_BEYOND_CLOTH = 0.9  # of the weights of the head and the hands


def skirt_top(proxy: ProxyMesh) -> float:
    """The height on the default body below which a skirt is bound to the skirt part."""
    return float(proxy.template[proxy.vertices_in(Part.SKIRT), 2].max()) - SKIRT_TOP / 2


def cloth_faces(points: Array, footing: Footing, fitted: Fitted) -> Array:
    """For points [M, 3] with that footing, faces of the cloth part on the same limb."""
    proxy = fitted.body.proxy
    limbs = np.where(proxy.faces_in(Part.CLOTH), face_limbs(fitted), -1)
    beneath = proxy.at(fitted.posed.vertices, footing.triangles, footing.barys)
    faces = np.empty(len(points), np.int32)
    for limb in np.unique(footing.limbs):
        rows = footing.limbs == limb
        faces[rows] = fitted.posed.nearest_faces(beneath[rows], limbs == limb)
    return fitted.posed.beneath(points, faces)[0]


def seats(slot: Slot, points: Array, footing: Footing, skirted: bool, fitted: Fitted) -> Array:
    """[M] faces for points [M, 3] of one slot."""
    posed = fitted.posed
    proxy = posed.proxy
    if slot.seat in (Seat.HEAD, Seat.CROWN):
        head = fitted.share(Role.HEAD)[proxy.faces].min(axis=1) > _HEAD_SHARE
        return posed.nearest_faces(points, proxy.faces_in(slot.part) & head)
    if slot.part is Part.SKIN:
        return footing.triangles
    if slot.part is not Part.CLOTH:
        return posed.nearest_faces(points, proxy.faces_in(slot.part))
    faces = footing.triangles.copy()
    clothed = ~is_beyond_cloth(footing, fitted)
    faces[clothed] = cloth_faces(points[clothed], footing[clothed], fitted)
    on_arm = np.isin(footing.limbs, ARMS)
    # A walk that ended far to one side of its point was on the wrong limb.
    offsets = points - posed.centers[faces]
    lost = np.linalg.norm(np.cross(offsets, posed.normals[proxy.faces[faces, 0]]), axis=1) > _LOST
    faces[lost & clothed] = posed.nearest_faces(points[lost & clothed], proxy.faces_in(Part.CLOTH))
    if "upper" not in slot.regions:  # trousers stay behind when a hand leaves them
        faces[on_arm] = posed.nearest_faces(
            points[on_arm], proxy.faces_in(Part.CLOTH) & ~np.isin(face_limbs(fitted), ARMS)
        )
        on_arm[:] = False
    if skirted:
        hanging = (footing.sites[:, 2] < skirt_top(proxy)) & ~on_arm
        faces[hanging] = posed.nearest_faces(points[hanging], proxy.faces_in(Part.SKIRT))
    return faces


def steadied(gaussians: Gaussians, triangles: Array, barys: Array, fitted: Fitted) -> tuple[Array, Array]:
    """With large Gaussians moved off the triangles that everyday poses would stretch them into spikes on."""
    posed = fitted.posed
    proxy = posed.proxy
    lengths = longest_scales(gaussians)
    growth = lengths * (fitted.stretches[triangles] - 1)
    rows = np.flatnonzero((growth > _MOST_GROWTH) & fitted.opening[triangles] & (lengths > _SMALL))
    triangles = triangles.copy()
    barys = barys.copy()
    limbs = face_limbs(fitted)
    for part in (proxy.faces_in(Part.SKIN), proxy.faces_in(Part.CLOTH)):
        for limb in np.unique(limbs[triangles[rows]]):
            region = part & (limbs == limb)
            moved = rows[region[triangles[rows]]]
            steady = region & ~fitted.opening & posed.sound
            if len(moved) and steady.any():
                starts = posed.nearest_faces(posed.centers[triangles[moved]], steady)
                triangles[moved], barys[moved] = posed.beneath(gaussians.means[moved], starts, steady)
    return triangles, barys


def is_beyond_cloth(footing: Footing, fitted: Fitted) -> Array:
    """[M] whether each node stands over the head or a hand, which the cloth part does not reach."""
    shares = fitted.share(Role.HEAD, Role.WRIST, Role.FINGER)
    return fitted.body.proxy.at(shares, footing.triangles, footing.barys) > _BEYOND_CLOTH


def prop_seat(bone: str, fitted: Fitted) -> int:
    """The face that moves most nearly as the bone does, with all the faces around it."""
    proxy = fitted.body.proxy
    shares = fitted.rig.skin_weights.share([fitted.rig.skeleton.names.index(bone)])
    around = shares.copy()
    np.minimum.at(around, proxy.faces, shares[proxy.faces].min(axis=1, keepdims=True))
    areas = face_areas(proxy.vertices, proxy.faces)
    return int((around[proxy.faces].min(axis=1) * fitted.posed.sound + areas).argmax())
