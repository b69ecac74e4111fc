"""Kills and full disks. SHELLSPLAT_TEST_KILLS sets how often each job is killed."""

import random
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from killing import KILLS, doomed, needs_proc, temporaries
from shellsplat.cli import main

resource = pytest.importorskip("resource")

# Each command, and the files that it replaces.
JOBS = {
    "generate --seed 1 -o a.npz": ["a.npz"],
    "export AVATAR --motion walk --frames 6 -o a##.ply": ["a00.ply", "a03.ply"],
    "render AVATAR --motion walk --size 256x256 -o a.mp4": ["a.mp4"],
    "crowd --count 20 --templates 1 --frames 12 --size 320x180 -o a##.png": ["a00.png", "a05.png"],
    "train PICTURES --size 16x32 --batch 4 --gaussians 1200 --images 40 -o model": [],
}
# Imports come first and checkpoints at every step, so that the random moments fall on work.
_RUNNER = """
import sys, shellsplat.cli
if sys.argv[1] in ("generate", "train"):
    import shellsplat.wardrobe.model_file, shellsplat.gsm.training.run as run
    run._SAVE_EVERY = 0
import shellsplat.cli.crowds, shellsplat.cli.pictures
print(flush=True)
sys.exit(shellsplat.cli.main(sys.argv[1:]))
"""


@pytest.fixture
def words(avatar_file, pictures):
    return lambda line: [str({"AVATAR": avatar_file, "PICTURES": pictures}.get(word, word)) for word in line.split()]


def _results(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*.*")
        if path.is_file() and "training" not in path.parts
    }


def _earlier(folder, names):
    folder.mkdir()
    for name in names:
        (folder / name).write_text("earlier")


def _check_credits_so_far(left, finished):
    """Takes a sequence's credits out of `left`. They are the finished ones, for all the frames that were written."""
    name = Path("a.credits.txt")
    listed = left.pop(name, b"")
    written = sorted(str(frame).encode() for frame, content in left.items() if content != b"earlier")
    if listed or written:
        heading = re.compile(rb"In a00\.\w+(?: to (.+))?:")
        assert heading.sub(b"", listed) == heading.sub(b"", finished[name])
        assert len(written) <= 1 or written[-1] <= heading.search(listed)[1]


@needs_proc
@pytest.mark.parametrize("line", JOBS, ids=lambda line: line.split()[0])
def test_a_kill_leaves_each_file_as_it_was_or_finished(line, words, tmp_path, monkeypatch):
    command, moments = [sys.executable, "-c", _RUNNER, *words(line)], random.Random(line)
    _earlier(tmp_path / "whole", [])
    with subprocess.Popen(command, cwd=tmp_path / "whole", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        start = time.monotonic()
        process.stdout.read()
    seconds, finished = time.monotonic() - start, _results(tmp_path / "whole")
    assert process.returncode == 0
    for kill in range(KILLS):
        _earlier(folder := tmp_path / str(kill), JOBS[line])
        with doomed(command, folder, cwd=folder, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            time.sleep(moments.uniform(0, 0.9 * seconds))
        left = _results(folder)
        assert set(JOBS[line]) <= set(map(str, left))
        if "#" in line:
            _check_credits_so_far(left, finished)
        assert all(content in (b"earlier", finished[name]) for name, content in left.items())
        if line.startswith(("crowd", "train")):  # which resume
            monkeypatch.chdir(folder)
            assert main(words(line)) == 0
            assert _results(folder) == finished
            assert not list(folder.glob(".*"))


@pytest.mark.parametrize(
    "line",
    [
        "generate -o a.npz",
        *(f"export AVATAR -o a.{suffix}" for suffix in ("ply", "spz", "glb")),
        *(f"render AVATAR -o a.{suffix}" for suffix in ("png", "jpg", "webp", "exr")),
        "render AVATAR --motion walk -o a.mp4",
        "train PICTURES --size 16x32 --batch 4 --gaussians 1200 --images 8 -o model",
    ],
)
def test_a_full_disk_is_reported_and_leaves_the_earlier_file(line, words, tmp_path, monkeypatch, capsys):
    """A limit on the size of files makes writes fail part-way, as a full disk does."""
    monkeypatch.chdir(tmp_path)
    assert main(words(line.replace("--images 8", "--images 4"))) == 0
    before, limits = _results(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        status = main(words(line))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith("shellsplat: cannot write")
    assert (_results(tmp_path), temporaries(tmp_path)) == (before, [])
