"""Commands for the artist's library."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Container

from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import check_slot
from shellsplat.core.errors import ShellsplatError
from shellsplat.importing.library import PREFIX, Library
from shellsplat.loading import load_avatar, load_model


def add(options: Namespace) -> None:
    avatar = load_avatar(options.avatar)
    if (piece := avatar.piece(check_slot(options.slot))) is None:
        raise ShellsplatError(f"the avatar wears no {options.slot} to keep; it has {', '.join(avatar.outfit)}")
    keep(piece, options)


def keep(piece: Piece, options: Namespace) -> None:
    item = Library().add(piece, options.name, options.replace)
    _say(f"Kept in {item.path}. Put it on with --wear {shlex.quote(_wearable(item.name, load_model().items))}")


def show(options: Namespace) -> None:
    library = Library()
    _say(str(library.folder))
    print_library(library, load_model().items)


def remove(options: Namespace) -> None:
    library = Library()
    library.remove(options.name if options.name in library else options.name.removeprefix(PREFIX))


def print_library(library: Library, taken: Container[str]) -> None:
    """A line for each item, with the name that wears it. `taken` are the names of the model's items."""
    for item in library.items():
        _say(f"library  {item.slot:9}{_wearable(item.name, taken)}")
    for problem in library.problems():
        print(f"shellsplat: {problem}", file=sys.stderr)


def _wearable(name: str, taken: Container[str]) -> str:
    return PREFIX + name if name in taken or name.startswith(PREFIX) else name


def _say(line: str) -> None:
    """Names may have letters that the output's encoding lacks."""
    print(line.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
