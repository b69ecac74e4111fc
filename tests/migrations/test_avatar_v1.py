"""Avatar files of each released version, which every later release must open. Never regenerate them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import shellsplat
from conftest import ROOT
from shellsplat.avatar.dressing import dress
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.skinning import unskin
from shellsplat.migrations import avatar_v1
from shellsplat.rendering.measures import psnr
from shellsplat.server.sources import Source, read_source

DATA = ROOT / "tests" / "data"
OLD_FILE = DATA / "version1" / "avatar.npz"
POSE = shellsplat.Pose.from_degrees(left_elbow=(0, 0, -90))
CAMERA = shellsplat.Camera.look_at((1, -5, 1), (0, 0, 0.9), (96, 96))


@pytest.mark.parametrize("path", sorted(DATA.glob("version*/avatar.npz")), ids=lambda path: path.parent.name)
def test_an_avatar_poses_and_renders_as_it_did(path, tmp_path):
    avatar = shellsplat.load_avatar(path)
    picture = shellsplat.render(avatar, POSE, camera=CAMERA)
    assert psnr(picture, np.asarray(Image.open(path.with_suffix(".png"))) / 255) > 35
    avatar.save(tmp_path / "a.npz")
    assert psnr(picture, shellsplat.render(shellsplat.load_avatar(tmp_path / "a.npz"), POSE, camera=CAMERA)) > 45
    assert "hair" not in avatar.without("hair").outfit


def test_old_and_new_avatars_swap_clothes(haired):
    old = shellsplat.load_avatar(OLD_FILE)
    assert haired.redress(old, "outfit").outfit["dress"] == "shirt_and_jeans"
    assert old.redress(haired, "upper").outfit["top"] == haired.outfit["top"]
    assert old.redress(haired, "arms").posed().means[:, 2].max() > 1.5


def _with_cut_dress(path, trousers, top):
    """The file that a cut left: some of the trousers, and the dress or the old top as its top."""
    arrays = dict(np.load(OLD_FILE))
    description = json.loads(arrays["description"].tobytes())
    description["pieces"]["top"] = description["pieces"][top]
    del description["pieces"]["dress"]
    for name in [name for name in arrays if name.startswith("pieces/bottom/")]:
        arrays[name] = arrays[name][trousers]
        arrays[name.replace("bottom", "top")] = arrays[name.replace("bottom", top)]
    np.savez(path, **arrays | {"description": np.frombuffer(json.dumps(description).encode(), np.uint8)})
    return shellsplat.load_avatar(path)


@pytest.mark.parametrize("left", [0, 20])
def test_someone_whom_a_cut_left_bare_gets_their_trousers_back(left, haired, tmp_path):
    old = shellsplat.load_avatar(OLD_FILE)
    cuffs = np.argsort(old.piece("bottom").sites(old.body.proxy)[:, 2])[:left]
    bare = _with_cut_dress(tmp_path / "a.npz", cuffs, "top")
    gowned = _with_cut_dress(tmp_path / "b.npz", cuffs, "dress")
    counts = [
        sum(piece.present.sum() for piece in each.worn("bottom"))
        for each in (bare, gowned.redress(haired, "upper"), gowned)
    ]
    assert min(counts[:2]) > 10_000
    assert counts[2] == left


def _as_blend_data(tmp_path, points):
    """Version 1 .blend data held the file without its drawn Gaussians, and those as points in the T-pose."""
    source = {name: values for name, values in np.load(OLD_FILE).items() if name not in points}
    np.savez(tmp_path / "source.npz", **source)
    np.savez(tmp_path / "edits.npz", **points)
    return read_source(Source(str(tmp_path / "source.npz"), str(tmp_path / "edits.npz")))


def test_points_from_a_version_1_blend_keep_their_edits(tmp_path):
    avatar = replace(avatar_v1.read(np.load(OLD_FILE)), detail=None, known_merge=None)
    labels = avatar.dressed.labels
    binding = avatar.dressed.binding
    skin_weights = avatar.body.proxy.skin_weights_at(binding.triangles, binding.barys)
    gaussians = unskin(dress(avatar, underwear=False).gaussians, skin_weights, avatar.body.rest.to_bind)
    points = replace(gaussians, attributes={}).columns() | {"layers": labels.layers, "rows": labels.rows}
    assert not any(piece.overrides for piece in _as_blend_data(tmp_path, points).pieces)
    points["colors"] = np.where(labels.layers[:, None] == SLOTS.index("shoes"), (1, 0, 0), gaussians.colors)
    points = {name: values[labels.layers != SLOTS.index("hair")] for name, values in points.items()}
    later = _as_blend_data(tmp_path, points).recolor("dress", "#204080").dressed
    assert SLOTS.index("hair") not in later.labels.layers
    assert np.abs(later.gaussians.colors[later.labels.layers == SLOTS.index("shoes")] - (1, 0, 0)).max() < 0.01


def test_merged_points_from_a_version_1_blend_look_as_they_did(tmp_path):
    names = ("means", "quats", "scales", "opacities", "colors", "layers", "rows")
    avatar = _as_blend_data(tmp_path, {name: np.load(OLD_FILE)[name] for name in names})
    picture = shellsplat.render(avatar, POSE, camera=CAMERA)
    assert psnr(picture, np.asarray(Image.open(OLD_FILE.with_suffix(".png"))) / 255) > 35
