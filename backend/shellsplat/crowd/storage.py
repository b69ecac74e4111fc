"""A crowd as Blender stores it: its layout, its members and who its templates are. `migrations` reads version 1."""

from collections.abc import Mapping
from dataclasses import fields, replace

import msgspec
import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.slots import SLOTS
from shellsplat.avatar.storage import from_arrays, to_arrays
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.arrays import Array, Table, check_indices
from shellsplat.core.files import Entries, PathLike
from shellsplat.core.validation import check_shape, check_version
from shellsplat.crowd.crowd import Crowd
from shellsplat.crowd.members import Members
from shellsplat.crowd.people import Person
from shellsplat.crowd.routes import Places, Routes
from shellsplat.crowd.templates import Templates
from shellsplat.loading import load_model
from shellsplat.migrations import crowd_v1
from shellsplat.motion.builtin import NAMES, built_in

VERSION = 2


class _Description(msgspec.Struct):
    people: list[Person]  # the templates
    hip_heights: list[float]
    motions: list[str]
    slots: list[str]  # that the tints are for
    guests: int = 0  # avatars that follow the people. The arrays of each are under guests/NUMBER/.


def write_layout(path: PathLike, crowd: Crowd) -> None:
    """For a crowd of built-in motions."""
    description = _Description(
        people=[crowd.templates.person(index) for index in range(crowd.templates.generated)],
        hip_heights=crowd.hip_heights.tolist(),
        motions=[motion.name for motion in crowd.motions],
        slots=list(SLOTS),
        guests=len(crowd.templates.guests),
    )
    header = {
        "format_version": np.array(VERSION),
        "description": np.frombuffer(msgspec.json.encode(description), np.uint8),
    }
    for number, guest in enumerate(crowd.templates.guests):
        header |= {f"guests/{number}/{name}": array for name, array in to_arrays(guest).items()}
    write_archive(path, header | crowd.routes.columns() | crowd.places.columns() | crowd.members.columns())


def read_layout(path: PathLike, model: PathLike | None) -> Crowd:
    """It builds no template."""
    with open_archive(path, "a crowd") as arrays:
        version = arrays["format_version"].item()
        check_version(version, VERSION)
        stored = msgspec.json.decode(arrays["description"].tobytes())
        if version == 1:
            stored = crowd_v1.upgraded(stored, load_model(model))
        description = msgspec.convert(stored, _Description)
        if unknown := set(description.motions) - set(NAMES):
            raise ValueError(f"its motion {min(unknown)} is not a built-in one")
        members = Members(**_columns(Members, arrays))
        check_shape("tints", members.tints, len(members), len(description.slots), 3)
        guests = [_guest(arrays, f"guests/{number}/") for number in range(description.guests)]
        crowd = Crowd(
            Templates(len(description.people), model, description.people, guests),
            [built_in(name) for name in description.motions],
            Routes(**_columns(Routes, arrays)),
            Places(**_columns(Places, arrays)),
            replace(members, tints=_in_slot_order(members.tints, description.slots)),
            np.array(description.hip_heights),
        )
        _check(crowd)
        return crowd


def _guest(arrays: Mapping[str, Array], prefix: str) -> Avatar:
    own = Entries({name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)})
    return Avatar.of(from_arrays(own))


def _columns(kind: type[Table], arrays: Mapping[str, Array]) -> dict[str, Array]:
    columns = {field.name: arrays[field.name] for field in fields(kind)}
    for name, column in columns.items():
        if not column.ndim or column.dtype.kind not in "biuf":
            raise ValueError(f"its {name} are not rows of numbers")
    return columns


def _in_slot_order(tints: Array, slots: list[str]) -> Array:
    ordered = np.zeros((len(tints), len(SLOTS), 3), np.float32)
    ordered[:, [SLOTS.index(slot) for slot in slots]] = tints
    return ordered


def _check(crowd: Crowd) -> None:
    places = crowd.places
    for name, column in (places.columns() | crowd.members.columns()).items():
        if name != "tints":
            check_shape(name, column, len(crowd))
    check_shape("points", crowd.routes.points, len(crowd.routes), 3)
    check_shape("directions", crowd.routes.directions, len(crowd.routes), 2)
    check_shape("hip heights", crowd.hip_heights, crowd.templates.count)
    check_indices("templates", np.append(crowd.members.heads, crowd.members.outfits), crowd.templates.count)
    check_indices("motions", places.motions, len(crowd.motions))
    check_indices("routes", np.append(places.firsts, places.firsts + places.samples - 1), len(crowd.routes))
