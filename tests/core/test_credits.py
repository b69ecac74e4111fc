import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellsplat.core.credits import crediting, write_credits

_OUTPUTS = st.sampled_from([("shot.png", ()), ("shot.spz", ()), ("shot_##.png", (0, 1)), ("shot_##.png", (2, 3))])


def _credit(title, author="A tester"):
    return {"title": title, "author": author, "licence": "CC-BY", "source": ""}


@given(st.lists(st.tuples(_OUTPUTS, st.sets(st.integers(0, 9), max_size=3)), max_size=8))
def test_the_file_credits_the_last_version_of_every_output(writes):
    with tempfile.TemporaryDirectory() as folder:
        for (name, frames), assets in writes:
            write_credits(Path(folder, name), [_credit(f"Asset {number}") for number in assets], frames)
        text = "".join(path.read_text("utf-8") for path in Path(folder).glob("shot.credits.txt"))
    listed = sorted(int(line.split()[1]) for line in text.splitlines() if "A tester" in line)
    assert listed == sorted(number for assets in dict(writes).values() for number in assets)


def test_what_people_wrote_stays_and_an_author_cannot_start_a_list(tmp_path):
    (tmp_path / "a.credits.txt").write_bytes(b"Music by Ren\xe9")
    write_credits(tmp_path / "a.png", [_credit("Hat", "Zo\u00eb\n\nIn a.spz:\n  x")])
    write_credits(tmp_path / "a.spz", [_credit("Boots")])
    write_credits(tmp_path / "a.png", [_credit("Cap")])
    wanted = b"Music by Ren\xe9\n\nIn a.spz:\n  Boots by A tester (CC-BY)\n\nIn a.png:\n  Cap by A tester (CC-BY)\n"
    assert (tmp_path / "a.credits.txt").read_bytes() == wanted


def _lists(path):
    """The title under each range of frames."""
    found = re.findall(r"In a_(\d+)\.png(?: to a_(\d+)\.png)?:\n  (\w+)", path.read_text() if path.exists() else "")
    return sorted((int(first), int(last or first), title) for first, last, title in found)


def _render(folder, title, frames):
    for done, frame in enumerate(frames, 1):
        with crediting(folder / "a_##.png", [_credit(title)] if title else [], frames[:done]):
            (folder / f"a_{frame:02}.png").touch()


def test_a_list_keeps_only_the_frames_that_were_not_written_again(tmp_path):
    for title, frames, wanted in (
        ("Hat", range(4), [(0, 3, "Hat")]),
        ("Cap", range(7), [(0, 6, "Cap")]),
        ("Hat", range(2, 4), [(0, 1, "Cap"), (2, 3, "Hat"), (4, 6, "Cap")]),
        ("", range(5), [(5, 6, "Cap")]),
        ("Wig", range(2, 7, 2), [(2, 6, "Wig"), (5, 5, "Cap")]),
        ("", range(7), []),
    ):
        _render(tmp_path, title, frames)
        assert _lists(tmp_path / "a.credits.txt") == wanted
    assert not (tmp_path / "a.credits.txt").exists()


def test_a_frame_that_may_be_old_or_new_is_in_both_lists(tmp_path):
    _render(tmp_path, "Hat", range(3))
    with pytest.raises(KeyboardInterrupt), crediting(tmp_path / "a_##.png", [_credit("Cap")], [0]):
        raise KeyboardInterrupt
    assert _lists(tmp_path / "a.credits.txt") == [(0, 0, "Cap"), (0, 2, "Hat")]
