"""Random colours, prints and light for the people of split_people.py, so that no garment is known by its look."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shellsplat.avatar.slots import SLOTS
from shellsplat.body import landmarks
from shellsplat.core.arrays import Array, normalized, smoothstep
from shellsplat.wardrobe.palettes import skin_tone

_FABRICS = ("top", "coat", "bottom", "dress", "shoes", "socks", "hat", "prop")
_CHANCES = {
    "own colors": 0.25, "matching": 0.45, "print": 0.22, "stripes": 0.1, "sleeves": 0.15, "front": 0.2, "logo": 0.25,
    "trim": 0.2, "belt": 0.35, "band": 0.1, "skin tone": 0.5, "tights": 0.25, "hair color": 0.6, "unlit": 0.3,
    "gloss": 0.35,
}  # fmt: skip
_CLOTH_ODDS = {"dark": 0.32, "gray": 0.18, "skin": 0.08, "any": 0.42}
_BLOND = np.array([0.8, 0.62, 0.42])
_SHOULDER = 0.17  # metres from the middle of the body
_NECK = np.array([0, -0.02, 1.45])
_WAVES = 6


class Patches(NamedTuple):
    """P parts of nodes, each of one slot."""

    slots: Array  # [P] places in SLOTS
    points: Array  # [P, 3]
    sites: Array  # [P, 3]
    normals: Array  # [P, 3]
    exposure: Array  # [P]
    albedo: Array  # [P, 3]
    occlusion: Array  # [P]


def random_look(patches: Patches, random: Generator) -> Array:
    """[P, 3] colours."""
    colors = patches.albedo.copy()
    rows = {slot: np.flatnonzero(patches.slots == SLOTS.index(slot)) for slot in ("skin", "hair", *_FABRICS)}
    tone = np.median(colors[rows["skin"]], axis=0)
    if _has("skin tone", random):
        wanted = skin_tone(random.random(), random.uniform(-1, 1)) * np.exp(random.normal(0, 0.04, 3))
        colors[rows["skin"]] *= wanted / tone
        tone = wanted
    if _has("tights", random):
        legs = rows["skin"][patches.sites[rows["skin"], 2] < landmarks.CROTCH]
        colors[legs] *= random.uniform(0.5, 1) * np.exp(random.normal(0, 0.06, 3))
    if len(hair := rows["hair"]) and _has("hair color", random):
        color = random.uniform(0.25, 1) ** 2 * _BLOND ** random.uniform(0, 1.5)
        streaks = _noise(patches.points[hair] * (1, 1, 0.15), random.uniform(0.02, 0.1), random)
        colors[hair] = color * _detail(colors[hair], random) * np.exp(random.uniform(0, 0.3) * streaks)[:, None]
    shared = _cloth_color(tone, random)
    shared_seed = random.integers(2**31)
    outfit = ("top", "bottom", "coat") if random.random() < 0.5 else ("bottom", "coat")
    matching = outfit + ("shoes", "prop") * (random.random() < 0.4) if _has("matching", random) else ()
    for slot in (slot for slot in _FABRICS if len(rows[slot])):
        own = rows[slot]
        if slot in matching or slot in ("prop", "dress") or not _has("own colors", random):
            color = shared if slot in matching else _cloth_color(tone, random)
            weave = np.random.default_rng(shared_seed) if slot in matching else random
            cloth = _printed(color, patches.points[own], tone, weave)
            colors[own] = _trimmed(cloth, slot, patches.sites[own], tone, random) * _detail(colors[own], random)
    return _lit(colors, patches, random).clip(0, 1)


def _has(feature: str, random: Generator) -> bool:
    return bool(random.random() < _CHANCES[feature])


def _noise(points: Array, size: float, random: Generator) -> Array:
    """[N] smooth, of unit strength, with features of about `size` metres."""
    phases = points @ random.normal(0, np.pi / size, (3, _WAVES)) + random.uniform(0, 2 * np.pi, _WAVES)
    return np.sin(phases.astype(np.float32)) @ np.full(_WAVES, np.sqrt(2 / _WAVES), np.float32)


def _cloth_color(tone: Array, random: Generator) -> Array:
    kind = random.choice(list(_CLOTH_ODDS), p=list(_CLOTH_ODDS.values()))
    if kind == "skin":
        return tone * np.exp(random.normal(0, 0.2) + random.normal(0, 0.07, 3))
    level = random.uniform(0.02, 0.2) if kind == "dark" else random.uniform(0.2, 0.95)
    saturation = {"dark": 0.3, "gray": 0.06, "any": 0.9}[kind] * random.random()
    hue = np.exp(random.normal(0, saturation, 3))
    return level * hue / hue.max()


def _detail(albedo: Array, random: Generator) -> Array:
    """[N, 1] an item's own seams and weave, weakened at random."""
    lightness = albedo.mean(axis=1, keepdims=True) + 0.08
    return (lightness / np.median(lightness)).clip(0.3, 3) ** random.uniform(-0.2, 1)


def _printed(color: Array, points: Array, tone: Array, random: Generator) -> Array:
    colors = np.tile(color, (len(points), 1))
    if _has("print", random):
        size = np.exp(random.uniform(np.log(0.015), np.log(0.15)))
        for _ in range(random.integers(1, 4)):
            accent = color + random.uniform(0.3, 1) * (_cloth_color(tone, random) - color)
            colors += smoothstep(0, 0.4, _noise(points, size, random) - random.random())[:, None] * (accent - colors)
    if _has("stripes", random):
        bars = np.sin(points[:, random.choice([0, 2, 2])] * 2 * np.pi / random.uniform(0.025, 0.16))
        colors += smoothstep(-0.3, 0.3, bars)[:, None] * (_cloth_color(tone, random) - colors)
    return colors


def _trimmed(colors: Array, slot: str, sites: Array, tone: Array, random: Generator) -> Array:
    """With panels of other colours, such as a waistcoat's sleeves, a shirt in a jacket's opening, or a belt."""
    x, y, z = landmarks.mirrored_left(sites).T
    upper = slot in ("top", "coat", "dress")
    spot = np.linalg.norm(sites - sites[random.integers(len(sites))], axis=1) < random.uniform(0.03, 0.15)
    panels = {
        "sleeves": upper & (x > _SHOULDER + random.normal(0, 0.015)) & (z > 1),
        "front": upper & (y < 0) & (x < np.minimum(random.uniform(0.15, 0.5) * (z - random.uniform(0.8, 1.3)), 0.08)),
        "logo": spot & (_noise(sites, 0.05, random) > random.uniform(-1, 1)),
        "trim": upper & (np.linalg.norm(sites - _NECK, axis=1) < random.uniform(0.07, 0.11)),
        "belt": (slot == "bottom") & (z > np.quantile(z, 0.985) - random.uniform(0.02, 0.045)),
        "band": np.abs(z - random.choice(z)) < random.uniform(0.01, 0.05),
    }
    for name, panel in panels.items():
        if _has(name, random):
            colors[panel] = _cloth_color(tone, random)
    return colors


def _lit(colors: Array, patches: Patches, random: Generator) -> Array:
    """As a character's texture is, or as a camera saw it."""
    strength = random.uniform(0, 0.4) if _has("unlit", random) else random.uniform(0.5, 1.2)
    sun = normalized(random.normal((0, 0, 0.5), 1))
    logs = random.uniform(0, 1.2) * np.log(patches.occlusion.clip(0.1))
    logs += random.uniform(0, 0.5) * np.log((patches.exposure / 0.4).clip(0.1, 1))
    logs += random.uniform(0, 0.45) * patches.normals @ sun
    for size in (1.2, 0.2, 0.04):
        logs += random.uniform(0, 0.14) * _noise(patches.points, size, random)
    casts = random.uniform(0, 0.05) * (_noise(patches.points, 0.7, random) + patches.normals[:, 2])
    colors = colors * np.exp(strength * (logs[:, None] + casts[:, None] * random.normal(size=3)))
    if _has("gloss", random):
        shine = (patches.normals @ sun + 0.3 * _noise(patches.points, 0.05, random)).clip(0, 1) ** 4
        colors += strength * random.uniform(0, 0.25) * (shine * patches.occlusion)[:, None]
    gray = colors.mean(axis=1, keepdims=True)
    colors = gray + (colors - gray) * random.uniform(1 - 0.45 * strength, 1.2)
    colors *= np.exp(strength * (random.normal(0, 0.05, 3) + min(random.normal(0, 0.45), 0.25)))
    return colors + strength * random.uniform(0, 0.025) * random.normal(size=(len(colors), 1))
