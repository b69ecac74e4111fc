"""What the artist did in Blender comes back from every later edit, and reaches the exported avatar."""

import itertools
import json

import numpy as np
import pytest
from scipy.spatial import KDTree

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.avatar.slots import SLOTS
from shellsplat.server import avatars
from shellsplat.server.response import write_response
from shellsplat.server.sources import Source, read_source

POINT_COLUMNS = ("means", "quats", "scales", "opacities", "colors", "pieces", "rows", "layers")
RED = (1, 0, 0)


class Cloud:
    """An avatar as the add-on holds it."""

    numbers = itertools.count()

    def __init__(self, folder, call):
        self.folder = folder
        self.stem = str(folder / str(next(self.numbers)))
        self.description = call(self.stem)
        self.drawn = dict(np.load(f"{self.stem}.drawn.npz"))
        self.points = {name: each for name, each in self.drawn.items() if name in POINT_COLUMNS or "custom/" in name}
        self.rig = {"attribute_types": json.dumps(self.description["attributes"]), "size": self.description["size"]}

    @property
    def source(self):
        np.savez(f"{self.stem}.edits.npz", **self.points, **self.rig)
        return Source(f"{self.stem}.source.npz", f"{self.stem}.edits.npz")

    def layer(self, slot):
        return self.points["layers"] == SLOTS.index(slot)

    def keep(self, rows):
        self.points = {name: each[rows] for name, each in self.points.items()}

    def edited(self, **changes):
        return Cloud(self.folder, lambda output: avatars.edit(output, "", self.source, **changes))

    def exported(self):
        avatars.save_avatar(self.source, f"{self.stem}.npz")
        return Cloud(self.folder, lambda output: avatars.open_avatar(output, f"{self.stem}.npz"))


@pytest.fixture
def cloud(haired, tmp_path):
    return Cloud(tmp_path, lambda output: write_response(haired, output))


def _assert_same_points(actual, wanted, painted):
    """Colours that were not painted may brighten, where what shaded them has gone."""
    assert len(actual["means"]) == len(wanted["means"])
    order = [np.lexsort((each["custom/id"], each["layers"])) for each in (actual, wanted)]
    for name, tolerance in (("means", 2e-4), ("opacities", 0.01), ("colors", 0.1), ("custom/id", 0)):
        assert np.abs(actual[name][order[0]] - wanted[name][order[1]]).max() <= tolerance, name
    assert np.allclose(actual["scales"][order[0]], wanted["scales"][order[1]], rtol=0.01)
    assert np.abs(actual["colors"][order[0]] - wanted["colors"][order[1]])[painted[order[1]]].max() < 0.01


def test_untouched_points_are_no_edit(cloud):
    assert not any(piece.overrides for piece in read_source(cloud.source).pieces)


@pytest.mark.parametrize("seed", range(2))
def test_chains_of_point_edits_come_back_as_they_were_made(haired, tmp_path, seed):
    random = np.random.default_rng(seed)
    cloud = Cloud(tmp_path, lambda output: write_response(haired, output))
    for later in (Cloud.edited, Cloud.exported):
        count = len(cloud.points["means"])
        doomed = cloud.layer("hair") & (random.random(count) < 0.2)
        cloud.keep(np.append(np.flatnonzero(~doomed), random.integers(count, size=50)))
        points = cloud.points
        count = len(points["means"])
        points["means"][random.random(count) < 0.01] += random.normal(0, 0.02, 3).astype("f4")
        points["scales"][random.random(count) < 0.01] *= 1.5
        points["opacities"][random.random(count) < 0.01] = 0.5
        painted = random.random(count) < 0.01
        points["colors"][painted] = random.random(3)
        points["custom/id"] = np.arange(count, dtype="i4")
        cloud.rig["attribute_types"] = '{"id": "INT"}'
        cloud = later(cloud)
        _assert_same_points(cloud.points, points, painted)


def test_edits_stay_with_their_piece_through_every_other_edit(model, cloud, tmp_path):
    hair = cloud.layer("hair")
    cloud.points["colors"][hair & (cloud.points["means"][:, 0] > 0)] = RED
    cloud.points["means"][hair & (cloud.points["means"][:, 0] > 0)] += np.float32([0.3, 0, 0])
    cloud.keep(~hair | (cloud.points["means"][:, 0] > -0.02))
    later = cloud.edited(shape={"height": 1}, wear=("crew_tee",), colors={"hair": ["#0000ff"]})
    wearer = Cloud(tmp_path, lambda output: write_response(model.generate(2).without("hat"), output))
    given_away = Cloud(tmp_path, lambda output: avatars.redress(output, wearer.source, later.source, "head"))
    for each in (later, given_away):
        means = each.points["means"][each.layer("hair")]
        red = (each.points["colors"][each.layer("hair")] == RED).all(axis=1)
        assert red.mean() > 0.5
        assert np.median(means[red, 0]) > 0.3
        assert np.percentile(means[:, 0], 1) > -0.03


def test_a_hole_cut_in_clothes_shows_skin_and_underwear(cloud):
    clothes = cloud.layer("top") | cloud.layer("bottom") | cloud.layer("dress") | cloud.layer("coat")
    skin_count = cloud.layer("skin").sum()
    cloud.keep(~clothes | (cloud.points["means"][:, 2] < 0.5))
    later = cloud.edited()
    assert later.layer("skin").sum() > skin_count + 5000
    groin = later.drawn["skeleton/joints"][0] - (0, 0.1, 0.1)
    nearest = KDTree(later.points["means"]).query(groin, 20)[1]
    assert np.ptp(later.points["colors"][nearest], axis=1).max() < 0.04


def test_edits_to_a_simplified_avatar_are_kept(haired, tmp_path):
    cloud = Cloud(tmp_path, lambda output: write_response(shellsplat.simplify(haired, 4000), output))
    cloud.points["colors"][cloud.layer("shoes")] = RED
    cloud.keep(~cloud.layer("hair"))
    later = cloud.exported()
    assert 3000 < len(later.points["means"]) <= 4000
    assert not later.layer("hair").any()
    assert np.abs(later.points["colors"][later.layer("shoes")] - RED).max() < 0.01


def test_edited_bones_and_vertices_survive_a_reshape(cloud):
    names = cloud.description["joints"]
    elbow = names.index("left_elbow")
    joints = np.vstack([cloud.drawn["skeleton/joints"], (0, 0, 2)])
    joints[elbow, 1] += 0.03
    vertices = cloud.drawn["proxy/rest_vertices"] + (np.arange(len(cloud.drawn["proxy/rest_vertices"])) == 7)[:, None]
    plain = cloud.edited(shape={"height": 1})
    cloud.rig |= {
        "skeleton/names": [*names, "halo"],
        "skeleton/labels": [*(name.replace("left_elbow", "Forearm.L") for name in names), "halo"],
        "skeleton/parents": np.append(cloud.drawn["skeleton/parents"], names.index("head")),
        "skeleton/joints": joints,
        "proxy/rest_vertices": vertices,
        "size": 2.0,
    }
    later = cloud.exported().edited(shape={"height": 1})
    assert (later.description["bone_names"], later.description["size"]) == ({"left_elbow": "Forearm.L"}, 2)
    assert later.description["joints"][-1] == "halo"
    moved = later.drawn["skeleton/joints"][:-1] - plain.drawn["skeleton/joints"]
    assert np.abs(moved).sum() == pytest.approx(moved[elbow, 1]) == pytest.approx(0.03)
    assert (later.drawn["proxy/rest_vertices"] - plain.drawn["proxy/rest_vertices"]).sum() == pytest.approx(3, abs=1e-4)


def test_points_that_are_not_finite_are_named(cloud):
    cloud.points["means"][5] = np.nan
    with pytest.raises(ShellsplatError, match="means"):
        cloud.edited()


def test_an_edit_of_all_that_shows_of_a_piece_reaches_its_covered_part(cloud):
    cloud = cloud.edited(wear=("fedora", "winter_coat"))
    shown = cloud.layer("top").sum()
    cloud.points["colors"][cloud.layer("top")] = RED
    cloud.keep(~cloud.layer("hair"))
    later = cloud.edited(remove=("hat", "coat"))
    assert not later.layer("hair").any()
    assert later.layer("top").sum() > 2 * shown
    assert np.abs(later.points["colors"][later.layer("top")] - RED).max() < 0.01
    with pytest.raises(ShellsplatError, match="top is painted all over"):
        later.edited(colors={"top": ["#0000ff"]})
