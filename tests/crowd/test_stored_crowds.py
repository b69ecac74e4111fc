"""The fixtures were written by the two releases of version 1, with what those made of them: pictures of two promoted
people, and everyone's place and phase after 20 seconds."""

import json
from pathlib import Path

import numpy as np
import pytest

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.crowd.storage import read_layout, write_layout
from shellsplat.rendering.measures import psnr

_DATA = Path(__file__).parents[1] / "data"
_CROWDS = _DATA / "version1" / "crowds"


def _rewritten(source, target, change):
    arrays = dict(np.load(source))
    description = json.loads(arrays["description"].tobytes())
    change(arrays, description)
    np.savez(target, **arrays | {"description": np.frombuffer(json.dumps(description).encode(), np.uint8)})
    return target


@pytest.mark.parametrize("name", ["earliest", "with_looks"])
def test_old_crowds_promote_the_people_who_stood_there(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELLSPLAT_CACHE", str(tmp_path / "cache"))
    expected = np.load(_CROWDS / f"{name}_expected.npz")
    write_layout(tmp_path / "upgraded.npz", read_layout(_CROWDS / f"{name}.npz", None))
    crowd = read_layout(tmp_path / "upgraded.npz", None)
    assert np.allclose(crowd.state_at(20).positions, expected["positions"], atol=1e-3)
    assert np.allclose(crowd.state_at(20).phases, expected["phases"], atol=1e-3)
    for person, picture in zip(expected["people"], expected["pictures"]):
        promoted = shellsplat.render(crowd.avatar(person), shellsplat.POSES["relaxed"], (160, 256), view=20)
        assert psnr(promoted, picture / 255) > 30
    assert not (tmp_path / "cache").exists()


def test_an_old_crowd_of_another_wardrobe_goes_by_its_looks(tmp_path):
    def change(_, description):
        description["looks"][8]["pieces"]["skin"]["name"] = "young_asian_male"

    crowd = read_layout(_rewritten(_CROWDS / "with_looks.npz", tmp_path / "a.npz", change), None)
    assert crowd.templates.person(8).identity.choices["skin"].mix == {"young_asian_male": 1}


def test_stored_people_stay_the_same_when_seeds_change(tmp_path, monkeypatch):
    crowd = shellsplat.make_crowd(3, templates=1)
    write_layout(tmp_path / "a.npz", crowd)
    before = shellsplat.render(crowd.avatar(1), size=(64, 64))
    monkeypatch.setattr("shellsplat.wardrobe.model.sample_identity", None)
    stored = read_layout(tmp_path / "a.npz", None)
    assert np.array_equal(shellsplat.render(stored.avatar(1), size=(64, 64)), before)
    assert np.array_equal(*(shellsplat.render_crowd(each, 3, (64, 64)).rgba for each in (crowd, stored)))


def test_a_gsm_crowd_keeps_its_seeds_and_needs_its_kind_of_model(tmp_path):
    model = _DATA / "version2" / "whole"
    crowd = shellsplat.make_crowd(4, templates=2, model=model)
    write_layout(tmp_path / "new.npz", crowd)

    def downgrade(arrays, description):
        arrays["format_version"] = np.array(1)
        arrays["tints"] = arrays["tints"][:, : description["slots"].index("hat") + 1]  # the last slot of version 1
        description["templates"] = len(description.pop("people"))

    for path in (tmp_path / "new.npz", _rewritten(tmp_path / "new.npz", tmp_path / "old.npz", downgrade)):
        stored = read_layout(path, model)
        assert [stored.templates.avatar(index).origin["seed"] for index in (0, 1)] == [700_000, 700_004]
        assert np.allclose(stored.state_at(9).positions, crowd.state_at(9).positions)
    with pytest.raises(ShellsplatError, match="made with a GSM model"):
        read_layout(tmp_path / "new.npz", None).avatar(0)
    with pytest.raises(ShellsplatError, match="made with a wardrobe"):
        read_layout(_CROWDS / "with_looks.npz", model).avatar(0)


@pytest.mark.parametrize("name", ["heads", "firsts", "motions"])
def test_a_damaged_crowd_is_refused(name, tmp_path):
    def change(arrays, _):
        arrays[name][0] = 10**6

    with pytest.raises(ShellsplatError, match="out of range"):
        read_layout(_rewritten(_CROWDS / "earliest.npz", tmp_path / "a.npz", change), None)
