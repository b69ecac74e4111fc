from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shellsplat.avatar.dye import parse_color
from shellsplat.avatar.slots import CLOTHES, SLOTS
from shellsplat.body.shape import ANCESTRIES, BUILD, FACE
from shellsplat.wardrobe import palettes, sampling
from shellsplat.wardrobe.draws import Draws
from shellsplat.wardrobe.sampling import sample_identity

seeds = st.integers(0, 2**32 - 1)
truncations = st.floats(0, 1.5)


@pytest.fixture(scope="module")
def items(model):
    return list(model.items.values())


@pytest.fixture(scope="module")
def people(items):
    return [sample_identity(items, seed, 0.7) for seed in range(1000)]


def _names(person):
    return tuple(name for choice in person.choices.values() for name in choice.mix)


def _least_contrast(person):
    dyes = [choice.dye for slot, choice in person.choices.items() if slot in (*CLOTHES, "hat") and choice.dye]
    tone = parse_color(person.choices["skin"].dye.color)
    return min((np.linalg.norm(parse_color(dye.color) - tone) for dye in dyes), default=1)


@settings(max_examples=300)
@given(
    seeds,
    truncations,
    st.sampled_from([slot for slot in SLOTS if slot != "prop"]),
    st.sampled_from([0, 0.2, 1, 5]),
    seeds,
)
def test_a_new_item_changes_only_those_who_wear_it(items, seed, truncation, slot, frequency, shuffle):
    random = np.random.default_rng(shuffle)
    new = replace(random.choice([item for item in items if item.slot == slot]), name="new", frequency=frequency)
    after = sample_identity(random.permutation([*items, new]), seed, truncation)
    if "new" in _names(after):
        assert frequency > 0
    else:
        assert after == sample_identity(items, seed, truncation)


@pytest.mark.parametrize(("frequency", "least", "most"), [(0, 0, 0), (1, 3, 20)])
def test_a_new_top_changes_as_many_of_200_people_as_wear_it(model, items, people, frequency, least, most):
    more = [replace(model.items["basic_tee"], name="new", frequency=frequency), *items]
    after = [sample_identity(more, seed, 0.7) for seed in range(200)]
    changed = [seed for seed, person in enumerate(after) if person != people[seed]]
    assert changed == [seed for seed, person in enumerate(after) if "new" in _names(person)]
    assert least <= len(changed) <= most


@given(seeds, truncations)
def test_a_new_slider_or_colour_changes_no_other(items, seed, truncation):
    before = sample_identity(items, seed, truncation)
    colors = list(palettes.ranked("cloth", Draws(seed), truncation))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "BUILD", ("tail", *BUILD))
        after = sample_identity(items, seed, truncation)
        patch.setitem(palettes.PALETTES, "cloth", palettes.PALETTES["cloth"] + " 000000")
        more = [color for color in palettes.ranked("cloth", Draws(seed), truncation) if color.any()]
    assert after.shape == before.shape | {"tail": after.shape["tail"]}
    assert after.choices == before.choices
    assert np.array_equal(more, colors)


def test_names_come_first_as_often_as_their_odds_say():
    firsts = [Draws(seed).ranked({"a": 1, "b": 3, "c": 6})[0] for seed in range(4000)]
    assert [firsts.count(name) / len(firsts) for name in "abc"] == pytest.approx([0.1, 0.3, 0.6], abs=0.025)


def test_a_thousand_seeds_are_an_even_mix_of_different_people(items, people):
    assert len({_names(person) for person in people}) == 1000
    assert 0.45 < np.mean([person.shape["sex"] > 0.5 for person in people]) < 0.55
    assert all(0.28 < np.mean([person.shape[name] > 0.5 for person in people]) < 0.39 for name in ANCESTRIES)
    assert len({name for person in people for name in _names(person)}) > 0.93 * len(items)
    sliders = np.array([[person.shape[name] for name in FACE] for person in people if person.shape["sex"] > 0.5])
    assert np.abs(np.corrcoef(sliders.T) - np.eye(len(FACE))).max() < 0.2


def test_truncation_favours_the_typical(items):
    def tops(truncation):
        return {sample_identity(items, seed, truncation).choices["top"].name for seed in range(150)}

    assert len(tops(0.05)) < len(tops(0.7))


def test_nobody_and_no_halfway_blend_wears_their_skins_colour(people):
    blends = [first.blended(second, 0.5) for first, second in zip(people, [*people[1:], people[0]])]
    assert min(map(_least_contrast, people + blends)) > palettes.SKIN_CONTRAST - 0.01  # colours are rounded to bytes


@settings(max_examples=200)
@given(seeds, seeds, truncations, st.floats(0, 1))
def test_no_blend_wears_its_skins_colour(items, first, second, truncation, amount):
    blend = sample_identity(items, first, truncation).blended(sample_identity(items, second, truncation), amount)
    assert _least_contrast(blend) > palettes.SKIN_CONTRAST - 0.01


def test_blends_end_at_their_seeds_and_variations_stay_close(model, avatar):
    other = model.generate(6)
    halfway = model.generate(5, blend=(6, 0.5))
    varied = model.generate(5, vary=(9, 0.2))
    assert model.generate(5, blend=(6, 1)).outfit == other.outfit
    assert halfway.body.shape["height"] == pytest.approx((avatar.body.shape["height"] + other.body.shape["height"]) / 2)
    assert varied.outfit == avatar.outfit | {"skin": varied.outfit["skin"]}
    assert 0 < max(abs(value - avatar.body.shape[name]) for name, value in varied.body.shape.items()) < 0.2


def test_a_dress_stands_in_for_the_top_and_bottom(model, people):
    avatar = model.generate(next(seed for seed, person in enumerate(people) if "dress" in person.choices))
    assert not {"top", "bottom"} & avatar.outfit.keys()
    assert {"top", "bottom"} <= avatar.without("dress").outfit.keys()
