"""Rotations for SMPL's joints from their positions alone.

The pelvis and the chest each carry three bones, which fix their rotations. A limb's twist comes from the plane in which
it bends. Nothing shows how the head, hands and toes turn, so they follow their parents.
"""

import numpy as np

from shellsplat.body.joints import BODY, SIDES
from shellsplat.body.standard import STANDARD
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized, smoothstep
from shellsplat.motion.capture import Capture

# Rough proportions of an adult with SMPL's joints, from each joint's parent: metres to the left, up and forward.
_OFFSETS = {
    "pelvis": (0, 0, 0), "spine1": (0, 0.11, -0.03), "spine2": (0, 0.135, 0), "spine3": (0, 0.055, 0.025),
    "neck": (0, 0.215, -0.04), "head": (0, 0.065, 0.05), "hip": (0.07, -0.09, -0.005), "knee": (0.035, -0.38, -0.005),
    "ankle": (-0.015, -0.4, -0.045), "foot": (0.025, -0.05, 0.12), "collar": (0.08, 0.12, -0.035),
    "shoulder": (0.095, 0.03, -0.01), "elbow": (0.255, -0.015, -0.025), "wrist": (0.25, 0.01, 0),
}  # fmt: skip
BONES = np.array([np.multiply(_OFFSETS[name.split("_")[-1]], (-1 if "right" in name else 1, 1, 1)) for name in BODY])
_LEFT = np.array([1.0, 0, 0])
_UP = np.array([0.0, 1, 0])
_BEND = (0.15, 0.6)  # radians of a knee or an elbow, over which its plane comes to be trusted
_SPINE_SHARES = {
    "spine1": ("spine2", 1 / 3),
    "spine2": ("spine3", 2 / 3),
}  # the child, and the share of the chest's turn
_LEAST_LENGTH = 0.4  # of a bone, against the proportions above; its inverse is the most


class _Solver:
    def __init__(self, bones: Array) -> None:
        self.bones = dict(zip(BODY, bones.swapaxes(0, 1)))  # [T, 3] each
        self.rest = dict(zip(BODY, BONES))

    def solve(self) -> Array:
        """[T, 22, 4] from the rest pose, in the world."""
        pelvis = self._trunk("hip", "spine1")
        chest = self._trunk("collar", "neck")
        world = {"pelvis": pelvis, "spine3": chest, "neck": self._aimed(chest, "head")}
        for joint, (child, share) in _SPINE_SHARES.items():
            world[joint] = self._aimed(rotations.nlerp(pelvis, chest, share), child)
        for side, out in zip(SIDES, (1, -1)):
            world |= self._leg(side, pelvis) | self._arm(side, chest, -out * _UP)
        for name, parent in zip(BODY, STANDARD.parents):
            world.setdefault(name, world[BODY[max(parent, 0)]])
        return np.stack([world[name] for name in BODY], axis=1)

    def _trunk(self, pair: str, above: str) -> Array:
        def axes(bones: dict[str, Array]) -> Array:
            left = bones[f"left_{pair}"]
            right = bones[f"right_{pair}"]
            return _frame(left - right, bones[above] - (left + right) / 2 if pair == "hip" else bones[above])

        return rotations.multiply(axes(self.bones), rotations.inverse(axes(self.rest)))

    def _leg(self, side: str, pelvis: Array) -> dict[str, Array]:
        """A straight leg faces the way that its foot points."""
        hip, knee, ankle, foot = (f"{side}_{name}" for name in ("hip", "knee", "ankle", "foot"))
        straight = self._aimed(pelvis, knee)
        expected = normalized(np.cross(self.rest[foot], self.rest[ankle]))
        measured = np.cross(normalized(self.bones[foot]), normalized(self.bones[ankle]))
        straight = self._twisted(straight, knee, expected, measured, np.linalg.norm(measured, axis=-1))
        thigh = self._hinged(straight, knee, ankle, _LEFT)
        shin = self._aimed(thigh, ankle)
        return {hip: thigh, knee: shin, ankle: self._aimed(shin, foot)}

    def _arm(self, side: str, chest: Array, hinge: Array) -> dict[str, Array]:
        collar, shoulder, elbow, wrist = (f"{side}_{name}" for name in ("collar", "shoulder", "elbow", "wrist"))
        clavicle = self._aimed(chest, shoulder)
        upper = self._hinged(self._aimed(clavicle, elbow), elbow, wrist, hinge)
        return {collar: clavicle, shoulder: upper, elbow: self._aimed(upper, wrist)}

    def _aimed(self, quats: Array, child: str) -> Array:
        """Turned as little as it takes for the bone to reach the child."""
        return rotations.multiply(
            rotations.between(rotations.rotate(quats, self.rest[child]), self.bones[child]), quats
        )

    def _hinged(self, quats: Array, middle: str, end: str, hinge: Array) -> Array:
        """Twisted so that the limb bends about `hinge`, as far as it bends at all."""
        upper, lower, rest_upper, rest_lower = (
            normalized(bones[name]) for bones in (self.bones, self.rest) for name in (middle, end)
        )
        # A limb at rest is not quite straight, so the plane in which it lies depends on how far it bends.
        sideways = np.arcsin(dot(rest_lower, hinge)) - np.arcsin(dot(rest_upper, hinge))
        bends = np.arccos((dot(upper, lower) / np.cos(sideways)).clip(-1, 1))
        at_rest = np.arcsin(dot(np.cross(rest_upper, rest_lower), hinge))
        bent = rotations.rotate(rotations.from_rotvecs(np.outer(bends - at_rest, hinge)), rest_lower)
        return self._twisted(
            quats, middle, np.cross(rest_upper, bent), np.cross(upper, lower), smoothstep(*_BEND, bends)
        )

    def _twisted(self, quats: Array, child: str, axis: Array, wanted: Array, trust: Array) -> Array:
        """Turned about the bone to the child, so that the rest pose's `axis` comes to `wanted` [T, 3]."""
        bone = normalized(self.bones[child])
        present = rotations.rotate(quats, axis)
        cosines = dot(present, wanted) - dot(present, bone) * dot(wanted, bone)
        angles = np.arctan2(dot(np.cross(present, wanted), bone), cosines)
        return rotations.multiply(rotations.from_rotvecs(bone * (trust * angles)[:, None]), quats)


def capture_from_positions(name: str, positions: Array, fps: float) -> Capture:
    """From [T, 22, 3], in any units and right-handed axes."""
    bones = positions - positions[:, np.maximum(STANDARD.parents, 0)]
    scales = np.median(np.linalg.norm(bones[:, 1:], axis=-1), axis=0) / np.linalg.norm(BONES[1:], axis=-1)
    typical = np.median(scales)
    if not _LEAST_LENGTH * typical < scales.min() <= scales.max() < typical / _LEAST_LENGTH:
        raise ValueError("its positions are not those of a person with SMPL's joints, in SMPL's order")
    rest = np.zeros((len(BODY), 3))
    for joint, parent in enumerate(STANDARD.parents[1:], 1):
        rest[joint] = rest[parent] + scales[joint - 1] * BONES[joint]
    return Capture(name, BODY, STANDARD.parents, rest, _Solver(bones).solve(), positions, fps)


def _frame(left: Array, up: Array) -> Array:
    """The rotation that takes x to `left`, and y as near to `up` as it can."""
    x = normalized(left)
    z = normalized(np.cross(x, up))
    return rotations.from_matrices(np.stack([x, np.cross(z, x), z], axis=-1))
