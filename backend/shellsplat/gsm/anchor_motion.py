"""How the proxy mesh moves under each anchor, as arrays that torch can apply to Gaussians with gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.placement import corners
from shellsplat.body.mesh import corner_normals, fans_of, vertex_normals
from shellsplat.body.skinning import skin_points
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import (
    ONE,
    TINY,
    Vector,
    axes,
    combine,
    cross,
    dot,
    from_axes,
    multiply,
    plus,
    row4,
    scaled,
    unit,
)
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.labels import Label
from shellsplat.gsm.model import GsmModel


class AnchorMotion(NamedTuple):
    """From the T-pose to each of B poses. An offset from an anchor ends at origin + gradient @ offset + height * bend.

    That is the rule of `avatar.deforming`, with the height measured along `normals`.
    """

    origins: Array  # [B, 3, N] posed, from SMPL's origin
    gradients: Array  # [B, 3, 3, N] the triangle's deformation gradient, by rows
    quats: Array  # [B, 4, N] the rotation in that gradient
    normals: Array  # [B, 3, N] in the T-pose
    bends: Array  # [B, 3, N] from where the gradient takes the smooth normal to where the posed mesh has it


_ROW_SHAPES = ((3,), (3, 3), (4,), (3,), (3,))


class AnchorPoser:
    """On the default body, Gaussians first turn rigidly into its bind pose, as in `transfer`."""

    def __init__(self, model: GsmModel) -> None:
        self._body = model.body_model
        self._anchors = model.anchors
        self._in_bind_pose = self._body
        self._from_bind = np.tile(rotations.IDENTITY.astype(np.float32), (len(model.anchors), 1))
        if model.on_default_body:
            self._in_bind_pose = default_body().whole
            self._from_bind = rotations.inverse(default_body().to_bind(model.anchors.triangles, model.anchors.barys))
        proxy = self._body.default.proxy
        used = np.bincount(proxy.faces[model.anchors.triangles].ravel(), minlength=len(proxy.template)) > 0
        self._fans = fans_of(proxy.faces, used)

    def __call__(self, labels: Sequence[Label]) -> AnchorMotion:
        motion = AnchorMotion(*(np.empty((len(labels), *shape, len(self._anchors)), "f") for shape in _ROW_SHAPES))
        for index, label in enumerate(labels):
            self._fill(label, AnchorMotion(*(array[index] for array in motion)))
        return motion

    def _fill(self, label: Label, motion: AnchorMotion) -> None:
        proxy = self._body.default.proxy
        transforms = self._body.skeleton(label.betas).transforms(label.pose)
        posed = skin_points(self._body.vertices(label.betas), proxy.skin_weights, transforms)
        posed -= self._body.origin
        rest = self._in_bind_pose.vertices(label.betas)[: len(posed)]
        normals = vertex_normals(rest, proxy.faces), corner_normals(rest, self._fans), corner_normals(posed, self._fans)
        points = (self._anchors.triangles, self._anchors.barys, self._from_bind)
        in_parallel(_move, len(self._anchors), proxy.faces, *points, rest, posed, *normals, *motion)


@inline
def _at(values: Array, faces: Array, face: int, weights: Vector) -> Vector:
    a, b, c = corners(values, faces, face)
    return combine(a, b, c, weights)


@inline
def _edges(vertices: Array, faces: Array, face: int) -> tuple[Vector, Vector]:
    a, b, c = corners(vertices, faces, face)
    return plus(b, a, -ONE), plus(c, a, -ONE)


@kernel
def _move(
    start: int,
    stop: int,
    faces: Array,  # [F, 3]
    triangles: Array,  # [N]
    barys: Array,  # [N, 2]
    from_bind: Array,  # [N, 4]
    rest: Array,  # [V, 3] in the bind pose
    posed: Array,  # [V, 3]
    area_normals: Array,  # [V, 3] of that mesh
    rest_normals: Array,  # [V, 3] the same, weighted by angle
    posed_normals: Array,  # [V, 3] weighted by angle
    origins: Array,  # [3, N] out
    gradients: Array,  # [3, 3, N] out
    quats: Array,  # [4, N] out
    normals: Array,  # [3, N] out
    bends: Array,  # [3, N] out
) -> None:
    for i in range(start, stop):
        face = triangles[i]
        # All that is read from the bind pose goes into the T-pose's axes, which the Gaussians are given in.
        u, v, w = axes(row4(from_bind, i))
        first, second = _edges(rest, faces, face)
        first = combine(u, v, w, first)
        second = combine(u, v, w, second)
        x = unit(first)
        z = unit(cross(first, second))
        y = cross(z, x)
        # Where the deformation takes that frame.
        posed_first, posed_second = _edges(posed, faces, face)
        posed_x = scaled(posed_first, ONE / (dot(first, x) + TINY))
        posed_y = scaled(plus(posed_second, posed_x, -dot(second, x)), ONE / (dot(second, y) + TINY))
        posed_z = unit(cross(posed_first, posed_second))
        polar_x = unit(plus(posed_x, cross(posed_y, posed_z), ONE))
        frame = from_axes(x, y, z)
        to_frame = (frame[0], -frame[1], -frame[2], -frame[3])
        for k, value in enumerate(multiply(from_axes(polar_x, cross(posed_z, polar_x), posed_z), to_frame)):
            quats[k, i] = value

        weights = (ONE - barys[i, 0] - barys[i, 1], barys[i, 0], barys[i, 1])
        origin = _at(posed, faces, face, weights)
        normal = unit(combine(u, v, w, _at(area_normals, faces, face, weights)))
        rest_normal = combine(u, v, w, _at(rest_normals, faces, face, weights))
        posed_normal = _at(posed_normals, faces, face, weights)
        for k in range(3):
            row = combine(x, y, z, (posed_x[k], posed_y[k], posed_z[k]))
            gradients[k, 0, i], gradients[k, 1, i], gradients[k, 2, i] = row
            origins[k, i] = origin[k]
            normals[k, i] = normal[k]
            bends[k, i] = posed_normal[k] - dot(row, rest_normal)
