"""From a seed to a plausible identity.

Each random choice is drawn from the seed and the name of what is chosen: an item, a palette's colour, a slider. So
adding an item changes only the people who now wear it, and changing one decision leaves the others alone.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

import numpy as np

from shellsplat.avatar.dye import PATTERNS, Dye, format_color
from shellsplat.avatar.model import TRUNCATION
from shellsplat.avatar.slots import SLOT, Material
from shellsplat.body.shape import ANCESTRIES, BUILD, FACE
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.wardrobe import palettes
from shellsplat.wardrobe.catalogue import Item
from shellsplat.wardrobe.draws import Draws
from shellsplat.wardrobe.identity import Choice, Identity

# Bodies. MakeHuman's neutral face frowns, and its average build is athletic.
_USUAL = {"smile": 0.7, "brow_height": 0.4, "weight": -0.1, "muscle": -0.15}
_USUAL_FOR_WOMEN = {"muscle": -0.45, "weight": -0.2, "height": 0.15, "jaw": -0.25, "eye_size": 0.25, "bust": 0.15}
_SLIDER_DEVIATION = 0.5
_ANDROGYNY = 0.1  # the farthest that `sex` lies from either end
_MAIN_ANCESTRY = 0.7  # its least share
_YOUTH = 1.4  # ages are uniform numbers to this power

# Skins.
_DARKNESS = {"african": (0.55, 1.0), "asian": (0.1, 0.65), "european": (0.0, 0.35)}
_AGES = {"young": 0.0, "middle": 0.5, "old": 1.0}
_AGE_TOLERANCE = 0.25
_OTHER_ANCESTRY = 1e-3  # the odds of a skin that is not tagged with the wearer's
_MAIN_SKIN = (0.55, 0.85)  # its share of the mix

# Hair.
_GRAYING = (0.55, 0.95)  # the ages at which it starts and ends
_GRAYING_SHIFT = (-0.25, 0.1)
_BALDING = 0.2  # what age adds to the chance of a bald head
_COILED_ODDS = 4  # for African ancestry
_BROW_SHADE = 0.72  # of the hair's colour
_LASH_SHADE = 0.5  # of the hair's colour
_MASCARA = 0.14  # the lightest that a woman's lashes are
_HAIR_ON_SKIN = 0.5  # of the skin's tone: the lightest that brows are, and a man's lashes

# Outfits.
_CLIMATES = {"s": 0.33, "m": 0.4, "c": 0.27}
_SUMMER_AGE = 1.1  # the age at which the odds of clothes for summer alone would reach zero
_ACCENT_CANDIDATES = 3
_LEAST_ACCENT_SPREAD = 0.5
_NEVER = 1e-30  # the odds of an item that does not suit, in a slot that must be filled

_CHANCES = {
    "dress": 0.22, "one-piece outfit": 0.16, "coat": 0.24, "stockings": 0.5, "hat": 0.09, "glasses": 0.07, "print": 0.4,
    "dyed hair": 0.14, "bold hair": 0.25, "dark eyes": 0.3, "bald head": 0.03, "beard": 0.25,
}  # fmt: skip
_MOST_CHANCE = 1.3  # the factor by which truncation can raise them


def sample_identity(
    items: Iterable[Item], seed: int, truncation: float, given: Mapping[str, float] | None = None
) -> Identity:
    """`given` fixes shape sliders, and the rest is chosen to suit them."""
    draws = Draws(int(seed))
    spread = truncation / TRUNCATION
    shape = _shape(draws.within("shape"), spread) | dict(given or {})
    return _Person(list(items), draws, spread, shape).identity()


def _shape(draws: Draws, spread: float) -> dict[str, float]:
    male = draws.uniform("sex") > 0.5
    androgyny = draws.uniform("androgyny", 0, _ANDROGYNY) * min(spread, 1)
    shape = {"sex": 1 - androgyny if male else androgyny, "age": draws.uniform("age") ** _YOUTH}

    main = draws.within("main ancestry").ranked(dict.fromkeys(ANCESTRIES, 1))[0]
    shares = {name: draws.normal(name) ** 2 for name in ANCESTRIES}  # once normalised, Dirichlet with alpha 1/2
    for name, share in shares.items():
        shape[name] = (1 - _MAIN_ANCESTRY) * share / sum(shares.values())
    shape[main] += _MAIN_ANCESTRY

    usual = _USUAL if male else _USUAL | _USUAL_FOR_WOMEN
    for name in BUILD + FACE:
        middle = usual.get(name, 0)
        shape[name] = middle + (1 - abs(middle)) * math.tanh(_SLIDER_DEVIATION * spread * draws.normal(name))
    return {name: round(value, 3) for name, value in shape.items()}


def _tags(item: Item | None) -> tuple[str, ...]:
    return item.tags if item else ()


class _Person:
    """Chooses what suits one body. `spread` is the truncation, scaled so that 1 gives the catalogue's own odds."""

    def __init__(self, items: list[Item], draws: Draws, spread: float, shape: dict[str, float]) -> None:
        self.items = items
        self.draws = draws
        self.spread = spread
        self.shape = shape
        self.age = shape["age"]
        self.female = shape["sex"] <= 0.5
        self.ancestry = max(ANCESTRIES, key=shape.__getitem__)
        self.climate = draws.within("climate").ranked(_CLIMATES)[0]
        self.tone = self._tone()

    def identity(self) -> Identity:
        outfit = self._outfit()
        clothes = {slot: Choice({item.name: 1.0}, self._dye(item)) for slot, item in outfit.items()}
        return Identity(self.shape, {"skin": self._skin(), **self._head(outfit), **clothes})

    def _has(self, feature: str, where: str = "", extra_chance: float = 0) -> bool:
        chance = (_CHANCES[feature] + extra_chance) * min(self.spread, _MOST_CHANCE)
        return self.draws.within(f"has {feature}").uniform(where) < chance

    def _pick(self, slot: str, suits: Callable[[Item], float] = lambda _: 1, purpose: str = "item") -> Item | None:
        """An item by its frequency times how well it suits. A required slot gets one however ill it suits."""
        candidates = {item.name: item for item in self.items if item.slot == slot}
        wearer = "f" if self.female else "m"
        odds = {
            name: item.frequency * suits(item)
            for name, item in candidates.items()
            if wearer in item.wearers and self.climate in item.climates
        }
        odds = {name: value for name, value in odds.items() if value > 0}
        if not odds and SLOT[slot].required:
            odds = {name: max(item.frequency, _NEVER) for name, item in candidates.items()}
        return candidates[self.draws.within(f"{slot} {purpose}").ranked(odds, self.spread)[0]] if odds else None

    def _tone(self) -> Array:
        share = self.draws.uniform("skin darkness")
        total = sum(self.shape[name] for name in ANCESTRIES) or 1
        darkness = sum(self.shape[name] * np.interp(share, (0, 1), _DARKNESS[name]) for name in ANCESTRIES) / total
        return palettes.skin_tone(darkness, self.draws.uniform("skin warmth", -1, 1))

    def _outfit(self) -> dict[str, Item]:
        def suits_age(item: Item) -> float:
            return _SUMMER_AGE - self.age if item.climates == "s" else 1

        dress = self._pick("dress", suits_age) if self._has("dress" if self.female else "one-piece outfit") else None
        top = self._pick("top", suits_age)
        formal = "formal" in _tags(dress or top)

        def suits_top(item: Item) -> float:
            shows_underwear = "short" in _tags(top) and "low" in item.tags
            return 0 if shows_underwear or (formal and item.palette != "trousers") else suits_age(item)

        bottom = self._pick("bottom", suits_top)

        def suits_legs(item: Item) -> bool:
            clashes = "tall" in item.tags and "long" in _tags(dress or bottom)
            return not clashes and ("formal" in item.tags or not formal)

        shoes = self._pick("shoes", suits_legs)
        outfit = {"top": top, "bottom": bottom, "shoes": shoes, "dress": dress}
        if "bulky" not in _tags(dress or top) and self._has("coat"):
            outfit["coat"] = self._pick("coat")
        if not self.female or ("tall" not in _tags(shoes) and self.climate == "c" and self._has("stockings")):
            outfit["socks"] = self._pick("socks")
        if not formal and self._has("hat"):
            outfit["hat"] = self._pick("hat")
        if self._has("glasses"):
            outfit["glasses"] = self._pick("glasses")
        return {slot: item for slot, item in outfit.items() if item}

    def _dye(self, item: Item) -> Dye | None:
        if not item.palette:
            return None
        draws = self.draws.within(f"{item.slot} dye")
        colors = palettes.ranked(item.palette, draws, self.spread)
        color = palettes.unlike_skin(colors, self.tone) if SLOT[item.slot].material is Material.FABRIC else next(colors)
        if "prints" not in item.tags or not self._has("print", item.slot):
            return Dye(format_color(color))
        accents = palettes.ranked("cloth", draws.within("accent"), max(self.spread, _LEAST_ACCENT_SPREAD))
        accent = max(islice(accents, _ACCENT_CANDIDATES), key=lambda accent: abs(float((accent - color).mean())))
        pattern = draws.within("pattern").ranked({name: 1 for name in PATTERNS if name != "plain"})[0]
        return Dye(format_color(color), pattern, format_color(accent))

    def _skin(self) -> Choice:
        def suits(item: Item) -> float:
            age = next((_AGES[tag] for tag in item.tags if tag in _AGES), self.age)
            by_age = math.exp(-(((age - self.age) / _AGE_TOLERANCE) ** 2))
            return by_age * (1 if self.ancestry in item.tags else _OTHER_ANCESTRY)

        # Rare skins are rare for their tattoos or make-up, which a mix would fade.
        first = self._pick("skin", suits)
        second = self._pick("skin", lambda item: suits(item) if item.frequency >= 1 else 0, "second item")
        assert first and second
        dye = Dye(format_color(self.tone))
        if first.frequency < 1 or first is second:
            return Choice({first.name: 1.0}, dye)
        share = round(self.draws.uniform("skin mix", *_MAIN_SKIN), 2)
        return Choice({first.name: share, second.name: 1 - share}, dye)

    def _hair_colors(self) -> tuple[Array, Array]:
        """The colour of the hair as it grows, and as it is worn."""
        palette = "fair_hair" if self.ancestry == "european" else "dark_hair"
        natural = next(palettes.ranked(palette, self.draws.within("hair colour"), self.spread))
        gray = smoothstep(*_GRAYING, np.array(self.age + self.draws.uniform("graying", *_GRAYING_SHIFT)))
        natural = natural + gray * (palettes.GRAY_HAIR - natural)
        if not (self.female and self._has("dyed hair")):
            return natural, natural
        palette = "bold_hair" if self._has("bold hair") else "fair_hair"
        return natural, next(palettes.ranked(palette, self.draws.within("hair dye"), self.spread))

    def _head(self, outfit: Mapping[str, Item]) -> dict[str, Choice]:
        def hair_suits(item: Item) -> float:
            if ("hat" in outfit and "hat" not in item.tags) or ("glasses" in outfit and "fringe" in item.tags):
                return 0
            if "coiled" in item.tags and self.ancestry == "african":
                return _COILED_ODDS
            return 0 if item.palette == "dark_hair" else 1

        natural, worn = self._hair_colors()
        dark_eyed = self.ancestry != "european" or self._has("dark eyes")
        on_skin = _HAIR_ON_SKIN * self.tone
        lashes = np.minimum(_LASH_SHADE * natural, _MASCARA) if self.female else on_skin
        colors = {"brows": np.minimum(_BROW_SHADE * natural, on_skin), "lashes": lashes, "hair": worn, "beard": natural}
        picks = {
            "eyes": self._pick("eyes", lambda item: ("dark" in item.tags) == dark_eyed),
            "brows": self._pick("brows"),
            "lashes": self._pick("lashes"),
        }
        if self.female or not self._has("bald head", extra_chance=_BALDING * self.age):
            picks["hair"] = self._pick("hair", hair_suits)
        if self._has("beard"):
            picks["beard"] = self._pick("beard")
        return {
            slot: Choice({item.name: 1.0}, Dye(format_color(colors[slot])) if slot in colors else self._dye(item))
            for slot, item in picks.items()
            if item
        }
