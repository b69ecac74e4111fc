import os
import stat
import sys
from pathlib import Path

import pytest

from shellsplat import ShellsplatError
from shellsplat.core.writing import check_writable, write_bytes, writing


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.txt").write_text("earlier")
    with pytest.raises(ShellsplatError, match="No space"), writing(tmp_path / "a.txt") as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_file_keeps_its_permissions_and_is_private_meanwhile(tmp_path, mode):
    (tmp_path / "a").touch()
    (tmp_path / "a").chmod(mode)
    with writing(tmp_path / "a") as partial:
        partial.write_text("later")
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == mode


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pipes in folders")
def test_only_regular_files_are_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in ((tmp_path / "pipe", "not a regular file"), (tmp_path, "a folder")):
        with pytest.raises(ShellsplatError, match=cause):
            write_bytes(path, b"later")
    assert (tmp_path / "pipe").is_fifo()


def _refuse(monkeypatch, method, times):
    """As Windows does while a player holds the file."""
    original = getattr(Path, method)
    refusals = iter(range(times))

    def refusing(*arguments):
        if next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return original(*arguments)

    monkeypatch.setattr(Path, method, refusing)
    monkeypatch.setattr("time.sleep", lambda _: None)


def test_a_file_that_is_held_briefly_is_replaced(tmp_path, monkeypatch):
    _refuse(monkeypatch, "replace", 3)
    write_bytes(tmp_path / "a.mp4", b"later")
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"]


def test_a_result_is_kept_beside_a_file_that_stays_held(tmp_path, monkeypatch):
    for name in ("a.mp4", "a (2).mp4"):
        (tmp_path / name).write_text("earlier")
    _refuse(monkeypatch, "replace", 100)
    with pytest.raises(ShellsplatError, match=r"another program. The result is in a \(3\).mp4"):
        write_bytes(tmp_path / "a.mp4", b"later")
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == {"a.mp4": "earlier", "a (2).mp4": "earlier", "a (3).mp4": "later"}
    _refuse(monkeypatch, "open", 1)
    with pytest.raises(ShellsplatError, match="open in another program"):
        check_writable(tmp_path / "a.mp4")
