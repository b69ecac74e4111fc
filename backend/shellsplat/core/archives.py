"""Files of named arrays: NumPy's .npz archives, and safetensors."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from safetensors.numpy import load_file

from shellsplat.core.arrays import Array
from shellsplat.core.files import Entries, MissingEntryError, PathLike, library_errors, reading
from shellsplat.core.writing import writing

MAX_UNPACKED = 1 << 30


class _Arrays(Mapping[str, Array]):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = dict.fromkeys(name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy"))

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise MissingEntryError(name)
        with library_errors(), self._archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
        if array.dtype.kind not in "biufSU":
            raise ValueError(f"its {name} holds neither real numbers nor text")
        return array

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@contextmanager
def open_archive(path: PathLike, kind: str) -> Iterator[Mapping[str, Array]]:
    """Its arrays, read when asked for and never unpickled. Errors inside the block name the file."""
    with reading(path, kind), open_zip(path) as archive:
        check_unpacked_size(archive)
        yield _Arrays(archive)


def read_tensors(path: PathLike) -> dict[str, Array]:
    """From a .safetensors file. Each has at least one axis."""
    with library_errors():
        tensors = load_file(path)
    return Entries({name: np.atleast_1d(tensor) for name, tensor in tensors.items()})


def open_zip(path: PathLike) -> zipfile.ZipFile:
    with library_errors():
        return zipfile.ZipFile(path)


def check_unpacked_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise ValueError("it unpacks to more than 1 GiB")


def write_archive(path: PathLike, arrays: Mapping[str, Array]) -> None:
    with writing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
