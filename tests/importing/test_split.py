from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import shellsplat
from shellsplat.avatar.slots import SLOTS
from shellsplat.importing.person import split, split_training
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import find_footing
from shellsplat.importing.person.nodes import nodes_of
from shellsplat.importing.person.split import is_skirted, split_slots
from shellsplat.importing.person.split_examples import random_example
from shellsplat.importing.person.split_levels import Levels
from shellsplat.importing.person.split_network import KINDS
from shellsplat.importing.person.split_people import KIND_OF_SLOT

_KIND_SLOTS = np.array([SLOTS.index(kind) for kind in KINDS])
_SEEN = 0.15  # exposure


@pytest.fixture(scope="module")
def frozen(model):
    """Nodes, footing, body and true slots of a woman in those items. Training uses no seed below 2**20."""

    @cache
    def frozen(*items):
        avatar = model.generate(3)
        for name in items:
            avatar = avatar.wear(model.piece(name))
        fitted = Fitted(avatar.body, avatar.rig_edits, shellsplat.POSES["relaxed"])
        nodes = nodes_of(avatar.posed(fitted.pose), [])
        votes = np.zeros((len(nodes), len(KINDS)))
        np.add.at(votes, (nodes.members, KIND_OF_SLOT[avatar.dressed.labels.layers]), 1)
        return nodes, find_footing(nodes, fitted), fitted, _KIND_SLOTS[votes.argmax(axis=1)]

    return frozen


def _overlap(slots, truth, nodes, slot):
    found, wanted = (each[nodes.exposure > _SEEN] == SLOTS.index(slot) for each in (slots, truth))
    return np.sum(found & wanted) / np.sum(found | wanted)


@pytest.mark.parametrize("items", [("long_straight", "bootcut_jeans"), ("pencil_skirt",), ("shift_dress",)])
def test_garments_are_found(frozen, items):
    nodes, footing, fitted, truth = frozen(*items)
    slots = split_slots(nodes, footing, fitted)
    assert set(slots) == set(truth)
    for slot in (SLOTS[place] for place in set(truth)):
        assert _overlap(slots, truth, nodes, slot) > (0.9 if slot in ("top", "bottom", "dress") else 0.8), slot


def test_an_untextured_person_is_clothed(frozen):
    nodes, footing, fitted, truth = frozen("long_straight", "bootcut_jeans")
    slots = split_slots(replace(nodes, colors=np.full_like(nodes.colors, 0.8)), footing, fitted)
    assert min(_overlap(slots, truth, nodes, slot) for slot in ("top", "bottom")) > 0.7


def test_a_bare_midriff_is_skin(frozen):
    nodes, footing, fitted, truth = frozen("sports_top")
    torso = (truth == SLOTS.index("skin")) & (footing.limbs == 0) & (footing.sites[:, 2] < 1.3)
    slots = split_slots(nodes, footing, fitted)[torso & (nodes.exposure > _SEEN)]
    assert len(slots) > 300
    assert np.mean(slots == SLOTS.index("skin")) > 0.9


def test_a_prop_is_found_whole(model):
    nodes, footing, fitted, truth, looks = random_example(model, 100_003, 1)
    slots = split_slots(replace(nodes, colors=looks[0]), footing, fitted)
    assert _overlap(slots, _KIND_SLOTS[truth.argmax(axis=1)], nodes, "prop") > 0.85


@pytest.mark.parametrize(
    ("items", "slot", "skirted"),
    [
        (("pencil_skirt",), "bottom", True),
        (("shift_dress",), "dress", True),
        (("long_straight", "bootcut_jeans"), "bottom", False),
        (("harem_trousers",), "bottom", False),
        (("pencil_skirt",), "top", False),
        (("pencil_skirt",), "prop", False),
    ],
)
def test_only_what_spans_the_legs_is_skirted(frozen, items, slot, skirted):
    nodes, footing, fitted, truth = frozen(*items)
    assert is_skirted(truth == SLOTS.index(slot), nodes, footing, fitted) is skirted


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 2**32 - 1), st.floats(0.01, 5), st.booleans())
def test_any_scores_make_one_outfit(seed, evenness, skirted):
    random = np.random.default_rng(seed)
    chances = random.dirichlet(evenness * random.uniform(0.2, 1, len(KINDS)), 5000) + 1e-6
    worn = {KINDS[kind] for kind in split._one_outfit(chances, np.ones(len(chances)), skirted).argmax(axis=1)}
    assert not ("dress" in worn and worn & {"top", "bottom"})
    assert skirted or "dress" not in worn


def test_a_scrap_joins_what_is_around_it(frozen):
    nodes, footing, _, _ = frozen("pencil_skirt")
    kinds = np.where(footing.sites[:, 2] > 1, KINDS.index("top"), KINDS.index("skin"))
    shin = np.abs(footing.sites[:, 2] - 0.3).argmin()
    chances = 0.1 + 0.2 * np.eye(len(KINDS))[kinds]
    chances[nodes.neighbors[shin], KINDS.index("top")] = 0.5
    cleaned = split._without_islands(chances, nodes, np.ones(len(nodes)))
    assert (cleaned[nodes.neighbors[shin]] == KINDS.index("skin")).all()
    assert np.mean(cleaned == kinds) > 0.99


def test_the_network_is_the_one_that_was_trained(frozen):
    nodes, footing, fitted, _ = frozen("pencil_skirt")
    levels = Levels.of(nodes, footing, fitted)
    inputs = (levels.shapes, levels.colored(nodes.colors))
    tensors = [[type(table)(*map(torch.tensor, table)) for table in tables] for tables in inputs]
    twin = split_training.TorchNetwork({name: torch.tensor(each) for name, each in split.network().weights.items()})
    np.testing.assert_allclose(split.network()(*inputs)[0], twin(*tensors)[0], atol=2e-3)
    assert twin.weights.keys() == split.network().weights.keys()
