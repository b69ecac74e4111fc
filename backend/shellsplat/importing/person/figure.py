"""The unknowns of a fit: sliders, proportions that no slider reaches, and a pose."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shellsplat.avatar.model import Model
from shellsplat.avatar.rig_edits import Rig
from shellsplat.body.body import Body
from shellsplat.body.joints import SIDES
from shellsplat.body.pose import Pose
from shellsplat.body.shape import SLIDERS
from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot

# Each with how far it usually is from its default.
FITTED_SLIDERS = {
    "sex": 1.0, "age": 0.3, "height": 1.0, "weight": 0.45, "muscle": 0.4, "bust": 0.5, "face_width": 0.4,
    "face_length": 0.4, "chin": 0.4,
}  # fmt: skip
# Joints that move along their bones, on both sides, and parts that grow about a joint, with their usual shares.
_LENGTHENED = {"hip": 0.04, "knee": 0.04, "ankle": 0.04, "shoulder": 0.1, "elbow": 0.05, "wrist": 0.05, "neck": 0.1}
_ENLARGED = {"head": 0.04, "wrist": 0.06, "ankle": 0.04}
_OVERALL = 0.015
PROPORTION_SPREADS = np.array([*_LENGTHENED.values(), *_ENLARGED.values(), _OVERALL])
_SLIDER_STEP = 0.05


@dataclass(frozen=True, eq=False)
class Figure:
    sliders: Array  # in the order of FITTED_SLIDERS
    proportions: Array  # shares, in the order of PROPORTION_SPREADS
    rotvecs: Array  # [J, 3] each joint's rotation relative to its parent
    translation: Array  # [3] metres

    def transforms(self, skeleton: Skeleton) -> Transforms:
        return skeleton.forward(rotations.from_rotvecs(self.rotvecs), self.translation)

    def pose(self, skeleton: Skeleton) -> Pose:
        quats = rotations.from_rotvecs(self.rotvecs)
        return Pose(dict(zip(skeleton.names, quats)), self.translation / skeleton.hip_height)

    def body(self, model: Model) -> Body:
        return model.body(_shape(self.sliders))

    def rig(self, body: Body) -> Rig:
        """The body in the T-pose, with these proportions."""
        points = _rest_points(body) + np.einsum("k,kpd->pd", self.proportions, _proportion_directions(body))
        vertices, joints = np.split(points, [len(body.proxy.vertices)])
        return Rig(replace(body.rest.skeleton, joints=joints), vertices.astype(np.float32), body.proxy.skin_weights)


def slider_table() -> Array:
    """[3, K] the least, default and greatest value of each fitted slider."""
    return np.array([SLIDERS[name] for name in FITTED_SLIDERS], float).T


@dataclass(frozen=True, eq=False)
class Tangent:
    """Some vertices and then all joints in the T-pose, as a linear function of shape around one figure."""

    model: Model
    figure: Figure
    vertices: Array  # [S] which of the proxy mesh's

    @cached_property
    def body(self) -> Body:
        return self.figure.body(self.model)

    @cached_property
    def directions(self) -> Array:
        """[sliders + proportions, S + J, 3]"""
        sliders = self.figure.sliders
        steps = np.where(sliders + _SLIDER_STEP > slider_table()[2], -_SLIDER_STEP, _SLIDER_STEP)
        moved = [_rest_points(self.model.body(_shape(sliders + step)))[self._rows] for step in np.diag(steps)]
        slopes = (np.array(moved) - self._unproportioned) / steps[:, None, None]
        return np.concatenate([slopes, _proportion_directions(self.body, self.vertices)]).astype(np.float32)

    def points(self, figure: Figure) -> Array:
        """[S + J, 3]"""
        amounts = np.append(figure.sliders - self.figure.sliders, figure.proportions).astype(np.float32)
        return self._unproportioned + np.einsum("k,kpd->pd", amounts, self.directions)

    @cached_property
    def _rows(self) -> Array:
        return np.append(self.vertices, len(self.body.proxy.vertices) + np.arange(len(self.body.skeleton.names)))

    @cached_property
    def _unproportioned(self) -> Array:
        return _rest_points(self.body)[self._rows]


def subtrees(skeleton: Skeleton) -> Array:
    """[J, J] whether the row's joint is the column's, or hangs from it."""
    table = np.eye(len(skeleton.names), dtype=np.float32)
    for joint, parent in enumerate(skeleton.parents[1:], 1):
        table[joint] += table[parent]
    return table


def _shape(sliders: Array) -> Mapping[str, float]:
    return dict(zip(FITTED_SLIDERS, sliders.tolist()))


def _rest_points(body: Body) -> Array:
    return np.vstack([body.rest.vertices, body.rest.skeleton.joints])


def _proportion_directions(body: Body, vertices: Array | None = None) -> Array:
    """[proportions, S + J, 3] for those vertices, or for all. None takes the soles off the floor."""
    rows = np.arange(len(body.proxy.vertices)) if vertices is None else vertices
    skeleton = body.rest.skeleton
    count = len(skeleton.names)
    points = np.vstack([body.rest.vertices[rows], skeleton.joints], dtype=np.float32)
    weights = np.vstack([body.proxy.skin_weights[rows].dense(count), np.eye(count, dtype=np.float32)])
    carried = weights @ subtrees(skeleton)

    def joints(name: str) -> list[int]:
        return [
            skeleton.names.index(each) for each in skeleton.names if each in (name, *(f"{s}_{name}" for s in SIDES))
        ]

    def lengthened(joint: int) -> Array:
        parent = skeleton.parents[joint]
        bone = (skeleton.joints[joint] - skeleton.joints[parent]).astype(np.float32)
        along = (dot(points - skeleton.joints[parent], bone) / dot(bone, bone)).clip(0, 1)
        is_only_child = np.count_nonzero(skeleton.parents == parent) == 1
        return np.outer(carried[:, joint] + is_only_child * weights[:, parent] * along, bone)

    def enlarged(joint: int) -> Array:
        return carried[:, joint, None] * (points - skeleton.joints[joint])

    directions = np.array(
        [
            *(sum(map(lengthened, joints(name))) for name in _LENGTHENED),
            *(sum(map(enlarged, joints(name))) for name in _ENLARGED),
            points,
        ]
    )
    ankle = len(rows) + skeleton.names.index("left_ankle")
    sole_moves = directions[:, ankle, 2].copy()
    sole_moves[len(_LENGTHENED) + list(_ENLARGED).index("ankle")] = -points[ankle, 2]
    sole_moves[-1] = 0
    directions[..., 2] -= sole_moves[:, None]
    return directions
