"""No chain of edits fails or leaves anyone bare. SHELLSPLAT_TEST_CHAINS sets how many chains are tried."""

import os
import tempfile
from dataclasses import replace
from functools import lru_cache
from random import Random

import numpy as np
import pytest

import shellsplat
from shellsplat import Camera
from shellsplat.body.landmarks import BUST_POINT

CHAINS = int(os.environ.get("SHELLSPLAT_TEST_CHAINS", 26))
SLOTS = ["skin", "eyes", "brows", "lashes", "socks", "shoes", "bottom", "top", "dress", "coat", "beard", "glasses"]
SLOTS += ["hair", "hat"]
WHOLE_REGIONS = ["upper", "lower", "shoes", "hair", "accessories", "outfit", "head", "body"]
BODY_PARTS = ["torso", "arms", "legs", "feet"]
REGIONS = WHOLE_REGIONS + BODY_PARTS + SLOTS
OPTIONAL = ["socks", "dress", "coat", "beard", "glasses", "hair", "hat"]
_PIXELS_PER_METRE = 200


@lru_cache(maxsize=8)
def person(number):
    """Every third one wears a dress or a suit."""
    model = shellsplat.load_model()
    dresses = sorted(name for name, item in model.items.items() if item.slot == "dress")
    avatar = model.generate(number)
    return avatar.wear(model.piece(dresses[number // 3 % len(dresses)])) if number % 3 == 0 else avatar


def bare_share(avatar):
    """The greatest share of skin in pictures of the groin, the buttocks and the two sides of the chest."""
    marked = avatar.recolor("skin", "#ff00ff")
    hip = avatar.skeleton.joint("left_hip")
    proxy = avatar.body.proxy
    distances = np.where(proxy.vertices_in("skin"), np.linalg.norm(proxy.template - BUST_POINT, axis=1), np.inf)
    bust = avatar.body.rest.vertices[distances.argmin()]
    windows = [(-1, 0, hip[2] - 0.04, 0.07, 0.07), (1, 0, hip[2] - 0.03, 0.16, 0.06)]
    windows += [(-1, sign * bust[0], bust[2], 0.04, 0.04) for sign in (1, -1)]
    shares = []
    for side, x, z, width, height in windows:
        size = (round(width * _PIXELS_PER_METRE), round(height * _PIXELS_PER_METRE))
        view = Camera.look_at((x, 3 * side, z), (x, 0, z), size).view
        camera = Camera(view, size, (_PIXELS_PER_METRE,) * 2, (size[0] / 2, size[1] / 2), orthographic=True)
        red, green, blue, alpha = np.moveaxis(shellsplat.render(marked, camera=camera), 2, 0)
        shares.append(((np.minimum(red, blue) > 3 * green + 0.15) & (alpha > 0.5)).mean())
    return max(shares)


def _selection(avatar, random):
    means = avatar.posed().means
    center = means[random.randrange(len(means))]
    return np.linalg.norm(means - center, axis=1) < random.uniform(0.1, 0.6)


def _reopened(avatar):
    with tempfile.TemporaryDirectory() as folder:
        avatar.save(f"{folder}/a.npz")
        return shellsplat.load_avatar(f"{folder}/a.npz")


def _edit(model, avatar, donor, random):
    edits = {
        "redress": lambda: avatar.redress(donor, random.choice(REGIONS)),
        "cut": lambda: avatar.redress(donor, random.choice(BODY_PARTS)),
        "give": lambda: donor.redress(avatar, random.choice(WHOLE_REGIONS + BODY_PARTS)),
        "select": lambda: avatar.redress(donor, _selection(avatar, random)),
        "wear": lambda: avatar.wear(model.piece(random.choice(sorted(model.items)))),
        "remove": lambda: avatar.without(random.choice(OPTIONAL)),
        "recolor": lambda: avatar.recolor(random.choice(list(avatar.outfit)), "#306040", "check"),
        "reshape": lambda: model.reshape(avatar, {random.choice(["weight", "bust", "height"]): random.uniform(-1, 1)}),
        "simplify": lambda: shellsplat.simplify(avatar, random.randint(30_000, 100_000)),
        "reopen": lambda: _reopened(avatar),
        "lock": lambda: model.generate(random.randrange(10**6), base=avatar, lock=random.sample(WHOLE_REGIONS, 2)),
    }
    return edits[random.choice(sorted(edits))]()


@pytest.mark.parametrize("chain", range(CHAINS))
def test_no_chain_of_edits_leaves_anyone_bare(model, chain):
    """Each chain starts with another region, so that all of them are tried."""
    random = Random(chain)
    numbers = range(chain // 12 * 6, chain // 12 * 6 + 6)
    avatar = person(random.choice(numbers)).redress(person(random.choice(numbers)), REGIONS[chain % len(REGIONS)])
    for _ in range(random.randint(2, 6)):
        avatar = _edit(model, avatar, person(random.choice(numbers)), random)
    assert bare_share(avatar) < 0.02, avatar.origin["edits"]


@pytest.mark.parametrize("part", BODY_PARTS)
def test_a_cut_dress_leaves_trousers_to_come_back(part):
    donor = person(1).without("dress")
    avatar = person(3).redress(donor, part).redress(donor, "upper")
    assert (avatar.dressed.labels.layers == SLOTS.index("bottom")).sum() > 5000


def test_taking_the_lower_half_of_someone_in_a_dress_keeps_the_top():
    wearer = person(1).without("dress")
    assert wearer.redress(person(3), "lower").outfit["top"] == wearer.outfit["top"]


def test_underwear_covers_whoever_wears_nothing_over_it(model):
    """Socks stand in for a top and trousers."""
    avatar = person(1).without("dress").without("coat").without("hair")
    for slot in ("top", "bottom"):
        avatar = avatar.wear(replace(model.piece("ankle_socks"), slot=slot))
    assert bare_share(avatar) < 0.02
