"""The wardrobe model of format 3 in tests/data must open in every later release. Never regenerate it.

To stay small, it holds one Gaussian in 40 of six items, and borrows the body of the version 1 model.
"""

import shutil

import numpy as np

import shellsplat
from conftest import ROOT

DATA = ROOT / "tests" / "data"


def test_a_format_3_model_gives_the_gaussians_that_it_did(tmp_path):
    folder = shutil.copytree(DATA / "version3" / "model", tmp_path / "model")
    shutil.copy(DATA / "version1" / "model" / "body.safetensors", folder)
    model = shellsplat.load_model(folder)
    wanted = np.load(DATA / "version3" / "model.npz")
    assert {key.partition("/")[0] for key in wanted} == model.items.keys()
    for key, column in wanted.items():
        item, name = key.split("/")
        found = model.piece(item).gaussians.columns()[name][::10]
        assert np.isclose(found, column, rtol=0, atol=1e-6).mean() > 0.99, key  # a tie may round the other way
    assert model.generate(1).outfit["top"] == "bodice"
