import pytest

from shellsplat.core.sequences import numbered


@pytest.mark.parametrize(
    ("name", "in_a_sequence", "always"),
    [
        ("a_###.png", "a_012.png", "a_012.png"),
        ("a_###_take#1.png", "a_012_take#1.png", "a_012_take#1.png"),
        ("#a#.png", "#a#.png", "#a12.png"),
        ("a.png", "a.png", "a0012.png"),
    ],
)
def test_frames_are_numbered_in_the_name_alone(name, in_a_sequence, always, tmp_path):
    folder = tmp_path / "####"
    assert numbered(folder / name, 12) == folder / in_a_sequence
    assert numbered(folder / name, 12, always=True) == folder / always
