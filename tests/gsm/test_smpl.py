import lzma
import pickle

import numpy as np
import pytest
import smplx
import torch
from smplx.utils import Struct

import shellsplat
import smpl_files
from conftest import Trap
from shellsplat import Pose, ShellsplatError
from shellsplat.body.linear_model import UPRIGHT
from shellsplat.cli import main
from shellsplat.core import rotations


@pytest.mark.parametrize("protocol", ["Python 2", 2, 5])
def test_pickles_with_chumpy_and_sparse_arrays_load(tmp_path, protocol):
    body = shellsplat.load_smpl(smpl_files.write_pickle(tmp_path / "a.pkl", 24, protocol))
    wanted = smpl_files.arrays(24)
    loaded = {"v_template": body.template, "shapedirs": body.shape_directions, "J_regressor": body.regressor}
    assert all(np.allclose(array, wanted[key], atol=1e-6) for key, array in loaded.items())
    assert body.parents[0] == -1


@pytest.mark.parametrize("joints", [24, 52, 55])
def test_evaluating_matches_smplx_own_classes(tmp_path, joints):
    random = np.random.default_rng(joints)
    arrays = smpl_files.arrays(joints) | {
        f"hands_{key}{side}": value
        for side in "lr"
        for key, value in (("components", np.eye(45)), ("mean", np.zeros(45)))
    }
    arrays |= {"lmk_faces_idx": np.zeros(1, int), "lmk_bary_coords": np.ones((1, 3)) / 3}
    if joints == 55:  # whose last ten directions are expressions
        arrays["shapedirs"] = np.concatenate([arrays["shapedirs"]] * 2, axis=2)
    np.savez(tmp_path / "a.NPZ.npz", **arrays)
    pose = torch.tensor(random.normal(0, 0.3, (1, 3 * joints))).float()
    betas = torch.tensor(random.normal(size=(1, 10))).float()
    names = ["global_orient", "body_pose", "jaw_pose", "leye_pose", "reye_pose", "left_hand_pose", "right_hand_pose"]
    sizes = {24: [3, 69, 0, 0, 0, 0, 0], 52: [3, 63, 0, 0, 0, 45, 45], 55: [3, 63, 3, 3, 3, 45, 45]}[joints]
    kind = {24: smplx.SMPL, 52: smplx.SMPLH, 55: smplx.SMPLX}[joints]
    oracle = kind(
        str(tmp_path / "a.NPZ.npz"),
        use_pca=False,
        ext="npz",
        **({"data_struct": Struct(**arrays)} if joints == 24 else {}),
    )
    wanted = oracle(betas=betas, **{name: part for name, part in zip(names, pose.split(sizes, 1)) if part.numel()})
    vertices, posed_joints = shellsplat.load_smpl(tmp_path / "a.NPZ.npz").evaluate(pose.numpy(), betas.numpy())
    assert np.abs(vertices - wanted.vertices[0].detach().numpy()).max() < 1e-5
    assert np.abs(posed_joints - wanted.joints[0, :joints].detach().numpy()).max() < 1e-5


@pytest.mark.parametrize("joints", [24, 55])
def test_it_can_be_the_body_of_a_new_model(pictures, tmp_path, joints):
    files = smpl_files.write_pickle(tmp_path / "a.pkl", joints), smpl_files.write_uv_mesh(tmp_path / "a.obj")
    options = f"--images 4 --batch 4 --size 16x32 --shells 1 --gaussians 2000 --body {files[0]} --uv-mesh {files[1]}"
    assert main(["train", str(pictures), "-o", str(tmp_path / "model"), *options.split()]) == 0
    body = shellsplat.load_smpl(*files)
    model = shellsplat.load_model(tmp_path / "model")
    assert "do not redistribute" in (tmp_path / "model" / "CREDITS.txt").read_text()

    rotvecs = np.random.default_rng(0).normal(0, 0.25, (joints, 3))
    anchors = model.anchors
    pose = Pose(dict(zip(body.joint_names, rotations.from_rotvecs(rotations.rotate(UPRIGHT, rotvecs)))))
    surface = rotations.rotate(UPRIGHT, body.evaluate(rotvecs, [1.5])[0])
    misses = model.generate(1, shape={"beta0": 1.5}).posed(pose).means - model.body_model.default.proxy.at(
        surface, anchors.triangles, anchors.barys
    )
    misses[:, 2] -= np.median(misses[:, 2])  # ours stands on the floor
    assert np.linalg.norm(misses, axis=1).mean() < 0.003


def test_a_body_without_uvs_asks_for_a_mesh(pictures, tmp_path, capsys):
    body = smpl_files.write_pickle(tmp_path / "a.pkl", 24)
    assert main(["train", str(pictures), "-o", str(tmp_path / "model"), "--body", str(body)]) == 1
    assert "UV mesh" in capsys.readouterr().err


def test_the_stand_in_that_the_authors_code_reads_loads(shared, tmp_path):
    assets = shared / "gsm-golden" / "assets"
    (tmp_path / "a.pkl").write_bytes(lzma.decompress((assets / "SMPL_NEUTRAL.pkl.xz").read_bytes()))
    body = shellsplat.load_smpl(tmp_path / "a.pkl", assets / "smpl_uv_shrunk.obj")
    assert (body.evaluate()[0].shape, body.face_uvs.shape) == ((6890, 3), (13776, 3, 2))


def test_nothing_in_a_body_file_is_run(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"v_template": Trap(tmp_path / "ran")}))
    np.savez(tmp_path / "a.npz", v_template=np.array([Trap(tmp_path / "ran")]))
    for name in ("a.pkl", "a.npz"):
        with pytest.raises(ShellsplatError, match="as an SMPL model"):
            shellsplat.load_smpl(tmp_path / name)
    assert not (tmp_path / "ran").exists()
