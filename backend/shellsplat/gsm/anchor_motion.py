"""How the proxy mesh moves under each anchor, as arrays that torch can apply to Gaussians with gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.placement import corners
from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.body.mesh import corner_normals, fans_of, vertex_normals
from shellsplat.body.skinning import skin_points
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.vectors import ONE, TINY, Vector, combine, cross, dot, from_axes, multiply, plus, scaled, unit
from shellsplat.gsm.anchoring import ShellAnchors
from shellsplat.gsm.labels import Label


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
    def __init__(self, body: LinearBodyModel, anchors: ShellAnchors) -> None:
        self._body = body
        self._anchors = anchors
        proxy = body.default.proxy
        used = np.bincount(proxy.faces[anchors.triangles].ravel(), minlength=len(proxy.template)) > 0
        self._fans = fans_of(proxy.faces, used)

    def __call__(self, labels: Sequence[Label]) -> AnchorMotion:
        motion = AnchorMotion(*(np.empty((len(labels), *shape, len(self._anchors)), "f") for shape in _ROW_SHAPES))
        for index, label in enumerate(labels):
            self._fill(label, motion, index)
        return motion

    def _fill(self, label: Label, motion: AnchorMotion, index: int) -> None:
        proxy = self._body.default.proxy
        rest = self._body.vertices(label.betas)
        transforms = self._body.skeleton(label.betas).transforms(label.pose)
        posed = skin_points(rest, proxy.skin_weights, transforms)
        posed -= self._body.origin
        normals = vertex_normals(rest, proxy.faces), corner_normals(rest, self._fans), corner_normals(posed, self._fans)
        results = (array[index] for array in motion)
        _move(proxy.faces, self._anchors.triangles, self._anchors.barys, rest, posed, *normals, *results)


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
    faces: Array,  # [F, 3]
    triangles: Array,  # [N]
    barys: Array,  # [N, 2]
    rest: Array,  # [V, 3]
    posed: Array,  # [V, 3]
    area_normals: Array,  # [V, 3] at rest
    rest_normals: Array,  # [V, 3] weighted by angle
    posed_normals: Array,  # [V, 3] likewise
    origins: Array,  # [3, N] out
    gradients: Array,  # [3, 3, N] out
    quats: Array,  # [4, N] out
    normals: Array,  # [3, N] out
    bends: Array,  # [3, N] out
) -> None:
    for i, face in enumerate(triangles):
        first, second = _edges(rest, faces, face)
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
        normal = unit(_at(area_normals, faces, face, weights))
        rest_normal = _at(rest_normals, faces, face, weights)
        posed_normal = _at(posed_normals, faces, face, weights)
        for k in range(3):
            row = combine(x, y, z, (posed_x[k], posed_y[k], posed_z[k]))
            gradients[k, 0, i], gradients[k, 1, i], gradients[k, 2, i] = row
            origins[k, i] = origin[k]
            normals[k, i] = normal[k]
            bends[k, i] = posed_normal[k] - dot(row, rest_normal)
