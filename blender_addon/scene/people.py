"""Avatars and crowds alike."""

from collections.abc import Iterable

from bpy.types import Object

from . import avatars, crowds


def among(objects: Iterable[Object]) -> list[Object]:
    return [each for each in objects if avatars.is_avatar(each) or crowds.is_crowd(each)]


def credits(cloud: Object) -> list[dict[str, str]]:
    return crowds.description(cloud)["credits"] if crowds.is_crowd(cloud) else avatars.credits(cloud)
