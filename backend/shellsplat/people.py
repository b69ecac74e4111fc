"""Importing a person, and correcting the result. What a scan never saw comes from the default model."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from shellsplat.avatar.avatar import Avatar
from shellsplat.core.arrays import Array
from shellsplat.core.files import PathLike
from shellsplat.importing.person import corrections
from shellsplat.importing.person.finding import find_person
from shellsplat.importing.person.importer import avatar_of
from shellsplat.importing.sources import read_source
from shellsplat.loading import default_model


def import_person(path: PathLike, height: float | None = None) -> Avatar:
    """The person in a splat or mesh file. `height` is theirs in metres, for a file whose unit cannot be guessed.

    `avatar.origin["import"]["notes"]` says what was assumed, removed and found.
    """
    return avatar_of(find_person(read_source(path), height), default_model())


def reassign(avatar: Avatar, mask: Array, slot: str) -> Avatar:
    """An imported avatar with the drawn Gaussians that `mask` picks moved to a slot, and bound afresh."""
    return corrections.reassigned(avatar, mask, slot, default_model())


def refit(avatar: Avatar, joints: Mapping[str, ArrayLike] | None = None) -> Avatar:
    """An imported avatar fitted again, with `joints` at those places of its T-pose. Bones that were moved count too."""
    return corrections.refitted(avatar, joints or {}, default_model())
