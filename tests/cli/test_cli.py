import json
from dataclasses import replace
from itertools import islice

import av
import numpy as np
import pytest
from PIL import Image

from shellsplat.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line, *more: main([*line.split(), *map(str, more)])


def test_the_main_job(run, capsys):
    assert run("generate --seed 7 -o a.npz --truncation 0.7") == run("generate --seed 8 -o b.npz --wear suit") == 0
    assert run("redress a.npz --from b.npz --region upper -o c.npz") == 0
    assert run("edit c.npz --color dress=aa0000 --shape weight=0.5 --remove hair -o c.npz") == 0
    assert run("render c.npz -o c.png --size 96x128 --motion walk --frame 10 --device cpu") == 0
    assert run("render c.npz -o c.mp4 --size 64x64 --motion jog --detail 3000") == 0
    assert run("export c.npz -o c_###.ply --motion walk --frames 2 --credits") == run("info c.npz") == 0
    assert json.loads(capsys.readouterr().out)["outfit"]["dress"] == "suit"
    red, green, _, alpha = np.asarray(Image.open("c.png"), float)[50:60, 44:52].mean(axis=(0, 1))
    assert red > 1.5 * green < alpha
    assert len(list(av.open("c.mp4").decode(video=0))) == 22


def test_demo(run, tmp_path):
    assert run("demo") == 0
    assert {path.name for path in (tmp_path / "demo").iterdir()} == {
        "avatars.jpg",
        "redress.jpg",
        "walk.mp4",
        "demo.credits.txt",
    }
    assert np.asarray(Image.open("demo/avatars.jpg")).std() > 30


def test_doctor_says_which_renderer_and_why(run, capsys):
    assert run("doctor") == 0
    assert "because" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("render missing.npz -o a.png", "No such file"),
        ("render AVATAR -o a.gif", "ends in"),
        ("render AVATAR -o a.png --size 99999x10", "8192"),
        ("render AVATAR -o a.png --motion dance", "walk"),
        ("render AVATAR -o a.mp4 --motion walk --frames 1000000000", "100,000"),
        ("redress AVATAR --from AVATAR --region tail -o a.npz", "tail"),
        ("generate --wear siut -o a.npz", "did you mean suit"),
        ("generate --model . -o a.npz", "model.json"),
        ("crowd --count 100000000 -o a.mp4", "100,000"),
        ("crowd --size 0x0 -o a.mp4", "pixels"),
        ("bake . -o out", "at least one asset"),
        ("train . -o out", "labels.json"),
    ],
)
def test_errors_are_one_line_and_write_nothing(run, avatar_file, tmp_path, capsys, line, cause):
    assert run("", *(avatar_file if word == "AVATAR" else word for word in line.split())) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not list(tmp_path.iterdir())


def test_no_command_overwrites_a_file_of_another_kind(run, avatar_file, tmp_path, capsys):
    (tmp_path / "scene.blend").write_bytes(b"BLENDER-v405")
    np.savez(tmp_path / "motion.npz", poses=np.zeros((2, 72)))
    (tmp_path / "mesh1.ply").write_text("ply\nformat ascii 1.0\nelement vertex 0\nelement face 0\nend_header\n")
    (tmp_path / "mesh.gltf").write_text('{"asset": {"version": "2.0"}}')
    (tmp_path / "mesh01.glb").write_bytes(b"glTF")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for line in (
        "edit -o scene.blend",
        "edit -o motion.npz",
        "fit -o motion.npz",
        "render -o scene.blend",
        "export -o mesh1.ply",
        "export -o mesh.gltf",
        "export --motion walk --frames 2 -o mesh##.glb",
    ):
        assert run(line, avatar_file) == 1
        assert line.split()[-1].replace("##", "01") in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_two_outputs_of_one_name_keep_both_credits(run, model, avatar, avatar_file, tmp_path):
    donor = avatar.wear(model.piece("over_knee_boots"))
    avatar.redress(donor, "shoes").save("b.npz")
    assert run("render --size 32x32 -o shot.png", avatar_file) == run("export b.npz -o shot.ply") == 0
    _, of_picture, of_splats = (tmp_path / "shot.credits.txt").read_text("utf-8").split("\nIn shot.")
    old, new = (each.piece("shoes").credits[0]["title"] + " by " for each in (avatar, donor))
    assert [old in of_picture, new in of_picture, old in of_splats, new in of_splats] == [True, False, False, True]


@pytest.mark.parametrize(("command", "name"), [("render --size 16x16", "a_##.png"), ("export", "a_##.ply")])
def test_credits_follow_the_frames_that_exist(run, avatar_file, tmp_path, monkeypatch, command, name):
    def interrupted(items, *_):
        yield from islice(items, 2)
        raise KeyboardInterrupt

    monkeypatch.setattr("shellsplat.cli.pictures.counted", interrupted)
    line = f"{command} --motion walk --frames 5 -o {name}"
    assert run(line, avatar_file) == 130
    heading = f"In {name.replace('##', '00')} to {name.replace('##', '01')}:"
    assert heading in (tmp_path / "a.credits.txt").read_text("utf-8")
    assert run(line, avatar_file, "--no-credits") == 130
    assert not (tmp_path / "a.credits.txt").exists()


def test_an_empty_picture_is_an_error(run, avatar, tmp_path, capsys):
    pieces = [replace(piece, overrides={"fade": -piece.gaussians.opacities}) for piece in avatar.pieces]
    avatar.edited("fade", pieces, known_layers=avatar.layers).save("ghost.npz")
    assert run("render ghost.npz --size 512x512 --portrait -o a.png") == 1
    assert "would be empty" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["ghost.npz"]
