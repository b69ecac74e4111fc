"""Which poses are likely: a usual rotation for each joint, and how far it strays about each axis of the T-pose."""

from typing import NamedTuple

import numpy as np

from shellsplat.body.joints import ROLES, SIGNS, Role
from shellsplat.core.arrays import Array, normalized
from shellsplat.motion.presets import POSES

# Degrees about x, y and z.
_SPREADS = {
    "pelvis": (9, 12, 40), "spine1": (6, 6, 7), "spine2": (5, 5, 6), "spine3": (5, 5, 6), "neck": (9, 8, 12),
    "head": (14, 10, 22), "collar": (2, 9, 6), "shoulder": (45, 70, 70), "elbow": (45, 5, 70), "wrist": (30, 25, 15),
    "hip": (50, 25, 16), "knee": (60, 4, 5), "ankle": (13, 7, 12), "foot": (4, 1, 1), "thumb1": (20, 20, 20),
    "thumb2": (15, 15, 20), "thumb3": (15, 15, 20),
}  # fmt: skip
_KNUCKLE = (4, 30, 10)
_FINGER = (3, 30, 3)
_LIMIT_SPREAD = np.radians(2)
# Joints that bend one way only: the axis, its sign on the left side, and the degrees that they may go past straight.
_HINGES = {"elbow": (2, -1, 5), "knee": (0, 1, 5)}
_FINGER_HINGE = (1, 1, 15)


class PosePrior(NamedTuple):
    """Each is [J, 3], in radians."""

    means: Array
    spreads: Array
    least: Array
    greatest: Array

    @classmethod
    def of(cls, names: tuple[str, ...]) -> "PosePrior":
        spreads = np.empty((len(names), 3))
        limits = np.array([np.full(spreads.shape, -np.inf), np.full(spreads.shape, np.inf)])
        for joint, name in enumerate(names):
            kind = name.rpartition("_")[2]
            spreads[joint] = _SPREADS.get(kind, _KNUCKLE if kind.endswith("1") else _FINGER)
            is_finger = ROLES[name] is Role.FINGER and kind not in _SPREADS
            if hinge := _FINGER_HINGE if is_finger else _HINGES.get(kind):
                axis, sign, past = hinge
                sign *= SIGNS[name] if axis else 1
                limits[int(sign < 0), joint, axis] = -sign * np.radians(past)
        usual = np.array([POSES["a_pose"].quats.get(name, (1, 0, 0, 0)) for name in names])
        return cls(to_rotvecs(usual), np.radians(spreads), *limits)

    def pulls(self, rotvecs: Array) -> tuple[Array, Array]:
        """The stiffness [J, 3] of the prior at those rotations, and its force."""
        beyond = rotvecs.clip(self.least, self.greatest) - rotvecs
        stiffness = 1 / self.spreads**2 + (beyond != 0) / _LIMIT_SPREAD**2
        return stiffness, (self.means - rotvecs) / self.spreads**2 + beyond / _LIMIT_SPREAD**2


def to_rotvecs(quats: Array) -> Array:
    signed = np.where(quats[..., :1] < 0, -quats, quats)
    return 2 * np.arccos(signed[..., :1].clip(None, 1)) * normalized(signed[..., 1:])
