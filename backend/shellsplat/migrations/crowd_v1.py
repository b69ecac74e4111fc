"""Version 1 crowds, whose templates came from fixed seeds that now give other people.

The earliest record nothing of their templates. Later ones record `looks`: each one's shape, items and dyes, but not
the mix of two skins that its skin is.

crowd_v1.json.zst holds the identities that those seeds gave with the default model: 64 families of 4, family by
family, as the earliest crowds had them. Later crowds differ only in the hair of ten of them.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

import msgspec
import zstandard

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.dye import Dye
from shellsplat.avatar.model import Model
from shellsplat.migrations.avatar_v1 import posable
from shellsplat.migrations.layering_v1 import layer_v1
from shellsplat.wardrobe.identity import Choice, Identity
from shellsplat.wardrobe.model import WardrobeModel

_TABLE = Path(__file__).with_suffix(".json.zst")
_FIRST_SEED = 700_000
_LARGEST_FAMILY = 4
_LEAST_FAMILIES = 6
_SLOTS = (
    "skin", "eyes", "brows", "lashes", "socks", "shoes", "bottom", "top", "dress", "coat", "beard", "glasses",
    "hair", "hat",
)  # fmt: skip


class _Piece(msgspec.Struct):
    name: str
    dye: Dye | None


class _Look(msgspec.Struct):
    shape: dict[str, float]
    pieces: dict[str, _Piece]


class _Description(msgspec.Struct):
    templates: Annotated[int, msgspec.Meta(ge=1, le=256)]
    motions: list[str]
    looks: list[_Look] = []


def upgraded(stored: object, model: Model) -> object:
    """From the JSON description of version 1 to that of version 2. The arrays beside it are the same in both."""
    description = msgspec.convert(stored, _Description)
    family_size = min(max(description.templates // _LEAST_FAMILIES, 1), _LARGEST_FAMILY) if model.items else 1
    people = []
    hip_heights = []
    for template in range(description.templates):
        family, place = divmod(template, family_size)
        row = _LARGEST_FAMILY * family + place
        look = description.looks[template] if description.looks else None
        identity = _identity(row, look, model)
        people.append({"seed": _FIRST_SEED + row, "identity": identity, "of_version_1": identity is not None})
        shape = identity.shape if identity and model.items else {}  # the wrong kind of model is refused when it is used
        hip_heights.append(model.body(shape).rest.skeleton.hip_height)
    upgrade = {"people": people, "hip_heights": hip_heights, "motions": description.motions, "slots": _SLOTS}
    return msgspec.to_builtins(upgrade)


def as_it_was(avatar: Avatar, model: WardrobeModel) -> Avatar:
    """With the skin weights and the layering that a version 1 crowd shows."""
    body = model.body_model.shaped(avatar.body.shape)
    return replace(avatar, body=posable(body), known_layers=layer_v1(body, avatar.worn_gaussians()).rounded())


def _identity(row: int, look: _Look | None, model: Model) -> Identity | None:
    """None for the people of GSM models, whose seeds have not changed."""
    if look is None:
        return _table()[row] if model.items else None
    if len(look.pieces) == 1:  # a clothed skin
        return None
    choices = {slot: Choice({piece.name: 1.0}, piece.dye) for slot, piece in look.pieces.items()}
    skin = _table()[row].choices["skin"]
    if (skin.name, skin.dye) == (choices["skin"].name, choices["skin"].dye) and skin.mix.keys() <= model.items.keys():
        choices["skin"] = skin
    return Identity(look.shape, choices)


@cache
def _table() -> list[Identity]:
    return msgspec.json.decode(zstandard.decompress(_TABLE.read_bytes()), type=list[Identity])
