"""A source as Gaussians: coarsely to find a person in it, and then finely where they are."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from shellsplat.body.joints import SIDES
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, normalized, smoothstep
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.textured_mesh import TexturedMesh
from shellsplat.importing.mesh_sampling import sample_meshes
from shellsplat.importing.person.stick_figure import StickFigure
from shellsplat.importing.person.surroundings import REACH
from shellsplat.importing.person.views import plain
from shellsplat.importing.sources import Source

_COARSE_COUNT = 40_000
_CORE = 0.9  # the share of vertices that bounds the middle of a scene
_COARSE_REACH = 20  # in radii of that middle, as is the next
_LONGEST_EDGE = 8
# Spacings, and radii within which they hold, in metres.
_BODY = 0.003
_HEAD = 0.0014
_HANDS = 0.002
_FAR = 0.05
_HEAD_RADIUS = 0.14
_HAND_RADIUS = 0.13
_BLEND = 0.04  # over which those give way to the body's
_WRIST_TO_PALM = 0.08
_JOINT_TO_SKULL = 0.05  # above a rig's head joint
_NEAR = (0.25, 0.5)  # standing heights outside the capsules, between which the body's spacing gives way to the far one


class Fine(NamedTuple):
    gaussians: Gaussians
    pending: Array  # [4, 4] that still has to move them. Splats are moved only when those to keep are known.
    skin_weights: SkinWeights | None
    left_out: int = 0  # triangles


def coarse_gaussians(source: Source) -> Gaussians:
    """Meshes are sampled most closely where their vertices are, so that a vast ground plane takes few samples."""
    splats = [plain(source.splats)] if source.splats is not None else []
    if not source.meshes:
        return splats[0]
    vertices = np.vstack([mesh.vertices for mesh in source.meshes])
    middle = np.median(vertices, axis=0)
    radius = np.quantile(np.linalg.norm(vertices - middle, axis=1), _CORE)
    if radius == 0:
        raise ShellsplatError(f"found no person in {source.name}: its vertices are all in one place")
    meshes = _cropped(source, middle, _COARSE_REACH * radius, _LONGEST_EDGE * radius)
    area = 0.0
    for mesh in meshes:
        a, b, c = mesh.vertices[mesh.faces.T].astype(float)
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
        reach = np.linalg.norm(a - middle, axis=1) / radius
        area += (areas / reach.clip(1) ** 4).sum()
    least = np.sqrt(max(area, radius**2) / _COARSE_COUNT)

    def spacing(points: Array) -> Array:
        return least * (np.linalg.norm(points - middle, axis=1) / (1.5 * radius)).clip(1) ** 2

    return Gaussians.concatenate([*splats, plain(sample_meshes(meshes, spacing).gaussians)])


def fine_gaussians(source: Source, matrix: Array, figure: StickFigure) -> Fine:
    """`matrix` takes the source to the figure's space, which is in metres."""
    if not source.meshes:
        assert source.splats is not None
        return Fine(source.splats, matrix, None)
    moved = source.transformed(matrix)
    meshes = _cropped(moved, np.zeros(3), REACH, REACH)
    left_out = sum(len(mesh.faces) for mesh in source.meshes) - sum(len(mesh.faces) for mesh in meshes)
    sampled = sample_meshes(meshes, partial(_spacing, figure))
    if moved.splats is None:
        return Fine(sampled.gaussians, np.eye(4), sampled.skin_weights, left_out)
    return Fine(Gaussians.concatenate([sampled.gaussians, moved.splats]), np.eye(4), None, left_out)


def _cropped(source: Source, center: Array, reach: float, longest: float) -> list[TexturedMesh]:
    """Without the triangles that lie beyond `reach`, or are longer than any of a person's, as a ground plane's are."""
    meshes = []
    for mesh in source.meshes:
        a, b, c = (mesh.vertices - center)[mesh.faces.T]
        low = np.minimum(np.minimum(a, b), c)
        high = np.maximum(np.maximum(a, b), c)
        is_kept = ((low < reach) & (high > -reach) & (high - low < longest)).all(axis=1)
        if is_kept.any():
            meshes.append(replace(mesh, faces=mesh.faces[is_kept]))
    if not meshes:
        raise ShellsplatError(f"found no person in {source.name}: it has no surface of a person's size")
    return meshes


def _spacing(figure: StickFigure, points: Array) -> Array:
    spacing = _BODY + (_FAR - _BODY) * smoothstep(*_NEAR, figure.clearance(points))
    for center, radius, fine in _details(figure):
        share = smoothstep(radius + _BLEND, radius, np.linalg.norm(points - center, axis=1))
        spacing = np.minimum(spacing, spacing + share * (fine - spacing))
    return spacing


def _details(figure: StickFigure) -> list[tuple[Array, float, float]]:
    """The centres and radii of the head and the hands, and their spacings."""
    points = figure.points
    details = []
    if "nose" in points:
        details.append(((2 * figure.middle("ear") + points["nose"]) / 3, _HEAD_RADIUS, _HEAD))
    elif "head" in points:
        details.append((points["head"] + _JOINT_TO_SKULL * figure.up, _HEAD_RADIUS, _HEAD))
    for wrist, elbow in ((f"{side}_wrist", f"{side}_elbow") for side in SIDES):
        if wrist in points and elbow in points:
            palm = points[wrist] + _WRIST_TO_PALM * normalized(points[wrist] - points[elbow])
            details.append((palm, _HAND_RADIUS, _HANDS))
    return details
