"""A figure turned into what an avatar holds: a body, edits of its rig, and the pose that was scanned."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar.model import Model
from shellsplat.avatar.rig_edits import Rig, RigEdits
from shellsplat.body.body import Body
from shellsplat.body.build.smoothing import smoothed
from shellsplat.body.joints import Role
from shellsplat.body.pose import Pose
from shellsplat.body.proxy import Part
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights, skin_points, unskin_points
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized, smoothstep
from shellsplat.importing.person.figure import Figure
from shellsplat.importing.person.nodes import Nodes
from shellsplat.importing.unposing import PosedProxy
from shellsplat.motion.presets import POSES

_EVERYDAY_POSES = ("relaxed", "cheering", "sitting")
_STEADY = 1.5  # the stretch that any surface bears
_WEIGHT_REACH = (0.06, 0.03)  # metres from a vertex, between which a character's weights take over
_LEAST_FACING = 0.5
_WEIGHT_ROUNDS = 6  # of smoothing


@dataclass(frozen=True, eq=False)
class Fitted:
    body: Body
    rig_edits: RigEdits
    pose: Pose

    @classmethod
    def of(cls, figure: Figure, model: Model) -> "Fitted":
        body = figure.body(model)
        rig = figure.rig(body)
        return cls(body, _moved(RigEdits(), body, rig.skeleton, rig.vertices), figure.pose(rig.skeleton))

    @cached_property
    def rig(self) -> Rig:
        return self.rig_edits.rig(self.body)

    @cached_property
    def posed(self) -> PosedProxy:
        skeleton, vertices, skin_weights = self.rig
        return PosedProxy(self.body.proxy, skin_points(vertices, skin_weights, skeleton.transforms(self.pose)))

    @cached_property
    def joints(self) -> Array:
        """[J, 3] in the pose."""
        return self.rig.skeleton.transforms(self.pose).apply(self.rig.skeleton.joints)

    @cached_property
    def stretches(self) -> Array:
        """[F] the most that an edge of each face grows, from the scanned pose to an everyday one."""
        skeleton, vertices, skin_weights = self.rig
        faces = self.body.proxy.faces

        def lengths(points: Array) -> Array:
            edges = points[faces] - points[np.roll(faces, 1, axis=1)]
            return np.sqrt(dot(edges, edges))

        poses = [skin_points(vertices, skin_weights, skeleton.transforms(POSES[name])) for name in _EVERYDAY_POSES]
        return (np.max([lengths(each) for each in poses], axis=0) / lengths(self.posed.vertices).clip(1e-6)).max(axis=1)

    @cached_property
    def opening(self) -> Array:
        """[F] whether an everyday pose stretches a face so far that the scan's Gaussians may part."""
        return self.stretches > _STEADY

    def share(self, *roles: Role) -> Array:
        """[V] the weight of the joints with those roles, before any edit."""
        return self.body.proxy.skin_weights.share(self.body.skeleton.with_roles(*roles))

    def rerigged(self, joints: Mapping[str, Array], skin_weights: SkinWeights | None = None) -> "Fitted":
        """With those joints exactly there in the pose, and other weights. The posed mesh stays as it is."""
        skeleton = self.rig.skeleton
        turns = skeleton.transforms(self.pose).quats
        targets = np.array([joints.get(name, joint) for name, joint in zip(skeleton.names, self.joints)])
        rest = skeleton.joints.copy()
        rest[0] += rotations.rotate(rotations.inverse(turns[0]), targets[0] - self.joints[0])
        for joint, parent in enumerate(skeleton.parents[1:], 1):
            bone = targets[joint] - targets[parent]
            rest[joint] = rest[parent] + rotations.rotate(rotations.inverse(turns[parent]), bone)
        skeleton = replace(skeleton, joints=rest)
        pose = replace(self.pose, root_motion=(targets[0] - rest[0]) / skeleton.hip_height)
        weights = skin_weights or self.rig.skin_weights
        vertices = unskin_points(self.posed.vertices, weights, skeleton.transforms(pose))
        edits = replace(self.rig_edits, skin_weights=skin_weights or self.rig_edits.skin_weights)
        return Fitted(self.body, _moved(edits, self.body, skeleton, vertices), pose)

    def without_fingers(self, sides: Collection[str]) -> SkinWeights:
        """Its weights, with those of the fingers given to the wrist on those sides."""
        skeleton = self.rig.skeleton
        weights = self.rig.skin_weights.dense(len(skeleton.names))
        for side in sides:
            fingers = [joint for joint in skeleton.with_roles(Role.FINGER) if skeleton.names[joint].startswith(side)]
            weights[:, skeleton.names.index(f"{side}_wrist")] += weights[:, fingers].sum(axis=1)
            weights[:, fingers] = 0
        return SkinWeights.strongest(weights)

    def transferred(self, nodes: Nodes, node_weights: Array) -> SkinWeights:
        """A character's weights, [M, J] at the nodes, on the skin and the cloth.

        Fingers, skirts and hair keep ours, as does whatever has no surface near that faces its way.
        """
        proxy = self.body.proxy
        ours = proxy.skin_weights.dense(node_weights.shape[1])
        distances, nearest = KDTree(nodes.points).query(self.posed.vertices, workers=-1)
        trust = smoothstep(*_WEIGHT_REACH, distances) * proxy.vertices_in(Part.SKIN, Part.CLOTH)
        trust *= dot(normalized(nodes.normals[nearest]), self.posed.normals) > _LEAST_FACING
        trust *= 1 - self.share(Role.WRIST, Role.FINGER)
        changes = trust[:, None] * (node_weights[nearest] - ours)
        used = np.abs(changes).max(axis=0) > 0
        ours[:, used] += smoothed(changes[:, used], proxy.faces, _WEIGHT_ROUNDS)
        return SkinWeights.strongest(ours.clip(0))


def _moved(edits: RigEdits, body: Body, skeleton: Skeleton, vertices: Array) -> RigEdits:
    labels = [edits.bone_names.get(name, name) for name in skeleton.names]
    return edits.with_skeleton(body, skeleton, labels).with_vertices(body, vertices)
