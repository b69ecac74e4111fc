"""Avatars and crowds alike."""

from collections.abc import Iterable
from contextlib import suppress

from bpy.types import Object

from ..errors import Failure
from . import avatars, crowds


def among(objects: Iterable[Object]) -> list[Object]:
    return [each for each in objects if avatars.is_avatar(each) or crowds.is_crowd(each)]


def credits(cloud: Object) -> list[dict[str, str]]:
    """None where the description is damaged or from a newer release, as such a person still renders."""
    with suppress(Failure):
        return crowds.description(cloud)["credits"] if crowds.is_crowd(cloud) else avatars.credits(cloud)
    return []
