"""An identity: a body shape, and what is chosen for each slot. It is all that the generator needs to know."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from shellsplat.avatar.dye import Dye, format_color, parse_color

# How far into a blend each group of slots changes over. Garments are never mixed, which would leave them translucent.
_CHANGEOVERS = {
    ("shoes", "socks"): 0.3,
    ("glasses",): 0.35,
    ("bottom",): 0.4,
    ("hair", "hat", "beard", "brows", "lashes", "eyes"): 0.5,
    ("top", "dress", "coat"): 0.6,
}


@dataclass(frozen=True)
class Choice:
    mix: Mapping[str, float]  # items and their weights, the strongest first. Only skins are mixed.
    dye: Dye | None = None

    @property
    def name(self) -> str:
        return next(iter(self.mix))


@dataclass(frozen=True)
class Identity:
    shape: Mapping[str, float]
    choices: Mapping[str, Choice]

    def blended(self, other: "Identity", amount: float) -> "Identity":
        if amount in (0, 1):
            return other if amount else self
        mine, theirs = self.choices["skin"].mix, other.choices["skin"].mix
        mix = {name: _between(mine.get(name, 0), theirs.get(name, 0), amount) for name in {**mine, **theirs}}
        choices = {"skin": Choice(dict(sorted(mix.items(), key=lambda entry: -entry[1])), self.choices["skin"].dye)}
        for slots, changeover in _CHANGEOVERS.items():
            source = (self if amount < changeover else other).choices
            choices |= {slot: source[slot] for slot in slots if slot in source}
        for slot in choices.keys() & self.choices.keys() & other.choices.keys():
            first, second, dye = self.choices[slot].dye, other.choices[slot].dye, choices[slot].dye
            if first and second and dye:
                color = (1 - amount) * parse_color(first.color) + amount * parse_color(second.color)
                choices[slot] = replace(choices[slot], dye=replace(dye, color=format_color(color)))
        return Identity({name: _between(at, other.shape[name], amount) for name, at in self.shape.items()}, choices)


def _between(a: float, b: float, amount: float) -> float:
    return min(max(a + amount * (b - a), min(a, b)), max(a, b))
