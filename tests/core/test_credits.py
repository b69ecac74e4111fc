import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from shellsplat.core.credits import write_credits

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
