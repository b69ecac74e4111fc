"""No layer shows through another, and none balloons. docs/layering.md describes the measures.

SHELLSPLAT_TEST_SEEDS sets how many consecutive seeds are tried. Where it is set, so are all tops and every frame of the
walk. With -s, the figures are printed.
"""

import os
from dataclasses import replace

import numpy as np
import pytest

from shellsplat import POSES, Pose
from shellsplat.avatar.height_field import heights_reference, measure_heights
from shellsplat.avatar.layer_fields import LayerFields
from shellsplat.avatar.placement import place
from shellsplat.avatar.slots import SLOTS
from shellsplat.avatar.underwear import COLOR
from shellsplat.body.landmarks import CROTCH, KNEE
from shellsplat.rendering.devices import choose
from shellsplat.rendering.layer_measures import chest_displacement, poke_through_in_shots, shot_of, skirt_flaws

THOROUGH = "SHELLSPLAT_TEST_SEEDS" in os.environ
FIRST_SEED = 63_000
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SHELLSPLAT_TEST_SEEDS", 6)))
SPECK = 1.0  # square centimetres. Skin through a collar was 1.2 to 2.6 in release 0.2.0.
CUT_OUT_SHOES = "t_bar_shoes"  # whose openings the measure takes for cracks
LEGS_APART = POSES["relaxed"] | Pose.from_degrees(left_hip=(0, -35, 0), right_hip=(0, 35, 0))
HEEL_KICK = (8, 9)  # the frames of the walk in which a heel comes nearest to the back of a skirt


@pytest.fixture(scope="module")
def dress_up(model):
    """Puts items on a person of a given build, who otherwise has no coat, dress, hat or glasses."""

    def dressed(*items, sex=0.0, weight=0.0):
        avatar = model.generate(1, shape={"sex": sex, "weight": weight})
        for slot in ("coat", "dress", "hat", "glasses"):
            avatar = avatar.without(slot)
        for item in items:
            avatar = avatar.wear(model.piece(item))
        return avatar

    return dressed


@pytest.fixture(scope="module", params=[("ballet_flats", 0.0, -0.5), ("riding_boots", 1.0, 0.8)], ids=["slim", "heavy"])
def gowned(request, dress_up):
    shoes, sex, weight = request.param
    return dress_up("long_gown", shoes, sex=sex, weight=weight)


def area_of(avatar, shot, inner, outer):
    """Square centimetres of one slot that show through another."""
    found = poke_through_in_shots(avatar, [shot])[shot]
    return replace(found, masks={pair: mask for pair, mask in found.masks.items() if pair == (inner, outer)}).area


def with_fields(avatar, changes):
    """The avatar with some of its layer fields replaced, or removed where the change is None."""
    fields = {name: values for name, values in {**avatar.layers.values, **changes}.items() if values is not None}
    return replace(avatar, known_layers=LayerFields(fields))


@pytest.mark.parametrize("view", ["front", "back"])
def test_a_gown_stays_opaque_with_the_legs_apart(gowned, view):
    flaws = skirt_flaws(gowned, LEGS_APART, view)
    print(f"see-through {flaws.see_through:.3%}")
    assert flaws.see_through < 0.002
    assert flaws.legs_showing < 0.001


@pytest.mark.parametrize("view", ["left", "right", "back", "front"] if THOROUGH else ["right", "back", "front"])
def test_shins_stay_inside_a_gown_in_the_walk(gowned, walk, view):
    frames = range(len(walk)) if THOROUGH else (1, 4, *HEEL_KICK)
    worst = max(skirt_flaws(gowned, walk[frame], view).legs_showing for frame in frames)
    print(f"shin {worst:.3%}")
    assert worst < 0.001


def test_the_skirt_measure_finds_a_shin_and_thin_cloth(dress_up, walk):
    avatar = dress_up("long_gown", "riding_boots")
    narrow = with_fields(avatar, {"dress/lift": None})
    assert skirt_flaws(narrow, walk[HEEL_KICK[1]], "back").legs_showing > 0.005
    gown = avatar.piece("dress")
    sparse = replace(gown, gaussians=replace(gown.gaussians, scales=gown.gaussians.scales / 2))
    assert skirt_flaws(avatar.wear(sparse), LEGS_APART).see_through > 0.02


@pytest.mark.parametrize("weight", [-1.0, 1.0])
def test_tops_do_not_balloon_and_arms_keep_their_girth(model, dress_up, weight):
    """In release 0.2.0, crew_tee moved out by 26 mm on average and the arms in by 14 mm."""
    every_top = [name for name, item in model.items.items() if item.slot == "top"]
    for top in every_top if THOROUGH else ["crew_tee", "fitted_tee", "hoodie"]:
        avatar = dress_up(top, sex=1.0, weight=weight)
        cloth = chest_displacement(avatar, "top")
        skin = chest_displacement(avatar, "skin")
        print(f"{top}: cloth {cloth.mean() * 1000:.1f} mm, skin {skin.mean() * 1000:.1f} mm")
        assert cloth.mean() < 0.006, top
        assert np.quantile(skin, 0.99) < 0.008, top


@pytest.mark.parametrize("seed", SEEDS)
def test_no_layer_shows_through_another(model, seed):
    avatar = model.generate(seed)
    if avatar.outfit["shoes"] == CUT_OUT_SHOES:
        avatar = avatar.wear(model.piece("ballet_flats"))
    found = poke_through_in_shots(avatar)
    shot = max(found, key=lambda name: found[name].area)
    print(f"seed {seed}: {found[shot].area:.2f} square centimetres, {shot}, {list(found[shot].masks)}")
    assert found[shot].area < SPECK, (shot, list(found[shot].masks))


@pytest.mark.parametrize(
    ("items", "shot", "inner", "outer", "fitted_by"),
    [
        (("knit_sweater", "short_crop"), "portrait", "skin", "top", ("skin/lift", "skin/cover", "top/lift")),
        (("belted_trousers", "fitted_tee"), "front", "bottom", "top", ("bottom/lift", "bottom/cover", "top/lift")),
        (("afro", "fedora"), "portrait", "hair", "hat", ("hair/cover", "hair/rim_height")),
        (("hoodie", "waist_waves"), "portrait", "top", "hair", ("hair/shift",)),
    ],
    ids=["collar", "hem", "hat", "hood"],
)
def test_hard_pairs_fit_and_are_found_out_without_their_fitting(dress_up, items, shot, inner, outer, fitted_by):
    avatar = dress_up(*items, sex=1.0, weight=0.5)
    assert area_of(avatar, shot, inner, outer) < SPECK
    assert area_of(with_fields(avatar, dict.fromkeys(fitted_by)), shot, inner, outer) > SPECK


def test_a_fringe_falls_over_glasses(dress_up):
    avatar = dress_up("curled_bob_fringe", "sunglasses")
    assert poke_through_in_shots(avatar, ["portrait"])["portrait"].area < SPECK


def test_the_measure_finds_a_planted_patch_of_skin_at_its_size(dress_up):
    avatar = dress_up("knit_sweater", "short_crop")
    x, y, z = avatar.body.proxy.template.T
    radius = 0.03
    patch = (np.hypot(x, z - 1.1) < radius) & (y < 0)
    fields = avatar.layers.values
    planted = with_fields(
        avatar,
        {"skin/cover": np.where(patch, -1, fields["skin/cover"]), "skin/lift": fields["skin/lift"] + 0.03 * patch},
    )
    assert area_of(avatar, "front", "skin", "top") < SPECK
    assert area_of(planted, "front", "skin", "top") == pytest.approx(np.pi * (100 * radius) ** 2, rel=0.5)


def test_an_open_coat_keeps_the_thighs_that_it_shows(dress_up):
    def inner_thighs(avatar):
        x, _, z = avatar.dressed.gaussians.means[avatar.dressed.labels.layers == SLOTS.index("bottom")].T
        return ((np.abs(x) < 0.06) & (z > KNEE) & (z < CROTCH)).sum()

    avatar = dress_up("tight_jeans", "fitted_tee", "ballet_flats")
    assert inner_thighs(dress_up("tight_jeans", "fitted_tee", "long_cardigan")) > 0.5 * inner_thighs(avatar) > 0


@pytest.mark.parametrize("items", [("camisole", "cutoffs"), ("bodice", "mini_skirt"), ("halter_dress",)])
def test_underwear_does_not_show_beside_scant_clothes(dress_up, items):
    avatar = dress_up(*items).without("hair")
    dressed = avatar.dressed
    painted = np.abs(dressed.gaussians.attributes["albedo"] - COLOR).max(axis=1) < 0.02
    painted &= dressed.labels.layers == SLOTS.index("skin")
    marked = replace(dressed.posed(POSES["relaxed"]), colors=np.outer(painted, np.ones(3)).astype(np.float32))
    for shot in ("front", "back"):
        rgba = choose("cpu").rasterize(marked, shot_of(avatar, shot)[1]).rgba
        assert (rgba[..., 0] * rgba[..., 3] > 0.3).sum() < 10


@pytest.mark.parametrize("item", ["crew_tee", "wide_trousers"])
def test_marched_heights_match_the_reference(model, avatar, item):
    proxy = avatar.body.proxy
    bound = model.piece(item).gaussians
    means = place(bound, proxy).means
    outwards = proxy.normals[proxy.faces[bound.triangles, 0]]
    rays = np.random.default_rng(0).choice(len(proxy.vertices), 800, replace=False)
    marched = measure_heights(means, outwards, proxy)
    reference = heights_reference(means, outwards, proxy.vertices[rays], proxy.normals[rays])
    for found, expected in zip(marched, reference):
        assert (np.isnan(found[rays]) == np.isnan(expected)).mean() > 0.97
        errors = np.abs(found[rays] - expected)
        assert np.isfinite(errors).sum() > 100
        assert np.nanmedian(errors) < 0.001
        assert np.nanquantile(errors, 0.9) < 0.004
