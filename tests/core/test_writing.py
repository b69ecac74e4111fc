import pytest

from shellsplat import ShellsplatError
from shellsplat.core.writing import writing


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.txt").write_text("earlier")
    with pytest.raises(ShellsplatError, match="No space"), writing(tmp_path / "a.txt") as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
