from dataclasses import replace

import numpy as np
import pytest
from benchmarks.frozen import Frozen, likeness, torn_share
from hypothesis import given, settings
from hypothesis import strategies as st

import shellsplat
from poses import random_pose
from shellsplat import POSES, ShellsplatError
from shellsplat.avatar.deforming import Binding, Deformer
from shellsplat.avatar.placement import place
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.proxy import Part
from shellsplat.cli import main
from shellsplat.core.arrays import normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.finding import find_person
from shellsplat.importing.person.importer import avatar_of
from shellsplat.importing.sources import read_source
from shellsplat.importing.unposing import PosedProxy


@pytest.fixture(scope="module")
def frozen(model, tmp_path_factory):
    """A hand touches a thigh, and the arms lie against the trunk."""
    original = model.generate(701).without("dress").without("coat").without("hat")
    original = original.wear(model.piece("long_sleeve_tee")).wear(model.piece("blue_jeans")).recolor("top", "#b03030")
    return Frozen.of(original, POSES["at_ease"], tmp_path_factory.mktemp("frozen") / "scan.ply")


@pytest.fixture(scope="module")
def person(frozen):
    return frozen.imported


def _seen_in(avatar, slot):
    dressed = avatar.dressed
    return (dressed.labels.layers == SLOTS.index(slot)) & (dressed.gaussians.attributes["capture"] > 0)


def _as_scanned(avatar):
    return avatar.posed(shellsplat.scanned_pose(avatar))


@settings(max_examples=5)
@given(st.integers(0, 10**6), st.sampled_from([0.002, 0.0035, 0.03]))
def test_binding_undoes_any_pose(avatar, seed, height):
    random = np.random.default_rng(seed)
    proxy = avatar.body.proxy
    posed = PosedProxy(proxy, avatar.dressed.vertices(random_pose(seed)))
    faces = random.choice(np.flatnonzero(proxy.faces_in(Part.CLOTH) & posed.sound), 300).astype(np.int32)
    means = posed.centers[faces] + height * posed.normals[proxy.faces[faces, 0]]
    quats = normalized(random.standard_normal((300, 4), np.float32))
    scales = random.uniform(0.001, 0.01, (300, 3)).astype(np.float32)
    gaussians = Gaussians(means, quats, scales, np.ones(300, np.float32), np.ones((300, 3), np.float32))
    bound = posed.bound(gaussians, "skin", *posed.beneath(means, faces))
    placed = place(bound, proxy)
    binding = Binding.of(placed.means, proxy.vertices, proxy.normals, proxy.faces, bound.triangles, bound.barys)
    again = Deformer(placed, binding, proxy.faces, proxy.vertices)(posed.vertices)
    assert np.quantile(np.linalg.norm(again.means - means, axis=1), 0.99) < 1e-4
    assert np.abs((again.quats * quats).sum(axis=1)).min() > 0.9999
    assert np.allclose(again.scales, scales, rtol=0.02)


def test_a_frozen_avatar_comes_back(frozen):
    assert likeness(frozen.scan, frozen.imported) > 40
    assert frozen.body_joint_error() < 0.015
    assert frozen.far_off_share() < 0.005
    assert frozen.removed_share() < 0.02
    assert torn_share(frozen.imported) < 0.005
    assert min(frozen.overlaps()[slot] for slot in ("top", "bottom")) > 0.9


def test_a_gown_hangs_on_the_skirt_part_and_does_not_tear(model, tmp_path):
    original = model.generate(702).without("coat").wear(model.piece("long_gown")).recolor("dress", "#305090")
    gown = Frozen.of(original, POSES["relaxed"], tmp_path / "gown.spz")
    low = _as_scanned(gown.imported).means[:, 2]
    on_skirt = gown.imported.body.proxy.faces_in(Part.SKIRT)[gown.imported.dressed.binding.triangles]
    assert on_skirt[(low > 0.35) & (low < 0.55) & ~_seen_in(gown.imported, "skin")].mean() > 0.9
    assert gown.far_off_share() < 0.005
    assert torn_share(gown.imported) < 0.005


def test_a_long_coat_leaves_whole_trousers_behind(model, tmp_path):
    original = model.generate(703).without("dress").wear(model.piece("blue_jeans")).wear(model.piece("winter_coat"))
    original = original.wear(model.piece("trainers")).recolor("shoes", "#c03030").recolor("coat", "#d0c0a0")
    person = Frozen.of(original, POSES["cheering"], tmp_path / "coat.ply")
    assert person.far_off_share() < 0.005
    dressed = person.imported.wear(model.piece("crop_top")).dressed
    heights = dressed.gaussians.means[dressed.labels.layers == SLOTS.index("bottom"), 2]
    assert np.histogram(heights, np.arange(0.2, person.imported.skeleton.hip_height, 0.05))[0].min() > 200


def test_half_a_person_is_refused(frozen, model):
    gaussians = frozen.scan.gaussians
    for cause, kept in {
        "legs": gaussians.means[:, 2] > 0.6,
        "head": gaussians.means[:, 2] < np.ptp(gaussians.means[:, 2]) - 0.2,
    }.items():
        with pytest.raises(ShellsplatError, match=f"only part of a person.*{cause}"):
            avatar_of(replace(frozen.scan, gaussians=gaussians[kept]), model)


def test_a_scanned_skin_brings_its_own_eyes_and_tone(model, person, haired):
    assert "eyes" in person.wear(model.piece("young_asian_male")).outfit
    wearer = haired.wear(person.piece("skin"))
    assert "eyes" not in wearer.outfit
    assert wearer.piece("skin").dye is None


def test_it_saves_whole(person, tmp_path):
    person.save(tmp_path / "a.npz")
    loaded = shellsplat.load_avatar(tmp_path / "a.npz")
    assert loaded.origin == person.origin
    assert np.array_equal(_as_scanned(loaded).means, _as_scanned(person).means)
    assert np.array_equal(_as_scanned(loaded).colors, _as_scanned(person).colors)


def test_it_has_arms_of_its_own_tone_under_its_sleeves(model, frozen):
    vest = model.piece("vest")
    pose = POSES["a_pose"]
    camera = shellsplat.Camera.look_at((0, -3, 1.2), (0, 0, 1.2), (256, 160))
    true, found = (
        shellsplat.render(each.wear(vest), pose, camera=camera) for each in (frozen.original, frozen.imported)
    )
    both = (true[..., 3] > 0.9) & (found[..., 3] > 0.9)
    assert both.sum() > 0.85 * (true[..., 3] > 0.9).sum()
    assert np.median(np.abs(true - found)[both][:, :3].max(axis=1)) < 0.05
    assert np.mean(found[both][:, 0] - found[both][:, 1] > 0.4) < 0.005  # no scraps of the red top


def test_its_top_covers_a_generated_person_and_takes_dye(person, haired):
    wearer = haired.redress(person, "upper").recolor("top", "#2040c0")
    chest = wearer.skeleton.joint("spine3")
    camera = shellsplat.Camera.look_at(chest - (0, 1, 0.1), chest - (0, 0, 0.1), (32, 32), fov=10)
    red, _, blue, alpha = np.moveaxis(shellsplat.render(wearer.without("hair"), camera=camera), -1, 0)
    assert (alpha > 0.99).all()
    assert (blue > red + 0.15).all()


def test_it_reshapes(model, person):
    shorter = model.reshape(person, {"height": person.body.shape["height"] - 0.3})
    assert 0.03 < np.ptp(person.posed().means[:, 2]) - np.ptp(shorter.posed().means[:, 2]) < 0.07


def test_a_selection_becomes_a_prop_that_is_kept_on_a_bone_or_dropped(frozen, person):
    scanned = _as_scanned(person).means
    chosen = _seen_in(person, "hair") & (scanned[:, 2] > scanned[:, 2].max() - 0.04)
    holder = shellsplat.reassign(person.recolor("shoes", "#ffffff"), chosen, "prop")
    assert holder.origin["import"]["props"] == {"prop1": "head"}
    assert _seen_in(holder, "prop").sum() == chosen.sum()
    assert holder.piece("shoes").dye.color == "#ffffff"

    moved = shellsplat.place_prop(holder, "prop1", "spine3")
    before = _as_scanned(moved).means[_seen_in(moved, "prop")]
    assert np.abs(before - scanned[chosen]).max() < 0.002
    after = moved.posed(POSES["sitting"] | shellsplat.Pose.from_degrees(head=(0, 0, 70))).means[_seen_in(moved, "prop")]
    assert np.allclose(*(np.linalg.norm(each - each[0], axis=1) for each in (before, after)), atol=0.003)
    assert "prop" not in shellsplat.place_prop(moved, "prop1", None).outfit


def test_a_moved_joint_is_where_the_limb_bends_after_a_refit(frozen, person):
    knee = person.skeleton.joint("left_knee") + np.array([0, 0, 0.05])
    refitted = shellsplat.refit(person, {"left_knee": knee})

    def scanned_knee(avatar):
        joints = avatar.skeleton.transforms(shellsplat.scanned_pose(avatar)).apply(avatar.skeleton.joints)
        return joints[avatar.skeleton.names.index("left_knee")]

    assert np.linalg.norm(scanned_knee(refitted) - scanned_knee(person)) == pytest.approx(0.05, abs=0.002)
    assert likeness(frozen.scan, refitted) > 40
    with pytest.raises(ShellsplatError, match="no joint has been moved"):
        shellsplat.refit(refitted)


def test_corrections_name_what_is_wrong(model, avatar, person):
    everything = np.ones(len(person.dressed.gaussians), bool)
    swapped = person.wear(model.piece("vest"))
    for cause, correction in {
        "not imported": lambda: shellsplat.refit(avatar),
        "no slot named": lambda: shellsplat.reassign(person, everything, "cape"),
        "an entry for each": lambda: shellsplat.reassign(person, everything[1:], "top"),
        "none of the Gaussians": lambda: shellsplat.reassign(person, ~everything, "top"),
        "top is swapped": lambda: shellsplat.refit(swapped, {"left_knee": (0.1, 0, 0.5)}),
        "no joint named": lambda: shellsplat.refit(person, {"tail": (0, 0, 0)}),
        "within 0.4 m": lambda: shellsplat.refit(person, {"head": (0, 0, np.nan)}),
        "no prop named": lambda: shellsplat.place_prop(person, "prop7", None),
        "damaged": lambda: shellsplat.scanned_pose(replace(person, origin={"edits": [], "import": {"name": 3}})),
    }.items():
        with pytest.raises(ShellsplatError, match=cause):
            correction()


def test_someone_whose_clothes_are_called_skin_is_dressed(person):
    bare = shellsplat.reassign(person, _seen_in(person, "top") | _seen_in(person, "bottom"), "skin")
    assert {"top", "bottom"} <= bare.outfit.keys()


def test_a_character_keeps_its_own_joints(shared, tmp_path):
    path = shared / "people/characters/cryptovoxels.vrm"
    assert main(["import-person", str(path), "--height", "1.8", "-o", str(tmp_path / "a.npz")]) == 0
    avatar = shellsplat.load_avatar(tmp_path / "a.npz")
    posed = avatar.skeleton.transforms(shellsplat.scanned_pose(avatar)).apply(avatar.skeleton.joints)
    own = read_source(path).joints
    spans = [np.linalg.norm(posed[avatar.skeleton.names.index(name)] - posed[0]) for name in own if name != "pelvis"]
    ratios = spans / np.array(
        [np.linalg.norm(joint - own["pelvis"]) for name, joint in own.items() if name != "pelvis"]
    )
    assert np.ptp(ratios) < 1e-3 * ratios.mean()
    assert avatar.rig_edits.skin_weights is not None
    assert np.ptp(_as_scanned(avatar).means[:, 2]) == pytest.approx(1.8, abs=0.03)


def test_a_real_scan_looks_the_same_and_holds_together(model, shared):
    scan = find_person(read_source(shared / "people/scans/biker.compressed.ply"))
    avatar = avatar_of(scan, model)
    assert likeness(scan, avatar) > 40
    assert torn_share(avatar) < 0.005
