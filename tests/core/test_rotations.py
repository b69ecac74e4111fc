import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from shellsplat.core import rotations
from shellsplat.core.arrays import dot, normalized

seeds = st.integers(0, 10**6)


def _quats(seed, *shape):
    return normalized(np.random.default_rng(seed).normal(size=(*shape, 4)))


@given(seeds)
def test_matrices_agree_with_scipy_in_both_directions(seed):
    quats = np.vstack([_quats(seed, 50), np.eye(4)])  # with the half turns, where the usual formula divides by zero
    matrices = Rotation.from_quat(np.roll(quats, -1, axis=1)).as_matrix()
    assert np.allclose(rotations.to_matrices(quats), matrices)
    assert np.allclose(np.abs(dot(rotations.from_matrices(matrices), quats)), 1)
    single = rotations.from_matrices(matrices[0].astype(np.float32))
    assert (single.shape, single.dtype) == ((4,), np.float32)


@given(seeds)
def test_left_and_right_matrices_multiply(seed):
    one, many = _quats(seed), _quats(seed + 1, 7)
    assert np.allclose(many @ rotations.left_matrix(one), rotations.multiply(one, many))
    assert np.allclose(many @ rotations.right_matrix(one), rotations.multiply(many, one))
    assert np.allclose(one @ rotations.right_matrix(many), rotations.multiply(one, many))


@given(seeds)
def test_nlerp_meets_slerp_at_the_ends_and_halfway(seed):
    ends, shares = _quats(seed, 2), np.array([0, 0.5, 1])
    wanted = Slerp([0, 1], Rotation.from_quat(np.roll(ends, -1, axis=1)))(shares).as_matrix()
    assert np.allclose(rotations.to_matrices(rotations.nlerp(*ends, shares)), wanted)
    assert np.allclose(rotations.to_matrices(rotations.nlerp(*ends, 0.5)), wanted[1])
