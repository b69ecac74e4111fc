"""Recolouring that keeps a piece's weave, trim and shading."""

import re
from dataclasses import dataclass

import numpy as np

from shellsplat.avatar.patterns import PATTERNS, pattern_shares, strands
from shellsplat.avatar.slots import SLOT, Material
from shellsplat.core.arrays import Array, dot, normalized, smoothstep
from shellsplat.core.errors import ShellsplatError

__all__ = ["PATTERNS", "Dye", "dyed", "format_color", "main_color", "parse_color"]

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_DARKEST = 0.01  # added to a luma before dividing by it

_MOST_SAMPLES = 4000  # of a piece's colours, from which the main one is found
_HISTOGRAM_STEPS = 6  # for each channel
_MEAN_SHIFT_ROUNDS = 4
_MEAN_SHIFT_BANDWIDTH = 0.03  # a squared distance between colours

_SKIN_CONTRAST_POWER = 0.6
_DARKEST_SKIN_CHANNEL = 0.02

# Hair's lightness is the logarithm of its luma, and its contrast is the standard deviation of that.
_HAIR_BLACK_LEVEL = np.float32(0.08)
_HAIR_STRIDE = 7  # between the Gaussians that its statistics are taken from
_BLACK_HAIR_CONTRAST = 0.34
_WHITE_HAIR_CONTRAST = 0.08
_MOST_HAIR_GAIN = 1.3
_LEAST_STRAND_CONTRAST = 0.05
_HAIR_LIGHTNESS_RANGE = (-1.0, 0.6)

_IRIS_EDGE = (0.0066, 0.0058)  # metres from the pupil, outside it and inside it
_CORNEA_SHARE = 0.05  # of an eye's Gaussians, the foremost of which surround the pupil

# Fabric is dyed where it resembles the main colour. Each pair runs from trim, which is left alone, to cloth.
_FABRIC_BLACK_LEVEL = 0.15
_TINT_DIFFERENCE = (0.3, 0.15)
_TINT_TOLERANCE_PER_LUMA = 1.4
_LUMA_ABOVE_MAIN = (0.42, 0.25)
_LUMA_SHARE_OF_MAIN = (0.25, 0.45)
_HUE_COSINE = (0.93, 0.97)
_STRONG_SATURATION = 0.7
_MOST_FABRIC_LIGHTNESS = 1.7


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
    """The commonest of colours [N, 3], by mean shift from the fullest cell of a coarse histogram."""
    samples = colors[:: len(colors) // _MOST_SAMPLES + 1]
    steps = (samples * _HISTOGRAM_STEPS).astype(int).clip(0, _HISTOGRAM_STEPS - 1)
    cells = np.ravel_multi_index(tuple(steps.T), (_HISTOGRAM_STEPS,) * 3)
    main = samples[cells == np.bincount(cells).argmax()].mean(axis=0)
    for _ in range(_MEAN_SHIFT_ROUNDS):
        offsets = samples - main
        weights = np.exp(-dot(offsets, offsets) / _MEAN_SHIFT_BANDWIDTH)
        main = weights @ samples / weights.sum()
    return main.astype(np.float32)


def dyed(colors: Array, slot: str, dye: Dye, points: Array, cloth: Array | None = None) -> Array:
    """`points` [N, 3] are where the colours lie on the default body, so that a pattern stays put on every wearer.

    `cloth` [M, 3] are the colours that a fabric's main one is found among, if not all.
    """
    target = parse_color(dye.color)
    material = SLOT[slot].material
    if material is Material.SKIN:
        return _dyed_skin(colors, target)
    if material is Material.HAIR:
        return _dyed_hair(colors, target, strands(points) if slot == "hair" else None)
    if material is Material.EYE:
        return _dyed_eyes(colors, target, points)
    if dye.pattern != "plain":
        target = target + pattern_shares(dye.pattern, points)[:, None] * (parse_color(dye.accent) - target)
    return _dyed_fabric(colors, target, main_color(colors if cloth is None else cloth))


def _dyed_skin(colors: Array, target: Array) -> Array:
    """Lightening lowers the contrast, or a dark skin's painted highlights would glare."""
    main = main_color(colors)
    darkening = float(main @ _LUMA / (target @ _LUMA + _DARKEST))
    contrast = min(1.0, darkening**_SKIN_CONTRAST_POWER)
    return target + (colors - main) * (contrast * target / np.maximum(main, _DARKEST_SKIN_CHANNEL))


def _dyed_hair(colors: Array, target: Array, streaks: Array | None) -> Array:
    """Source hair runs from flat black to glaring highlights, so its contrast is evened out. `streaks` are [N]."""
    lightness = np.log(colors @ _LUMA + _HAIR_BLACK_LEVEL)
    lightness -= np.median(lightness[::_HAIR_STRIDE])
    wanted = float(np.interp(target @ _LUMA, (0, 1), (_BLACK_HAIR_CONTRAST, _WHITE_HAIR_CONTRAST)))
    found = float(lightness[::_HAIR_STRIDE].std())
    lightness *= wanted / max(found, wanted / _MOST_HAIR_GAIN)
    if streaks is not None:
        lightness += max(wanted - found, _LEAST_STRAND_CONTRAST) * streaks
    return np.exp(lightness.clip(*_HAIR_LIGHTNESS_RANGE))[:, None] * target


def _dyed_eyes(colors: Array, target: Array, points: Array) -> Array:
    """Only the irises take the colour."""
    from_front = np.abs(points[:, ::2])  # X and Z, with both eyes folded on to one
    cornea = points[:, 1] < np.quantile(points[:, 1], _CORNEA_SHARE)
    pupil = from_front[cornea].mean(axis=0)
    iris = smoothstep(*_IRIS_EDGE, np.linalg.norm(from_front - pupil, axis=1))
    luma = colors @ _LUMA + _DARKEST
    lightness = luma / np.average(luma, weights=iris if iris.any() else None)
    return colors + iris[:, None] * (lightness[:, None] * target - colors)


def _dyed_fabric(colors: Array, target: Array, main: Array) -> Array:
    """Only what resembles the main colour is dyed. Buttons, belts and trim keep theirs."""
    main_luma = float(main @ _LUMA)
    luma = colors @ _LUMA
    lightness = (luma + _FABRIC_BLACK_LEVEL) / (main_luma + _FABRIC_BLACK_LEVEL)
    tint = (colors + _FABRIC_BLACK_LEVEL) / lightness[:, None] - (main + _FABRIC_BLACK_LEVEL)
    tolerance = _TINT_TOLERANCE_PER_LUMA * main_luma + _FABRIC_BLACK_LEVEL
    alike = smoothstep(*_TINT_DIFFERENCE, np.sqrt(dot(tint, tint)) / tolerance)
    alike *= smoothstep(*_LUMA_ABOVE_MAIN, luma - main_luma)
    alike *= smoothstep(*_LUMA_SHARE_OF_MAIN, lightness)
    if np.ptp(main) > _STRONG_SATURATION * main.max():  # another shade of it, as on ribbing, is still that colour
        alike = np.maximum(alike, smoothstep(*_HUE_COSINE, normalized(colors) @ normalized(main)))
    shades = np.minimum(lightness, _MOST_FABRIC_LIGHTNESS)[:, None] * target
    return colors + alike[:, None] * (shades - colors)
