"""Fits a figure to markers and to a scan's surface, by Gauss-Newton steps with nearest points found afresh for each.

Clothes lie outside the body, so surface that the body sticks out of counts for more than surface above it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from shellsplat.body.joints import Role
from shellsplat.body.proxy import Part
from shellsplat.body.skeleton import Transforms
from shellsplat.body.skinning import SkinWeights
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
from shellsplat.importing.person.markers import Marker
from shellsplat.importing.person.nodes import Nodes, cell_numbers
from shellsplat.importing.person.pose_prior import PosePrior
from shellsplat.wardrobe.model import WardrobeModel

# Metres.
_SAMPLE_SPACING = (0.022, 0.009)  # on the body, and on the hands
_CLOTHES = 0.007  # between the skin and close clothes
_SURFACE_ERROR = 0.02  # of one sample. It is generous, since neighbouring samples err together.
_HAND_SURFACE_ERROR = 0.012
_NORMAL_LENGTH = 0.03  # that a unit of difference between normals counts as, in the search for nearest points
_OUTSIDE = 0.35  # the weight of surface that lies above the body
_INSIDE_REACH = 2.5  # times the reach, for surface that lies within it
_HAND_REACH = 0.5  # times the reach
_LEAST_FACING = 0.3  # the cosine between the normals of a sample and a node that are matched
_MOST_TARGETS = 2500
_LEAST_EXPOSURE = 0.08
_MARKER_OUTLIER = 2.0  # errors, at which a marker's weight has halved
_STEP_ANGLE = 0.35  # radians, the size of step that the damping allows
_STEP_SHAPE = 0.6  # usual spreads


class Stage(NamedTuple):
    steps: int
    reach: float  # metres beyond which surface is taken for something else; zero to use only the markers


STAGES = ((Stage(14, 0), Stage(5, 0.05)), (Stage(6, 0.03),), (Stage(6, 0.018), Stage(4, 0.012)))


class _Rows(NamedTuple):
    """R wishes that a point should move by some amount along a direction."""

    points: Array  # [R] among the samples and joints
    directions: Array  # [R, 3]
    amounts: Array  # [R]
    weights: Array  # [R]


def fit_figure(model: WardrobeModel, nodes: Nodes, markers: list[Marker], start: Figure | None = None) -> Figure:
    default = model.body({})
    prior = PosePrior.of(default.skeleton.names)
    figure = start or Figure(slider_table()[1], np.zeros(len(PROPORTION_SPREADS)), prior.means, np.zeros(3))
    samples = _samples(model)
    vertices = np.append(samples, [marker.vertex for marker in markers])
    surface = _Surface.of(nodes)
    for stages in STAGES[1 if start else 0 :]:
        problem = _Problem(Tangent(model, figure, vertices), len(samples), markers, prior, surface)
        for stage in stages:
            for _ in range(stage.steps):
                figure = problem.stepped(figure, stage.reach)
    return figure


def _samples(model: WardrobeModel) -> Array:
    """Vertices spread evenly over the outside of the skin."""
    default = model.body_model.default
    proxy = default.proxy
    outside = np.zeros(len(proxy.vertices), bool)
    outside[proxy.faces[np.unique(model.wardrobe.anchors.triangles)]] = True
    vertices = np.flatnonzero(outside & proxy.vertices_in(Part.SKIN))
    on_hand = proxy.skin_weights[vertices].share(default.skeleton.with_roles(Role.WRIST, Role.FINGER)) > 0.5
    cells = cell_numbers(proxy.template[vertices], np.take(_SAMPLE_SPACING, on_hand))
    return vertices[np.unique(cells, return_index=True)[1]]


@dataclass(frozen=True, eq=False)
class _Surface:
    """The nodes that can be seen, as points [M, 6] of position and scaled normal."""

    features: Array
    tree: KDTree

    @classmethod
    def of(cls, nodes: Nodes) -> "_Surface":
        rows = nodes.solid & (nodes.exposure > _LEAST_EXPOSURE)
        features = _features(nodes.points[rows], normalized(nodes.normals[rows]))
        return cls(features, KDTree(features))

    def pairs(self, points: Array, normals: Array) -> tuple[Array, Array]:
        """Samples and nodes: each sample with its nearest node, and some nodes with their nearest sample."""
        features = _features(points, normals)
        some = np.arange(0, len(self.features), len(self.features) // _MOST_TARGETS + 1)
        nearest_samples = KDTree(features).query(self.features[some], eps=0.3)[1]
        nearest_nodes = self.tree.query(features, eps=0.3)[1]
        return np.append(np.arange(len(points)), nearest_samples), np.append(nearest_nodes, some)


def _features(points: Array, normals: Array) -> Array:
    return np.hstack([points, _NORMAL_LENGTH * normals])


class _Problem:
    def __init__(self, tangent: Tangent, count: int, markers: list[Marker], prior: PosePrior, surface: _Surface):
        """The first `count` of the tangent's vertices are samples, and the rest stand for the markers."""
        body = tangent.body
        self.tangent = tangent
        self.count = count
        self.prior = prior
        self.surface = surface
        self.skeleton = body.rest.skeleton
        self.subtrees = subtrees(self.skeleton)
        joint_count = len(self.skeleton.names)
        skin_weights = body.proxy.skin_weights[tangent.vertices]
        self.weights = np.vstack([skin_weights.dense(joint_count), np.eye(joint_count, dtype=np.float32)])
        self.skin_weights = SkinWeights.strongest(self.weights)
        self.carried = self.weights @ self.subtrees
        self.normals = replace(body.proxy, vertices=body.rest.vertices).normals[tangent.vertices[:count]]
        self.on_hand = skin_weights.share(self.skeleton.with_roles(Role.WRIST, Role.FINGER))[:count]
        self.gaps = _CLOTHES * (1 - self.on_hand - skin_weights.share(self.skeleton.with_roles(Role.HEAD))[:count])
        first_joint = len(tangent.vertices)
        self.marked = np.array(
            [
                first_joint + self.skeleton.names.index(marker.joint) if marker.joint else count + number
                for number, marker in enumerate(markers)
            ]
        )
        self.targets = np.array([marker.target for marker in markers])
        self.errors = np.array([marker.error for marker in markers])

    def stepped(self, figure: Figure, reach: float) -> Figure:
        rest = self.tangent.points(figure)
        skeleton = replace(self.skeleton, joints=rest[-len(self.subtrees) :])
        transforms = figure.transforms(skeleton)
        matrices = rotations.to_matrices(transforms.quats).astype(np.float32)
        blended = (self.weights @ matrices.reshape(-1, 9)).reshape(-1, 3, 3)
        points = np.einsum("pij,pj->pi", blended, rest) + self.weights @ transforms.translations
        wishes = [self._marker_rows(points, robust=reach > 0)]
        if reach:
            normals = normalized(np.einsum("pij,pj->pi", blended[: self.count], self.normals))
            wishes.append(self._surface_rows(points[: self.count], normals, reach))
        rows = _Rows(*map(np.concatenate, zip(*wishes)))
        jacobian = self._jacobian(figure, rows, points, matrices, blended, transforms)
        weighted = jacobian.T * rows.weights.astype(np.float32)
        return self._solved(figure, (weighted @ jacobian).astype(float), weighted @ rows.amounts)

    def _marker_rows(self, points: Array, robust: bool) -> _Rows:
        offsets = self.targets - points[self.marked]
        weights = 1 / (self.errors**2 + robust * dot(offsets, offsets) / _MARKER_OUTLIER**2)
        return _Rows(self.marked.repeat(3), np.tile(np.eye(3), (len(offsets), 1)), offsets.ravel(), weights.repeat(3))

    def _surface_rows(self, points: Array, normals: Array, reach: float) -> _Rows:
        samples, nodes = self.surface.pairs(points, normals)
        targets = self.surface.features[nodes]
        directions = normals[samples]
        offsets = targets[:, :3] - points[samples]
        heights = dot(offsets, directions) - self.gaps[samples]
        on_hand = self.on_hand[samples]
        reaches = reach * np.where(heights < 0, _INSIDE_REACH, 1) * (1 + (_HAND_REACH - 1) * on_hand)
        aside = (dot(offsets, offsets) - dot(offsets, directions) ** 2 - (_SAMPLE_SPACING[0] / 2) ** 2).clip(0)
        weights = 1 / (1 + (heights**2 + aside) / reaches**2) ** 2
        weights *= np.where(heights < 0, 1, _OUTSIDE + (1 - _OUTSIDE) * on_hand)
        weights *= dot(targets[:, 3:], directions) > _LEAST_FACING * _NORMAL_LENGTH
        errors = _SURFACE_ERROR + (_HAND_SURFACE_ERROR - _SURFACE_ERROR) * on_hand
        return _Rows(samples, directions, heights, weights / errors**2)

    def _jacobian(
        self, figure: Figure, rows: _Rows, points: Array, matrices: Array, blended: Array, transforms: Transforms
    ) -> Array:
        """[R, unknowns]: shape, then rotations, then the translation."""
        directions = rows.directions.astype(np.float32)
        count = len(matrices)
        joints = points[-count:]
        # A joint turns what it carries about itself.
        parents = np.vstack([np.eye(3)[None], matrices[self.skeleton.parents[1:]]])
        axes = (parents @ _left_jacobians(figure.rotvecs)).transpose(0, 2, 1)
        twists = np.concatenate([axes, np.cross(joints[:, None], axes)], axis=2).astype(np.float32)
        wrenches = np.hstack([np.cross(points[rows.points], directions), directions], dtype=np.float32)
        by_rotation = wrenches @ twists.reshape(-1, 6).T * self.carried[rows.points].repeat(3, axis=1)
        # Shape moves a point within its bones' frames, and moves those frames.
        moves = self.tangent.directions
        shifts = np.array(
            [replace(self.skeleton, joints=move[-count:]).turned(transforms.quats, np.zeros(3))[1] for move in moves]
        )
        in_frames = np.einsum("kpj,pij->kpi", moves, blended, optimize=True)
        by_shape = dot((in_frames + self.weights @ shifts.astype(np.float32))[:, rows.points], directions).T
        return np.hstack([by_shape, by_rotation, directions])

    def _solved(self, figure: Figure, hessian: Array, force: Array) -> Figure:
        least, defaults, greatest = slider_table()
        spreads = np.append(list(FITTED_SLIDERS.values()), PROPORTION_SPREADS)
        stiffness, pull = self.prior.pulls(figure.rotvecs)
        shape_pull = np.append(defaults - figure.sliders, -figure.proportions) / spreads**2
        diagonal = [(1 + 1 / _STEP_SHAPE**2) / spreads**2, stiffness.ravel() + 1 / _STEP_ANGLE**2, np.ones(3)]
        force = force + np.concatenate([shape_pull, pull.ravel(), np.zeros(3)])
        hessian = hessian + np.diag(np.concatenate(diagonal))
        step = np.linalg.solve(hessian, force)
        # Sliders that would leave their range stop at its end, and the rest is solved again.
        wanted = figure.sliders + step[: len(least)]
        if len(stopped := np.flatnonzero(wanted != wanted.clip(least, greatest))):
            hessian[stopped] = np.eye(len(force))[stopped]
            force[stopped] = (wanted.clip(least, greatest) - figure.sliders)[stopped]
            step = np.linalg.solve(hessian, force)
        sliders, proportions, rotvecs, translation = np.split(step, [len(least), len(spreads), -3])
        return Figure(
            (figure.sliders + sliders).clip(least, greatest),
            figure.proportions + proportions,
            figure.rotvecs + rotvecs.reshape(-1, 3),
            figure.translation + translation,
        )


def _left_jacobians(rotvecs: Array) -> Array:
    """[J, 3, 3] from a change of a rotation vector to the rotation that it adds."""
    angles = np.linalg.norm(rotvecs, axis=1)[:, None, None].clip(1e-4)
    skew = np.cross(np.eye(3), rotvecs[:, None])
    return np.eye(3) + (1 - np.cos(angles)) / angles**2 * skew + (angles - np.sin(angles)) / angles**3 * skew @ skew
