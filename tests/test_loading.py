import shutil

import pytest

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.loading import DEFAULT_MODEL


@pytest.mark.parametrize("name", ["model.json", "body.safetensors", "wardrobe.safetensors"])
def test_a_cut_model_file_is_named(tmp_path, name):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:5000])
    with pytest.raises(ShellsplatError, match=name):
        shellsplat.load_model(folder)
