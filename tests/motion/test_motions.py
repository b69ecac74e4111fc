import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.body.joints import BODY
from shellsplat.body.standard import STANDARD, clearance
from shellsplat.core import rotations
from shellsplat.core.arrays import dot, normalized
from shellsplat.formats.bvh import read_bvh
from shellsplat.motion import builtin
from shellsplat.motion.matching import match

_BONES = [
    (f"{side}_{a}", f"{side}_{b}")
    for side in ("left", "right")
    for a, b in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist"))
]
_NAMINGS = {
    "mixamo": ("mixamorig:{Side}{part}", "UpLeg Leg Foot ToeBase Shoulder Arm ForeArm Hand"),
    "unreal": ("{part}_{s}", "thigh calf foot ball clavicle upperarm lowerarm hand"),
    "biped": ("Bip01 {S} {part}", "Thigh Calf Foot Toe0 Clavicle UpperArm Forearm Hand"),
    "rigify": ("{part}.{S}", "thigh shin foot toe shoulder upper_arm forearm hand"),
    "xsens": ("{Side}{part}", "Hip Knee Ankle Toe Collar Shoulder Elbow Wrist"),
}


def _limbs(motion, skeleton=STANDARD):
    joints = dict(zip(skeleton.names, motion.transforms(skeleton).apply(skeleton.joints).swapaxes(0, 1)))
    return np.stack([normalized(joints[b] - joints[a]) for a, b in _BONES], axis=1)


def _worst_degrees(a, b):
    return np.degrees(np.arccos(dot(a, b).min().clip(-1, 1)))


def bvh_text(motion, naming="mixamo", unit=100.0, y_up=True, arms_down=0):
    """`motion` as another program would write it, on a skeleton whose rest pose has its arms lowered."""
    pattern, parts = _NAMINGS[naming]
    parts = dict(zip(("hip", "knee", "ankle", "foot", "collar", "shoulder", "elbow", "wrist"), parts.split()))
    world = Rotation.from_euler("x", -90 * y_up, degrees=True)
    rest = STANDARD.transforms(
        shellsplat.Pose.from_degrees(left_shoulder=(0, arms_down, 0), right_shoulder=(0, -arms_down, 0))
    )
    joints, posed = world.apply(rest.apply(STANDARD.joints)) * unit, motion.transforms(STANDARD)
    local = STANDARD.local(rotations.multiply(posed.quats, rotations.inverse(rest.quats)))
    columns = [world.apply(posed.apply(STANDARD.joints)[:, 0]) * unit]

    def block(joint):
        side, _, part = BODY[joint].partition("_")
        name = pattern.format(Side=side.title(), s=side[0], S=side[0].upper(), part=parts[part]) if part else side
        turn = world * Rotation.from_quat(local[:, joint], scalar_first=True) * world.inv()
        columns.append(turn.as_euler("ZXY", degrees=True))
        offset = joints[joint] - joints[STANDARD.parents[joint]] if joint else np.zeros(3)
        channels = "3" if joint else "6 Xposition Yposition Zposition"
        children = "".join(map(block, np.flatnonzero(STANDARD.parents == joint))) or "End Site\n{\nOFFSET 0 0 0\n}\n"
        head = f"{'JOINT' if joint else 'ROOT'} {name}\n{{\nOFFSET {' '.join(map(str, offset))}\n"
        return f"{head}CHANNELS {channels} Zrotation Xrotation Yrotation\n{children}}}\n"

    hierarchy = block(0)
    rows = "\n".join(" ".join(f"{value:.6f}" for value in row) for row in np.hstack(columns))
    return f"HIERARCHY\n{hierarchy}MOTION\nFrames: {len(motion)}\nFrame Time: 0.0333333\n{rows}\n"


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


@given(
    st.sampled_from(list(_NAMINGS)), st.sampled_from([1.0, 17.7, 100.0]), st.booleans(), st.sampled_from([0, 45, 85])
)
def test_any_naming_unit_axis_and_rest_pose_is_worked_out(tmp_path, naming, unit, y_up, arms_down):
    kick = shellsplat.load_motion("kick")
    (tmp_path / "a.bvh").write_text(bvh_text(kick, naming, unit, y_up, arms_down))
    found = shellsplat.load_motion(tmp_path / "a.bvh")
    assert _worst_degrees(_limbs(found), _limbs(kick)) < 1
    assert np.abs(dot(found.local(STANDARD), kick.local(STANDARD))).min() > 0.995
    assert np.abs(found.root_motion - kick.root_motion + kick.root_motion[1] * (1, 1, 0)).max() < 0.01


def test_a_bvh_as_people_save_it_reads_the_same(tmp_path, walk):
    text = bvh_text(walk)
    (tmp_path / "clean.bvh").write_text(text)
    (tmp_path / "wälk 1.BVH").write_bytes(
        b"\xef\xbb\xbf" + text.replace("\n", " \r\n\t").replace("OFFSET ", "offset\t").encode()
    )
    clean, saved = (shellsplat.load_motion(tmp_path / name) for name in ("clean.bvh", "wälk 1.BVH"))
    assert np.array_equal(clean.quats, saved.quats)


@given(st.data())
def test_a_damaged_bvh_is_read_or_refused_in_one_line(tmp_path, data):
    words = bvh_text(shellsplat.load_motion("walk")).split(" ")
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


def test_real_captures_stand_on_the_floor_with_their_limbs_right(shared, avatar):
    paths = sorted(shared.glob("motions/**/*.bvh"))
    assert paths
    for path in paths:
        capture, motion = read_bvh(path), shellsplat.load_motion(path)
        found = match(capture)
        source = np.stack(
            [normalized(capture.positions[:, found[b]] - capture.positions[:, found[a]]) for a, b in _BONES], axis=1
        )
        source = source if "zup" in path.name else source[..., [0, 2, 1]] * (1, -1, 1)
        assert _worst_degrees(_limbs(motion, avatar.skeleton), source) < 10, path.name
        soles = [avatar.posed(motion[frame]).means[:, 2].min() for frame in range(1, len(motion), len(motion) // 8)]
        on_the_floor = soles[0] if path.parent.name == "stairs" else np.median(soles)  # a climber only starts there
        assert abs(on_the_floor) < 0.04, path.name
