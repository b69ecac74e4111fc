"""Calls for the artist's own clothes: garments from meshes, the library, and prints."""

from collections.abc import Generator, Mapping
from typing import Any

import numpy as np

import shellsplat
from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.slots import SLOT, Material, check_slot
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.errors import ShellsplatError
from shellsplat.importing.garments import GARMENT_SLOTS
from shellsplat.importing.library import PREFIX, Library
from shellsplat.server.response import write_response
from shellsplat.server.sources import Source, read_source

Turns = dict[str, tuple[float, float, float, float]]  # of each joint from the T-pose, with its parents' turns in it
# Shares of the time that a garment takes, when each stage is over.
_BAKED = 0.6
_WORN = 0.9


def library() -> dict[str, Any]:
    """What it holds, and the slots that can take a mesh or a print. An item's `key` is its name for `edit`."""
    kept = Library()
    items = [
        {"name": item.name, "key": PREFIX + item.name, "slot": item.slot, "thumbnail": str(item.thumbnail)}
        for item in kept.items()
    ]
    return {
        "library": items,
        "library_problems": kept.problems(),
        "garment_slots": GARMENT_SLOTS,
        "printable": [slot for slot in GARMENT_SLOTS if SLOT[slot].material is Material.FABRIC],
    }


def make_garment(
    output: str, source: Source, mesh: str, slot: str, name: str, turns: Turns, replace: bool = False
) -> Generator[float, None, dict[str, Any]]:
    """Puts a mesh on, and keeps it in the library. That comes last, so that a cancel leaves nothing there."""
    name = Library().check_name(name, replace)
    avatar = read_source(source)
    try:
        piece = shellsplat.bake_garment(mesh, slot, avatar, _pose(avatar, turns), name)
    except ShellsplatError as error:  # the artist knows nothing of the file
        raise ShellsplatError(str(error).replace(mesh, name)) from error
    yield _BAKED
    description = write_response(avatar.wear(piece), output)
    yield _WORN
    Library().add(piece, name, replace)
    return description


def keep_in_library(source: Source, slot: str, name: str, replace: bool = False) -> None:
    avatar = read_source(source)
    piece = avatar.piece(check_slot(slot))
    if piece is None or piece.inactive:
        raise ShellsplatError(f"the avatar wears no {slot} to keep; it has {', '.join(avatar.outfit)}")
    Library().add(piece, name, replace)


def remove_from_library(name: str) -> None:
    Library().remove(name)


def print_image(
    output: str,
    source: Source,
    slot: str,
    image: str,
    side: str,
    width: float,
    offset: tuple[float, float],
    rotation: float,
) -> dict[str, Any]:
    printed = shellsplat.print_image(read_source(source), slot, image, side, width, offset, rotation)
    return write_response(printed, output)


def project_image(
    output: str, source: Source, slot: str, image: str, projector: list[list[float]], turns: Turns
) -> dict[str, Any]:
    avatar = read_source(source)
    return write_response(shellsplat.project_image(avatar, slot, image, projector, _pose(avatar, turns)), output)


def remove_prints(output: str, source: Source, slot: str | None = None) -> dict[str, Any]:
    return write_response(shellsplat.without_prints(read_source(source), slot), output)


def _pose(avatar: Avatar, turns: Mapping[str, tuple[float, ...]]) -> Pose:
    """A joint that has no turn goes with its parent."""
    skeleton = avatar.skeleton
    whole = {-1: rotations.IDENTITY}
    quats = {}
    for joint, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents.tolist())):
        whole[joint] = np.array(turns.get(name, whole[parent]), float)
        quats[name] = rotations.multiply(rotations.inverse(whole[parent]), whole[joint])
    return Pose(quats)
