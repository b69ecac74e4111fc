from dataclasses import replace

import numpy as np
import pytest
from rigs import FINGERED, NAMINGS, Rig, along_axis, bone_names, joints_of, reshaped
from scipy.optimize import least_squares
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import shellsplat
from shellsplat import Motion, Pose
from shellsplat.body.joints import BODY, HANDS, SIDES
from shellsplat.body.standard import STANDARD, clearance
from shellsplat.core import rotations
from shellsplat.core.arrays import normalized, smoothstep
from shellsplat.formats.bvh import read_bvh
from shellsplat.motion import builtin
from shellsplat.motion.calibration import across, middle
from shellsplat.motion.capture import Capture, with_bone_lengths
from shellsplat.motion.limbs import arm, both, hand, planted, trunk
from shellsplat.motion.matching import match
from shellsplat.motion.retarget import retarget
from shellsplat.motion.up_axis import UP_AXES

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")
_TOLERANCE = 0.05  # metres, on every joint
# Other proportions: a longer trunk, level collar bones, long thighs and steep feet.
_OTHER = reshaped(
    STANDARD,
    spine2=(0, 0.01, 0.04),
    shoulder=(0.02, 0, 0.06),
    knee=(0, 0, -0.04),
    ankle=(0, 0, 0.04),
    foot=(0, 0, -0.02),
)


def _clip(poses):
    quats = [[pose.quats.get(name, rotations.IDENTITY) for name in BODY + HANDS] for pose in poses]
    return Motion("clip", BODY + HANDS, np.array(quats), np.array([pose.root_motion for pose in poses]), 30)


def _worst(a, b):
    return np.linalg.norm(joints_of(a) - joints_of(b), axis=-1).max()


def _degrees(a, b):
    return np.degrees(np.arccos((normalized(a) * normalized(b)).sum(axis=-1).clip(-1, 1)))


@pytest.fixture(scope="module")
def exercise(walk):
    """Walks, and meanwhile bends, leans and twists, and raises both arms."""
    poses = []
    for pose, share in zip(walk.at(np.arange(48) / 30, advance=True), smoothstep(16, 48, np.arange(48))):
        arms = both(arm(65 - 90 * share, 25 * share, 20 + 60 * share))
        poses.append(Pose(pose.quats | arms | trunk(35 * share, 15 * share, 30 * share), pose.root_motion))
    clip = _clip(poses)
    return replace(clip, root_motion=clip.root_motion - clip.root_motion[1] * (1, 1, 0))


def _random_rig(seed):
    random = np.random.default_rng(seed)
    count = len(BODY)
    right_angles = Rotation.create_group("O").as_quat(scalar_first=True)
    axes = (
        None,
        along_axis(_OTHER, random.integers(3)),
        right_angles[random.integers(len(right_angles), size=count)],
        normalized(random.normal(size=(count, 4))),
    )
    lower, forward, elbow, splay, hip, knee, ankle = random.uniform(
        (-20, -20, 0, 0, 0, 0, -10), (90, 60, 90, 25, 90, 90, 60)
    )
    angles = {"shoulder": (0, lower, -forward), "elbow": (0, 0, -elbow), "hip": (-hip, -splay, 0), "knee": (knee, 0, 0)}
    left = Pose.from_degrees(left_ankle=(ankle, 0, 0), **{f"left_{name}": xyz for name, xyz in angles.items()})
    return Rig(
        _OTHER,
        bone_names(NAMINGS[seed % len(NAMINGS)]),
        unit=10 ** random.uniform(-1, 3),
        up=random.choice(list(UP_AXES)),
        rest=left | left.mirrored(),
        axes=axes[seed % len(axes)],
        orders=tuple("".join(random.permutation(list("XYZ"))) for _ in range(count)),
        positions=random.choice(["", "offsets", "changes"]),
    )


@pytest.mark.parametrize("seed", range(28))
def test_random_bone_axes_rest_poses_units_up_axes_orders_and_names_give_one_motion(tmp_path, exercise, seed):
    control = Rig(_OTHER).through(exercise, tmp_path)
    found = _random_rig(seed).through(exercise, tmp_path)
    assert _worst(found, control) < _TOLERANCE
    assert _worst(found, exercise) < _TOLERANCE
    # Positions do not show a twisted limb, or a head that faces backwards.
    turns = rotations.multiply(rotations.inverse(found.transforms(STANDARD).quats), control.transforms(STANDARD).quats)
    assert np.degrees(2 * np.arccos(np.abs(turns[..., 0]).min())) < 25, BODY[np.abs(turns[..., 0]).min(axis=0).argmin()]


@pytest.mark.parametrize(
    ("naming", "unit", "up", "lowered"), list(zip(NAMINGS, [1, 17.7, 100] * 2, "yzyzyz", [0, 45, 85] * 2))
)
def test_a_human_zero_pose_gives_the_very_rotations(tmp_path, exercise, naming, unit, up, lowered):
    rest = Pose.from_degrees(left_shoulder=(0, lowered, 0), right_shoulder=(0, -lowered, 0))
    found = Rig(names=bone_names(naming), unit=unit, up=up, rest=rest).through(exercise, tmp_path)
    assert np.abs((found.local(STANDARD) * exercise.local(STANDARD)).sum(axis=-1)).min() > 0.999
    assert _worst(found, exercise) < 0.01


def test_a_climb_rises_and_a_leap_lands(tmp_path):
    standing = _clip([shellsplat.POSES["relaxed"]] * 90)
    frames = np.arange(90)
    for heights in (
        np.interp(frames, (0, 6), (0, 0.5)),
        np.interp(frames, (30, 60), (0.5, 0)),
        (0.4 - ((frames - 45) / 15) ** 2).clip(0),
    ):
        moved = replace(standing, root_motion=np.outer(heights + 2, (0, 0, 1 / STANDARD.hip_height)))
        assert np.abs(clearance(Rig().through(moved, tmp_path).transforms(STANDARD)) - heights).max() < 0.02


@pytest.mark.parametrize("gait", ["walk", "jog"])
def test_hips_stay_as_smooth_as_the_sources(tmp_path, gait):
    motion = shellsplat.load_motion(gait).at(np.arange(90) / 30, advance=True)
    found = Rig(reshaped(_OTHER, knee=(0, 0, -0.04), ankle=(0, 0, 0.04))).through(motion, tmp_path)
    source, own = (np.abs(np.diff(joints_of(each)[:, 1:3, 2].mean(axis=1), 2)).max() for each in (motion, found))
    assert own < 1.1 * source
    assert abs(np.quantile(clearance(found.transforms(STANDARD)), 0.25)) < 0.015


def test_an_opening_t_pose_stands_on_the_floor_too(tmp_path, walk):
    motion = _clip([Pose(root_motion=np.array([2, 0, 0.2])), *walk])
    assert np.abs(clearance(Rig().through(motion, tmp_path).transforms(STANDARD))).max() < 0.01


@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize(("pitch", "drop"), [(75, 0), (90, 0), (-90, -0.92)])
def test_people_lie_down(tmp_path, up, pitch, drop):
    lying = Pose.from_degrees(pelvis=(pitch, 0, 0)) | Pose(root_motion=np.array([0, 0.95, drop]) * bool(drop))
    joints = joints_of(Rig(up=up).through(_clip([lying] * 3), tmp_path))[0]
    assert _degrees(joints[BODY.index("neck")] - joints[1:3].mean(axis=0), np.array([0, 0, 1])) == pytest.approx(
        abs(pitch), abs=1
    )


_ARMS_AHEAD = Pose.from_degrees(left_shoulder=(0, 0, -88), right_shoulder=(0, 0, 88))
_ON_THE_FLOOR = {
    "plank": _ARMS_AHEAD | Pose.from_degrees(pelvis=(72, 0, 0)),
    "supine": Pose(both(arm(80, 0, 0))) | Pose.from_degrees(pelvis=(-90, 0, 0)),
    "handstand": Pose.from_degrees(pelvis=(0, 180, 0), left_shoulder=(0, -80, 0), right_shoulder=(0, 80, 0)),
}


@pytest.mark.parametrize("name", _ON_THE_FLOOR)
@pytest.mark.parametrize("axes", [None, along_axis(STANDARD, 1)], ids=["t_pose", "along_y"])
@pytest.mark.parametrize("sideways", [0, 1])
def test_people_on_the_floor_are_not_stood_up(tmp_path, name, axes, sideways):
    clip = _clip([_ON_THE_FLOOR[name]] * 10)
    # With their feet at the origin they stand on another axis's floor too, and only a human zero pose can tell.
    feet = 0 if axes is None else -1
    shift = (0, feet - joints_of(clip)[0, :, 1].max(), -clearance(clip.transforms(STANDARD))[0])
    clip = replace(clip, root_motion=np.linspace(shift, np.add(shift, (sideways, 0, 0)), 10) / STANDARD.hip_height)
    found = Rig(axes=axes).through(clip, tmp_path)
    assert np.abs(joints_of(found) - joints_of(clip))[..., 2].max() < _TOLERANCE


@pytest.mark.parametrize("frames", [[0], [0, 1], [20], [20, 21, 22], [-1]])
@pytest.mark.parametrize("depth", [0.15, 0.9])
def test_a_few_frames_under_the_floor_do_not_lift_the_rest(tmp_path, exercise, frames, depth):
    sunk = exercise.root_motion.copy()
    sunk[frames, 2] -= depth
    found = Rig().through(replace(exercise, root_motion=sunk), tmp_path)
    assert np.abs(joints_of(found) - joints_of(exercise))[..., 2].max() < 0.02


def test_a_long_nod_and_raised_shoulders_survive_bones_along_their_own_axes(tmp_path):
    nod = Pose(both(arm(80, 0, 20))) | Pose.from_degrees(head=(35, 0, 0))
    cheer = nod | Pose(both(arm(-50, 0, 20))) | Pose.from_degrees(left_collar=(0, -25, 0), right_collar=(0, 25, 0))
    clip = _clip([nod] * 2 + [cheer] * 8)
    axes = along_axis(STANDARD, 1)
    axes[BODY.index("head")] = rotations.from_degrees(x=90)
    found = Rig(axes=axes).through(clip, tmp_path)
    assert _worst(found, clip) < _TOLERANCE
    heads = [each.transforms(STANDARD).quats[0, BODY.index("head")] for each in (found, clip)]
    assert np.degrees(2 * np.arccos(min(abs(heads[0] @ heads[1]), 1))) < 5


def test_bones_that_hang_from_the_root_may_lie_at_the_origin():
    rest = np.outer(np.arange(6), (0, 0, 1.0))
    still = np.tile(rotations.IDENTITY, (1, 6, 1))
    capture = Capture("flat", tuple("abcdef"), np.array([-1, 0, 0, 0, 0, 0]), rest, still, 0.1 * rest[None], 30)
    assert np.array_equal(with_bone_lengths(capture).positions, capture.positions)


def test_a_walk_in_other_axes_than_its_zero_pose_stays_upright(tmp_path, exercise):
    y_up_zero_pose = np.tile(UP_AXES["y"], (len(BODY), 1))
    assert _worst(Rig(up="z", axes=y_up_zero_pose).through(exercise, tmp_path), exercise) < 0.01


_FINGER_NAMES = {
    "mixamo": lambda side, finger, bone: f"{side.title()}Hand{finger.title()}{bone}",
    "makehuman": lambda side, finger, bone: f"finger{_NUMBERS[finger] + 1}-{bone}.{side[0].upper()}",
    "biped": lambda side, finger, bone: f"Bip01 {side[0].upper()} Finger{_NUMBERS[finger]}{bone - 1 or ''}",
}
_NUMBERS = {"thumb": 0, "index": 1, "middle": 2, "ring": 3, "pinky": 4}


@pytest.mark.parametrize(
    ("naming", "metacarpal"),
    [
        *((naming, "") for naming in _FINGER_NAMES),
        *(("mixamo", name) for name in ("LeftHandIndex", "__Index1_L", "Palm1")),
    ],
)
def test_fingers_land_on_the_right_joints(tmp_path, naming, metacarpal):
    names = bone_names("mixamo")
    for joint in HANDS:
        side, finger = joint[:-1].split("_")
        names[joint] = _FINGER_NAMES[naming](side, finger, int(joint[-1]))
    motion = _clip([Pose(both(hand(0.75, 0.5, 0.25, 1, 0.6)))] * 2)
    skeleton = FINGERED
    if metacarpal:
        knuckle = len(BODY)
        wrist = BODY.index("left_wrist")
        parents = np.insert(skeleton.parents + (skeleton.parents >= knuckle), knuckle, wrist)
        parents[knuckle + 1] = knuckle
        joints = np.insert(skeleton.joints, knuckle, skeleton.joints[wrist] + (0.015, -0.01, 0), axis=0)
        skeleton = replace(skeleton, names=(*BODY, metacarpal, *HANDS), parents=parents, joints=joints)
    axes = along_axis(skeleton, 1) if metacarpal else None
    found = Rig(skeleton, names, axes=axes).through(motion, tmp_path)
    knuckle = found.quats[0, found.joints.index("left_index1")]
    assert np.degrees(2 * np.arccos(abs(knuckle[0]))) == pytest.approx(60, abs=3)
    own, given = (joints_of(each, FINGERED)[0] for each in (found, motion))
    assert np.abs((own - own[FINGERED.parents]) - (given - given[FINGERED.parents]))[len(BODY) :].max() < 0.003


def _hands(avatar):
    """Masks of the Gaussians of each."""
    xs = avatar.posed().means[:, 0]
    wrist = avatar.skeleton.joint("left_wrist")[0] + 0.03
    return xs > wrist, xs < -wrist


def _reaching(skeleton, pose, wrist, hand_turn):
    """With the left wrist at that place and so turned, and the right one mirrored."""

    def posed(angles):
        return pose | Pose(both(arm(*angles)))

    def miss(angles):
        return skeleton.transforms(posed(angles)).apply(skeleton.joints)[BODY.index("left_wrist")] - wrist

    reached = posed(least_squares(miss, (75, 20, 60, 30)).x)
    forearm = skeleton.transforms(reached).quats[BODY.index("left_elbow")]
    return reached | Pose(both({"left_wrist": rotations.multiply(rotations.inverse(forearm), hand_turn)}))


@pytest.mark.parametrize("wider", [-0.04, 0.05])
def test_hands_that_clap_touch_without_overlapping(tmp_path, avatar, wider):
    source = reshaped(FINGERED, shoulder=(wider, 0, 0))
    facing = rotations.from_degrees(x=-90, z=-90)
    flat = Pose(both(hand(0.03, 0.03, 0.03, 0.03, 0) | {"left_thumb1": rotations.from_degrees(x=-45)}))
    apart, touching = (_reaching(source, flat, (x, -0.28, 1.15), facing) for x in (0.1, 0.027))
    found = Rig(source).through(_clip([apart, apart, touching, apart]), tmp_path).fitted(avatar.skeleton)
    left, right = _hands(avatar)
    gaps = [xs[left].min() - xs[right].max() for xs in (avatar.posed(found[frame]).means[:, 0] for frame in (0, 2))]
    assert gaps[0] > 0.1
    assert -0.008 < gaps[1] < 0.008


@pytest.mark.parametrize("taller", [0, 0.1])
def test_seated_hands_rest_on_the_thighs(tmp_path, haired, taller):
    source = reshaped(FINGERED, spine2=(0, 0, taller))
    seat = np.array([0, 0, -0.39])
    sitting = Pose(planted(rotations.IDENTITY, seat, (0.1, -0.39, 0), (-0.1, -0.39, 0)), seat / STANDARD.hip_height)
    resting = _reaching(source, sitting, (0.1, -0.13, 0.59), rotations.from_degrees(z=-90))
    found = Rig(source).through(_clip([resting] * 3), tmp_path).fitted(haired.skeleton)
    means = haired.posed(found[1]).means
    is_thigh = haired.posed().means[:, 2] < haired.skeleton.hip_height - 0.1
    thighs = means[is_thigh]
    fingers = means[_hands(haired)[0]]
    beneath = KDTree(thighs[:, :2]).query_ball_point(fingers[:, :2], 0.01)
    gaps = [z - thighs[near, 2].max() for z, near in zip(fingers[:, 2], beneath) if near]
    assert -0.012 < min(gaps) < 0.012


@pytest.mark.parametrize("name", builtin.NAMES)
def test_built_in_motions_keep_their_hands_out_of_the_body(name):
    motion = replace(shellsplat.load_motion(name), loops=False)
    assert _worst(motion.fitted(STANDARD), motion) < 0.02


def test_the_collected_faults(shared):
    def opened(name):
        return shellsplat.load_motion(next(shared.glob(f"faults/**/{name}*.bvh")))

    for name in ("1a", "1b", "2_", "3_", "7a", "7b"):
        assert _worst(opened(name), opened("0_")) < 0.005, name
    for name in ("6a", "6b"):
        assert np.allclose(opened(name).quats, opened("6_").quats, atol=0.01), name
    for name, rise in (("4_", 0.49), ("stairs", 0.38)):
        assert np.diff(joints_of(opened(name))[[0, -1], 0, 2]) == pytest.approx(rise, abs=0.03), name
    for name, lean in (("5_", 75), ("mh_fly02", 77), ("mh_tpose", 0), ("pybvh", 2)):
        joints = joints_of(opened(name))[0]
        assert _degrees(joints[BODY.index("head")] - joints[7:9].mean(axis=0), np.eye(3)[2]) == pytest.approx(
            lean, abs=4
        )
    assert np.ptp(joints_of(opened("mh_tpose"))[0, 16:, 2]) < 0.05
    knuckles = {
        "pybvh": "LeftHandIndex1",
        "mh_walk1": "Index1_L",
        "mh_fight03": "finger2-1.L",
        "biped": "Bip01_L_Finger1",
    }
    for name, bone in knuckles.items():
        assert shellsplat.map_bones(next(shared.glob(f"faults/real/{name}*"))).joints["left_index1"] == bone


def test_real_captures_keep_their_trunk_shoulders_limbs_and_hips_and_stand_on_the_floor(shared, avatar):
    paths = sorted(shared.glob("motions/**/*.bvh"))
    assert paths
    for path in paths:
        capture = read_bvh(path)
        motion = retarget(capture)
        world = UP_AXES["z" if "zup" in path.name else "y"]
        source = {name: rotations.rotate(world, capture.positions[:, bone]) for name, bone in match(capture).items()}
        own = dict(zip(avatar.skeleton.names, joints_of(motion, avatar.skeleton).swapaxes(0, 1)))
        for line in (lambda at: across(at, "shoulder"), lambda at: middle(at, "shoulder") - middle(at, "hip")):
            assert _degrees(line(own), line(source)).max() < 8, path.name
        for side in SIDES:
            errors = {
                joint: _degrees(*(at[f"{side}_{child}"] - at[f"{side}_{joint}"] for at in (own, source)))
                for joint, child in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist"))
            }
            assert max(errors["hip"].max(), errors["knee"].max()) < 10, path.name
            # Arms bend to keep their hands on each other, and out of the body.
            distances = [
                middle(own, "hip"),
                middle(own, "knee"),
                own["spine2"],
                own["left_wrist" if side == "right" else "right_wrist"],
            ]
            is_free = np.linalg.norm(np.array(distances) - own[f"{side}_wrist"], axis=-1).min(axis=0) > 0.4
            arms = np.maximum(errors["shoulder"], errors["elbow"])
            assert arms[is_free].max(initial=0) < 10, path.name
            assert arms.max() < 45, path.name
        if path.parent.name in ("walk", "jog"):
            heights = [
                middle(at, "hip")[1:, 2] / np.linalg.norm(at["left_hip"][0] - at["left_ankle"][0])
                for at in (own, source)
            ]
            assert np.abs(np.diff(heights[0], 2)).max() < 1.2 * np.abs(np.diff(heights[1], 2)).max(), path.name
        heights = clearance(motion.transforms(STANDARD))
        frame = 1 if path.parent.name == "stairs" else np.argsort(heights)[len(heights) // 2]  # climbers start there
        on_the_floor = avatar.posed(motion[frame]).means[:, 2].min()
        assert abs(on_the_floor) < 0.04, path.name
