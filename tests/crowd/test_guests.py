from dataclasses import replace

import numpy as np
import pytest

import scanlike
import shellsplat
from shellsplat import Camera, ShellsplatError
from shellsplat.core import harmonics
from shellsplat.crowd.storage import read_layout, write_layout
from shellsplat.rendering.measures import psnr
from shellsplat.rendering.renderers import cpu


@pytest.fixture(scope="module")
def guest(haired):
    return scanlike.with_scanned(haired, "top", "bottom")


@pytest.mark.parametrize(("quality", "uncompensated", "least"), [(100, 1, 38), (1, 0, 25)])
def test_a_guest_looks_in_a_crowd_as_on_its_own(guest, quality, uncompensated, least):
    crowd = shellsplat.make_crowd(1, templates=0, avatars=[guest], motions={"idle": 1})
    crowd = replace(crowd, members=replace(crowd.members, sizes=np.ones(1, np.float32)))
    hips = crowd.state_at(1).positions[0] + (0, 0, 0.9)
    camera = Camera.look_at(hips + np.array([2, -3, 0.5]), hips, (200, 200))
    found = shellsplat.render_crowd(crowd, 1, camera=camera, quality=quality, shadows=False, device="cpu").rgba
    posed = guest.posed(crowd.pose(0, 1))
    flags = posed.attributes["uncompensated"] * uncompensated  # merged Gaussians are antialiased
    posed = replace(posed, attributes={**posed.attributes, "uncompensated": flags})
    matt = replace(posed, attributes=harmonics.without_bands(posed.attributes))
    wanted, without = (cpu.rasterize(each, camera).rgba for each in (posed, matt))
    assert psnr(found, wanted) > max(least, psnr(found, without) + 2)


def test_each_guest_is_there_in_its_own_clothes_and_is_stored(guest, avatar, tmp_path):
    for seed in range(8):
        crowd = shellsplat.make_crowd(3, seed, templates=1, avatars=[avatar, guest])
        assert {1, 2} <= set(crowd.members.heads)
        assert np.array_equal(crowd.members.heads, crowd.members.outfits)
        assert not crowd.members.tints[crowd.members.heads > 0].any()
    write_layout(tmp_path / "a.npz", crowd)
    stored = read_layout(tmp_path / "a.npz", None).avatar(list(crowd.members.heads).index(2))
    found, wanted = (each.piece("top").gaussians.attributes["harmonics3"] for each in (stored, guest))
    assert np.array_equal(found, wanted)
    with pytest.raises(ShellsplatError, match="no room for 2 avatars"):
        shellsplat.make_crowd(1, avatars=[avatar, guest])
