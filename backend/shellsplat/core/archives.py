"""NumPy .npz archives."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.files import PathLike, reading
from shellsplat.core.writing import writing

MAX_UNPACKED = 1 << 30


@contextmanager
def open_archive(path: PathLike, kind: str) -> Iterator[Mapping[str, Array]]:
    """Its arrays, read when asked for and never unpickled. Errors inside the block name the file."""
    with reading(path, kind):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise ValueError("it unpacks to more than 1 GiB")
        with np.load(path, allow_pickle=False) as arrays:
            yield arrays


def write_archive(path: PathLike, arrays: Mapping[str, Array]) -> None:
    with writing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
