import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shellsplat
from shellsplat import ShellsplatError


def test_an_avatar_file_holds_the_whole_avatar(model, avatar, avatar_file, walk):
    loaded, donor = shellsplat.load_avatar(avatar_file), model.generate(2)
    assert (loaded.origin, loaded.outfit, loaded.credits) == (avatar.origin, avatar.outfit, avatar.credits)
    assert np.array_equal(shellsplat.render(loaded, walk[4], (64, 64)), shellsplat.render(avatar, walk[4], (64, 64)))
    assert np.array_equal(loaded.redress(donor).posed().means, avatar.redress(donor).posed().means)


@pytest.mark.parametrize("seed", range(3))
def test_an_avatar_file_is_under_10_mb_even_when_cut(model, avatar, seed, tmp_path):
    model.generate(seed).redress(avatar, "arms").save(tmp_path / "a.npz")
    assert (tmp_path / "a.npz").stat().st_size < 10e6


@given(st.data())
def test_a_damaged_avatar_is_drawn_or_refused(avatar_file, tmp_path, data):
    arrays = dict(np.load(avatar_file))
    name = data.draw(st.sampled_from(sorted(arrays)))
    damages = [
        lambda a: a.ravel()[: a.size // 2],
        lambda a: a * np.nan,
        lambda a: a.astype(int) + 10**6,
        lambda a: -1 - a.astype(int),
        lambda a: np.array("text"),
    ]
    arrays[name] = data.draw(st.sampled_from(damages))(arrays[name])
    np.savez(tmp_path / "a.npz", **arrays)
    try:
        loaded = shellsplat.load_avatar(tmp_path / "a.npz")
    except ShellsplatError as error:
        assert "a.npz" in str(error)
    else:
        assert np.isfinite(shellsplat.render(loaded.without("hat"), shellsplat.POSES["relaxed"], (16, 16))).all()


@pytest.mark.parametrize("size", [0, 10, 100_000])
def test_a_cut_avatar_file_is_refused(avatar_file, tmp_path, size):
    (tmp_path / "a.npz").write_bytes(avatar_file.read_bytes()[:size])
    with pytest.raises(ShellsplatError, match="as an avatar"):
        shellsplat.load_avatar(tmp_path / "a.npz")


def test_newer_versions_and_pickles_are_refused(tmp_path):
    np.savez(tmp_path / "new.npz", format_version=99)
    np.savez(tmp_path / "pickle.npz", format_version=1, description=np.array([{}], object))
    (tmp_path / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(ShellsplatError, match="update Shellsplat"):
        shellsplat.load_avatar(tmp_path / "new.npz")
    with pytest.raises(ShellsplatError, match="update Shellsplat"):
        shellsplat.load_model(tmp_path)
    with pytest.raises(ShellsplatError, match="allow_pickle"):
        shellsplat.load_avatar(tmp_path / "pickle.npz")
