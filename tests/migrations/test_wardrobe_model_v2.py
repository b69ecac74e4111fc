"""The wardrobe model of format 1 in tests/data must open in every later release. Never regenerate it."""

import json
import shutil

import numpy as np
import pytest

import shellsplat
from conftest import ROOT
from shellsplat.rendering.measures import psnr
from shellsplat.wardrobe.model_file import write_wardrobe_model

STORED = ROOT / "tests" / "data" / "version1"
OLD_NAMES = {"colors": "albedo", "shades": "occlusion"}


@pytest.fixture(scope="module", params=[1, 2])
def old_model(request, tmp_path_factory):
    """Format 2 changed only other kinds of model."""
    folder = shutil.copytree(STORED / "model", tmp_path_factory.mktemp("stored") / "model")
    description = json.loads((folder / "model.json").read_bytes()) | {"format_version": request.param}
    (folder / "model.json").write_text(json.dumps(description))
    return shellsplat.load_model(folder)


def test_its_network_gives_the_gaussians_that_it_did(old_model):
    wanted = dict(np.load(STORED / "model.npz"))
    columns = old_model.wardrobe.gaussians({str(wanted.pop("name")): 1.0}).columns()
    for name, column in wanted.items():
        assert np.allclose(columns[OLD_NAMES.get(name, name)][::200], column, rtol=2e-3, atol=1e-5), name


def test_its_avatars_swap_clothes_with_the_default_models(old_model, avatar):
    old = old_model.generate(1)
    assert len(old.posed()) > 50_000
    assert old.redress(avatar, "shoes").outfit["shoes"] == avatar.outfit["shoes"]
    assert avatar.redress(old, "shoes").outfit["shoes"] == old.outfit["shoes"]


def test_it_is_written_in_the_current_format(tmp_path):
    old_model = shellsplat.load_model(STORED / "model")
    write_wardrobe_model(tmp_path, old_model)
    pictures = (shellsplat.render(each.generate(1)) for each in (old_model, shellsplat.load_model(tmp_path)))
    assert psnr(*pictures) > 40
