"""A joint hierarchy and its forward kinematics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shellsplat.body.joints import ROLES, Role
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, read_only
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.kernels import kernel
from shellsplat.core.vectors import axes, combine, multiply, plus, put3, put4, row3, row4, unit_quat


class Transforms(NamedTuple):
    """How each joint moves the points bound to it: a rotation, then a translation."""

    quats: Array  # [..., J, 4]
    translations: Array  # [..., J, 3]

    def apply(self, points: Array) -> Array:
        """Moves one point per joint."""
        return rotations.rotate(self.quats, points) + self.translations


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The joints of SMPL, SMPL-H or SMPL-X, then any others."""

    names: tuple[str, ...]
    parents: Array  # [J], each before its children; -1 for a root
    joints: Array  # [J, 3] positions at rest
    helpers: Mapping[str, str] = field(default_factory=dict)  # the joint whose local rotation each helper copies

    def __post_init__(self) -> None:
        object.__setattr__(self, "parents", read_only(self.parents))
        object.__setattr__(self, "joints", read_only(np.asarray(self.joints, float)))

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        return tuple(Role.HELPER if name in self.helpers else ROLES.get(name, Role.OTHER) for name in self.names)

    @cached_property
    def drivers(self) -> Array:
        """[J] the joint whose local rotation each takes: itself, or a helper's source."""
        indices = {name: index for index, name in enumerate(self.names)}
        return read_only(np.array([indices[self.helpers.get(name, name)] for name in self.names]))

    @property
    def hip_height(self) -> float:
        return float(self.joint("left_hip")[2])

    def joint(self, name: str) -> Array:
        return self.joints[self.names.index(name)]

    def with_roles(self, *roles: Role) -> list[int]:
        """The joints that have one of the roles, and the helpers that copy them."""
        return [joint for joint, driver in enumerate(self.drivers) if self.roles[driver] in roles]

    def forward(self, local: Array, root_motion: Array) -> Transforms:
        """From rotations relative to the parents, [..., J, 4], and the pelvis's translation in metres, [..., 3]."""
        quats = np.array(local.take(self.drivers, axis=-2), float, order="C")
        translations = np.zeros((*local.shape[:-1], 3))
        translations[..., self.drivers == 0, :] = np.asarray(root_motion)[..., None, :]
        count = len(self.names)
        parents = np.array(self.parents, np.int64)
        joints = np.array(self.joints, float, order="C")
        _forward(parents, joints, quats.reshape(-1, count, 4), translations.reshape(-1, count, 3))
        return Transforms(quats, translations)

    def turned(self, world: Array, root_motion: Array) -> Transforms:
        """Like `forward`, from rotations relative to the world."""
        return self.forward(self.local(world), root_motion)

    def transforms(self, pose: Pose) -> Transforms:
        if unknown := pose.quats.keys() - ROLES.keys() - set(self.names):
            raise ShellsplatError(f"there is no joint named {min(unknown)!r}; joints have SMPL's names")
        local = np.array([pose.quats.get(name, rotations.IDENTITY) for name in self.names], float)
        return self.forward(local, pose.root_motion * self.hip_height)

    def local(self, world: Array) -> Array:
        """Rotations relative to the parents, from rotations relative to the world."""
        local = rotations.multiply(rotations.inverse(world[..., self.parents, :]), world)
        local[..., self.parents < 0, :] = world[..., self.parents < 0, :]
        return local


@kernel
def _forward(
    parents: Array,  # [J]
    joints: Array,  # [J, 3]
    quats: Array,  # [poses, J, 4] local on entry, and the world's on return
    translations: Array,  # [poses, J, 3] holds the roots' on entry, and is filled in
) -> None:
    for pose in range(len(quats)):
        world = quats[pose]
        offsets = translations[pose]
        for j, parent in enumerate(parents):
            joint = row3(joints, j)
            quat = unit_quat(row4(world, j))
            if parent < 0:
                position = plus(joint, row3(offsets, j), 1.0)
            else:
                x, y, z = axes(row4(world, parent))
                position = plus(combine(x, y, z, joint), row3(offsets, parent), 1.0)
                quat = multiply(row4(world, parent), quat)
            x, y, z = axes(quat)
            put4(world, j, quat)
            put3(offsets, j, plus(position, combine(x, y, z, joint), -1.0))
