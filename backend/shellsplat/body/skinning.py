"""Linear blend skinning of Gaussians: centres by the blended matrix, orientations by the blended quaternion."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shellsplat.body.skeleton import Transforms
from shellsplat.core.arrays import Array, Table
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
    dot,
    multiply,
    plus,
    put3,
    put4,
    row3,
    row4,
    scaled,
    unit_quat,
)


@dataclass(frozen=True, eq=False)
class SkinWeights(Table):
    """The four joints that move each point, strongest first."""

    joints: Array  # [N, 4] uint8
    weights: Array  # [N, 4] float32, summing to 1

    @classmethod
    def strongest(cls, weights: Array) -> "SkinWeights":
        """From a weight for every joint, [N, J]."""
        joints = np.argsort(-weights, axis=1, kind="stable")[:, :4]
        kept = np.take_along_axis(weights, joints, axis=1)
        return cls(joints.astype(np.uint8), (kept / kept.sum(axis=1, keepdims=True)).astype(np.float32))

    def share(self, joints: list[int]) -> Array:
        """The total weight of `joints` at each point."""
        return (self.weights * np.isin(self.joints, joints)).sum(axis=1)


def joint_table(transforms: Transforms) -> Array:
    """[..., J, 16] float32: where each joint takes the three axes, its shift, and its quaternion."""
    quats, table = transforms.quats, np.empty((*transforms.translations.shape[:-1], 16), np.float32)
    _tabulate(
        np.asarray(quats, "f").reshape(-1, 4),
        np.asarray(transforms.translations, "f").reshape(-1, 3),
        table.reshape(-1, 16),
    )
    return table


def skin(gaussians: Gaussians, skin_weights: SkinWeights, transforms: Transforms, undo: bool = False) -> Gaussians:
    """Poses Gaussians. With `undo`, finds the Gaussians that `transforms` would pose into the given ones."""
    means, quats = np.empty_like(gaussians.means), np.empty_like(gaussians.quats)
    arrays = gaussians.means, gaussians.quats, skin_weights.joints, skin_weights.weights
    in_parallel(_skin, len(gaussians), *arrays, joint_table(transforms), undo, means, quats)
    return replace(gaussians, means=means, quats=quats)


@kernel
def _tabulate(quats: Array, translations: Array, table: Array) -> None:
    for j in range(len(table)):
        x, y, z = axes(row4(quats, j))
        for column, value in enumerate(x + y + z + row3(translations, j) + row4(quats, j)):
            table[j, column] = value


@inline
def blended_row(table: Array, joints: Array, weights: Array, i: int) -> tuple[Any, Any]:
    """The two halves of point i's weighted sum of table rows. Quaternions are taken on the side of the first."""
    first = 16 * np.intp(joints[i, 0])
    low, high = load(table, first) * weights[i, 0], load(table, first + 8) * weights[i, 0]
    for k in range(1, 4):
        row, weight = 16 * np.intp(joints[i, k]), weights[i, k]
        if weight == 0:
            break
        half = load(table, row + 8)
        agreement = upper_sum(half * load(table, first + 8))
        signed = where_less(ramp(), np.float32(3.5), weight, -weight if agreement < 0 else weight)
        low, high = low + load(table, row) * weight, high + half * signed
    return low, high


@inline
def moved(row: Any, mean: Vector, quat: Quat) -> tuple[Vector, Quat]:
    """A Gaussian posed by the sixteen values of a blended row."""
    x, y, z = (row[0], row[1], row[2]), (row[3], row[4], row[5]), (row[6], row[7], row[8])
    turn = row[12], row[13], row[14], row[15]
    return plus(combine(x, y, z, mean), (row[9], row[10], row[11]), ONE), unit_quat(multiply(turn, quat))


@kernel
def _skin(
    start: int, stop: int, means: Array, quats: Array, joints: Array, weights: Array, table: Array, undo: bool,
    posed_means: Array, posed_quats: Array,
) -> None:  # fmt: skip
    row = np.empty(16, np.float32)
    for i in range(start, stop):
        low, high = blended_row(table, joints, weights, i)
        store(row, 0, low)
        store(row, 8, high)
        if undo:
            x, y, z = (row[0], row[1], row[2]), (row[3], row[4], row[5]), (row[6], row[7], row[8])
            v, yz = plus(row3(means, i), (row[9], row[10], row[11]), -ONE), cross(y, z)
            mean = scaled((dot(v, yz), dot(v, cross(z, x)), dot(v, cross(x, y))), ONE / dot(x, yz))
            quat = unit_quat(multiply((-row[12], row[13], row[14], row[15]), row4(quats, i)))
        else:
            mean, quat = moved(row, row3(means, i), row4(quats, i))
        put3(posed_means, i, mean)
        put4(posed_quats, i, quat)
