"""A pose, independent of the skeleton that takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from shellsplat.body.joints import mirrored
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError


@dataclass(frozen=True, eq=False)
class Pose:
    """Each joint's rotation relative to its parent, about the world axes of the T-pose, as in SMPL.

    Joints that a pose leaves out stay at rest, and joints of SMPL's that a skeleton lacks are skipped.
    """

    quats: Mapping[str, Array] = field(default_factory=dict)
    root_motion: Array = field(default_factory=lambda: np.zeros(3))  # of the pelvis, in hip heights, to suit any body

    def __post_init__(self) -> None:
        if not np.isfinite(np.concatenate([self.root_motion, *self.quats.values()])).all():
            raise ShellsplatError("a pose must hold finite numbers")

    @classmethod
    def from_degrees(cls, **angles: tuple[float, float, float]) -> "Pose":
        """Rotations about x, then y, then z: `Pose.from_degrees(left_elbow=(0, 0, -90))`."""
        return cls({name: rotations.from_degrees(*xyz) for name, xyz in angles.items()})

    def mirrored(self) -> "Pose":
        return Pose(
            {mirrored(name): quat * (1, 1, -1, -1) for name, quat in self.quats.items()}, self.root_motion * (-1, 1, 1)
        )

    def __or__(self, other: "Pose") -> "Pose":
        """This pose with the joints of `other` put in place of its own."""
        return Pose({**self.quats, **other.quats}, self.root_motion + other.root_motion)
