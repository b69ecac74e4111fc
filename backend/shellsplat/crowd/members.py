"""Who is who in a crowd: each person's head, outfit, height and colours."""

from dataclasses import dataclass

import numpy as np

from shellsplat.avatar.slots import SLOTS
from shellsplat.core.arrays import Array, Table
from shellsplat.crowd.templates import DYES, HEAD_SLOTS, Templates

_NEIGHBOURS = 6
_SKIN = SLOTS.index("skin")


@dataclass(frozen=True, eq=False)
class Members(Table):
    heads: Array  # [N] templates
    outfits: Array  # [N] templates of the same families
    sizes: Array  # [N] times the template's
    phases: Array  # [N] of the motion at time 0, from 0 to 1
    dithers: Array  # [N] times the height that picks a level, so that a row of people does not change level at once
    tints: Array  # [N, slots, 3] what to add to each layer's dye


def cast_members(points: Array, templates: Templates, random: np.random.Generator) -> Members:
    """For people who start at `points`. Those near one another get different heads and outfits if there are enough."""
    from scipy.spatial import KDTree

    count, size = len(points), templates.family_size
    near = (
        KDTree(points).query(points, k=range(2, _NEIGHBOURS + 2))[1]
        if count > _NEIGHBOURS
        else np.zeros((count, 0), int)
    )
    heads, outfits, clashing = np.zeros(count, int), np.zeros(count, int), np.ones(count, bool)
    for _ in range(40):
        heads[clashing] = random.integers(templates.count, size=clashing.sum())
        first = heads[clashing] // size * size
        outfits[clashing] = random.integers(first, np.minimum(first + size, templates.count))
        alike = (heads[near] == heads[:, None]) | (outfits[near] == outfits[:, None])
        clashing = alike.any(axis=1) & (random.uniform(size=count) < 0.6)

    colors, dyes = (np.array([getattr(template, name) for template in templates]) for name in ("colors", "dyes"))
    owners = np.where([slot in HEAD_SLOTS[1:] for slot in SLOTS], heads[:, None], outfits[:, None])
    slots, tones = np.arange(len(SLOTS)), colors[heads, _SKIN][:, None]
    own, chosen = colors[owners, slots], colors[owners, slots]
    for _ in range(3):  # cloth the colour of its wearer would look like bare skin
        drawn = dyes[owners, slots, random.integers(DYES, size=owners.shape)]
        chosen = np.where(np.linalg.norm(drawn - tones, axis=-1, keepdims=True) > 0.22, drawn, chosen)
    chosen[:, _SKIN] = tones[:, 0]
    sizes, dithers = random.uniform(0.95, 1.05, count).astype(np.float32), np.exp(random.uniform(-0.12, 0.12, count))
    return Members(heads, outfits, sizes, random.uniform(size=count), dithers, chosen - own)
