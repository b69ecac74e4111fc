"""From a seed to a plausible identity.

Every decision has a random stream of its own, so that changing one, or the truncation, leaves the others alone.
"""

import zlib
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from shellsplat.avatar.dye import PATTERNS, Dye, format_color
from shellsplat.avatar.model import TRUNCATION
from shellsplat.avatar.slots import REQUIRED
from shellsplat.body.shape import ANCESTRIES, BUILD, FACE
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.wardrobe import palettes
from shellsplat.wardrobe.catalogue import Item
from shellsplat.wardrobe.identity import Choice, Identity

_DARKNESS = {"african": (0.55, 1.0), "asian": (0.1, 0.65), "european": (0.0, 0.35)}
# MakeHuman's neutral face frowns, and its average build is athletic.
_USUAL = {"smile": 0.7, "brow_height": 0.4, "weight": -0.1, "muscle": -0.15}
_USUAL_FOR_WOMEN = {"muscle": -0.45, "weight": -0.2, "height": 0.15, "jaw": -0.25, "eye_size": 0.25, "bust": 0.15}
_AGES = {"young": 0.0, "middle": 0.5, "old": 1.0}


def sample_identity(
    items: Iterable[Item], seed: int, truncation: float, given: Mapping[str, float] | None = None
) -> Identity:
    """`given` fixes shape sliders, and the rest is chosen to suit them."""
    return _Casting(list(items), int(seed), truncation / TRUNCATION, given or {}).identity()


class _Casting:
    def __init__(self, items: list[Item], seed: int, spread: float, given: Mapping[str, float]) -> None:
        self.items, self.seed, self.spread = items, seed, spread
        self.shape = self._shape() | dict(given)
        self.wearer = "m" if self.shape["sex"] > 0.5 else "f"
        self.ancestry = max(ANCESTRIES, key=self.shape.__getitem__)
        self.climate = self._random("climate").choice(list("smc"), p=(0.33, 0.4, 0.27))
        random = self._random("tone")
        share, total = random.uniform(), sum(self.shape[name] for name in ANCESTRIES) or 1
        self.darkness = sum(self.shape[name] * np.interp(share, (0, 1), _DARKNESS[name]) for name in ANCESTRIES) / total
        self.tone = palettes.skin_tone(self.darkness, random.uniform(-1, 1))

    def identity(self) -> Identity:
        outfit = self._outfit()
        chosen = {slot: Choice({item.name: 1.0}, self._dye(item)) for slot, item in outfit.items()}
        return Identity(self.shape, {"skin": self._skin(), **self._head(outfit), **chosen})

    def _random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def _happens(self, purpose: str, chance: float) -> bool:
        return self._random(f"has {purpose}").uniform() < chance * min(self.spread, 1.3)

    def _shape(self) -> dict[str, float]:
        random = self._random("shape")
        sex = abs(random.integers(2) - 0.1 * random.uniform() * min(self.spread, 1))
        ancestry = 0.7 * np.eye(3)[random.integers(3)] + 0.3 * random.dirichlet([0.6] * 3)
        age = random.uniform() ** 1.4
        sliders = dict(zip(BUILD + FACE, np.tanh(random.normal(0, 0.5, len(BUILD + FACE)) * self.spread)))
        usual = _USUAL | ({} if sex > 0.5 else _USUAL_FOR_WOMEN)
        sliders |= {name: middle + (1 - abs(middle)) * sliders[name] for name, middle in usual.items()}
        shape = {"sex": sex, "age": age, **dict(zip(ANCESTRIES, ancestry)), **sliders}
        return {name: round(float(value), 3) for name, value in shape.items()}

    def _pick(self, slot: str, suits: Callable[[Item], float] = lambda _: 1, purpose: str = "") -> Item | None:
        """An item by its frequency times how well it suits. Required slots get one however ill it suits."""
        candidates = [item for item in self.items if item.slot == slot]
        odds = np.array([
            item.frequency * suits(item) * (self.wearer in item.wearers) * (self.climate in item.climates)
            for item in candidates
        ])  # fmt: skip
        if not odds.any() and slot not in REQUIRED:
            return None
        luck = self._random(slot + purpose).gumbel(size=len(odds)) * max(self.spread, 1e-3)
        return candidates[int(np.argmax(np.log(odds + 1e-30) + luck))]

    def _outfit(self) -> dict[str, Item]:
        female, tags = self.wearer == "f", lambda item: item.tags if item else ()
        modest = lambda item: 1 if item.climates != "s" else 1.1 - self.shape["age"]  # noqa: E731
        dress = self._pick("dress", modest) if self._happens("dress", 0.22 if female else 0.16) else None
        top = self._pick("top", modest)
        formal = "formal" in tags(dress or top)
        shunned = {"low"} if "short" in tags(top) else set()  # no underwear shows between them
        bottom = self._pick(
            "bottom",
            lambda item: modest(item) * shunned.isdisjoint(item.tags) * (not formal or item.palette == "trousers"),
        )
        long = "long" in tags(dress or bottom)
        shoes = self._pick(
            "shoes", lambda item: ("formal" in item.tags or not formal) * ("tall" not in item.tags or not long)
        )
        outfit = {"top": top, "bottom": bottom, "shoes": shoes, "dress": dress}
        if "bulky" not in tags(dress or top) and self._happens("coat", 0.24):
            outfit["coat"] = self._pick("coat")
        if not female or ("tall" not in tags(shoes) and self.climate == "c" and self._happens("socks", 0.5)):
            outfit["socks"] = self._pick("socks")
        if not formal and self._happens("hat", 0.09):
            outfit["hat"] = self._pick("hat")
        if self._happens("glasses", 0.07):
            outfit["glasses"] = self._pick("glasses")
        return {slot: item for slot, item in outfit.items() if item}

    def _dye(self, item: Item) -> Dye | None:
        if not item.palette:
            return None
        random = self._random(f"{item.slot} dye")
        colors = [palettes.draw(item.palette, random, self.spread) for _ in range(6)]
        # Cloth the colour of its wearer would look like bare skin.
        color = next((color for color in colors if np.linalg.norm(color - self.tone) > 0.22), colors[0])
        if "prints" not in item.tags or not self._happens(f"{item.slot} print", 0.4):
            return Dye(format_color(color))
        accents = [palettes.draw("cloth", random, max(self.spread, 0.5)) for _ in range(3)]
        accent = max(accents, key=lambda accent: abs(float((accent - color).mean())))
        return Dye(format_color(color), str(random.choice(PATTERNS[1:])), format_color(accent))

    def _skin(self) -> Choice:
        def suits(item: Item) -> float:
            age = next((_AGES[tag] for tag in item.tags if tag in _AGES), self.shape["age"])
            return np.exp(-(((age - self.shape["age"]) / 0.25) ** 2)) * (1 if self.ancestry in item.tags else 1e-3)

        first = self._pick("skin", suits)
        second = self._pick("skin", lambda item: suits(item) * (item.frequency >= 1), "second")
        assert first and second
        # Rare skins are rare for their tattoos or make-up, which a mix would fade.
        share = 1.0 if first.frequency < 1 or first is second else round(self._random("mix").uniform(0.55, 0.85), 2)
        mix = {first.name: share} | ({second.name: 1 - share} if share < 1 else {})
        return Choice(mix, Dye(format_color(self.tone)))

    def _hair_colors(self) -> tuple[Array, Array]:
        """The colour of the hair as it grows, and as it is worn."""
        random = self._random("hair colour")
        natural = palettes.draw("fair_hair" if self.ancestry == "european" else "dark_hair", random, self.spread)
        gray = smoothstep(0.55, 0.95, np.array(self.shape["age"] + random.uniform(-0.25, 0.1)))
        natural = natural + gray * (palettes.GRAY_HAIR - natural)
        if self.wearer == "f" and self._happens("dyed hair", 0.14):
            return natural, palettes.draw("bold_hair" if random.uniform() < 0.25 else "fair_hair", random, self.spread)
        return natural, natural

    def _head(self, outfit: Mapping[str, Item]) -> dict[str, Choice]:
        natural, worn = self._hair_colors()

        def hair_suits(item: Item) -> float:
            coiled = 4 if "coiled" in item.tags and self.ancestry == "african" else 1
            fits = ("hat" in item.tags or "hat" not in outfit) and not ("fringe" in item.tags and "glasses" in outfit)
            return fits * coiled * (item.palette != "dark_hair" or coiled > 1)

        dark_eyed = self.ancestry != "european" or self._happens("dark eyes", 0.3)
        picks = {
            "eyes": (self._pick("eyes", lambda item: ("dark" in item.tags) == dark_eyed), None),
            "brows": (self._pick("brows"), np.minimum(0.72 * natural, 0.5 * self.tone)),
            "lashes": (
                self._pick("lashes"),
                np.minimum(0.5 * natural, 0.14) if self.wearer == "f" else 0.5 * self.tone,
            ),
        }
        if self.wearer == "f" or not self._happens("bald head", 0.03 + 0.2 * self.shape["age"]):
            picks["hair"] = self._pick("hair", hair_suits), worn
        if self._happens("beard", 0.25):
            picks["beard"] = self._pick("beard"), natural
        return {
            slot: Choice({item.name: 1.0}, self._dye(item) if color is None else Dye(format_color(color)))
            for slot, (item, color) in picks.items()
            if item
        }
