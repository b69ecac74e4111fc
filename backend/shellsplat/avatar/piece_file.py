"""The piece file: one piece as an avatar file holds it, and the parts of the proxy mesh that it is bound to."""

from collections.abc import Mapping

import msgspec
import numpy as np

from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import SLOTS
from shellsplat.avatar.storage import PieceEntry, piece_arrays, piece_entry, read_piece
from shellsplat.body.proxy import ProxyPart
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.arrays import Array
from shellsplat.core.files import PathLike
from shellsplat.core.validation import check_version

VERSION = 1
SUFFIX = ".piece"
_KIND = "a piece"
_PREFIX = "piece"
_MOST_FACES = 10_000_000


class _Description(msgspec.Struct):
    piece: PieceEntry
    parts: list[ProxyPart]


def write_piece_file(path: PathLike, piece: Piece) -> None:
    description = msgspec.json.encode(_Description(piece_entry(piece), list(piece.parts)))
    header = {"piece_version": np.array(VERSION), "description": np.frombuffer(description, np.uint8)}
    write_archive(path, header | piece_arrays(piece, _PREFIX))


def read_piece_file(path: PathLike) -> Piece:
    with open_archive(path, _KIND) as arrays:
        description = _description(arrays)
        return read_piece(description.piece, _PREFIX, arrays, tuple(description.parts))


def read_piece_entry(path: PathLike) -> PieceEntry:
    """What the file says of its piece, without reading its Gaussians."""
    with open_archive(path, _KIND) as arrays:
        return _description(arrays).piece


def _description(arrays: Mapping[str, Array]) -> _Description:
    check_version(arrays["piece_version"].item(), VERSION)
    description = msgspec.json.decode(arrays["description"].tobytes(), type=_Description)
    counts = [part.face_count for part in description.parts]
    if min(counts, default=-1) < 0 or sum(counts) > _MOST_FACES:
        raise ValueError("its proxy mesh has an impossible number of faces")
    if description.piece.slot not in SLOTS:
        raise ValueError(f"it is for a slot {description.piece.slot!r}, which this release does not know")
    return description
