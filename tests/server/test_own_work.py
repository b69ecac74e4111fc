"""The calls behind Import Person, Make Garment and the library, where they add to the API that they wrap."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellsplat import Library, Pose, ShellsplatError
from shellsplat.core import rotations
from shellsplat.core.arrays import normalized
from shellsplat.core.harmonics import COUNTS, own_frame_attributes
from shellsplat.server import clothes, people
from shellsplat.server.sources import Source

_SEEDS = st.integers(0, 2**32 - 1)


@given(_SEEDS, st.integers(0, 17))
def test_blenders_splats_keep_every_whole_band_of_harmonics(tmp_path_factory, seed, count):
    random = np.random.default_rng(seed)
    quats = normalized(random.normal(size=(6, 4))).astype(np.float32)
    terms = random.normal(0, 0.3, (1 + count, 6, 3)).astype(np.float32)
    matrix = np.diag([2.0, 2, 2, 1])
    matrix[:3, 3] = random.normal(size=3)
    arrays = {"means": random.normal(size=(6, 3)), "quats": quats, "scales": np.ones((6, 3)), "opacities": np.ones(6)}
    arrays |= {"matrix": matrix} | {f"term{number}": term for number, term in enumerate(terms)}
    path = tmp_path_factory.mktemp("splats") / "a.npz"
    np.savez(path, clouds=2, **{f"{cloud}/{name}": each for name, each in arrays.items() for cloud in range(2)})

    splats = people._read_splats(str(path))
    assert np.allclose(splats.means, np.tile(2 * arrays["means"] + matrix[:3, 3], (2, 1)), atol=1e-5)
    assert np.allclose(splats.scales, 2)
    whole = max(each for each in COUNTS if each <= count)
    wanted = own_frame_attributes(np.ascontiguousarray(terms[1 : 1 + whole].swapaxes(0, 1)), quats)
    assert splats.attributes.keys() == wanted.keys()
    assert all(np.abs(splats.attributes[band][:6] - wanted[band].astype(int)).max() <= 1 for band in wanted)


@given(_SEEDS)
def test_whole_turns_give_the_pose_back(avatar, seed):
    skeleton = avatar.skeleton
    quats = normalized(np.random.default_rng(seed).normal(size=(len(skeleton.names), 4)))
    turns = dict(zip(skeleton.names, skeleton.transforms(Pose(dict(zip(skeleton.names, quats)))).quats))
    del turns["head"]
    quats[skeleton.names.index("head")] = rotations.IDENTITY
    found = np.array(list(clothes._pose(avatar, turns).quats.values()))
    assert np.allclose(np.abs((found * quats).sum(axis=1)), 1, atol=1e-5)


def test_a_garment_that_fails_or_is_cancelled_is_not_kept(avatar, avatar_file, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELLSPLAT_LIBRARY", str(tmp_path / "library"))
    mesh = tmp_path / "badge.obj"

    def making(height):
        mesh.write_text(f"v 0 {height} 0\nv 0.05 {height} 0\nv 0 {height} 0.05\nf 1 2 3\n")
        return clothes.make_garment(str(tmp_path / "new"), Source(str(avatar_file)), str(mesh), "hat", "Badge", {})

    with pytest.raises(ShellsplatError, match=r"^cannot bake Badge: .* from where this avatar wears its hat"):
        next(making(0.2))
    steps = making(avatar.skeleton.joint("head")[2] + 0.22)
    assert next(steps) < next(steps)
    steps.close()
    assert (Library().items(), (tmp_path / "new.drawn.npz").exists()) == ([], True)
