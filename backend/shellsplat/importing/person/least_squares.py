"""Gauss-Newton steps that bring a figure to markers and to a surface, with nearest points found afresh for each.

Clothes lie outside the body, so surface that the body sticks out of counts for more than surface above it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from shellsplat.body.joints import Role
from shellsplat.body.skeleton import Skeleton
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.importing.person.figure import (
    FITTED_SLIDERS,
    PROPORTION_SPREADS,
    Figure,
    Tangent,
    slider_table,
    subtrees,
)
from shellsplat.importing.person.markers import NOSE, Marker
from shellsplat.importing.person.nodes import Nodes
from shellsplat.importing.person.pose_prior import PosePrior

# Metres.
_CLOTHES = 0.007  # between the skin and close clothes
_SURFACE_ERROR = 0.02  # of one sample. It is generous, since neighbouring samples err together.
_HAND_SURFACE_ERROR = 0.012
_NORMAL_LENGTH = 0.03  # that a unit of difference between normals counts as, in the search for nearest points
_FREE_SLIDE = 0.011  # along the surface, between a sample and a node that are matched

_OUTSIDE = 0.35  # the weight of surface that lies above the body
_INSIDE_REACH = 2.5  # times the reach, for surface that lies within it
_HAND_REACH = 0.5  # times the reach
_LEAST_FACING = 0.3  # the cosine between the normals of a sample and a node that are matched
_MOST_TARGETS = 2500
_ROUGHNESS = 0.3  # the share by which a search may miss the least distance
_LEAST_EXPOSURE = 0.08
_MARKER_OUTLIER = 2.0  # errors, at which a marker's weight has halved
_STEP_ANGLE = 0.35  # radians, the size of step that the damping allows
_STEP_SHAPE = 0.6  # usual spreads
_SHAPE_SPREADS = np.append(list(FITTED_SLIDERS.values()), PROPORTION_SPREADS)


@dataclass(frozen=True, eq=False)
class Surface:
    """Nodes that can be seen, as points [M, 6] of position and scaled normal."""

    features: Array
    tree: KDTree

    @classmethod
    def of(cls, nodes: Nodes, among: Array | bool = True) -> "Surface":
        rows = nodes.solid & (nodes.exposure > _LEAST_EXPOSURE) & among
        features = _features(nodes.points[rows], normalized(nodes.normals[rows]))
        return cls(features, KDTree(features))

    def pairs(self, points: Array, normals: Array) -> tuple[Array, Array]:
        """Samples and nodes: each sample with its nearest node, and some nodes with their nearest sample."""
        if not len(self.features):
            return np.empty(0, int), np.empty(0, int)
        features = _features(points, normals)
        some = np.arange(0, len(self.features), len(self.features) // min(_MOST_TARGETS, 2 * len(points)) + 1)
        nearest_samples = KDTree(features).query(self.features[some], eps=_ROUGHNESS)[1]
        nearest_nodes = self.tree.query(features, eps=_ROUGHNESS)[1]
        return np.append(np.arange(len(points)), nearest_samples), np.append(nearest_nodes, some)


def _features(points: Array, normals: Array) -> Array:
    return np.hstack([points, _NORMAL_LENGTH * normals])


class _Rows(NamedTuple):
    """R wishes that a point should move by some amount along a direction."""

    points: Array  # [R] among the tangent's
    directions: Array  # [R, 3]
    amounts: Array  # [R]
    weights: Array  # [R]


class _Posed(NamedTuple):
    points: Array  # [P, 3] the tangent's
    blended: Array  # [P, 3, 3] how each has turned
    matrices: Array  # [J, 3, 3] how each joint has


@dataclass(frozen=True, eq=False)
class Problem:
    tangent: Tangent  # whose first vertices are those of the markers
    markers: list[Marker]
    samples: Array  # which of the tangent's vertices go to the surface
    surface: Surface
    prior: PosePrior
    free_joints: Array | None = None  # [J] a mask. With one, neither shape nor any other joint changes.

    @property
    def skeleton(self) -> Skeleton:
        return self.tangent.body.rest.skeleton

    def of_hand(self, joints: Array, surface: Surface) -> "Problem":
        """For the hand at the end of the joints in a mask."""
        own = self.tangent.weights[self.samples] @ joints * self._on_hand > 0.5
        return replace(self, samples=self.samples[own], surface=surface, free_joints=joints)

    def joints(self, figure: Figure) -> Array:
        return self._posed(figure).points[len(self.tangent.vertices) :]

    def nose(self, figure: Figure) -> Array:
        offsets = self.tangent.body.proxy.template[self.tangent.vertices] - NOSE
        return self._posed(figure).points[dot(offsets, offsets).argmin()]

    def agreement(self, figure: Figure, tolerance: float) -> float:
        """From 0 to 1: about the share of the samples that have surface within that distance, facing their way."""
        posed = self._posed(figure)
        distances = self.surface.tree.query(_features(posed.points[self.samples], self._normals(posed)))[0]
        return float(np.mean(1 / (1 + (distances / (tolerance + _FREE_SLIDE)) ** 4)))

    def cost(self, figure: Figure) -> float:
        """Of the markers and the pose, without the surface."""
        places, targets, errors = self._marked
        offsets = (targets - self._posed(figure).points[places]) / errors[:, None]
        markers = _MARKER_OUTLIER**2 * np.log1p(dot(offsets, offsets) / _MARKER_OUTLIER**2).sum()
        stiffness, pull = self.prior.pulls(figure.rotvecs)
        return float(markers + (pull**2 / stiffness).sum())

    def solved(self, figure: Figure, reaches: Iterable[float]) -> Figure:
        """A step for each reach: the metres beyond which surface is taken for something else. Zero ignores it all."""
        for reach in reaches:
            posed = self._posed(figure)
            wishes = [self._marker_rows(posed.points, robust=reach > 0)]
            if reach:
                wishes.append(self._surface_rows(posed, reach))
            rows = _Rows(*map(np.concatenate, zip(*wishes)))
            jacobian = self._jacobian(figure, rows, posed)
            weighted = jacobian.T * rows.weights.astype(np.float32)
            figure = self._stepped(figure, (weighted @ jacobian).astype(float), weighted @ rows.amounts)
        return figure

    @cached_property
    def _on_hand(self) -> Array:
        return self.tangent.weights[self.samples][:, self.skeleton.with_roles(Role.WRIST, Role.FINGER)].sum(axis=1)

    @cached_property
    def _gaps(self) -> Array:
        on_head = self.tangent.weights[self.samples][:, self.skeleton.with_roles(Role.HEAD)].sum(axis=1)
        return _CLOTHES * (1 - self._on_hand - on_head)

    @cached_property
    def _marked(self) -> tuple[Array, Array, Array]:
        """Each marker's place among the tangent's points, its target and its error."""
        joints = {name: len(self.tangent.vertices) + joint for joint, name in enumerate(self.skeleton.names)}
        entries = [
            (joints.get(each.joint, number), each.target, each.error) for number, each in enumerate(self.markers)
        ]
        places, targets, errors = map(np.array, zip(*entries))
        return places, targets, errors

    @cached_property
    def _subtrees(self) -> Array:
        return subtrees(self.skeleton)

    def _posed(self, figure: Figure) -> _Posed:
        rest = self.tangent.points(figure)
        transforms = figure.transforms(replace(self.skeleton, joints=rest[len(self.tangent.vertices) :]))
        matrices = rotations.to_matrices(transforms.quats).astype(np.float32)
        blended = (self.tangent.weights @ matrices.reshape(-1, 9)).reshape(-1, 3, 3)
        shifts = self.tangent.weights @ transforms.translations.astype(np.float32)
        return _Posed(np.einsum("pij,pj->pi", blended, rest) + shifts, blended, matrices)

    def _normals(self, posed: _Posed) -> Array:
        return normalized(np.einsum("pij,pj->pi", posed.blended[self.samples], self.tangent.normals[self.samples]))

    def _marker_rows(self, points: Array, robust: bool) -> _Rows:
        places, targets, errors = self._marked
        offsets = targets - points[places]
        weights = 1 / (errors**2 + robust * dot(offsets, offsets) / _MARKER_OUTLIER**2)
        return _Rows(places.repeat(3), np.tile(np.eye(3), (len(offsets), 1)), offsets.ravel(), weights.repeat(3))

    def _surface_rows(self, posed: _Posed, reach: float) -> _Rows:
        points = posed.points[self.samples]
        normals = self._normals(posed)
        samples, nodes = self.surface.pairs(points, normals)
        targets = self.surface.features[nodes]
        directions = normals[samples]
        offsets = targets[:, :3] - points[samples]
        heights = dot(offsets, directions) - self._gaps[samples]
        on_hand = self._on_hand[samples]
        reaches = reach * np.where(heights < 0, _INSIDE_REACH, 1) * (1 + (_HAND_REACH - 1) * on_hand)
        aside = (dot(offsets, offsets) - dot(offsets, directions) ** 2 - _FREE_SLIDE**2).clip(0)
        weights = 1 / (1 + (heights**2 + aside) / reaches**2) ** 2
        weights *= np.where(heights < 0, 1, _OUTSIDE + (1 - _OUTSIDE) * on_hand)
        weights *= dot(targets[:, 3:], directions) > _LEAST_FACING * _NORMAL_LENGTH
        errors = _SURFACE_ERROR + (_HAND_SURFACE_ERROR - _SURFACE_ERROR) * on_hand
        return _Rows(self.samples[samples], directions, heights, weights / errors**2)

    def _jacobian(self, figure: Figure, rows: _Rows, posed: _Posed) -> Array:
        """[R, free unknowns]: shape, then rotations, then the translation."""
        directions = rows.directions.astype(np.float32)
        first_joint = len(self.tangent.vertices)
        parents = self.skeleton.parents
        frames = np.vstack([np.eye(3, dtype=np.float32)[None], posed.matrices[parents[1:]]])
        # A joint turns what it carries about itself.
        free = slice(None) if self.free_joints is None else self.free_joints
        axes = (frames @ _left_jacobians(figure.rotvecs)).mT
        twists = np.concatenate([axes, np.cross(posed.points[first_joint:, None], axes)], axis=2, dtype=np.float32)
        wrenches = np.hstack([np.cross(posed.points[rows.points], directions), directions])
        carried = self.tangent.weights[rows.points] @ self._subtrees[:, free]
        by_rotation = wrenches @ twists[free].reshape(-1, 6).T * carried.repeat(3, axis=1)
        if self.free_joints is not None:
            return by_rotation
        # Shape moves a point within its bones' frames, and moves those frames.
        moves = self.tangent.directions
        joint_moves = moves[:, first_joint:]
        shifts = self._subtrees @ np.einsum("jab,kjb->kja", frames - posed.matrices, joint_moves)
        in_frames = (posed.blended @ moves.transpose(1, 2, 0)).transpose(2, 0, 1)
        by_shape = dot((in_frames + self.tangent.weights @ shifts)[:, rows.points], directions).T
        return np.hstack([by_shape, by_rotation, directions])

    def _stepped(self, figure: Figure, hessian: Array, force: Array) -> Figure:
        stiffness, pull = self.prior.pulls(figure.rotvecs)
        stiffness = stiffness + 1 / _STEP_ANGLE**2
        if (free := self.free_joints) is not None:
            rotvecs = figure.rotvecs.copy()
            step = np.linalg.solve(hessian + np.diag(stiffness[free].ravel()), force + pull[free].ravel())
            rotvecs[free] += step.reshape(-1, 3)
            return replace(figure, rotvecs=rotvecs)
        least, defaults, greatest = slider_table()
        shape_pull = np.append(defaults - figure.sliders, -figure.proportions) / _SHAPE_SPREADS**2
        diagonal = [(1 + 1 / _STEP_SHAPE**2) / _SHAPE_SPREADS**2, stiffness.ravel(), np.ones(3)]
        force = force + np.concatenate([shape_pull, pull.ravel(), np.zeros(3)])
        hessian = hessian + np.diag(np.concatenate(diagonal))
        step = np.linalg.solve(hessian, force)
        # Sliders that would leave their range stop at its end, and the rest is solved again.
        wanted = figure.sliders + step[: len(least)]
        if len(stopped := np.flatnonzero(wanted != wanted.clip(least, greatest))):
            hessian[stopped] = np.eye(len(force))[stopped]
            force[stopped] = (wanted.clip(least, greatest) - figure.sliders)[stopped]
            step = np.linalg.solve(hessian, force)
        sliders, proportions, turns, translation = np.split(step, [len(least), len(_SHAPE_SPREADS), -3])
        return Figure(
            (figure.sliders + sliders).clip(least, greatest),
            figure.proportions + proportions,
            figure.rotvecs + turns.reshape(-1, 3),
            figure.translation + translation,
        )


def _left_jacobians(rotvecs: Array) -> Array:
    """[J, 3, 3] from a change of a rotation vector to the rotation that it adds."""
    angles = np.linalg.norm(rotvecs, axis=1)[:, None, None].clip(1e-4)
    skew = np.cross(np.eye(3), rotvecs[:, None])
    return np.eye(3) + (1 - np.cos(angles)) / angles**2 * skew + (angles - np.sin(angles)) / angles**3 * skew @ skew
