import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.avatar.dye import Dye, dyed
from shellsplat.avatar.placement import place
from shellsplat.body.landmarks import CROTCH, EYE_CENTER, near
from shellsplat.loading import DEFAULT_MODEL
from shellsplat.wardrobe.model_file import write_wardrobe_model

CREDIT = {"title": "Pictures", "author": "A tester", "licence": "CC-BY-4.0", "source": ""}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return shutil.copytree(DEFAULT_MODEL, tmp_path_factory.mktemp("wardrobe") / "copy")


def _edited(folder, edit):
    description = json.loads((DEFAULT_MODEL / "model.json").read_bytes())
    edit(description)
    (folder / "model.json").write_text(json.dumps(description))
    return shellsplat.load_model(folder)


def test_generating_posing_and_rendering_import_no_network():
    code = """import sys, shellsplat
shellsplat.render(shellsplat.load_model().generate(1), shellsplat.POSES["relaxed"], (32, 32))
sys.exit(bool({"torch", "shellsplat.gsm.network", "shellsplat.importing"} & sys.modules.keys()))"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_every_item_decodes_to_a_read_only_rounded_piece(model):
    for name in model.items:
        gaussians = model.piece(name).gaussians
        assert gaussians.rounded() is gaussians
        assert not any(column.flags.writeable for column in gaussians.columns().values())
        assert (np.diff(gaussians.attributes["anchors"]) > 0).all()
        assert gaussians.attributes["shells"].max() < len(model.wardrobe.anchors.heights)


def test_no_skin_has_legs_unlike_its_face(model):
    names = [name for name, item in model.items.items() if item.slot == "skin"]
    sites = model.piece(names[0]).sites(model.body_model.default.proxy)
    cheeks = np.linalg.norm(np.abs(sites) - np.abs(EYE_CENTER + np.array([0.045, 0, -0.045])), axis=1) < 0.03
    for name in names:
        albedo = model.piece(name).gaussians.albedo
        assert 0.88 < np.median(albedo[sites[:, 2] < CROTCH - 0.1]) / np.median(albedo[cheeks]) < 1.2, name


def test_no_skin_has_nipples(model):
    names = [name for name, item in model.items.items() if item.slot == "skin"]
    sites = model.piece(names[0]).sites(model.body_model.default.proxy)
    chest = near(sites, np.array([0.105, -0.142, 1.225]), 0.02)
    assert chest.sum() > 50
    for name in names:
        assert np.ptp(model.piece(name).gaussians.albedo[chest], axis=0).max() < 0.03, name


@pytest.mark.parametrize(
    ("name", "center", "radii"),
    [("shirt_and_tie", (0, 1.18), (0.012, 0.15)), ("soft_sweater", (-0.065, 1.32), (0.04, 0.03))],
)
def test_ties_and_chests_dye_evenly(model, name, center, radii):
    proxy = model.body_model.default.proxy
    piece = model.piece(name)
    means = place(piece.gaussians, proxy).means
    rows = np.flatnonzero((np.abs(means[:, ::2] - center) < radii).all(axis=1) & (means[:, 1] < 0))
    rows = rows[piece.gaussians.occlusion[rows] > 0.85]  # not the shirt under the tie
    albedo = dyed(piece.gaussians.albedo, piece.slot, Dye("#edd2d7"), piece.sites(proxy))[rows]
    assert len(rows) > 100
    assert np.ptp(np.percentile(albedo, [3, 97], axis=0), axis=0).max() < 0.12


def test_the_codecs_constants_come_from_the_file(model, copy):
    def double(description):
        description["codec"]["steps"]["top"]["occlusion"] *= 2
        description["codec"]["thickness"] *= 2

    before = model.piece("hoodie").gaussians
    after = _edited(copy, double).piece("hoodie").gaussians
    assert np.allclose(after.occlusion, 2 * before.occlusion, atol=0.007)
    assert np.allclose(after.scales, before.scales * (1, 1, 2), rtol=0.025)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda description: description.pop("kind"), "kind"),
        (lambda description: description.update(kind="nerf"), "kind"),
        (lambda description: description["items"][0].update(frequency="often"), "frequency"),
        (lambda description: description["items"][0].update(slot="tail"), "unknown slot"),
        (lambda description: description["items"][-1].update(name="crown"), "no anchors/crown"),
        (lambda description: description["codec"]["steps"]["top"].update(size=0), "steps"),
        (lambda description: description["codec"]["steps"]["top"].pop("size"), "no size"),
    ],
)
def test_a_wrong_description_is_named(copy, edit, cause):
    with pytest.raises(ShellsplatError, match=cause):
        _edited(copy, edit)


@given(st.sampled_from(["anchors", "geometry", "albedo"]), st.integers(0, 10**6), st.integers(1, 255))
def test_a_damaged_stream_is_refused_or_harmless(copy, kind, position, change):
    streams = load_file(DEFAULT_MODEL / "wardrobe.safetensors")
    stream = streams[f"{kind}/sunglasses"] = streams[f"{kind}/sunglasses"].copy()
    stream[position % len(stream)] ^= change
    damaged = shutil.copytree(DEFAULT_MODEL, copy.with_name("damaged"), dirs_exist_ok=True)
    save_file(streams, damaged / "wardrobe.safetensors")
    try:
        columns = shellsplat.load_model(damaged).piece("sunglasses").gaussians.columns()
    except ShellsplatError as error:
        assert "sunglasses" in str(error)
    else:
        assert all(np.isfinite(column).all() for column in columns.values())


def test_a_recoloured_copy_keeps_all_else_and_passes_on_credits(model, tmp_path):
    before = model.piece("crew_tee").gaussians
    albedo = before.albedo[:, ::-1]
    write_wardrobe_model(tmp_path, model.with_albedo({"crew_tee": albedo}, (CREDIT,)))
    tuned = shellsplat.load_model(tmp_path)
    after = tuned.piece("crew_tee")
    assert np.abs(after.gaussians.albedo - albedo).mean() < 0.005
    assert np.array_equal(after.gaussians.offsets, before.offsets)
    assert np.array_equal(tuned.piece("hoodie").gaussians.albedo, model.piece("hoodie").gaussians.albedo)
    assert CREDIT in after.credits
    assert "A tester" in (tmp_path / "CREDITS.txt").read_text("utf-8")
    assert (tmp_path / "body.safetensors").read_bytes() == (DEFAULT_MODEL / "body.safetensors").read_bytes()
    with pytest.raises(ShellsplatError, match="finite RGB"):
        model.with_albedo({"crew_tee": albedo[1:]})
