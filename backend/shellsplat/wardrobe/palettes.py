"""The colours that seeds draw from."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from shellsplat.avatar.dye import parse_color
from shellsplat.core.arrays import Array
from shellsplat.wardrobe.draws import Draws

# Within each, the more usual colours come first.
PALETTES = {
    "cloth": "e8e6e1 26272b 24324f 8d9096 a3262c 3f5d43 6f93b8 5d1f2e 1f6670 c1953f b9552f 2f58a6 6b6f42 d98c9a "
    "55406e 9fc2b0 e0d5bb 4a4d55 dd6b4d a99bc7 2c8a63 a83d62 d9c276 83adbf",
    "trousers": "27282c 2a3348 4b4d53 a08d68 575a3d 53402f 85878b cfc6b2 4f2529 2f463d",
    "denim": "34496b 24304a 51708f 2a2b30 7b97b3 585c64",
    "dark": "202124 2f3035 222a3f 4b4d53 43212a",
    "outer": "2b2c30 4e5438 28334b 9a7a52 5a3f2d 64666b 6c262b b7ab92 2c4d4c",
    "suit": "25262a 252d42 44464c 6a6d73 43372e 31456b 2f3d36",
    "shirt": "ecebe8 b4cbe4 dfd9ca e3c3c6 9099a5 33415f b9cdb8 2a2b2f 8a3038",
    "leather": "232122 42291c 6b4226 94653a 4d1d20 2a3043 b8a88f",
    "iris": "3b2313 4f3019 2a1a10 6a4722 6b5a2c",
    "dark_hair": "1a1512 231a15 131216 33221a",
    "fair_hair": "3d2a1e 5c4029 2a1e18 87653e b08d58 cdb07c 6e3320 9c4f26",
    "bold_hair": "7d1f2b d8cdb8 c2708f 2c4a80 5a3477",
}
GRAY_HAIR = parse_color("b5b2ad")
SKIN_CONTRAST = 0.22  # the least distance in RGB at which cloth does not read as its wearer's skin

_SKIN = np.array([parse_color(text) for text in ("ecc5b0", "ddb093", "c69674", "a37557", "7d5741", "5c3f31")])
_WARMTH = np.array([-0.004, 0.012, -0.03])
_FALLOFF = 0.45  # a colour's odds are its place in the palette to the power of minus this
_LIGHTNESS_DRIFT = 0.06  # standard deviations of the logarithm
_HUE_DRIFT = 0.018
_LIGHTEST = 0.93


def ranked(palette: str, draws: Draws, spread: float) -> Iterator[Array]:
    """A colour near each of the palette's, in a random order.

    `spread` is 1 for the usual variety, and 0 for the palette's own colours in their own order.
    """
    odds = {color: place**-_FALLOFF for place, color in enumerate(PALETTES[palette].split(), 1)}
    hue = np.array([draws.normal(channel) for channel in ("red", "green", "blue")])
    drift = np.exp(spread * (_LIGHTNESS_DRIFT * draws.normal("lightness") + _HUE_DRIFT * hue))
    return ((parse_color(color) * drift).clip(0, _LIGHTEST) for color in draws.ranked(odds, spread))


def unlike_skin(colors: Iterable[Array], tone: Array) -> Array:
    """The first of the colours that stands out from a skin tone. Failing that, black or white."""
    fallbacks = (np.zeros(3), np.full(3, _LIGHTEST))
    return next(color for color in chain(colors, fallbacks) if np.linalg.norm(color - tone) > SKIN_CONTRAST)


def skin_tone(darkness: float, warmth: float) -> Array:
    """`darkness` runs from 0 to 1, and `warmth` from -1 (rosy) to 1 (golden)."""
    tone = np.array([np.interp(darkness, np.linspace(0, 1, len(_SKIN)), channel) for channel in _SKIN.T])
    return tone * (1 + warmth * _WARMTH)
