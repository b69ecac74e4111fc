import numpy as np
import pytest

from shellsplat import ShellsplatError
from shellsplat.core.files import library_errors, parse_json, read_json, reading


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


def _unpack():
    _first, _second = np.ones(3)


@pytest.mark.parametrize(
    "mistake",
    [lambda: {}["typo"], lambda: np.ones(3) + np.ones(4), lambda: np.ones(3) @ np.ones(4), _unpack],
)
def test_our_missing_keys_and_mismatched_shapes_are_bugs(mistake):
    with pytest.raises((KeyError, ValueError)) as caught, reading("a.npz", "an avatar"):
        mistake()
    assert not isinstance(caught.value, ShellsplatError)
    with pytest.raises(ShellsplatError), reading("a.npz", "an avatar"), library_errors():
        mistake()


def test_a_key_that_the_file_lacks_is_named():
    with pytest.raises(ShellsplatError, match="it has no pose"), reading("a.json", "labels"):
        parse_json(b'{"first": {}}')["first"]["pose"]


def test_a_whole_number_may_have_a_decimal_point(tmp_path):
    (tmp_path / "a.json").write_text('{"format_version": 1.0, "count": 2e3}')
    assert read_json(tmp_path / "a.json", dict[str, int]) == {"format_version": 1, "count": 2000}
