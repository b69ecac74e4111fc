"""Files of each released format version, which every later release must open. Never regenerate them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import shellsplat
from shellsplat.rendering.measures import psnr

VERSION_1 = Path(__file__).parent / "data" / "version1"


def test_an_avatar_poses_and_renders_as_it_did():
    avatar, pose = (
        shellsplat.load_avatar(VERSION_1 / "avatar.npz"),
        shellsplat.Pose.from_degrees(left_elbow=(0, 0, -90)),
    )
    picture = shellsplat.render(avatar, pose, camera=shellsplat.Camera.look_at((1, -5, 1), (0, 0, 0.9), (96, 96)))
    assert psnr(picture, np.asarray(Image.open(VERSION_1 / "avatar.png")) / 255) > 45
    assert "hair" not in avatar.without("hair").outfit


def test_a_model_generates_as_it_did():
    model, wanted = shellsplat.load_model(VERSION_1 / "model"), np.load(VERSION_1 / "model.npz")
    for name, column in model.piece(str(wanted["name"])).gaussians.columns().items():
        assert np.allclose(column[::200], wanted[name], rtol=2e-3, atol=1e-5)
    assert len(model.generate(1).posed()) > 50_000


@pytest.mark.parametrize("folder", sorted(VERSION_1.parent.glob("version*/whole")), ids=lambda path: path.parent.name)
def test_a_whole_person_model_generates_as_it_did(folder):
    pose = shellsplat.Pose.from_degrees(left_elbow=(0, 0, -90))
    found = shellsplat.load_model(folder).generate(1, shape={"beta0": 1}).posed(pose)
    for name, wanted in np.load(folder.with_suffix(".npz")).items():
        assert np.allclose(getattr(found, name), wanted, atol=1e-5)
