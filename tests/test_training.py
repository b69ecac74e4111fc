import shutil
from dataclasses import replace

import numpy as np
import pytest

import shellsplat
from shellsplat.importing.asset_folder import scan
from shellsplat.importing.bake import bake
from shellsplat.importing.evaluate import evaluate
from shellsplat.loading import DEFAULT_MODEL
from shellsplat.rendering.measures import psnr
from shellsplat.wardrobe import encoder as training


def _write_asset(folder, model, low, high):
    """A green tube around the body between two heights, as MakeHuman would store it."""
    folder.mkdir(parents=True)
    base, around = model.body.fitting_mesh, np.linspace(0, 2 * np.pi, 24, endpoint=False)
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


def test_an_own_garment_is_worn_without_training(model, avatar, tmp_path):
    piece = shellsplat.bake_piece(_write_asset(tmp_path / "tube", model, 1.0, 1.2), "coat", model)
    picture = shellsplat.render(avatar.wear(piece), size=(128, 128))
    green = (picture[..., 1] > 2 * picture[..., 0]) & (picture[..., 1] > 2 * picture[..., 2]) & (picture[..., 3] > 0.9)
    assert 200 < green.sum() < 600
    assert piece.credits[0]["author"] == "A tester"


@pytest.fixture(scope="module")
def small_bake(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    sources = {source.item.slot: source for source in reversed(scan(shared / "wardrobe"))}
    for slot in ("skin", "eyes", "top", "bottom", "shoes"):
        shutil.copytree(sources[slot].path.parent, folder / "wardrobe" / slot)
    return bake(folder / "wardrobe", folder / "bake", DEFAULT_MODEL)


def test_a_bake_resumes_with_what_is_missing(small_bake):
    items = sorted((small_bake.folder / "items").iterdir(), key=lambda path: path.stat().st_size)
    before, times = items[0].read_bytes(), [path.stat().st_mtime_ns for path in items[1:]]
    items[0].unlink()
    bake(small_bake.folder.parent / "wardrobe", small_bake.folder, DEFAULT_MODEL)
    assert (items[0].read_bytes(), [path.stat().st_mtime_ns for path in items[1:]]) == (before, times)


def test_training_reproduces_the_bake_and_resumes_exactly(small_bake, tmp_path, monkeypatch):
    straight = training.train(small_bake.folder, tmp_path / "straight", 8)
    pictures = (shellsplat.render(each.generate(1)) for each in (straight, replace(straight, layers=small_bake)))
    assert psnr(*pictures) > 30
    assert evaluate(straight, [1], small_bake.folder)["generator_portrait_db"] > 28
    assert list((tmp_path / "straight" / "training").glob("*.jpg"))

    run_epoch = training._Trainer.run_epoch
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            training._Trainer, "run_epoch", lambda self, epoch: run_epoch(self, epoch) if epoch < 3 else 1 / 0
        )
        training.train(small_bake.folder, tmp_path / "resumed", 8)
    resumed = training.train(small_bake.folder, tmp_path / "resumed", 8)
    assert np.array_equal(resumed.generate(1).posed().means, straight.generate(1).posed().means)
