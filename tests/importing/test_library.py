import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from garment_meshes import lathed, write_obj
from shellsplat import Library, Pose, ShellsplatError, load_avatar
from shellsplat.avatar.dye import Dye
from shellsplat.cli import main
from shellsplat.core.archives import write_archive


@pytest.fixture(scope="module")
def cap(model):
    return replace(model.piece("cap"), dye=Dye("#ff0000"))


def test_a_piece_comes_back_whole_with_a_thumbnail(cap, tmp_path):
    halved = replace(cap, overrides={"cut": np.arange(len(cap.gaussians)) % 2}, inactive=True)
    item = Library(tmp_path).add(halved)
    loaded = Library(tmp_path).load("CAP")
    assert (loaded.name, loaded.slot, loaded.dye, loaded.credits) == (cap.name, "hat", cap.dye, cap.credits)
    assert loaded.present.all()
    assert not loaded.inactive
    assert all(
        np.array_equal(column, cap.gaussians.columns()[name]) for name, column in loaded.gaussians.columns().items()
    )
    pixels = np.asarray(Image.open(item.thumbnail))
    red, green, _, _ = np.median(pixels[pixels[..., 3] > 128], axis=0)
    assert red > 3 * green
    assert 0.2 < (pixels[..., 3] > 128).mean() < 0.8


@settings(max_examples=4)
@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=100))
@example("../../a")
@example("C:\\con.txt")
def test_any_name_stays_inside_the_folder(cap, name):
    with tempfile.TemporaryDirectory() as root:
        library = Library(Path(root, "a", "b"))
        item = library.add(cap, name)
        assert {path for path in Path(root).rglob("*") if path.is_file()} == {item.path, item.thumbnail}
        assert item.path.name.isascii()
        assert [each.name for each in library.items()] == [name]
        library.remove(name)
        assert not list(library.folder.iterdir())


def test_nothing_is_replaced_unasked(cap, model, tmp_path):
    library = Library(tmp_path)
    library.add(cap, "Café 1")
    library.add(cap, "Café/1")
    with pytest.raises(ShellsplatError, match="already has 'Café 1'"):
        library.add(cap, "CAFE\u0301 1")
    library.add(model.piece("sunglasses"), "café 1", replace=True)
    assert [item[:2] for item in library.items()] == [("café 1", "glasses"), ("Café/1", "hat")]
    for name in (" ", "a\nb", "\ud800", "a" * 101):
        with pytest.raises(ShellsplatError, match="one line"):
            library.add(cap, name)


def test_damaged_and_newer_files_neither_hide_others_nor_are_lost(cap, tmp_path):
    library = Library(tmp_path)
    short, newer, _ = (library.add(cap, name).path for name in ("short", "newer", "sound"))
    short.write_bytes(short.read_bytes()[:1000])
    write_archive(newer, {"piece_version": np.array(99)})
    assert [item.name for item in library.items()] == ["sound"]
    assert len(library.problems()) == 2
    with pytest.raises(ShellsplatError, match="update Shellsplat"):
        library.load("newer")
    assert library.add(cap, "newer").path != newer


def test_commands_bake_print_keep_and_wear(avatar, avatar_file, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHELLSPLAT_LIBRARY", "library")
    crown = avatar.dressed.vertices(Pose())[:, 2].max()
    write_obj(tmp_path / "fez.obj", *lathed([(crown + 0.03, 0.07, 0.1), (crown - 0.04, 0.09, 0.13)]))
    Image.new("RGB", (4, 4), "red").save("red.jpg")
    assert main(["garment", "fez.obj", "--slot", "hat", "--on", str(avatar_file), "-o", "a.npz"]) == 0
    assert main(["print", "a.npz", "red.jpg", "--slot", "hat", "--width", "0.02", "-o", "a.npz"]) == 0
    assert main(["library", "add", "a.npz", "--slot", "hat"]) == 1
    assert main(["library", "add", "a.npz", "--slot", "hat", "--name", "cap"]) == main(["items"]) == 0
    assert capsys.readouterr().out.endswith("library  hat      library:cap\nlibrary  hat      fez\n")
    for name, is_printed in (("fez", False), ("cap", False), ("library:cap", True)):
        assert main(["edit", "a.npz", "--wear", name, "-o", "b.npz"]) == 0
        assert ("ink" in load_avatar("b.npz").piece("hat").overrides) == is_printed
    assert main(["unprint", "b.npz", "-o", "b.npz"]) == main(["library", "remove", "library:cap"]) == 0
    assert not load_avatar("b.npz").piece("hat").overrides
    assert [item.name for item in Library().items()] == ["fez"]
