import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rigs import Rig
from scipy.spatial.transform import Rotation

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.body.joints import BODY
from shellsplat.body.standard import STANDARD, clearance
from shellsplat.core.arrays import dot, normalized
from shellsplat.motion import builtin

_BONES = [
    (f"{side}_{a}", f"{side}_{b}")
    for side in ("left", "right")
    for a, b in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist"))
]


def _limbs(motion, skeleton=STANDARD):
    joints = dict(zip(skeleton.names, motion.transforms(skeleton).apply(skeleton.joints).swapaxes(0, 1)))
    return np.stack([normalized(joints[b] - joints[a]) for a, b in _BONES], axis=1)


def _worst_degrees(a, b):
    return np.degrees(np.arccos(dot(a, b).min().clip(-1, 1)))


@pytest.mark.parametrize("name", builtin.NAMES)
def test_built_in_motions_loop_smoothly_on_the_floor(name):
    motion = shellsplat.load_motion(name)
    played = motion.at(np.arange(len(motion) + 1) / motion.fps, advance=True).transforms(STANDARD)
    joints = played.apply(STANDARD.joints)
    steps = np.linalg.norm(np.diff(joints, axis=0), axis=-1).max(axis=1)
    assert steps[-1] <= 1.1 * steps[:-1].max()
    assert -0.003 < clearance(played).min() < 0.003
    toes = joints[:, BODY.index("left_foot")]
    down = toes[:, 2] < STANDARD.joint("left_foot")[2] + 0.0005
    assert np.linalg.norm(np.diff(toes, axis=0), axis=1)[down[1:] & down[:-1]].max() < 0.004


def test_a_motion_is_sampled_at_one_time_or_several(walk):
    assert np.array_equal(walk.at(0.5).quats, walk.at([0.1, 0.5]).quats[1:])
    with pytest.raises(ShellsplatError, match="finite"):
        walk.at(np.nan)


def test_rows_beyond_the_declared_frames_count_and_missing_ones_are_refused(tmp_path, walk):
    text = Rig().bvh(walk)
    (tmp_path / "more.bvh").write_text(text.replace(f"Frames: {len(walk)}", f"Frames: {len(walk) - 1}"))
    assert len(shellsplat.load_motion(tmp_path / "more.bvh")) == len(walk)
    for damaged in (text.replace(f"Frames: {len(walk)}", f"Frames: {len(walk) + 1}"), text + "1 2 3"):
        (tmp_path / "damaged.bvh").write_text(damaged)
        with pytest.raises(ShellsplatError, match="frames need"):
            shellsplat.load_motion(tmp_path / "damaged.bvh")


def test_a_bvh_as_people_save_it_reads_the_same(tmp_path, walk):
    text = Rig().bvh(walk)
    (tmp_path / "clean.bvh").write_text(text)
    (tmp_path / "wälk 1.BVH").write_bytes(
        b"\xef\xbb\xbf" + text.replace("\n", " \r\n\t").replace("OFFSET ", "offset\t").encode()
    )
    clean, saved = (shellsplat.load_motion(tmp_path / name) for name in ("clean.bvh", "wälk 1.BVH"))
    assert np.array_equal(clean.quats, saved.quats)


def test_an_end_site_may_have_a_name(tmp_path, walk):
    path = Rig().write(walk, tmp_path)
    expected = shellsplat.load_motion(path)
    path.write_text(path.read_text().replace("End Site\n", "End site Tip ", 1).replace("End Site", "End Site Tip"))
    assert np.array_equal(shellsplat.load_motion(path).quats, expected.quats)


def test_a_bvh_in_utf_16_is_refused_for_that(tmp_path, walk):
    (tmp_path / "a.bvh").write_text(Rig().bvh(walk), "utf-16")
    with pytest.raises(ShellsplatError, match=r"UTF-16.*save it as UTF-8"):
        shellsplat.load_motion(tmp_path / "a.bvh")


@given(st.data())
def test_a_damaged_bvh_is_read_or_refused_in_one_line(tmp_path, data):
    words = Rig().bvh(shellsplat.load_motion("walk")).split(" ")
    at = data.draw(st.integers(0, 200))
    words[at : at + data.draw(st.sampled_from([0, 1, 5, 10**6]))] = [
        data.draw(st.sampled_from(["", "}", "{", "nan", "1e999", "0"]))
    ]
    (tmp_path / "a.bvh").write_text(" ".join(words))
    try:
        assert np.isfinite(shellsplat.load_motion(tmp_path / "a.bvh").quats).all()
    except ShellsplatError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("width", "key"), [(72, "mocap_framerate"), (156, "mocap_framerate"), (165, "mocap_frame_rate")]
)
def test_amass_layouts(tmp_path, walk, width, key):
    """AMASS stands a Y-up body in a Z-up world."""
    turns, upright = (
        Rotation.from_quat(walk.local(STANDARD).reshape(-1, 4), scalar_first=True),
        Rotation.from_euler("x", 90, degrees=True),
    )
    poses = np.zeros((len(walk), width))
    poses[:, :66] = (upright.inv() * turns * upright).as_rotvec().reshape(len(walk), -1)
    poses[:, :3] = (turns[::22] * upright).as_rotvec()
    np.savez(tmp_path / "a.npz", poses=poses, trans=np.tile((0, 0, 0.93), (len(walk), 1)), gender=b"male", **{key: 120})
    found = shellsplat.load_motion(tmp_path / "a.npz")
    assert (found.fps, len(found)) == (120, len(walk))
    assert _worst_degrees(_limbs(found), _limbs(walk)) < 1


def test_an_archive_without_poses_says_what_it_has(tmp_path):
    np.savez(tmp_path / "shape.npz", betas=np.zeros(16))
    with pytest.raises(ShellsplatError, match="no poses, only betas"):
        shellsplat.load_motion(tmp_path / "shape.npz")
