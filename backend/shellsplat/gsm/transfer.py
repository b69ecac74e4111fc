"""Puts Gaussians that were made on the default body's T-posed skin on the default proxy mesh. It needs no torch.

There they are a skin like any other, so they take the wardrobe's garments and swap clothes with its people.
"""

from dataclasses import replace

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dressing import dress
from shellsplat.avatar.placement import bind, place
from shellsplat.avatar.state import Merged
from shellsplat.body.body import Body
from shellsplat.body.joints import SMPL_H
from shellsplat.body.shape import BETAS
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.gsm.default_body import default_body


def bound_to_skin(gaussians: Gaussians, vertices: Array, triangles: Array, barys: Array, body: Body) -> BoundGaussians:
    """From Gaussians over points of the skin, whose `vertices` [V, 3] are in the T-pose."""
    return bind(_in_bind_pose(gaussians, vertices, triangles, barys, body), body.proxy, triangles, barys)


def on_default_proxy(avatar: Avatar) -> Avatar:
    """Moves an avatar off shells that were raised from the default body. Any other is returned as it is."""
    proxy = avatar.body.proxy
    if not avatar.body.t_posed or avatar.body.skeleton.names != SMPL_H:
        return avatar
    if (shell := default_body().skin_shell(proxy)) is None:
        return avatar
    body = default_body().shaped({name: value for name, value in avatar.body.shape.items() if name in BETAS})
    skin = proxy.vertices[shell]
    face_count = len(default_body().face_uvs)
    pieces = []
    for piece in avatar.pieces:
        old = piece.gaussians
        bound = bound_to_skin(place(old, proxy), skin, old.triangles % face_count, old.barys, body)
        pieces.append(replace(piece, gaussians=bound, parts=body.proxy.parts))
    if merged := avatar.known_merge:
        binding = dress(avatar).binding[merged.nearest]
        gaussians = _in_bind_pose(merged.gaussians, skin, binding.triangles % face_count, binding.barys, body)
        merged = Merged(gaussians, merged.nearest)
    rig_edits = avatar.rig_edits.on(proxy, body.proxy)
    return replace(avatar, body=body, pieces=tuple(pieces), rig_edits=rig_edits, known_layers=None, known_merge=merged)


def _in_bind_pose(gaussians: Gaussians, vertices: Array, triangles: Array, barys: Array, body: Body) -> Gaussians:
    """Each Gaussian turns rigidly about its point of the skin.

    Stretching starts from the bind pose, where the mesh was modelled. In the T-pose its shoulders are compressed.
    """
    quats = default_body().to_bind(triangles, barys)
    offsets = gaussians.means - body.proxy.at(vertices, triangles, barys)
    means = body.proxy.at(body.proxy.vertices, triangles, barys) + rotations.rotate(quats, offsets)
    return gaussians.moved(means, rotations.multiply(quats, gaussians.quats))
