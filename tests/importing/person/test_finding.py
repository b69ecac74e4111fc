import zipfile
from dataclasses import replace

import numpy as np
import pytest
from captures import blobs, capture, chair, room, similarity
from hypothesis import given
from hypothesis import strategies as st

from shellsplat import POSES, ShellsplatError
from shellsplat.core import rotations
from shellsplat.core.arrays import normalized
from shellsplat.importing.person import landmark_models
from shellsplat.importing.person.finding import find_person
from shellsplat.importing.person.standing import USUAL_HEIGHT, life_scale
from shellsplat.importing.person.triangulation import Sightings, triangulate
from shellsplat.importing.person.views import sketch
from shellsplat.importing.sources import Source, read_source


def _frozen(avatar, pose, count):
    """At most `count` of its Gaussians, and its joints."""
    gaussians = avatar.posed(POSES[pose])
    skeleton = avatar.skeleton
    joints = skeleton.transforms(POSES[pose]).apply(skeleton.joints)
    return sketch(gaussians, np.arange(len(gaussians)), count), dict(zip(skeleton.names, joints))


def _errors(scan, joints, matrix, hands=False):
    """Of the keypoints that stand for joints, in the scan's metres."""
    named = {name.replace("_hand_", "_"): at for name, (at, _) in scan.keypoints.items() if ("_hand_" in name) == hands}
    to_scan = (scan.to_scan @ matrix)[:3]
    return np.array([np.linalg.norm(at - to_scan @ (*joints[name], 1)) for name, at in named.items() if name in joints])


def test_a_clean_scan_upside_down_in_millimetres_is_stood_up_and_keeps_everything(avatar, capfd):
    person, joints = _frozen(avatar, "a_pose", 10**6)
    matrix = np.eye(4)
    matrix[:3, :3] = 1000 * rotations.to_matrices(rotations.from_degrees(x=180, z=130))
    matrix[:3, 3] = 4000, -700, 250
    scan = find_person(Source("scan", capture(person, [], matrix)))
    whole = scan.to_scan @ matrix
    assert whole[2, :3] == pytest.approx([0, 0, 1], abs=1e-6)
    assert whole[:3] == pytest.approx(np.eye(4)[:3], abs=0.08)
    assert scan.gaussians.means == pytest.approx(person.means @ whole[:3, :3].T + whole[:3, 3], abs=1e-4)
    assert np.array_equal(scan.gaussians.attributes["anchors"], np.arange(len(person)))
    assert len(scan.notes) == 1
    assert "millimetres" in scan.notes[0]
    body = _errors(scan, joints, matrix)
    hands = _errors(scan, joints, matrix, hands=True)
    assert (len(body), len(hands) >= 30) == (12, True)
    assert body.mean() < 0.045
    assert hands.mean() < 0.015
    assert capfd.readouterr() == ("", "")


def test_a_seated_person_is_taken_out_of_a_room_and_off_their_chair(model):
    random = np.random.default_rng(3)
    person, joints = _frozen(model.generate(seed=7), "sitting", 30_000)
    others = [room(random, 120_000), chair(random, 0, 0, 8000, joints["pelvis"][2] - 0.13)]
    matrix = similarity(random)
    scan = find_person(Source("room", capture(person, others, matrix)), height=1.8)
    whole = scan.to_scan @ matrix
    is_own = scan.gaussians.attributes["anchors"] < len(person)
    assert normalized(whole[2, :3])[2] > np.cos(np.radians(1))
    assert abs(whole[2, 3]) < 0.005
    assert np.linalg.norm(whole[2, :3]) == pytest.approx(1, abs=0.08)
    assert is_own.sum() > 0.98 * len(person)
    assert (~is_own).sum() < 0.01 * len(person)
    assert _errors(scan, joints, matrix).mean() < 0.05
    assert f"Removed {len(person) + sum(map(len, others)) - len(is_own):,} of" in scan.notes[0]


def test_two_people_side_by_side_are_refused(avatar, model):
    first, second = (_frozen(each, "relaxed", 20_000)[0] for each in (avatar, model.generate(seed=7)))
    beside = replace(second, means=second.means + np.float32([0.6, 0, 0]))
    with pytest.raises(ShellsplatError, match="pair holds more than one person"):
        find_person(Source("pair", capture(first, [beside], np.eye(4))))


@pytest.mark.parametrize("thing", ["chair", "noise", "point", "line", "few"])
def test_what_is_no_person_is_refused(thing):
    random = np.random.default_rng(0)
    spread = {"point": (0, 0, 0), "line": (1, 0, 0)}.get(thing, (1, 1, 1))
    cloud = blobs(random, random.normal(size=(3 if thing == "few" else 2000, 3)) * spread, 0.03, np.full(3, 0.4))
    with pytest.raises(ShellsplatError, match=f"found no person in {thing}"):
        find_person(Source(thing, chair(random, 0, 0, 3000) if thing == "chair" else cloud))


@pytest.mark.parametrize("height", [0, 172, float("nan")])
def test_an_impossible_height_is_refused(height):
    with pytest.raises(ShellsplatError, match=r"height must be 1 to 2\.5 metres"):
        find_person(Source("nobody"), height)


def test_the_biker_keeps_his_helmet_and_his_faint_gaussians(shared):
    source = read_source(shared / "people/scans/biker_v4.spz")
    scan = find_person(source)
    assert len(scan.gaussians) == len(source.splats)
    assert scan.gaussians.means[:, 2].max() == pytest.approx(USUAL_HEIGHT, abs=0.03)
    assert scan.keypoints["left_shoulder"].position[0] > 0.1 > -0.05 > scan.keypoints["nose"].position[1]


def test_a_rigged_character_needs_no_model(shared, monkeypatch):
    monkeypatch.delattr(landmark_models, "_run")
    source = read_source(shared / "people/characters/cryptovoxels.vrm")
    scan = find_person(source.transformed(similarity(np.random.default_rng(1))), height=1.6)
    assert len(scan.rig.skin_weights) == len(scan.gaussians)
    assert scan.gaussians.means[:, 2].max() == pytest.approx(1.6, abs=0.01)
    assert scan.rig.joints["left_wrist"][0] > 0.4


@given(st.floats(1.46, 2.09), st.sampled_from([1, 0.01, 0.001, 0.0254]))
def test_a_known_unit_is_kept_exactly(metres, unit):
    assert life_scale(metres / unit, None)[0] == unit


@given(st.integers(0, 10**6))
def test_triangulation_survives_swapped_and_wrong_views(seed):
    random = np.random.default_rng(seed)
    truth = np.array([(0.2, 0, 0), (-0.2, 0, 0), (0, 0.1, 0.6)]) + random.normal(0, 0.02, (3, 3))
    angles = np.linspace(0, np.pi, 9, endpoint=False) + 0.1
    directions = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(9)])
    seen = truth + random.normal(size=(9, 3, 1)) * directions[:, None] + random.normal(0, 0.003, (9, 3, 3))
    swap = np.array([1, 0, 2])
    seen[2:5] = seen[2:5, swap]
    seen[7] += (0, 0, 0.5)
    found = triangulate(Sightings(seen, directions, np.ones((9, 3))), truth + 0.05, 0.03, [swap])
    assert found.points == pytest.approx(truth, abs=0.012)
    assert found.shares == pytest.approx(0.86, abs=0.06)
    assert found.swapped[2:5, 0].all()


def test_a_wheel_that_is_not_the_pinned_one_is_refused_with_advice(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        wheel.writestr("mediapipe/modules/pose_detection/pose_detection.tflite", "another model")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    monkeypatch.setenv("SHELLSPLAT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(landmark_models, "INSTALLED", tmp_path)
    (tmp_path / "pose_detection.tflite").write_text("damaged")
    with pytest.raises(ShellsplatError, match=r"HASHES.*Go online"):
        landmark_models.model_path("pose_detection.tflite")
    assert not list((tmp_path / "cache/models").iterdir())
