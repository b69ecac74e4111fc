import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shellsplat
from conftest import ROOT
from shellsplat import ShellsplatError
from shellsplat.avatar.slots import REQUIRED, SLOTS
from shellsplat.body.landmarks import CROTCH
from shellsplat.cli import main
from shellsplat.importing import skins
from shellsplat.importing.asset_folder import scan
from shellsplat.importing.bake import Bake, bake
from shellsplat.importing.encoding import train
from shellsplat.importing.evaluate import evaluate
from shellsplat.importing.preparation import retouched
from shellsplat.loading import DEFAULT_MODEL
from shellsplat.rendering.measures import psnr
from shellsplat.wardrobe.sampling import sample_identity


def _write_asset(folder, model, low, high):
    """A green tube around the body between two heights, as MakeHuman would store it."""
    folder.mkdir(parents=True)
    base = model.body_model.fitting_mesh
    around = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    points = np.array([(0.2 * np.cos(angle), 0.16 * np.sin(angle) - 0.03, z) for z in (low, high) for angle in around])
    nearest = np.linalg.norm(base[:13380] - points[:, None], axis=2).argmin(axis=1)
    offsets = (points - base[nearest])[:, [0, 2, 1]] * (10, 10, -10)
    faces = [(a + 1, (a + 1) % 24 + 1, (a + 1) % 24 + 25, a + 25) for a in range(24)]
    obj = ["v 0 0 0"] * len(points) + ["vt 0 0"] + ["f " + " ".join(f"{corner}/1" for corner in face) for face in faces]
    rows = [f"{v} {v} {v} 1 0 0 {x} {y} {z}" for v, (x, y, z) in zip(nearest, offsets)]
    (folder / "tube.obj").write_text("\n".join(obj))
    (folder / "tube.mhmat").write_text("diffuseColor 0.1 0.8 0.2")
    (folder / "tube.mhclo").write_text(
        "\n".join(["# author A tester", "obj_file tube.obj", "material tube.mhmat", "verts 0", *rows])
    )
    return folder / "tube.mhclo"


def test_a_users_garment_is_worn_at_once(model, avatar, tmp_path):
    piece = shellsplat.bake_piece(_write_asset(tmp_path / "tube", model, 1.0, 1.2), "coat", model)
    red, green, blue, alpha = shellsplat.render(avatar.wear(piece), size=(128, 128)).T
    assert 200 < ((green > 2 * red) & (green > 2 * blue) & (alpha > 0.9)).sum() < 600
    assert piece.credits[0]["author"] == "A tester"
    assert piece.gaussians.rounded() is piece.gaussians


def test_skin_that_an_asset_deletes_is_hidden_while_it_is_worn(model, avatar, tmp_path):
    def toes(wearer):
        on_skin = wearer.dressed.labels.layers == SLOTS.index("skin")
        _, y, z = wearer.dressed.gaussians.means[on_skin].T
        return ((y < -0.1) & (z < 0.06)).sum()

    avatar = avatar.without("socks")
    path = _write_asset(tmp_path / "tube", model, 0.3, 0.32)
    feet = np.flatnonzero(model.body_model.fitting_mesh[:13380, 2] < 0.12)
    path.write_text(f"{path.read_text()}\ndelete_verts\n{' '.join(map(str, feet))}")
    piece = shellsplat.bake_piece(path, "shoes", model)
    assert toes(avatar.wear(replace(piece, hidden_skin=()))) > 500
    avatar.wear(piece).save(tmp_path / "a.npz")
    reshaped = model.reshape(shellsplat.load_avatar(tmp_path / "a.npz"), {"height": 0.3})
    assert toes(reshaped) == 0
    assert toes(reshaped.wear(replace(piece, hidden_skin=()))) > 500


def test_what_cannot_be_baked_is_named(model, tmp_path):
    tube = _write_asset(tmp_path / "tube", model, 0.3, 0.4)
    without_wardrobe = shellsplat.load_model(ROOT / "tests" / "data" / "version1" / "whole")
    cases = [("coat", without_wardrobe, "no wardrobe"), ("hat", model, "is that its slot"), ("skin", model, "mhmat")]
    for slot, source, cause in cases:
        with pytest.raises(ShellsplatError, match=cause):
            shellsplat.bake_piece(tube, slot, source)


@settings(max_examples=4)
@given(st.tuples(*[st.floats(0.5, 1.2)] * 3), st.floats(0.8, 1.2))
def test_a_skins_body_gets_its_faces_tone_and_briefs(model, leg_tint, body_light):
    body = model.body_model.default
    skin = model.piece("young_asian_female")
    heights = skin.sites(body.proxy)[:, 2]
    face = np.array([0.7, 0.5, 0.4])
    albedo = face * np.select([heights[:, None] < CROTCH, heights[:, None] < 1.4], [leg_tint, body_light], 1)
    corrected = skins.corrected(replace(skin.gaussians, albedo=albedo), body).albedo
    for low, high in ((0.1, 0.7), (1.0, 1.3), (1.47, 2)):
        assert np.allclose(corrected[(heights > low) & (heights < high)], face, atol=0.01)
    assert np.median(corrected[np.abs(heights - CROTCH - 0.08) < 0.01]) < 0.2


def test_a_retouch_fills_or_heals_only_its_box():
    texture = np.full((10, 20, 4), 0.5, np.float32)
    stained = texture.copy()
    stained[4:6, 8:12, :3] = 0
    assert np.array_equal(retouched(stained, [0.3, 0.2, 0.7, 0.8], ""), texture)
    assert np.array_equal(retouched(texture, [0.4, 0.4, 0.6, 0.6], "#000000"), stained)


@pytest.fixture(scope="module")
def small_bake(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("baking")
    sources = {source.item.slot: source for source in reversed(scan(shared / "wardrobe"))}
    for slot in REQUIRED:
        shutil.copytree(sources[slot].path.parent, folder / "wardrobe" / slot)
    return bake(folder / "wardrobe", folder / "bake", DEFAULT_MODEL)


def test_the_default_model_is_what_the_baker_makes(small_bake, model):
    identity = sample_identity(small_bake.items.values(), 1, 0.7)
    baked, shipped = (each.avatar(identity, {"edits": []}) for each in (small_bake.model(), model))
    assert psnr(shellsplat.render(baked), shellsplat.render(shipped)) > 40


def test_a_bake_resumes_with_what_is_missing(small_bake):
    smallest, *others = sorted((small_bake.folder / "items").iterdir(), key=lambda path: path.stat().st_size)
    content = smallest.read_bytes()
    times = [path.stat().st_mtime_ns for path in others]
    smallest.unlink()
    bake(small_bake.folder.parent / "wardrobe", small_bake.folder, DEFAULT_MODEL)
    assert smallest.read_bytes() == content
    assert [path.stat().st_mtime_ns for path in others] == times


def test_a_damaged_item_of_a_bake_is_named(small_bake, tmp_path):
    folder = shutil.copytree(small_bake.folder, tmp_path / "bake")
    path = min((folder / "items").iterdir())
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {"anchors": arrays["anchors"] + 10**8})
    with pytest.raises(ShellsplatError, match=f"{path.name}.*anchors"):
        Bake(folder).model().generate(1)


def test_training_reproduces_the_bake_and_epochs_shrink_it(small_bake, tmp_path):
    assert main(["train", str(small_bake.folder), "-o", str(tmp_path / "optimised"), "--epochs", "24"]) == 0
    figures = evaluate(shellsplat.load_model(tmp_path / "optimised"), [1], small_bake.folder)
    assert figures["codec_full_body_db"] > 45
    assert figures["codec_portrait_db"] > 39.4
    assert list((tmp_path / "optimised" / "training").glob("*.jpg"))

    train(small_bake.folder, tmp_path / "rounded", 0)
    optimised, rounded = (
        (tmp_path / name / "wardrobe.safetensors").stat().st_size for name in ("optimised", "rounded")
    )
    assert optimised < 0.95 * rounded
    with pytest.raises(ShellsplatError, match="already holds a model"):
        train(small_bake.folder, tmp_path / "rounded")
