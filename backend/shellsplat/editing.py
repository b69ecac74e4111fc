"""Edits given as plain data, as the command line and the add-on send them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.model import Model
from shellsplat.avatar.piece import Piece
from shellsplat.importing.library import PREFIX, Library


@dataclass(frozen=True)
class Edits:
    shape: Mapping[str, float] = field(default_factory=dict)
    wear: Sequence[str] = ()  # names of the model's items, or of the library's
    assets: Mapping[str, str] = field(default_factory=dict)  # slot: a MakeHuman file
    remove: Sequence[str] = ()  # slots
    colors: Mapping[str, Sequence[str]] = field(default_factory=dict)  # slot: colour, and maybe pattern and accent

    def applied(self, avatar: Avatar, model: Callable[[], Model]) -> Avatar:
        """`model` is called only by the edits that need one."""
        if self.shape:
            avatar = model().reshape(avatar, self.shape)
        for slot in self.remove:
            avatar = avatar.without(slot)
        for name in self.wear:
            avatar = avatar.wear(_named_piece(name, model))
        for slot, path in self.assets.items():
            from shellsplat.importing.user_piece import bake_piece

            avatar = avatar.wear(bake_piece(path, slot, model()))
        for slot, dye in self.colors.items():
            avatar = avatar.recolor(slot, *dye)
        return avatar


def _named_piece(name: str, model: Callable[[], Model]) -> Piece:
    """The model's item comes first, so that a command gives everyone the same avatar. `PREFIX` skips it."""
    library = Library()
    if name.startswith(PREFIX):
        return library.load(name.removeprefix(PREFIX))
    return library.load(name) if name not in model().items and name in library else model().piece(name)
