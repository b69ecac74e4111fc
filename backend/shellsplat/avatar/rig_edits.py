"""What an artist has changed in an avatar's skeleton and proxy mesh. It is kept apart, so it survives a reshape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from shellsplat.body.body import Body
from shellsplat.body.proxy import ProxyMesh, renumbered_vertices
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array

Point = tuple[float, float, float]
_UNMOVED = 2e-5  # metres. Anything less is rounding.


class AddedJoint(NamedTuple):
    name: str
    parent: str  # empty for a root
    offset: Point  # from the parent, in the T-pose


class Rig(NamedTuple):
    """What poses a proxy mesh."""

    skeleton: Skeleton  # in the T-pose
    vertices: Array  # [V, 3] in the T-pose
    skin_weights: SkinWeights


@dataclass(frozen=True, eq=False)
class RigEdits:
    joint_moves: Mapping[str, Point] = field(default_factory=dict)  # in the T-pose
    added_joints: tuple[AddedJoint, ...] = ()  # each after its parent
    bone_names: Mapping[str, str] = field(default_factory=dict)  # what the artist calls a joint
    vertex_moves: Array | None = None  # [V, 3] in the T-pose
    skin_weights: SkinWeights | None = None  # in place of the body's
    size: float = 1.0  # times life size

    def rig(self, body: Body) -> Rig:
        """At life size."""
        rest = body.rest
        names = list(rest.skeleton.names)
        parents = rest.skeleton.parents.tolist()
        joints = [joint + self.joint_moves.get(name, 0) for name, joint in zip(names, rest.skeleton.joints)]
        for added in self.added_joints:
            parents.append(names.index(added.parent) if added.parent else -1)
            joints.append(np.add(joints[parents[-1]] if added.parent else 0, added.offset))
            names.append(added.name)
        skeleton = replace(rest.skeleton, names=tuple(names), parents=np.array(parents), joints=np.array(joints))
        vertices = rest.vertices if self.vertex_moves is None else rest.vertices + self.vertex_moves
        return Rig(skeleton, vertices, body.proxy.skin_weights if self.skin_weights is None else self.skin_weights)

    def with_skeleton(self, body: Body, edited: Skeleton, labels: Sequence[str]) -> "RigEdits":
        """The edits that give those joints. Joints of the body's that `edited` lacks stay as they were made."""
        made = body.rest.skeleton
        moves = {}
        added = []
        for name, parent, joint in zip(edited.names, edited.parents, edited.joints):
            if name not in made.names:
                offset = joint - edited.joints[parent] if parent >= 0 else joint
                added.append(AddedJoint(name, edited.names[parent] if parent >= 0 else "", _point(offset)))
            elif np.abs(joint - made.joint(name)).max() > _UNMOVED:
                moves[name] = _point(joint - made.joint(name))
        bone_names = {name: label for name, label in zip(edited.names, labels) if name != label}
        edits = replace(self, joint_moves=moves, added_joints=tuple(added), bone_names=bone_names)
        if self.skin_weights is None:
            return edits
        return edits.with_skin_weights(body, self.skin_weights, self.rig(body).skeleton.names)

    def with_vertices(self, body: Body, vertices: Array) -> "RigEdits":
        moves = (vertices - body.rest.vertices).astype(np.float32)
        moves[np.abs(moves) < _UNMOVED] = 0
        return replace(self, vertex_moves=moves if moves.any() else None)

    def with_skin_weights(self, body: Body, skin_weights: SkinWeights, names: Sequence[str]) -> "RigEdits":
        """`names` are those of the joints that `skin_weights` counts. A vertex with no weight follows the pelvis."""
        known = self.rig(body).skeleton.names
        indices = np.array([known.index(name) if name in known else -1 for name in names])[skin_weights.joints]
        weights = skin_weights.weights.clip(0) * (indices >= 0)
        order = np.argsort(-weights, axis=1, kind="stable")
        weights = np.take_along_axis(weights, order, axis=1)
        joints = np.take_along_axis(indices, order, axis=1) * (weights > 0)
        weights[weights[:, 0] == 0, 0] = 1
        weights /= weights.sum(axis=1, keepdims=True)
        return replace(self, skin_weights=SkinWeights(joints.astype(np.uint16), weights.astype(np.float32)))

    def stretched(self, body: Body, matrix: Array) -> "RigEdits":
        """With the T-pose's joints and vertices taken through a matrix [3, 3]."""
        skeleton, vertices, _ = self.rig(body)
        labels = [self.bone_names.get(name, name) for name in skeleton.names]
        edits = self.with_skeleton(body, replace(skeleton, joints=skeleton.joints @ matrix.T), labels)
        return edits.with_vertices(body, vertices @ matrix.T)

    def on(self, old: ProxyMesh, new: ProxyMesh) -> "RigEdits":
        """For another proxy mesh. Parts that only the new one has are unedited."""
        if old.parts == new.parts:
            return self
        sources = renumbered_vertices(new.parts, old.parts)
        shared = sources[:, None] >= 0
        moves = None if self.vertex_moves is None else self.vertex_moves[sources] * shared
        if self.skin_weights is None:
            return replace(self, vertex_moves=moves)
        width = max(self.skin_weights.joints.shape[1], new.skin_weights.joints.shape[1])
        edited, made = (_widened(each, width) for each in (self.skin_weights[sources], new.skin_weights))
        joints = np.where(shared, edited.joints, made.joints)
        return replace(
            self, vertex_moves=moves, skin_weights=SkinWeights(joints, np.where(shared, edited.weights, made.weights))
        )


def _point(values: Array) -> Point:
    x, y, z = values.tolist()
    return x, y, z


def _widened(skin_weights: SkinWeights, width: int) -> SkinWeights:
    padding = ((0, 0), (0, width - skin_weights.joints.shape[1]))
    return SkinWeights(np.pad(skin_weights.joints, padding), np.pad(skin_weights.weights, padding))
