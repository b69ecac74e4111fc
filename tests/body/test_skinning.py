import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from poses import random_pose
from shellsplat import Pose, ShellsplatError
from shellsplat.body import mesh
from shellsplat.body.joints import SMPL_H, Role
from shellsplat.body.skinning import skin, skin_points, unskin


def _dense(skin_weights, joint_count):
    weights = np.zeros((len(skin_weights), joint_count))
    np.add.at(weights, (np.arange(len(weights))[:, None], skin_weights.joints), skin_weights.weights)
    return weights


def test_the_default_body_has_smpl_hs_skeleton_in_a_t_pose(avatar):
    skeleton = avatar.skeleton
    assert skeleton.names == SMPL_H
    assert np.ptp([skeleton.joint(f"left_{name}")[2] for name in ("shoulder", "elbow", "wrist")]) < 1e-3
    assert skeleton.joint("left_wrist")[0] > 0.5
    assert skeleton.joint("left_foot")[1] < skeleton.joint("left_ankle")[1]
    assert abs(avatar.posed().means[:, 2].min()) < 0.02
    assert len(skeleton.with_roles(Role.FINGER)) == 30


@pytest.mark.parametrize("seed", range(3))
def test_the_proxy_mesh_agrees_with_smplx(avatar, seed):
    lbs = pytest.importorskip("smplx.lbs")
    pose = random_pose(seed)
    rig = avatar.dressed.rig
    joint_count = len(SMPL_H)
    points = np.vstack([rig.vertices, rig.skeleton.joints])
    rotvecs = Rotation.from_quat([pose.quats[name] for name in SMPL_H], scalar_first=True).as_rotvec()
    arguments = {
        "betas": np.zeros((1, 1)),
        "pose": rotvecs.reshape(1, -1),
        "v_template": points[None],
        "shapedirs": np.zeros((len(points), 3, 1)),
        "posedirs": np.zeros((9 * (joint_count - 1), 3 * len(points))),
        "J_regressor": np.eye(joint_count, len(points), len(rig.vertices)),
        "parents": rig.skeleton.parents,
        "lbs_weights": np.vstack([_dense(rig.skin_weights, joint_count), np.zeros((joint_count, joint_count))]),
    }
    wanted = lbs.lbs(**{name: torch.tensor(values) for name, values in arguments.items()})[0][0, :-joint_count]
    assert np.abs(avatar.dressed.vertices(pose) - wanted.numpy()).max() < 1e-5


def test_the_rest_pose_skins_exactly_into_the_bind_pose(avatar):
    body = avatar.body
    skinned = skin_points(body.rest.vertices, body.proxy.skin_weights, body.rest.to_bind)
    assert np.abs(skinned - body.proxy.vertices).max() < 1e-5


@given(st.integers(0, 1000))
def test_unskin_inverts_skin(avatar, seed):
    rows = np.arange(0, len(avatar.dressed.gaussians), 20)
    gaussians = avatar.dressed.gaussians[rows]
    binding = avatar.dressed.binding[rows]
    skin_weights = avatar.body.proxy.skin_weights_at(binding.triangles, binding.barys)
    transforms = avatar.skeleton.transforms(random_pose(seed, 0.3))
    back = unskin(skin(gaussians, skin_weights, transforms), skin_weights, transforms)
    assert np.abs(back.means - gaussians.means).max() < 1e-4
    assert np.abs(back.quats - gaussians.quats).max() < 1e-4


def test_weights_on_the_surface_are_the_strongest_interpolated_ones(avatar):
    proxy = avatar.body.proxy
    binding = avatar.dressed.binding[np.arange(0, len(avatar.dressed.binding), 50)]
    interpolated = proxy.at(_dense(proxy.skin_weights, len(SMPL_H)), binding.triangles, binding.barys)
    fourth = np.sort(interpolated, axis=1)[:, -4:-3]
    kept = (interpolated - 0.015).clip(0) * (interpolated >= fourth)
    weights = _dense(proxy.skin_weights_at(binding.triangles, binding.barys), len(SMPL_H))
    assert np.percentile(np.abs(weights - kept / kept.sum(axis=1, keepdims=True)).max(axis=1), 99.9) < 1e-3


def test_the_normals_kernel_agrees_with_its_reference(avatar):
    vertices = avatar.dressed.vertices(random_pose(3))
    faces = avatar.body.proxy.faces
    normals = mesh.corner_normals(vertices, mesh.fans_of(faces, np.ones(len(vertices), bool)))
    assert np.percentile(np.abs(normals - mesh.smooth_normals(vertices, faces)), 99.9) < 1e-3


def test_a_misspelt_joint_is_named(avatar):
    with pytest.raises(ShellsplatError, match="left_elbo'"):
        avatar.posed(Pose.from_degrees(left_elbo=(0, 0, 10)))
