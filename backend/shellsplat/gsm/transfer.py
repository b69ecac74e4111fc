"""Puts Gaussians that were made on the default body's T-posed skin on the default proxy mesh. It needs no torch.

There they are a skin like any other, so they take the wardrobe's garments and swap clothes with its people.
"""

from dataclasses import replace

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.deforming import Binding, Deformer
from shellsplat.avatar.placement import bind, place
from shellsplat.body.body import Body
from shellsplat.body.joints import SMPL_H
from shellsplat.body.mesh import vertex_normals
from shellsplat.body.proxy import Part
from shellsplat.body.shape import BETAS
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.gsm.default_body import default_body


def bound_to_skin(gaussians: Gaussians, vertices: Array, triangles: Array, barys: Array, body: Body) -> BoundGaussians:
    """From Gaussians over points of the skin, whose `vertices` [V, 3] are in the T-pose."""
    faces = body.proxy.faces[body.proxy.faces_in(Part.SKIN)]
    binding = Binding.of(gaussians.means, vertices, vertex_normals(vertices, faces), faces, triangles, barys)
    in_bind_pose = Deformer(gaussians, binding, faces, vertices)(body.proxy.vertices[: len(vertices)])
    return bind(in_bind_pose, body.proxy, triangles, barys)


def on_default_proxy(avatar: Avatar) -> Avatar:
    """Moves an avatar off shells that were raised from the default body. Any other is returned as it is."""
    proxy = avatar.body.proxy
    if not avatar.body.t_posed or avatar.body.skeleton.names != SMPL_H:
        return avatar
    if (shell := default_body().skin_shell(proxy)) is None:
        return avatar
    body = default_body().shaped({name: value for name, value in avatar.body.shape.items() if name in BETAS})
    pieces = []
    for piece in avatar.pieces:
        triangles = piece.gaussians.triangles % len(default_body().face_uvs)
        placed = place(piece.gaussians, proxy)
        bound = bound_to_skin(placed, proxy.vertices[shell], triangles, piece.gaussians.barys, body)
        pieces.append(replace(piece, gaussians=bound, parts=body.proxy.parts))
    rig_edits = avatar.rig_edits.on(proxy, body.proxy)
    return replace(avatar, body=body, pieces=tuple(pieces), rig_edits=rig_edits, known_layers=None)
