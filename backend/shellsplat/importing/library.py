"""The artist's own pieces: a folder with a piece file and a thumbnail for each."""

import dataclasses
import hashlib
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from shellsplat.avatar.piece import Piece
from shellsplat.avatar.piece_file import SUFFIX, read_piece_entry, read_piece_file, write_piece_file
from shellsplat.avatar.slots import SLOTS
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.formats.images import write_image
from shellsplat.importing.thumbnails import thumbnail

PREFIX = "library:"  # before a name that a model's item may have too
MAX_NAME = 100  # characters
_FOLDER = "shellsplat-library"  # beside the backend's own folder, which users are told to delete
_UNUSABLE = ("Cc", "Cs", "Zl", "Zp")  # Unicode's control characters, lone surrogates and line breaks
_STEM_LETTERS = 30
_DIGEST_DIGITS = 12


class LibraryItem(NamedTuple):
    name: str
    slot: str
    path: Path
    thumbnail: Path  # a PNG


class Library:
    """Names are any line of text. Those that differ only in case are the same name.

    A name is kept inside its file, so files may be renamed, and copied in from another library.
    """

    def __init__(self, folder: PathLike | None = None) -> None:
        self.folder = Path(folder or os.environ.get("SHELLSPLAT_LIBRARY") or user_data_path(_FOLDER, appauthor=False))

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def items(self) -> list[LibraryItem]:
        """By slot and name, without the files that cannot be read."""
        return self._listing()[0]

    def problems(self) -> list[str]:
        """A line for each file that cannot be read."""
        return self._listing()[1]

    def add(self, piece: Piece, name: str | None = None, replace: bool = False) -> LibraryItem:
        """Keeps the piece whole, however it is cut on its avatar, under its own name unless given another."""
        if not isinstance(piece, Piece):
            raise ShellsplatError('the library keeps pieces, such as avatar.piece("top")')
        name = self.check_name(piece.name if name is None else name, replace)
        overrides = {key: values for key, values in piece.overrides.items() if key != "cut"}
        whole = dataclasses.replace(piece, name=name, inactive=False, overrides=overrides)
        if not whole.present.any():
            raise ShellsplatError(f"all of {name} has been deleted, so there is nothing to keep")
        earlier = self._find(name)
        item = _item(name, piece.slot, earlier.path if earlier else self._unused_path(name))
        write_image(item.thumbnail, thumbnail(whole))
        write_piece_file(item.path, whole)
        return item

    def check_name(self, name: str, replace: bool = False) -> str:
        """The name as `add` would keep it. It refuses what `add` would, so it can come before long work."""
        name = name.strip()
        if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(letter) in _UNUSABLE for letter in name):
            raise ShellsplatError(f"a name in the library is one line of 1 to {MAX_NAME} characters, not {name!r}")
        if not replace and (taken := self._find(name)):
            raise ShellsplatError(f"the library already has {taken.name!r}; choose another name, or replace it")
        return name

    def load(self, name: str) -> Piece:
        """For `Avatar.wear`."""
        return read_piece_file(self._named(name).path)

    def remove(self, name: str) -> None:
        """Avatars that wear the piece keep it."""
        item = self._named(name)
        try:
            item.path.unlink()
        except OSError as error:
            raise ShellsplatError(f"cannot remove {item.path}: {error.strerror}") from error
        with suppress(OSError):
            item.thumbnail.unlink()

    def _listing(self) -> tuple[list[LibraryItem], list[str]]:
        items = []
        problems = []
        for path in sorted(self.folder.glob(f"[!.]*{SUFFIX}")):  # a hidden one is still being written
            try:
                entry = read_piece_entry(path)
                items.append(_item(entry.name, entry.slot, path))
            except ShellsplatError as error:
                problems.append(str(error))
        return sorted(items, key=lambda item: (SLOTS.index(item.slot), _key(item.name))), problems

    def _find(self, name: str) -> LibraryItem | None:
        return next((item for item in self.items() if _key(item.name) == _key(name)), None)

    def _named(self, name: str) -> LibraryItem:
        if item := self._find(name):
            return item
        raise ShellsplatError("; ".join([f"the library in {self.folder} has no {name!r}", *self.problems()[:1]]))

    def _unused_path(self, name: str) -> Path:
        """Of letters that every file system takes. A file that is there already may be from a later release."""
        letters = re.sub("[^a-z0-9]+", "_", _key(name))[:_STEM_LETTERS].strip("_") or "item"
        stem = f"{letters}-{hashlib.sha256(_key(name).encode()).hexdigest()[:_DIGEST_DIGITS]}"
        while (self.folder / (stem + SUFFIX)).exists():
            stem += "_"
        return self.folder / (stem + SUFFIX)


def _item(name: str, slot: str, path: Path) -> LibraryItem:
    return LibraryItem(name, slot, path, path.with_suffix(".png"))


def _key(name: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name.strip()).casefold())
