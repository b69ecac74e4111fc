"""Recolouring that keeps a piece's weave, trim and shading."""

import re
from dataclasses import dataclass

import numpy as np

from shellsplat.avatar.slots import HAIRS
from shellsplat.core.arrays import Array, normalized, smoothstep
from shellsplat.core.errors import ShellsplatError

PATTERNS = ("plain", "stripes", "pinstripes", "check", "band", "blotches")
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def parse_color(text: str) -> Array:
    if not isinstance(text, str) or not re.fullmatch("#?[0-9a-fA-F]{6}", text):
        raise ShellsplatError(f"a colour is written as #rrggbb, not {text!r}")
    return np.frombuffer(bytes.fromhex(text[-6:]), np.uint8) / np.float32(255)


def format_color(color: Array) -> str:
    return "#" + np.round(np.clip(color, 0, 1) * 255).astype(np.uint8).tobytes().hex()


@dataclass(frozen=True)
class Dye:
    color: str  # #rrggbb, in place of the piece's main colour
    pattern: str = "plain"
    accent: str = "#ffffff"  # the pattern's second colour

    def __post_init__(self) -> None:
        parse_color(self.color)
        parse_color(self.accent)
        if self.pattern not in PATTERNS:
            raise ShellsplatError(f"there is no pattern named {self.pattern!r}; choose from {', '.join(PATTERNS)}")


def main_color(colors: Array) -> Array:
    """The commonest colour, by mean shift from the fullest cell of a coarse histogram."""
    some = colors[:: len(colors) // 4000 + 1]
    cells = (some.clip(0, 0.999) * 6).astype(int) @ (36, 6, 1)
    main = some[cells == np.bincount(cells).argmax()].mean(axis=0)
    for _ in range(4):
        main = np.average(some, axis=0, weights=np.exp(-((some - main) ** 2).sum(axis=1) / 0.03))
    return main.astype(np.float32)


def dyed(colors: Array, slot: str, dye: Dye, points: Array) -> Array:
    """`points` are where the colours lie on the default body, so that a pattern stays put on every wearer."""
    main, target = main_color(colors), parse_color(dye.color)
    if slot == "skin":
        # A dark skin's painted highlights would glare if they were lightened in proportion.
        contrast = min(1.0, float((main @ _LUMA) / (target @ _LUMA + 0.01)) ** 0.6)
        return target + (colors - main) * (contrast * target / np.maximum(main, 0.02))
    luma = colors @ _LUMA
    if slot in HAIRS:
        # Source hair runs from flat black to glaring highlights. Even out its contrast.
        lightness = np.log(luma + np.float32(0.08))
        lightness -= np.median(lightness[::7])
        wanted, found = 0.34 - 0.26 * float(target @ _LUMA), float(lightness[::7].std()) + 1e-6
        lightness *= min(1.3, wanted / found)
        if slot == "hair":
            lightness += max(wanted - found, 0.05) * _strands(points)
        return np.exp(lightness.clip(-1.0, 0.6))[:, None] * target
    if slot == "eyes":
        iris = smoothstep(0.0066, 0.0058, _from_pupil(points))
        typical = np.average(luma, weights=iris + 1e-9)
        return colors + iris[:, None] * (((luma + 0.01) / (typical + 0.01))[:, None] * target - colors)
    if dye.pattern != "plain":
        target = target + _pattern(dye.pattern, points)[:, None] * (parse_color(dye.accent) - target)
    # Only what resembles the main colour is dyed. Buttons, belts and trim keep theirs.
    lightness = ((luma + 0.15) / (main @ _LUMA + 0.15))[:, None]
    unlike = (colors + 0.15) / lightness - (main + 0.15)
    alike = smoothstep(0.3, 0.15, np.sqrt((unlike**2) @ np.ones(3, "f")) / float(1.4 * main @ _LUMA + 0.15))
    alike *= smoothstep(0.42, 0.25, luma - main @ _LUMA) * smoothstep(0.25, 0.45, lightness[:, 0])
    if np.ptp(main) > 0.7 * main.max():  # another shade of a strong colour, as on ribbing, is still that colour
        alike = np.maximum(alike, smoothstep(0.93, 0.97, normalized(colors) @ normalized(main)))
    return colors + alike[:, None] * (np.minimum(lightness, 1.7) * target - colors)


def _strands(points: Array) -> Array:
    """Fine streaks of about unit strength that run down from the crown."""
    around = np.arctan2(points[:, 0], -0.04 - points[:, 1]) + np.float32(0.03) * np.sin(25 * points[:, 2])
    return np.float32(0.55) * np.sum([np.sin(count * around + count) for count in (23, 47, 83, 139)], axis=0)


def _from_pupil(points: Array) -> Array:
    folded = np.abs(points[:, ::2])
    front = points[:, 1] < np.quantile(points[:, 1], 0.05)
    return np.linalg.norm(folded - folded[front].mean(axis=0), axis=1)


def _pattern(name: str, points: Array) -> Array:
    """How much of the accent colour each point takes."""
    x, y, z = points.T
    # The arms slope down and out in the bind pose, and lines should ring them.
    along_arm = np.logaddexp(0, (np.abs(x) - 0.19) * 60) / 60 * smoothstep(0.93, 1.0, z + np.abs(x) - 0.2)
    level = z - 0.6 * along_arm

    def bars(position: Array, period: float, duty: float) -> Array:
        soft = 0.003 / period
        return smoothstep(duty / 2 + soft, duty / 2 - soft, np.abs(position / period % 1 - 0.5))

    if name == "stripes":
        return bars(level, 0.06, 0.42)
    if name == "pinstripes":
        return bars(level, 0.028, 0.3)
    if name == "band":
        return smoothstep(0.053, 0.047, np.abs(z - 1.245))
    if name == "check":
        around = np.arctan2(x, -(y + 0.03)) * 0.14
        on_arm = smoothstep(0.0, 0.03, along_arm)
        return 0.45 * (
            bars(level, 0.055, 0.45)
            + bars(around, 0.055, 0.45) * (1 - on_arm)
            + bars(y + x * np.sign(x) * 0.3 + z * 0.5, 0.05, 0.45) * on_arm
        )
    waves = np.random.default_rng(5).normal(size=(3, 14)).astype(np.float32)
    waves *= 140 / np.linalg.norm(waves, axis=0)
    return smoothstep(1.2, 2.2, np.sin(points @ waves + waves[0]).sum(axis=1))
