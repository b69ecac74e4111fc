import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shellsplat
from shellsplat import ShellsplatError
from shellsplat.avatar.slots import CLOTHES, SLOTS
from shellsplat.rendering.measures import hole_share

seeds = st.integers(0, 2**32 - 1)


def _layer(avatar, *slots):
    return np.isin(avatar.dressed.labels.layers, [SLOTS.index(slot) for slot in slots])


def assert_clothed(avatar):
    """Seen from the front and the back, the nearest thing over the hips and the chest is cloth."""
    means = avatar.posed().means
    cloth = _layer(avatar, *CLOTHES)
    hip = avatar.skeleton.joint("left_hip")[2]
    chest = avatar.skeleton.joint("left_shoulder")[2] - 0.15
    for x, z, side in ((0, hip - 0.02, 1), (0.06, hip - 0.02, -1), (0.09, chest, 1), (-0.09, chest, 1)):
        column = np.flatnonzero(np.hypot(means[:, 0] - x, means[:, 2] - z) < 0.015)
        column = column[~_layer(avatar, "hair")[column]]
        assert cloth[column[np.argsort(side * means[column, 1])[:8]]].mean() > 0.7, avatar.outfit


@given(seeds, st.floats(0, 1.5), st.none() | st.tuples(seeds, st.floats(0, 1)))
def test_everyone_is_a_whole_clothed_adult(model, seed, truncation, blend):
    avatar = model.generate(seed, truncation, blend=blend)
    gaussians = avatar.posed()
    assert 1.4 < gaussians.means[:, 2].max() < 2.2
    assert 100_000 < len(gaussians) < 350_000
    assert hole_share(shellsplat.render(avatar)) < 0.01
    assert_clothed(avatar)


@settings(max_examples=10)
@given(seeds, seeds, st.sampled_from(["upper", "lower", "outfit", "torso", "arms", "legs", "feet"]))
def test_everyone_stays_clothed_when_redressed(model, first, second, region):
    assert_clothed(model.generate(first).redress(model.generate(second), region))


def test_a_seed_always_gives_the_same_avatar(model, avatar):
    again = model.generate(seed=5).posed()
    assert all(np.array_equal(column, again.columns()[name]) for name, column in avatar.posed().columns().items())


def test_blends_end_at_their_seeds_and_variations_stay_close(model, avatar):
    other = model.generate(6)
    assert model.generate(5, blend=(6, 1)).outfit == other.outfit
    halfway = model.generate(5, blend=(6, 0.5))
    varied = model.generate(5, vary=(9, 0.2))
    assert halfway.body.shape["height"] == pytest.approx((avatar.body.shape["height"] + other.body.shape["height"]) / 2)
    assert varied.outfit["top"] == avatar.outfit["top"]
    assert 0 < max(abs(value - avatar.body.shape[name]) for name, value in varied.body.shape.items()) < 0.2


@pytest.mark.parametrize(
    ("region", "slot"),
    [("upper", "top"), ("lower", "bottom"), ("shoes", "shoes"), ("hair", "hair"), ("accessories", "hat")],
)
def test_redress_takes_one_region_and_keeps_the_wearer(model, avatar, region, slot):
    hat = next(name for name, item in model.items.items() if item.slot == "hat")
    wearer = model.generate(0).without("dress")
    avatar = avatar.without("dress").wear(model.piece("shag")).wear(model.piece(hat))
    dressed = wearer.redress(avatar, region)
    assert dressed.piece(slot) is avatar.piece(slot)
    assert dressed.piece("skin") is wearer.piece("skin")
    assert np.array_equal(dressed.skeleton.joints, wearer.skeleton.joints)
    assert np.array_equal(dressed.redress(wearer, region).posed().colors, wearer.posed().colors)


def test_a_garment_fits_whatever_body_wears_it(model, avatar):
    def waist(weight):
        wearer = model.generate(31, shape={"weight": weight}).redress(avatar, "upper")
        means = wearer.posed().means[_layer(wearer, "top")]
        return np.ptp(means[np.abs(means[:, 2] - wearer.skeleton.joint("spine2")[2]) < 0.02, 1])

    assert waist(1) > waist(-1) + 0.01


def test_legs_take_whole_trouser_legs_and_feet_whole_footwear(model, avatar):
    donor = model.generate(2).without("dress")
    assert avatar.redress(donor, "legs").outfit["shoes"] == avatar.outfit["shoes"]
    shod = avatar.redress(donor, "feet").outfit
    assert (shod["shoes"], shod["bottom"]) == (donor.outfit["shoes"], avatar.outfit["bottom"])


def test_a_dress_swaps_against_a_top_and_trousers(model, avatar):
    gowned = model.generate(0).wear(model.piece("cocktail_dress"))
    assert "top" not in avatar.redress(gowned, "upper").outfit
    for region in ("upper", "lower"):
        assert {"top", "bottom"} <= gowned.redress(avatar, region).outfit.keys()


def test_locks_keep_their_part(model, avatar):
    rerolled = model.generate(77, base=avatar, lock=["body", "shoes"])
    assert rerolled.body.shape == avatar.body.shape
    assert [rerolled.piece(slot) is avatar.piece(slot) for slot in ("skin", "shoes", "top")] == [True, True, False]


def test_recolouring_changes_one_layer(avatar):
    red = avatar.recolor("top", "#ff0000").posed().colors
    top = _layer(avatar, "top")
    assert np.array_equal(red[~top], avatar.posed().colors[~top])
    assert np.median(red[top], axis=0) @ (1, -1, -1) > 0.6


def test_long_hair_follows_the_head(model):
    avatar = model.generate(0)
    turned = avatar.posed(shellsplat.Pose.from_degrees(head=(0, 0, 60)))
    crown = _layer(avatar, "hair") & (avatar.posed().means[:, 2] > avatar.skeleton.joint("head")[2] + 0.05)
    assert np.median(np.linalg.norm(turned.means - avatar.posed().means, axis=1)[crown]) > 0.05


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seed": -1}, "seed"),
        ({"truncation": np.nan}, "truncation"),
        ({"shape": {"wings": 1}}, "wings"),
        ({"lock": ["hair"]}, "locking"),
    ],
)
def test_bad_settings_are_named(model, options, cause):
    with pytest.raises(ShellsplatError, match=cause):
        model.generate(**options)
