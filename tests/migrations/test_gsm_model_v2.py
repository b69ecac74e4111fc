"""GSM models and fits of each released version, which every later release must open. Never regenerate them."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import shellsplat
from conftest import ROOT
from shellsplat.body.skinning import skin
from shellsplat.gsm.blank import blank_model
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.model_file import write_gsm_model
from shellsplat.gsm.training.config import PRESETS
from shellsplat.rendering.measures import psnr

DATA = ROOT / "tests" / "data"
FOLDERS = sorted(DATA.glob("version*/whole"))
POSE = shellsplat.Pose.from_degrees(left_elbow=(0, 0, -90))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.parent.name)
def test_a_whole_person_model_generates_as_it_did(folder):
    """The stored Gaussians were skinned directly, which differs widely from following so coarse a mesh."""
    model = shellsplat.load_model(folder)
    avatar = model.generate(1, shape={"beta0": 1})
    weights = avatar.body.proxy.skin_weights_at(model.anchors.triangles, model.anchors.barys)
    skinned = skin(avatar.posed(), weights, avatar.skeleton.transforms(POSE))
    for name, wanted in np.load(folder.with_suffix(".npz")).items():
        column = getattr(skinned, name)
        if name == "quats":
            column = column * np.sign((column * wanted).sum(axis=1, keepdims=True))
        assert np.allclose(column, wanted, atol=1e-5), name
    assert not avatar.skeleton.helpers


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.parent.name)
def test_it_is_the_same_model_once_written_again(folder, tmp_path):
    old = shellsplat.load_model(folder)
    write_gsm_model(tmp_path, old)
    before, after = (model.generate(2, shape={"beta1": -1}) for model in (old, shellsplat.load_model(tmp_path)))
    assert (after.credits, after.antialiased) == (before.credits, before.antialiased)
    for name, column in before.posed(POSE).columns().items():
        assert np.array_equal(after.posed(POSE).columns()[name], column)


def test_a_model_with_shells_on_the_default_body_moves_to_its_proxy_mesh(avatar, tmp_path):
    """Version 2 stored such a model as SMPL's are still stored."""
    torch.manual_seed(0)
    config = replace(PRESETS["small"].backbone, shells=3)
    body = replace(default_body().linear, kind="smpl")
    on_shells = blank_model(body, default_body().face_uvs, config, 6000, "triangles", 0.02)
    write_gsm_model(tmp_path, on_shells)
    description = json.loads((DATA / "version2" / "whole" / "model.json").read_bytes())
    (tmp_path / "model.json").write_text(json.dumps(description | {"anchoring": "triangles", "network": vars(config)}))
    before, after = (model.generate(1, shape={"beta0": 1}) for model in (on_shells, shellsplat.load_model(tmp_path)))
    assert after.body.proxy.parts == avatar.body.proxy.parts
    assert np.median(np.linalg.norm(before.posed(POSE).means - after.posed(POSE).means, axis=1)) < 5e-4
    assert psnr(*(shellsplat.render(each, POSE, (128, 128)) for each in (before, after))) > 40


def test_a_fit_keeps_its_picture_and_takes_default_garments(model):
    fit = shellsplat.load_avatar(DATA / "version1" / "fit.npz")
    camera = shellsplat.Camera.look_at((1, -4, 1), (0, 0, 0.9), (96, 128))
    picture = shellsplat.render(fit, shellsplat.POSES["relaxed"], camera=camera)
    assert psnr(picture, np.asarray(Image.open(DATA / "version1" / "fit.png")) / 255) > 35
    dressed = fit.wear(model.piece("long_cardigan"))
    assert psnr(picture, shellsplat.render(dressed, shellsplat.POSES["relaxed"], camera=camera)) < 25
