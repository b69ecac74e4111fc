from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial import KDTree

import shellsplat
from shellsplat import Camera, ShellsplatError
from shellsplat.crowd import shots
from shellsplat.crowd.defaults import MOTION_WEIGHTS
from shellsplat.crowd.detail import Thresholds
from shellsplat.crowd.drawing import in_view
from shellsplat.rendering.measures import psnr
from shellsplat.rendering.renderers import cpu, torch_skinning

_SQUARE = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]), [(0, 1, 2), (0, 2, 3)]
_TURN = np.linspace(0, 5, 60)
_GROUNDS = {
    "grid": None,
    "slope": shellsplat.Surface(_SQUARE[0] * 40 + _SQUARE[0][:, :1] * (0, 0, 8), _SQUARE[1]),
    "spiral": shellsplat.Path(
        np.column_stack([(8 + 2 * _TURN) * np.cos(_TURN), (8 + 2 * _TURN) * np.sin(_TURN), _TURN])
    ),
}


@pytest.fixture(scope="module")
def crowd():
    return shellsplat.make_crowd(60, templates=12)


@given(
    st.integers(1, 250),
    st.integers(0, 1000),
    st.floats(0.8, 2),
    st.sampled_from(list(_GROUNDS)),
    st.sampled_from([MOTION_WEIGHTS, {"walk": 1}, {"idle": 1}]),
)
def test_people_stand_on_the_ground_and_never_meet(count, seed, spacing, ground, motions):
    people = shellsplat.make_crowd(count, seed, spacing=spacing, templates=1, motions=motions, ground=_GROUNDS[ground])
    assert len(people) == count
    for seconds in (0, 1.7, 300):
        points = people.state_at(seconds)[0]
        assert not KDTree(points[:, :2]).query_pairs(0.6)
        assert ground == "spiral" or np.allclose(points[:, 2], points[:, 0] * 0.2 * (ground == "slope"), atol=1e-3)


def test_the_mix_of_motions_is_kept():
    people = shellsplat.make_crowd(2000, templates=1)
    assert np.bincount(people.places.motions) / 2000 == pytest.approx([0.6, 0.3, 0.05, 0.05], abs=0.03)


def test_neighbours_are_not_clones(crowd):
    points, members = crowd.state_at(0)[0], crowd.members
    nearest = KDTree(points).query(points, k=2)[1][:, 1]
    assert not ((members.heads == members.heads[nearest]) & (members.outfits == members.outfits[nearest])).any()
    assert (members.heads != members.outfits).any()
    assert len({tint.tobytes() for tint in members.tints}) > 55


def test_walkers_keep_their_feet_planted(crowd):
    slides = []
    for person in np.flatnonzero(crowd.places.motions == 0)[:8]:
        skeleton = crowd.templates[crowd.members.outfits[person]].skeleton
        poses = (skeleton.transforms(crowd.pose(person, frame / 30)) for frame in range(40))
        toes = np.array([pose.apply(skeleton.joints)[skeleton.names.index("left_foot")] for pose in poses])
        down = toes[:, 2] < toes[:, 2].min() + 0.003
        turns = np.abs(np.diff(np.unwrap(crowd.state_at(np.arange(40) / 30, person)[1])))
        slides += list(np.column_stack([np.linalg.norm(np.diff(toes, axis=0), axis=1), turns])[down[1:] & down[:-1]])
    distances, turns = np.transpose(slides)
    assert np.median(distances[turns < 0.01]) < 0.002  # a walker covers 0.037 in a frame
    assert distances.max() < 0.04  # in a U-turn, the foot pivots with the body


def test_levels_and_culling_keep_the_picture(crowd):
    camera = Camera.look_at((0, -22, 7), (4, 0, 0), (240, 240), 14)
    scene = in_view(crowd, 1, camera, 1, Thresholds(), False)
    assert 0 < sum(len(each.tables) for each in scene) < 2 * 0.8 * len(crowd)
    wide = Camera(camera.view, (720, 720), camera.focal, (360, 360))
    full = shellsplat.render_crowd(crowd, 1, camera=wide, quality=100, shadows=False).rgba[240:480, 240:480]
    assert psnr(cpu.draw(scene, camera).rgba, full) > 30


def test_the_gpu_paths_poser_draws_the_same_crowd(crowd):
    camera = crowd.camera((160, 90))
    scene = in_view(crowd, 2, camera, 1, Thresholds(), True)
    gaussians = shellsplat.Gaussians(*(column.numpy() for column in torch_skinning.posed(scene, "cpu")))
    assert psnr(cpu.rasterize(gaussians, camera).rgba, cpu.draw(scene, camera).rgba) > 50


@pytest.mark.parametrize("motion", range(len(MOTION_WEIGHTS)), ids=list(MOTION_WEIGHTS))
def test_a_promoted_member_looks_as_they_did(crowd, motion):
    rows = np.flatnonzero(crowd.members.heads != crowd.members.outfits)[[motion]]
    places = replace(crowd.places[rows], motions=np.array([motion]))
    alone = replace(crowd, places=places, members=crowd.members[rows])
    camera = alone.camera((200, 200))
    shrunk = Camera(camera.view / (1, 1, 1, alone.members.sizes[0]), camera.size, camera.focal, camera.center)
    # Fingers stay relaxed in a crowd.
    promoted = shellsplat.render(alone.avatar(0), alone.pose(0, 0) | shellsplat.HAND_POSES["relaxed"], camera=shrunk)
    assert psnr(promoted, shellsplat.render_crowd(alone, camera=camera, quality=100, shadows=False).rgba) > 30


def test_a_sequence_resumes_but_redraws_what_was_overwritten(crowd, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(shots, "render_crowd", lambda *a, **k: drawn.append(a[1]) or shellsplat.render_crowd(*a, **k))
    cut = shellsplat.write_crowd(tmp_path / "f##.png", crowd, range(4), 1, (64, 48))
    [next(cut) for _ in range(3)]
    cut.close()
    assert "In f00.png to f02.png:" in (tmp_path / "f.credits.txt").read_text("utf-8")
    shellsplat.write_image(tmp_path / "f01.png", np.ones((48, 64, 4)))
    list(shellsplat.write_crowd(tmp_path / "f##.png", crowd, range(4), 1, (64, 48)))
    assert drawn == [0, 1, 2, 1, 3]


def test_no_crowd_resumes_from_the_frames_of_another(crowd, tmp_path):
    def write(people, folder):
        return shellsplat.write_crowd(tmp_path / folder / "f##.png", people, range(3), 1, camera=crowd.camera((64, 48)))

    def frames(folder):
        return [path.read_bytes() for path in sorted((tmp_path / folder).glob("*.png"))]

    def cut_short(people):
        cut = write(people, "mixed")
        next(cut), next(cut)
        cut.close()

    list(write(crowd, "whole"))
    faster = replace(crowd, motions=[replace(motion, fps=1.3 * motion.fps) for motion in crowd.motions])
    for jobs in ([faster], [crowd, faster]):
        for people in jobs:
            cut_short(people)
        assert frames("mixed") != frames("whole")
        list(write(crowd, "mixed"))
        assert frames("mixed") == frames("whole")


@pytest.mark.parametrize("name", ["a.mp4", "a##.png"])
def test_a_shot_that_shows_nobody_is_refused(crowd, tmp_path, name):
    away = Camera.look_at((0, -500, 1), (0, -600, 1), (32, 32))
    with pytest.raises(ShellsplatError, match="would be empty"):
        list(shellsplat.write_crowd(tmp_path / name, crowd, range(2), camera=away))
    assert not list(tmp_path.iterdir())


def test_frame_ranges_from_separate_runs_match(tmp_path):
    for folder, frames in (("whole", range(4)), ("part", range(3, 5))):
        list(
            shellsplat.write_crowd(
                tmp_path / folder / "f##.png", shellsplat.make_crowd(9, 4, templates=2), frames, size=(96, 64)
            )
        )
    assert np.array_equal(*(Image.open(tmp_path / folder / "f03.png") for folder in ("whole", "part")))
    assert sorted(path.name for path in (tmp_path / "part").iterdir()) == ["f.credits.txt", "f03.png", "f04.png"]


def test_a_video_resumes_unless_the_settings_changed(crowd, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(shots, "_PART", 4)
    monkeypatch.setattr(shots, "render_crowd", lambda *a, **k: drawn.append(a[1]) or shellsplat.render_crowd(*a, **k))
    cut = shellsplat.write_crowd(tmp_path / "a.mp4", crowd, range(10), size=(64, 48))
    [next(cut) for _ in range(6)]
    cut.close()
    for options, count in (({"quality": 2}, 10), ({}, 6)):
        drawn.clear()
        list(shellsplat.write_crowd(tmp_path / "a.mp4", crowd, range(10), size=(64, 48), **options))
        assert len(drawn) == count
    assert [round(30 * frame.time) for frame in av.open(str(tmp_path / "a.mp4")).decode(video=0)] == list(range(10))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.credits.txt", "a.mp4"]


def test_thresholds_load_and_steer_the_levels(tmp_path):
    Thresholds(((3000, 400.0),)).save(tmp_path / "t.json", "a test")
    assert Thresholds.load(tmp_path / "t.json").levels(np.array([390.0, 410.0])).tolist() == [5, 4]
    (tmp_path / "t.json").write_text('{"format_version": 1, "pixels": {"3000": -1}}')
    with pytest.raises(ShellsplatError, match="positive"):
        Thresholds.load(tmp_path / "t.json")
    (tmp_path / "t.json").write_text('{"format_version": 1, "pixels": {"3000": NaN}}')
    with pytest.raises(ShellsplatError, match="positive"):
        Thresholds.load(tmp_path / "t.json")
