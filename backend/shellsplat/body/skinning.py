"""Linear blend skinning: points by the blended matrix, and orientations by the blended quaternion.

An avatar's proxy mesh is skinned as points. Only crowds, whose people are small, skin Gaussians directly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shellsplat.body.skeleton import Transforms
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, Table, dot, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.simd import load, ramp, store, upper_sum, where_less
from shellsplat.core.vectors import (
    ONE,
    Quat,
    Vector,
    axes,
    combine,
    cross,
    multiply,
    plus,
    put3,
    row3,
    row4,
    scaled,
    unit_quat,
)
from shellsplat.core.vectors import dot as dot3

JOINTS_PER_GAUSSIAN = 4  # where Gaussians are skinned directly
_ROW = 16  # floats in a row of a joint table
_HALF_ROW = 8
_FIRST_QUAT_LANE = np.float32(3.5)  # a row's second half holds four values of the matrix, then the quaternion


@dataclass(frozen=True, eq=False)
class SkinWeights(Table):
    """The joints that move each point, strongest first."""

    joints: Array  # [N, K] unsigned
    weights: Array  # [N, K] float32, summing to 1

    @classmethod
    def strongest(cls, weights: Array, count: int = JOINTS_PER_GAUSSIAN) -> "SkinWeights":
        """From a weight for every joint, [N, J]."""
        joints = np.argsort(-weights, axis=1, kind="stable")[:, :count]
        kept = np.take_along_axis(weights, joints, axis=1)
        shares = kept / kept.sum(axis=1, keepdims=True)
        return cls(joints.astype(np.min_scalar_type(weights.shape[1] - 1)), shares.astype(np.float32))

    def dense(self, joint_count: int) -> Array:
        """[N, J] a weight for every joint."""
        table = np.zeros((len(self), joint_count), np.float32)
        np.add.at(table, (np.arange(len(self))[:, None], self.joints), self.weights)
        return table

    def share(self, joints: list[int]) -> Array:
        """The total weight of `joints` at each point."""
        return (self.weights * np.isin(self.joints, joints)).sum(axis=1)


def joint_table(transforms: Transforms) -> Array:
    """[..., J, 16] float32: where each joint takes the three axes, its translation, and its quaternion."""
    table = np.empty((*transforms.translations.shape[:-1], _ROW), np.float32)
    quats = np.asarray(transforms.quats, np.float32).reshape(-1, 4)
    translations = np.asarray(transforms.translations, np.float32).reshape(-1, 3)
    _tabulate(quats, translations, table.reshape(-1, _ROW))
    return table


def skin_points(points: Array, skin_weights: SkinWeights, transforms: Transforms) -> Array:
    """Poses points [N, 3]."""
    return _skinned(points, skin_weights, transforms, inverse=False)


def unskin_points(points: Array, skin_weights: SkinWeights, transforms: Transforms) -> Array:
    """The points that `transforms` would pose into the given ones."""
    return _skinned(points, skin_weights, transforms, inverse=True)


def blended_quats(skin_weights: SkinWeights, transforms: Transforms) -> Array:
    """[N, 4] how each point turns. Quaternions are taken on the side of the strongest joint's."""
    quats = transforms.quats.astype(np.float32).take(skin_weights.joints, axis=0)
    signed = np.copysign(skin_weights.weights, dot(quats, quats[:, :1]))
    return normalized(np.einsum("nk,nkd->nd", signed, quats))


def skin(gaussians: Gaussians, skin_weights: SkinWeights, transforms: Transforms) -> Gaussians:
    """Poses Gaussians directly. They keep their scales."""
    quats = rotations.multiply(blended_quats(skin_weights, transforms), gaussians.quats)
    return gaussians.moved(skin_points(gaussians.means, skin_weights, transforms), quats)


def unskin(gaussians: Gaussians, skin_weights: SkinWeights, transforms: Transforms) -> Gaussians:
    """The inverse of `skin`."""
    quats = rotations.multiply(rotations.inverse(blended_quats(skin_weights, transforms)), gaussians.quats)
    return gaussians.moved(unskin_points(gaussians.means, skin_weights, transforms), quats)


def _skinned(points: Array, skin_weights: SkinWeights, transforms: Transforms, inverse: bool) -> Array:
    results = np.array(points, np.float32, order="C")
    joints = skin_weights.joints.astype(np.uint16)
    weights = skin_weights.weights.astype(np.float32)
    in_parallel(_skin_points, len(results), joints, weights, joint_table(transforms), inverse, results)
    return results


@kernel
def _tabulate(
    quats: Array,  # [J, 4]
    translations: Array,  # [J, 3]
    table: Array,  # [J, 16] out
) -> None:
    for j in range(len(table)):
        x, y, z = axes(row4(quats, j))
        for column, value in enumerate(x + y + z + row3(translations, j) + row4(quats, j)):
            table[j, column] = value


@inline
def blended_row(
    table: Array,  # [J, 16]
    joints: Array,  # [N, K]
    weights: Array,  # [N, K]
    i: int,
) -> tuple[Any, Any]:
    """The two halves of point i's weighted sum of table rows, as SIMD values."""
    first = _ROW * np.intp(joints[i, 0])
    low = load(table, first) * weights[i, 0]
    high = load(table, first + _HALF_ROW) * weights[i, 0]
    for k in range(1, joints.shape[1]):
        weight = weights[i, k]
        if weight == 0:
            break
        row = _ROW * np.intp(joints[i, k])
        half = load(table, row + _HALF_ROW)
        agreement = upper_sum(half * load(table, first + _HALF_ROW))
        signed = where_less(ramp(), _FIRST_QUAT_LANE, weight, -weight if agreement < 0 else weight)
        low = low + load(table, row) * weight
        high = high + half * signed
    return low, high


@inline
def _matrix(row: Any) -> tuple[Vector, Vector, Vector, Vector]:
    """The images of the three axes, and the translation."""
    return (row[0], row[1], row[2]), (row[3], row[4], row[5]), (row[6], row[7], row[8]), (row[9], row[10], row[11])


@inline
def moved(row: Any, mean: Vector, quat: Quat) -> tuple[Vector, Quat]:
    """A Gaussian posed by the sixteen values of a blended row."""
    x, y, z, translation = _matrix(row)
    rotation = (row[12], row[13], row[14], row[15])
    return plus(combine(x, y, z, mean), translation, ONE), unit_quat(multiply(rotation, quat))


@kernel
def _skin_points(
    start: int,
    stop: int,
    joints: Array,  # [N, K]
    weights: Array,  # [N, K]
    table: Array,  # [J, 16]
    inverse: bool,
    points: Array,  # [N, 3] changed in place
) -> None:
    row = np.empty(_ROW, np.float32)
    for i in range(start, stop):
        low, high = blended_row(table, joints, weights, i)
        store(row, 0, low)
        store(row, _HALF_ROW, high)
        x, y, z, translation = _matrix(row)
        if inverse:  # by Cramer's rule
            v = plus(row3(points, i), translation, -ONE)
            numerators = (dot3(v, cross(y, z)), dot3(v, cross(z, x)), dot3(v, cross(x, y)))
            put3(points, i, scaled(numerators, ONE / dot3(x, cross(y, z))))
        else:
            put3(points, i, plus(combine(x, y, z, row3(points, i)), translation, ONE))
