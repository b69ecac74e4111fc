"""A user's own avatar as one of a crowd's templates. It keeps its head, its outfit and its colours."""

from functools import cached_property

from shellsplat.avatar.avatar import Avatar
from shellsplat.crowd.detail import COUNTS, FULL
from shellsplat.crowd.template_building import Parts, crowd_skeleton, full_level, merged_levels, own_dyes


class Guest:
    """Its levels of detail are merged when first drawn, and are not cached on disk."""

    def __init__(self, avatar: Avatar) -> None:
        self._avatar = avatar
        self._full: Parts | None = None
        self.credits = avatar.credits
        self.has_clothed_skin = avatar.has_clothed_skin
        self.skeleton = crowd_skeleton(avatar.skeleton)
        self.dyes = own_dyes(avatar)

    def parts(self, level: int) -> Parts:
        if level != FULL:
            return self._merged[level - 1]
        if self._full is None:
            self._full = full_level(self._avatar).parts()
        return self._full

    def keep_only(self, levels: set[int]) -> None:
        """Frees the memory of full detail, unless that is among them."""
        if FULL not in levels:
            self._full = None

    @cached_property
    def _merged(self) -> list[Parts]:
        return [level.parts() for level in merged_levels(self._avatar, COUNTS)]
