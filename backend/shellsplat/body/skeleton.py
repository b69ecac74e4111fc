"""A joint hierarchy and its forward kinematics."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import kernel
from shellsplat.core.vectors import axes, combine, multiply, plus, put3, put4, row3, row4, unit_quat


class Transforms(NamedTuple):
    """How each joint moves the points bound to it: rotate by `quats` [..., J, 4], then add `shifts` [..., J, 3]."""

    quats: Array
    translations: Array

    def apply(self, points: Array) -> Array:
        """Moves one point per joint."""
        return rotations.rotate(self.quats, points) + self.translations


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

    def forward(self, local: Array, translation: Array) -> Transforms:
        """From turns relative to the parents, [..., J, 4], and the root's translation in metres, [..., 3]."""
        turns, translations = np.array(local, float, order="C"), np.empty((*local.shape[:-1], 3))
        translations[..., 0, :] = translation
        count, parents = len(self.names), np.asarray(self.parents, np.int64)
        _forward(
            parents,
            np.asarray(self.joints, float, "C"),
            turns.reshape(-1, count, 4),
            translations.reshape(-1, count, 3),
        )
        return Transforms(turns, translations)

    def turned(self, turns: Array, translation: Array) -> Transforms:
        """Like `forward`, from turns relative to the world."""
        return self.forward(self.local(turns), translation)

    def transforms(self, pose: Pose) -> Transforms:
        local = np.array([pose.quats.get(name, rotations.IDENTITY) for name in self.names], float)
        return self.forward(local, pose.root_motion * self.hip_height)

    def local(self, turns: Array) -> Array:
        """Turns relative to the parents, from turns relative to the world."""
        local = rotations.multiply(rotations.inverse(turns[..., self.parents, :]), turns)
        local[..., 0, :] = turns[..., 0, :]
        return local


@kernel
def _forward(parents: Array, joints: Array, turns: Array, translations: Array) -> None:
    """In place: `turns` become the world's, and `shifts`, which hold the root's translation, are filled in."""
    for pose in range(len(turns)):
        own, moves = turns[pose], translations[pose]
        for j, parent in enumerate(parents):
            joint, turn = row3(joints, j), unit_quat(row4(own, j))
            if parent < 0:
                place = plus(joint, row3(moves, j), 1.0)
            else:
                x, y, z = axes(row4(own, parent))
                place, turn = plus(combine(x, y, z, joint), row3(moves, parent), 1.0), multiply(row4(own, parent), turn)
            x, y, z = axes(turn)
            put4(own, j, turn)
            put3(moves, j, plus(place, combine(x, y, z, joint), -1.0))
