"""Fits, and other avatars with a clothed skin on the default body."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import shellsplat
from shellsplat.cli import main
from shellsplat.gsm.dataset_rendering import write_dataset
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.model_file import write_gsm_model
from shellsplat.gsm.training.config import PRESETS
from shellsplat.gsm.training.run import new_model
from shellsplat.rendering.measures import psnr

CAMERA = shellsplat.Camera.look_at((0, -4, 1), (0, 0, 0.9), (64, 128))
TRUNK = slice(42, 54), slice(27, 37)  # rows and columns of its picture
REGIONS = ("upper", "lower", "shoes", "outfit", "head", "body", "torso", "arms", "legs", "feet")


def _picture(avatar):
    return shellsplat.render(avatar, shellsplat.POSES["relaxed"], camera=CAMERA)


@pytest.fixture(scope="module")
def blank():
    torch.manual_seed(0)
    return new_model(PRESETS["small"])


@pytest.fixture(scope="module")
def one_person(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    write_dataset(folder, [model.generate(3)], 2, (32, 64))
    return folder


@pytest.fixture(scope="module")
def fit(one_person):
    return shellsplat.fit(dataset=one_person, steps=60)


def test_a_fit_from_nothing_matches_its_pictures(fit):
    assert fit.decibels > 26
    assert any(credit["licence"] for credit in fit.avatar.credits)


def test_a_fit_from_a_model_matches_its_pictures(one_person, blank, tmp_path, capsys):
    write_gsm_model(tmp_path, blank)
    assert main(["fit", str(one_person), "-o", str(tmp_path / "a.npz"), "--steps", "60", "--model", str(tmp_path)]) == 0
    assert float(capsys.readouterr().out.split(" dB")[0].split()[-1]) > 26
    assert shellsplat.render(shellsplat.load_avatar(tmp_path / "a.npz"), size=(64, 64))[..., 3].mean() > 0.05


def test_a_build_is_found_from_the_masks_when_the_betas_are_smpls(model, blank, tmp_path, caplog):
    person = model.generate(7)  # who is tall
    write_dataset(tmp_path, [person], 2, (32, 64))
    labels = tmp_path / "labels.json"
    labels.write_text(json.dumps(json.loads(labels.read_bytes()) | {"body": "SMPL"}))
    fitted = shellsplat.fit(tmp_path, blank, steps=1).avatar
    assert "betas are for the smpl body" in caplog.text
    wanted, found, average = (each.skeleton.joint("head")[2] for each in (person, fitted, blank.generate(0)))
    assert abs(found - wanted) < 0.04 < abs(average - wanted) / 2


def test_a_wardrobe_cannot_be_fitted(one_person, model):
    with pytest.raises(shellsplat.ShellsplatError, match="needs a whole-person model"):
        shellsplat.fit(one_person, model)


def test_a_fit_takes_default_garments_and_gives_them_back(fit, model):
    dressed = fit.avatar.wear(model.piece("crew_tee")).recolor("top", "#00c000")
    red, green, blue, alpha = np.moveaxis(_picture(dressed)[TRUNK], 2, 0)
    assert (green > 2 * np.maximum(red, blue)).all()
    assert alpha.min() > 0.95
    assert psnr(_picture(dressed.without("top")), _picture(fit.avatar)) > 60


def test_a_fit_and_a_generated_person_swap_tops(fit, model):
    person = model.generate(5).wear(model.piece("crew_tee")).recolor("top", "#00c000")
    given_one = _picture(fit.avatar.redress(person, "upper"))[TRUNK]
    assert given_one[..., 1].mean() > 2 * given_one[..., 0].mean()
    taken = person.with_body(fit.avatar.body).redress(fit.avatar, "upper")
    assert np.abs(_picture(taken)[TRUNK] - _picture(fit.avatar)[TRUNK]).mean() < 0.03
    assert not taken.outfit.keys() & {"top", "dress", "coat"}  # whose cuffs and hems would be left
    assert taken.outfit["bottom"] == person.piece("bottom").name


@settings(max_examples=6)
@given(st.booleans(), st.lists(st.tuples(st.booleans(), st.sampled_from(REGIONS)), min_size=2, max_size=4))
def test_chains_of_swaps_with_a_clothed_skin_leave_one_skin_everywhere(blank, avatar, starts_whole, swaps):
    whole = blank.generate(1)
    wearer, spare = (whole, avatar) if starts_whole else (avatar, whole)
    for from_whole, region in swaps:
        wearer, spare = wearer.redress(spare, region), whole if from_whole else wearer
    shares = [piece.present.mean() for piece in wearer.worn("skin")]
    assert 0.7 < sum(shares) < 1.5  # the two skins spread their Gaussians differently
    assert wearer.has_clothed_skin or {"dress", "bottom"} & wearer.outfit.keys()


def test_betas_and_the_wardrobes_sliders_both_reshape(blank, model):
    def apart(a, b):
        skin = len(default_body().linear.default.proxy.template)
        return np.linalg.norm(a.body.proxy.vertices - b.body.proxy.vertices, axis=1)[:skin].mean()

    person = blank.generate(1, shape={"beta0": 1, "beta1": -1})
    assert apart(blank.reshape(person, {"beta0": -1}), blank.generate(1, shape={"beta0": -1, "beta1": -1})) == 0
    assert apart(blank.reshape(person, {"beta0": -1}), person) > 0.02
    with_sliders = model.reshape(person, {})
    assert apart(with_sliders, person) < 0.006
    assert apart(blank.reshape(with_sliders, {}), person) < 0.006
    assert apart(model.reshape(person, {"height": -1}), person) > 0.02
