"""Who a crowd's templates are.

They come in families that share a body below the jaw, so any head of a family fits any of its outfits exactly.
"""

from dataclasses import dataclass

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.model import TRUNCATION, GenerateOptions, Model
from shellsplat.body.shape import ANCESTRIES, FACE
from shellsplat.core.errors import ShellsplatError
from shellsplat.migrations import crowd_v1
from shellsplat.wardrobe.identity import Identity
from shellsplat.wardrobe.model import WardrobeModel

LARGEST_FAMILY = 4
_FIRST_SEED = 700_000
_SEXES = (0.04, 0.96)
_MAIN_ANCESTRY = 0.8
_OTHER_ANCESTRY = 0.1


@dataclass(frozen=True)
class Person:
    """All that it takes to make a template's avatar again, in any release."""

    seed: int
    identity: Identity | None = None  # without one, the person is a GSM model's, whose seeds never change
    of_version_1: bool = False  # whether a migrated crowd holds them

    def avatar(self, model: Model) -> Avatar:
        if self.identity is None:
            if model.items:
                raise ShellsplatError(f"the crowd was made with a GSM model, and {model.name!r} is not one")
            return model.generate(self.seed)
        if not isinstance(model, WardrobeModel):
            raise ShellsplatError(f"the crowd was made with a wardrobe, and the model {model.name!r} is not one")
        if missing := {name for choice in self.identity.choices.values() for name in choice.mix} - model.items.keys():
            raise ShellsplatError(f"the crowd was made with another model: {model.name!r} has no {min(missing)}")
        return self.as_shown(model.avatar(self.identity, _options(self.seed, {}).origin(model.name)), model)

    def as_shown(self, avatar: Avatar, model: Model) -> Avatar:
        """Their avatar in any outfit, fitted as their crowd fits clothes."""
        return crowd_v1.as_it_was(avatar, model) if self.of_version_1 and isinstance(model, WardrobeModel) else avatar


def sample_person(model: Model, family: int, place: int) -> Person:
    """Sexes and ancestries take turns, so that even a few families are an even mix."""
    family_seed = _FIRST_SEED + LARGEST_FAMILY * family
    seed = family_seed + place
    if not isinstance(model, WardrobeModel):
        return Person(seed)
    kind = dict.fromkeys(ANCESTRIES, _OTHER_ANCESTRY)
    kind[ANCESTRIES[family % len(ANCESTRIES)]] = _MAIN_ANCESTRY
    kind["sex"] = _SEXES[family % len(_SEXES)]
    shape = model.identity(_options(family_seed, kind)).shape
    build = {name: value for name, value in shape.items() if name not in FACE}
    return Person(seed, model.identity(_options(seed, build)))


def _options(seed: int, shape: dict[str, float]) -> GenerateOptions:
    return GenerateOptions(seed, TRUNCATION, blend=None, vary=None, shape=shape, base=None, lock=())
