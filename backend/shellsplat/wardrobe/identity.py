"""An identity: a body shape, and what is chosen for each slot. A wardrobe model makes an avatar from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from shellsplat.avatar.dye import Dye, format_color, parse_color
from shellsplat.avatar.slots import SLOT, Material
from shellsplat.wardrobe.palettes import unlike_skin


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
        """Shape, skin and colours change smoothly. Other items change over, since a mix would be translucent."""
        if amount in (0, 1):
            return other if amount else self
        skin = _blended_skin(self.choices["skin"], other.choices["skin"], amount)
        choices = {"skin": skin}
        for slot in SLOT.values():
            choice = (self if amount < slot.changeover else other).choices.get(slot.name)
            if choice is None or slot.name in choices:
                continue
            if choice.dye:
                color = _blended_color(self.choices.get(slot.name), other.choices.get(slot.name), amount)
                if skin.dye and slot.material is Material.FABRIC:
                    dyes = (each.choices[slot.name].dye for each in (self, other) if slot.name in each.choices)
                    candidates = (color, choice.dye.color, *(dye.color for dye in dyes if dye))
                    color = format_color(unlike_skin(map(parse_color, candidates), parse_color(skin.dye.color)))
                choice = replace(choice, dye=replace(choice.dye, color=color))
            choices[slot.name] = choice
        shape = {name: _between(value, other.shape[name], amount) for name, value in self.shape.items()}
        return Identity(shape, choices)


def _blended_skin(first: Choice, second: Choice, amount: float) -> Choice:
    mix = {
        name: _between(first.mix.get(name, 0), second.mix.get(name, 0), amount) for name in {**first.mix, **second.mix}
    }
    strongest_first = dict(sorted(mix.items(), key=lambda entry: -entry[1]))
    return Choice(strongest_first, Dye(_blended_color(first, second, amount)))


def _blended_color(first: Choice | None, second: Choice | None, amount: float) -> str:
    """Between the dyes of the two choices, of which at least one has a dye."""
    colors = [parse_color(choice.dye.color) for choice in (first, second) if choice and choice.dye]
    return format_color((1 - amount) * colors[0] + amount * colors[-1])


def _between(a: float, b: float, amount: float) -> float:
    """Never beyond either, whatever the rounding."""
    return min(max(a + amount * (b - a), min(a, b)), max(a, b))
