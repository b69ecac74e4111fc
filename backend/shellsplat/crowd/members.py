"""Who is who in a crowd: each person's head, outfit, height and colours."""

from dataclasses import dataclass

import numpy as np

from shellsplat.avatar.slots import SLOTS
from shellsplat.core.arrays import Array, Table
from shellsplat.crowd.template_building import DYES, HEAD_LAYERS, SKIN
from shellsplat.crowd.templates import Templates
from shellsplat.wardrobe.palettes import SKIN_CONTRAST

_NEIGHBOURS = 6  # from whom each person tries to differ
_ROUNDS = 40
_REDRAWN = 0.6  # the share of those with a lookalike nearby who draw again in a round
_DYE_DRAWS = 3
_SIZES = (0.95, 1.05)
_DITHER = 0.12  # in the logarithm


@dataclass(frozen=True, eq=False)
class Members(Table):
    heads: Array  # [N] templates
    outfits: Array  # [N] templates of the same families
    sizes: Array  # [N] times the template's
    phases: Array  # [N] of the motion at time 0, from 0 to 1
    dithers: Array  # [N] times the height that picks a level, so that a row of people does not change level at once
    tints: Array  # [N, slots, 3] what to add to each layer's dye


def sample_members(points: Array, templates: Templates, random: np.random.Generator) -> Members:
    """For people who start at `points` [N, 3]."""
    count = len(points)
    heads, outfits = _heads_and_outfits(points, templates, random)
    tints = _tints(heads, outfits, np.array([template.dyes for template in templates]), random)
    sizes = random.uniform(*_SIZES, count).astype(np.float32)
    dithers = np.exp(random.uniform(-_DITHER, _DITHER, count))
    return Members(heads, outfits, sizes, random.uniform(size=count), dithers, tints)


def _heads_and_outfits(points: Array, templates: Templates, random: np.random.Generator) -> tuple[Array, Array]:
    """Those near one another get different ones, if there are enough. Each guest is there at least once."""
    from scipy.spatial import KDTree

    count = len(points)
    neighbours = np.zeros((count, 0), int)
    if count > _NEIGHBOURS:
        _, neighbours = KDTree(points).query(points, k=range(2, _NEIGHBOURS + 2))
    heads = np.zeros(count, int)
    outfits = np.zeros(count, int)
    drawing = np.ones(count, bool)
    for _ in range(_ROUNDS):
        heads[drawing] = random.integers(templates.count, size=drawing.sum())
        family = templates.families[heads[drawing]]
        first = np.searchsorted(templates.families, family)
        outfits[drawing] = random.integers(first, np.searchsorted(templates.families, family, side="right"))
        alike = (heads[neighbours] == heads[:, None]) | (outfits[neighbours] == outfits[:, None])
        drawing = alike.any(axis=1) & (random.uniform(size=count) < _REDRAWN)
    if absent := [guest for guest in range(templates.generated, templates.count) if guest not in heads]:
        _, firsts = np.unique(heads, return_index=True)
        spare = np.setdiff1d(np.arange(count), firsts[heads[firsts] >= templates.generated])
        hosts = random.choice(spare, len(absent), replace=False)
        heads[hosts] = absent
        outfits[hosts] = absent
    return heads, outfits


def _tints(heads: Array, outfits: Array, dyes: Array, random: np.random.Generator) -> Array:
    """`dyes` [templates, slots, DYES, 3]."""
    layers = np.arange(len(SLOTS))
    sources = np.where(np.isin(layers, HEAD_LAYERS), heads[:, None], outfits[:, None])
    tones = dyes[heads, SKIN, 0]
    original = dyes[sources, layers, 0]
    chosen = original
    for _ in range(_DYE_DRAWS):
        drawn = dyes[sources, layers, random.integers(DYES, size=sources.shape)]
        distinct = np.linalg.norm(drawn - tones[:, None], axis=-1, keepdims=True) > SKIN_CONTRAST
        chosen = np.where(distinct, drawn, chosen)
    chosen[:, SKIN] = tones
    return chosen - original
