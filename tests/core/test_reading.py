import pytest

from shellsplat import ShellsplatError
from shellsplat.core.files import library_errors, read_json, reading


@pytest.mark.parametrize("bug", [TypeError, IndexError, AttributeError, RuntimeError, ZeroDivisionError, SyntaxError])
def test_a_bug_is_not_blamed_on_the_file(bug):
    with pytest.raises(bug), reading("a.npz", "an avatar"):
        raise bug("ours")
    with (
        pytest.raises(ShellsplatError, match=r"a\.npz as an avatar: theirs"),
        reading("a.npz", "an avatar"),
        library_errors(),
    ):
        raise bug("theirs")


def test_a_whole_number_may_have_a_decimal_point(tmp_path):
    (tmp_path / "a.json").write_text('{"format_version": 1.0, "count": 2e3}')
    assert read_json(tmp_path / "a.json", dict[str, int]) == {"format_version": 1, "count": 2000}
