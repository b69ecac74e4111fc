"""How bones lie on a skeleton's joints. Each points at the next joint, and bends about its own X axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Bone, EditBone
from numpy.typing import ArrayLike

from . import affine
from .clouds import Array

HIP_HEIGHT = 0.9  # metres, for an armature that has lost its hip
COLLECTIONS = {
    "spine": "Spine",
    "neck": "Spine",
    "head": "Spine",
    "face": "Face",
    "collar": "Arms",
    "arm": "Arms",
    "wrist": "Arms",
    "finger": "Fingers",
    "leg": "Legs",
    "foot": "Legs",
    "helper": "Helpers",
}
_UP = (0.0, 0.0, 1.0)
_FORWARD = (0.0, -1.0, 0.0)
# Where a joint with several children points.
_NEXT = {"pelvis": "spine1", "spine3": "neck", "left_wrist": "left_middle1", "right_wrist": "right_middle1"}
# From head to tail, in metres, by role, for bones at the end of a chain.
_ENDS = {"head": (0, 0, 0.17), "foot": (0, -0.07, 0), "face": (0, -0.04, 0)}
_END_LENGTH = 0.8  # of the parent's, for other such bones
_STUB = (0, 0, 0.1)  # for a bone that has nothing to point at
_SHORTEST = 1e-3  # metres; Blender deletes bones of no length


@dataclass(frozen=True)
class Layout:
    """Each list has an entry for each joint."""

    names: Sequence[str]
    roles: Sequence[str]
    parents: Sequence[int]
    sources: Sequence[int]

    def place(
        self,
        bones: Sequence[EditBone | None],
        created: Sequence[int],
        joints: Array,
        applied: ArrayLike,
        followers: Sequence[tuple[EditBone, EditBone | None]],
    ) -> None:
        """Puts the bones' heads on `joints` [J, 3], under the matrix `applied`.

        The rows `created` get the usual tail, roll and parent, and the others keep their difference from those. Each
        of the `followers` is a bone of no joint, and the bone that it moves with.
        """
        matrix = np.array(applied)
        targets = affine.transformed(matrix, joints)
        kept = {row: bone for row, bone in enumerate(bones) if bone and row not in created}
        starts = np.array([kept[row].head if row in kept else target for row, target in enumerate(targets)])
        old_tails = affine.transformed(matrix, self._tails(affine.transformed(np.linalg.inv(matrix), starts)))
        tails = affine.transformed(matrix, self._tails(joints))
        orientation = affine.orthogonal_part(matrix)  # align_roll needs unit vectors
        z_axes = [(orientation @ self._z_axis(row)).tolist() for row in range(len(bones))]
        shifts = {bone.name: targets[row] - starts[row] for row, bone in kept.items()}

        # All is measured before anything moves, since connected bones drag each other along.
        carried = {row for row in kept if self.roles[row] == "other"}  # the artist's bones move without turning
        rolls = {row: _extra_roll(bone, z_axes[row]) for row, bone in kept.items() if row not in carried}
        for row, bone in kept.items():
            shift = shifts[bone.name] if row in carried else tails[row] - old_tails[row]
            tails[row] = np.array(bone.tail) + shift
        followed = []
        for bone, leader in followers:
            shifts[bone.name] = shifts.get(leader.name if leader else "", np.zeros(3))
            followed.append((bone, np.array([bone.head, bone.tail]) + shifts[bone.name]))

        for bone, ends in followed:
            bone.head, bone.tail = ends
        for row, placed in enumerate(bones):
            if placed:
                placed.head = targets[row]
                placed.tail = tails[row]
            if placed and row not in carried:
                placed.align_roll(z_axes[row])
                placed.roll += rolls.get(row, 0)
        for row, placed in enumerate(bones):
            parent = self.parents[row]
            if placed and parent >= 0 and (row in created or parent in created):
                placed.parent = bones[parent]
            if placed and self.sources[row] >= 0 and (source := bones[self.sources[row]]):
                placed.tail = placed.head + source.vector
                placed.roll = source.roll

    def _tails(self, joints: Array) -> Array:
        spans = np.array([self._span(row, joints) for row in range(len(joints))], float)
        spans[np.linalg.norm(spans, axis=1) < _SHORTEST] = _STUB
        return joints + spans

    def _span(self, row: int, joints: Array) -> ArrayLike:
        role = self.roles[row]
        if (following := _NEXT.get(self.names[row], "")) in self.names:
            return joints[self.names.index(following)] - joints[row]
        for child, parent in enumerate(self.parents):
            if parent == row and role != "head" and (self.roles[child] != "other" or role == "other"):
                return joints[child] - joints[row]
        if role in _ENDS:
            return _ENDS[role]
        return _END_LENGTH * (joints[row] - joints[self.parents[row]]) if self.parents[row] >= 0 else _STUB

    def _z_axis(self, row: int) -> tuple[float, float, float]:
        return _UP if self.roles[row] in ("finger", "foot", "face") else _FORWARD


def _extra_roll(bone: EditBone, z_axis: Sequence[float]) -> float:
    roll = bone.roll
    bone.align_roll(z_axis)
    return roll - bone.roll


def paint(bone: Bone, x: float) -> None:
    """Blue on the avatar's left, where `x` is positive, red on its right and yellow in the middle."""
    assert bone.color
    bone.color.palette = "THEME04" if x > 0 else "THEME01" if x < 0 else "THEME09"
