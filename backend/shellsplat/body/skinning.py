"""Linear blend skinning of Gaussians: centres by the blended matrix, orientations by the blended quaternion."""

from dataclasses import dataclass, replace

import numpy as np

from shellsplat import rotations
from shellsplat.arrays import Array, Table
from shellsplat.body.skeleton import Transforms
from shellsplat.gaussians import Gaussians
from shellsplat.kernels import in_parallel, kernel
from shellsplat.vectors import ONE, ZERO, combine, cross, dot, multiply, plus, put3, put4, row3, row4, scaled, unit_quat


@dataclass(frozen=True, eq=False)
class Influences(Table):
    """The four joints that move each point, strongest first."""

    joints: Array  # [N, 4] uint8
    weights: Array  # [N, 4] float32, summing to 1

    @classmethod
    def strongest(cls, weights: Array) -> "Influences":
        """From a weight for every joint, [N, J]."""
        joints = np.argsort(-weights, axis=1, kind="stable")[:, :4]
        kept = np.take_along_axis(weights, joints, axis=1)
        return cls(joints.astype(np.uint8), (kept / kept.sum(axis=1, keepdims=True)).astype(np.float32))

    def share(self, joints: list[int]) -> Array:
        """The total weight of `joints` at each point."""
        return (self.weights * np.isin(self.joints, joints)).sum(axis=1)


def skin(gaussians: Gaussians, influences: Influences, transforms: Transforms, undo: bool = False) -> Gaussians:
    """Poses Gaussians. With `undo`, finds the Gaussians that `transforms` would pose into the given ones."""
    columns = np.swapaxes(rotations.to_matrices(transforms.quats), 1, 2).reshape(-1, 9)
    table = np.hstack([columns, transforms.shifts, transforms.quats], dtype=np.float32)
    means, quats = np.empty_like(gaussians.means), np.empty_like(gaussians.quats)
    arrays = gaussians.means, gaussians.quats, influences.joints, influences.weights
    in_parallel(_skin, len(gaussians), *arrays, table, undo, means, quats)
    return replace(gaussians, means=means, quats=quats)


@kernel
def _skin(
    start: int, stop: int, means: Array, quats: Array, joints: Array, weights: Array, table: Array, undo: bool,
    posed_means: Array, posed_quats: Array,
) -> None:  # fmt: skip
    for i in range(start, stop):
        x = y = z = shift = vector = (ZERO, ZERO, ZERO)
        scalar, first = ZERO, joints[i, 0]
        for k in range(4):
            j, weight = joints[i, k], weights[i, k]
            if weight == 0:
                break
            x = plus(x, (table[j, 0], table[j, 1], table[j, 2]), weight)
            y = plus(y, (table[j, 3], table[j, 4], table[j, 5]), weight)
            z = plus(z, (table[j, 6], table[j, 7], table[j, 8]), weight)
            shift = plus(shift, (table[j, 9], table[j, 10], table[j, 11]), weight)
            axis = table[j, 13], table[j, 14], table[j, 15]
            if table[j, 12] * table[first, 12] + dot(axis, (table[first, 13], table[first, 14], table[first, 15])) < 0:
                weight = -weight
            scalar, vector = scalar + weight * table[j, 12], plus(vector, axis, weight)
        if undo:
            v, yz = plus(row3(means, i), shift, -ONE), cross(y, z)
            put3(posed_means, i, scaled((dot(v, yz), dot(v, cross(z, x)), dot(v, cross(x, y))), ONE / dot(x, yz)))
            scalar = -scalar
        else:
            put3(posed_means, i, plus(combine(x, y, z, row3(means, i)), shift, ONE))
        put4(posed_quats, i, unit_quat(multiply((scalar, vector[0], vector[1], vector[2]), row4(quats, i))))
