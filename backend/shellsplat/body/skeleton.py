"""A joint hierarchy and its forward kinematics."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shellsplat import rotations
from shellsplat.arrays import Array, normalized
from shellsplat.body.pose import Pose


class Transforms(NamedTuple):
    """How each joint moves the points bound to it: rotate by `quats` [..., J, 4], then add `shifts` [..., J, 3]."""

    quats: Array
    shifts: Array

    def apply(self, points: Array) -> Array:
        """Moves one point per joint."""
        return rotations.rotate(self.quats, points) + self.shifts


@dataclass(frozen=True, eq=False)
class Skeleton:
    names: tuple[str, ...]
    parents: Array  # [J], each before its children; -1 for the root
    joints: Array  # [J, 3] positions at rest

    def joint(self, name: str) -> Array:
        return self.joints[self.names.index(name)]

    @property
    def hip_height(self) -> float:
        return float(self.joint("left_hip")[2])

    @cached_property
    def _generations(self) -> list[Array]:
        """The root's children, then theirs, and so on."""
        depths = np.zeros(len(self.parents), int)
        for joint, parent in enumerate(self.parents[1:], 1):
            depths[joint] = depths[parent] + 1
        return [np.flatnonzero(depths == depth) for depth in range(1, depths.max() + 1)]

    def forward(self, local: Array, translation: Array) -> Transforms:
        """From turns relative to the parents, [..., J, 4], and the root's translation in metres, [..., 3]."""
        turns = normalized(local)
        for joints in self._generations:
            turns[..., joints, :] = rotations.multiply(turns[..., self.parents[joints], :], turns[..., joints, :])
        return self.turned(turns, translation)

    def turned(self, turns: Array, translation: Array) -> Transforms:
        """Like `forward`, from turns relative to the world."""
        positions = rotations.rotate(turns[..., self.parents, :], self.joints - self.joints[self.parents])
        positions[..., 0, :] = self.joints[0] + translation
        for joints in self._generations:
            positions[..., joints, :] += positions[..., self.parents[joints], :]
        return Transforms(turns, positions - rotations.rotate(turns, self.joints))

    def transforms(self, pose: Pose) -> Transforms:
        local = np.array([pose.quats.get(name, rotations.IDENTITY) for name in self.names], float)
        return self.forward(local, pose.travel * self.hip_height)

    def local(self, turns: Array) -> Array:
        """Turns relative to the parents, from turns relative to the world."""
        local = rotations.multiply(rotations.inverse(turns[..., self.parents, :]), turns)
        local[..., 0, :] = turns[..., 0, :]
        return local
