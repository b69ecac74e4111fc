import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from shellsplat import Pose
from shellsplat.body.joints import SMPL_H
from shellsplat.body.skinning import skin
from shellsplat.core import rotations
from shellsplat.rendering.pictures import in_pose
from shellsplat.rendering.renderers import torch_skinning as resident


def _random_pose(seed, spread=0.5):
    rotvecs = np.random.default_rng(seed).normal(0, spread, (len(SMPL_H), 3))
    return rotvecs, Pose(dict(zip(SMPL_H, rotations.from_rotvecs(rotvecs))))


def test_the_default_body_has_smpl_hs_skeleton_in_a_t_pose(avatar):
    skeleton = avatar.skeleton
    assert skeleton.names == SMPL_H
    assert np.ptp([skeleton.joint(f"left_{name}")[2] for name in ("shoulder", "elbow", "wrist")]) < 1e-3
    assert skeleton.joint("left_wrist")[0] > 0.5
    assert skeleton.joint("left_foot")[1] < skeleton.joint("left_ankle")[1]
    assert abs(avatar.posed().means[:, 2].min()) < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_positions_agree_with_smplx(avatar, seed):
    lbs = pytest.importorskip("smplx.lbs")
    (rotvecs, pose), dressed = _random_pose(seed), avatar.dressed
    count, joints = len(dressed.gaussians), len(SMPL_H)
    weights = np.zeros((count + joints, joints))
    np.add.at(weights, (np.arange(count)[:, None], dressed.skin_weights.joints), dressed.skin_weights.weights)
    points, regressor = (
        np.vstack([dressed.gaussians.means, dressed.skeleton.joints]),
        np.eye(joints, count + joints, count),
    )
    some = np.r_[0:count:7, count : count + joints]
    still = np.zeros((len(some), 3, 1)), np.zeros((9 * (joints - 1), 3 * len(some)))
    arrays = (
        np.zeros((1, 1)),
        rotvecs.reshape(1, -1),
        points[some][None],
        *still,
        regressor[:, some],
        dressed.skeleton.parents,
    )
    wanted = lbs.lbs(*map(torch.tensor, arrays), torch.tensor(weights[some]))[0][0, :-joints]
    assert np.abs(avatar.posed(pose).means[::7] - wanted.numpy()).max() < 1e-5


@given(st.tuples(*[st.floats(-180, 180)] * 3))
def test_turning_the_pelvis_turns_every_gaussian_rigidly(avatar, angles):
    rest, posed = avatar.posed(), avatar.posed(Pose.from_degrees(pelvis=angles))
    turn = Rotation.from_euler("xyz", angles, degrees=True)
    before, after = (Rotation.from_quat(each.quats[::500], scalar_first=True) for each in (rest, posed))
    assert ((turn * before).inv() * after).magnitude().max() < 1e-3
    assert np.array_equal(posed.scales, rest.scales)


@given(st.integers(0, 1000))
def test_undo_inverts_skinning(avatar, seed):
    dressed, transforms = avatar.dressed, avatar.skeleton.transforms(_random_pose(seed, 0.3)[1])
    back = skin(skin(dressed.gaussians, dressed.skin_weights, transforms), dressed.skin_weights, transforms, undo=True)
    assert np.abs(back.means - dressed.gaussians.means).max() < 1e-4


def test_the_gpu_paths_poser_agrees_with_the_cpus(avatar):
    pose = _random_pose(1, 0.8)[1]
    for found, wanted in zip(resident.posed([in_pose(avatar, pose)], "cpu"), avatar.posed(pose).columns().values()):
        assert np.abs(found.numpy() - wanted).max() < 1e-5
