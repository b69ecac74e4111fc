"""The unknowns of a fit: sliders, proportions that no slider reaches, and a pose."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shellsplat.avatar.model import Model
from shellsplat.avatar.rig_edits import Rig
from shellsplat.body.body import Body
from shellsplat.body.joints import SIDES
from shellsplat.body.mesh import vertex_normals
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
        every = np.arange(len(body.proxy.vertices))
        points = _rest_points(body, every) + np.tensordot(self.proportions, _proportion_directions(body, every), 1)
        vertices, joints = np.split(points, [len(body.proxy.vertices)])
        return Rig(replace(body.rest.skeleton, joints=joints), vertices.astype(np.float32), body.proxy.skin_weights)


def slider_table() -> Array:
    """[3, K] the least, default and greatest value of each fitted slider."""
    return np.array([SLIDERS[name] for name in FITTED_SLIDERS], float).T


@dataclass(frozen=True, eq=False)
class Tangent:
    """P points in the T-pose, some vertices and then all joints, as a linear function of shape about one body."""

    body: Body
    sliders: Array  # of that body
    vertices: Array  # which of the proxy mesh's
    directions: Array  # [sliders + proportions, P, 3]

    @classmethod
    def at(cls, figure: Figure, model: Model, vertices: Array, earlier: "Tangent | None" = None) -> "Tangent":
        """The sliders' directions are an `earlier` tangent's, if there is one: they change little, and are slow."""
        body = figure.body(model)
        if earlier is None:
            steps = np.where(figure.sliders + _SLIDER_STEP > slider_table()[2], -_SLIDER_STEP, _SLIDER_STEP)
            moved = [_rest_points(model.body(_shape(figure.sliders + step)), vertices) for step in np.diag(steps)]
            slopes = (np.array(moved) - _rest_points(body, vertices)) / steps[:, None, None]
        else:
            slopes = earlier.directions[: len(figure.sliders)]
        directions = np.concatenate([slopes, _proportion_directions(body, vertices)], dtype=np.float32)
        return cls(body, figure.sliders, vertices, directions)

    @cached_property
    def weights(self) -> Array:
        """[P, J]"""
        return _weights(self.body, self.vertices)

    @cached_property
    def normals(self) -> Array:
        """Of the vertices."""
        return vertex_normals(self.body.rest.vertices, self.body.proxy.faces)[self.vertices]

    def points(self, figure: Figure) -> Array:
        amounts = np.append(figure.sliders - self.sliders, figure.proportions).astype(np.float32)
        return _rest_points(self.body, self.vertices) + np.tensordot(amounts, self.directions, 1)


def subtrees(skeleton: Skeleton) -> Array:
    """[J, J] whether the row's joint is the column's, or hangs from it."""
    table = np.eye(len(skeleton.names), dtype=np.float32)
    for joint, parent in enumerate(skeleton.parents[1:], 1):
        table[joint] += table[parent]
    return table


def _shape(sliders: Array) -> Mapping[str, float]:
    return dict(zip(FITTED_SLIDERS, sliders.tolist()))


def _rest_points(body: Body, vertices: Array) -> Array:
    return np.vstack([body.rest.vertices[vertices], body.rest.skeleton.joints], dtype=np.float32)


def _weights(body: Body, vertices: Array) -> Array:
    count = len(body.skeleton.names)
    return np.vstack([body.proxy.skin_weights[vertices].dense(count), np.eye(count, dtype=np.float32)])


def _proportion_directions(body: Body, vertices: Array) -> Array:
    """[proportions, P, 3] for those vertices and all joints. Each keeps the soles on the floor."""
    skeleton = body.rest.skeleton
    points = _rest_points(body, vertices)
    weights = _weights(body, vertices)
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
    ankle = len(vertices) + skeleton.names.index("left_ankle")
    sole_moves = directions[:, ankle, 2].copy()
    sole_moves[len(_LENGTHENED) + list(_ENLARGED).index("ankle")] = -points[ankle, 2]
    sole_moves[-1] = 0
    directions[..., 2] -= sole_moves[:, None]
    return directions
