"""What video-to-motion and text-to-motion tools write gives the motion that the plain SMPL file gives."""

import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import motion_files
import shellsplat
from conftest import ROOT, Trap
from motion_files import FILES, ROTATION_FILES
from shellsplat import ShellsplatError
from shellsplat.body.joints import BODY, HANDS
from shellsplat.body.standard import STANDARD
from shellsplat.cli import main
from shellsplat.core import rotations
from shellsplat.formats.amass import SUFFIXES
from shellsplat.formats.generated_motions import read_kimodo
from shellsplat.motion.positions import BONES, capture_from_positions

FRAMES = 25


def _joints(motion):
    return motion.transforms(STANDARD).apply(STANDARD.joints)


def _apart(a, b):
    return np.linalg.norm(_joints(a) - _joints(b), axis=-1).max()


@pytest.fixture(scope="module")
def source(walk):
    return motion_files.walk_in_a_curve(walk, FRAMES)


@pytest.fixture(scope="module")
def folder(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("motions")
    np.savez(folder / "control.npz", poses=source[0].reshape(FRAMES, 72), trans=source[1])
    for name, (_, write) in FILES.items():
        write(folder / name, *source)
    return folder


@pytest.mark.parametrize("name", FILES)
def test_travel_turn_rate_and_up_axis_are_right(folder, name):
    """SMPL's shins lean back by 6 degrees at rest, and the standard body's do not, so positions give other knees."""
    fps = FILES[name][0]
    motion = shellsplat.load_motion(folder / name)
    assert (motion.fps, len(motion)) == (fps, FRAMES)
    joints = _joints(motion)
    assert np.allclose(joints[-1, 0, :2] - joints[0, 0, :2], (1, -1.2), atol=0.06)
    left = joints[-1, BODY.index("left_hip")] - joints[-1, BODY.index("right_hip")]
    assert np.degrees(np.arctan2(left[1], left[0])) == pytest.approx(80, abs=1)
    control = "control.npz" if name in ROTATION_FILES else "kimodo.npz"
    assert _apart(motion, shellsplat.load_motion(folder / control, fps)) < (1e-3 if name in ROTATION_FILES else 0.02)


@given(st.integers(0, 2**32))
def test_rotations_from_positions_put_every_joint_back(seed):
    random = np.random.default_rng(seed)
    poses = random.normal(0, 0.3, (4, 22, 3))
    poses[:, 0] = Rotation.random(4, random).as_rotvec()
    knees = [BODY.index("left_knee"), BODY.index("right_knee")]
    poses[:, knees] = random.uniform(0.7, 2.2, (4, 2, 1)) * (1, 0, 0)
    positions, matrices = motion_files.forward(poses, random.normal(size=(4, 3)))
    capture = capture_from_positions("a", positions * random.uniform(0.1, 100), 20)
    bones = rotations.rotate(capture.rotations[:, STANDARD.parents[1:]], BONES[1:])
    assert np.abs(bones - (positions[:, 1:] - positions[:, STANDARD.parents[1:]])).max() < 1e-5
    kneecaps = rotations.rotate(capture.rotations[:, knees], np.array([1.0, 0, 0]))
    assert (kneecaps * matrices[..., 0][:, knees]).sum(axis=-1).min() > np.cos(np.radians(10))


def test_positions_in_another_order_are_refused(source, tmp_path):
    np.save(tmp_path / "a.npy", motion_files.forward(*source)[0][:, ::-1])
    with pytest.raises(ShellsplatError, match="SMPL's order"):
        shellsplat.load_motion(tmp_path / "a.npy")


@pytest.mark.parametrize("count", [30, 77])
def test_somas_joints_hang_from_the_right_ones(count):
    entries = {"posed_joints": np.ones((1, 2, count, 3)), "global_rot_mats": np.tile(np.eye(3), (1, 2, count, 1, 1))}
    capture = read_kimodo("a", entries)
    wanted = {
        30: {13: "LeftHand", 19: "RightHand", 24: "LeftFoot"},
        77: {14: "LeftHand", 42: "RightHand", 69: "LeftFoot"},
    }
    assert {index: capture.joints[index] for index in wanted[count]} == wanted[count]
    assert capture.joints[capture.parents[capture.joints.index("RightLeg")]] == "Hips"
    assert len(capture.joints) == count


def test_frames_in_which_a_person_was_lost_are_filled_in(folder, source, tmp_path):
    FILES["easymocap/000001.json"][1](tmp_path / "smpl" / "000000.json", *source)
    (tmp_path / "smpl" / "000010.json").unlink()
    (tmp_path / "smpl" / "000020.json").write_text(json.dumps({"annots": []}))
    assert _apart(shellsplat.load_motion(tmp_path / "smpl"), shellsplat.load_motion(folder / "control.npz")) < 0.03


@pytest.mark.parametrize("keys", [("left_hand_pose", "right_hand_pose"), ("leftHandPose", "rightHandPose")])
def test_separate_hands_reach_the_fingers(tmp_path, keys):
    hands = np.zeros((2, 1, 15, 3))
    hands[1, 0, 3] = (0, 0, 1)
    np.savez(tmp_path / "a.npz", body_pose=np.zeros((1, 63)), **dict(zip(keys, hands)))
    pose = shellsplat.load_motion(tmp_path / "a.npz")[0]
    assert [name for name in HANDS if abs(pose.quats[name][0]) < 0.99] == ["right_middle1"]
    assert np.allclose(pose.quats["right_middle1"], rotations.from_rotvecs((0, -1, 0)))


def test_degrees_and_millimetres_are_refused(tmp_path):
    poses = np.tile(np.linspace(-0.5, 0.5, 72), (10, 1))
    steps = np.outer(np.arange(10), (0, 0, 0.04))
    for arrays, cause in (((np.degrees(poses), steps), "in radians"), ((poses, 1000 * steps), "in metres")):
        np.savez(tmp_path / "a.npz", poses=arrays[0], trans=arrays[1])
        with pytest.raises(ShellsplatError, match=cause):
            shellsplat.load_motion(tmp_path / "a.npz")


def test_the_same_numbers_lie_on_amass_floor_and_stand_for_others(tmp_path):
    arrays = {"poses": np.zeros((3, 72)), "trans": np.tile((0, 0, 0.12), (3, 1))}
    for rate, head_height in (("mocap_framerate", 0.15), ("fps", 1.48)):
        np.savez(tmp_path / "a.npz", **arrays, **{rate: 30})
        head = _joints(shellsplat.load_motion(tmp_path / "a.npz"))[0, BODY.index("head")]
        assert head[2] == pytest.approx(head_height, abs=0.05)


def test_nothing_in_a_motion_is_run(tmp_path):
    content = {"poses": Trap(tmp_path / "ran")}
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(content))
    torch.save(content, tmp_path / "a.pt")
    np.save(tmp_path / "a.npy", content)
    np.savez(tmp_path / "a.npz", poses=content)
    for path in list(tmp_path.iterdir()):
        with pytest.raises(ShellsplatError, match="as a motion"):
            shellsplat.load_motion(path)
    assert not (tmp_path / "ran").exists()


def test_the_command_line_and_the_file_browser_take_them(folder, avatar_file, tmp_path):
    options = ["--motion", str(folder / "wham.pkl"), "--frame", "3", "--size", "16x16", "-o", str(tmp_path / "a.png")]
    assert main(["render", str(avatar_file), *options]) == 0
    operators = (ROOT / "blender_addon" / "operators" / "motions.py").read_text("utf-8")
    assert set(re.findall(r"\*(\.\w+)", operators)) >= set(SUFFIXES)


def test_a_torch_file_opens_without_torch(folder):
    code = "import sys, shellsplat; shellsplat.load_motion(sys.argv[1]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, folder / "gvhmr.pt"], check=True)


def test_the_invented_files_equal_their_control(shared):
    control = shellsplat.load_motion(shared / "faults" / "8_control.npz")
    for letter in "abcde":
        motion = shellsplat.load_motion(next((shared / "faults").glob(f"8{letter}_*")))
        assert motion.fps == 60
        assert _apart(motion, control) < 1e-6


@pytest.mark.parametrize(
    ("name", "fps", "frames"), [("aist.pkl", 60, 720), ("avatar.smpl", 120, 601), ("kimodo.npz", 30, 150)]
)
def test_real_files_stand_upright(shared, name, fps, frames):
    motion = shellsplat.load_motion(shared / "faults" / "real" / name)
    assert (motion.fps, len(motion)) == (fps, frames)
    heights = np.median(_joints(motion)[..., 2], axis=0)
    assert heights[BODY.index("head")] > 1.1
    assert heights[BODY.index("left_ankle")] < 0.3
