"""Reads pickles without running them. Every class or function that one names becomes a `Record` of its arguments.

`pickled_values` makes arrays and numbers of those records.
"""

import io
import math
import mmap
import pickle
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from shellsplat.core.archives import MAX_UNPACKED, check_unpacked_size, open_zip
from shellsplat.core.files import library_errors

_LONG_READ = 4096  # bytes
_ZIP_START = b"PK"
_COMPRESSED_STARTS = (b"\x78", b"\x1f\x8b")  # zlib and gzip, which joblib's `compress` writes
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
_MAX_AXES = 32


class Record(dict[Any, Any]):
    """What a call would have made: its `arguments`, then any `state` and items that were set on it."""

    name = ""
    arguments: tuple[Any, ...]
    state: Any = None
    __hash__ = object.__hash__  # type: ignore[assignment]

    def __new__(cls, *arguments: Any) -> Self:
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle._Unpickler):  # the Python one, which takes views for bytes
    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = dict(pickle._Unpickler.dispatch)
    stack: list[Any]
    read: Callable[[int], Any]

    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self._file = file

    def find_class(self, module: str, name: str) -> Any:
        return type("Record", (Record,), {"name": name})

    def _decode_string(self, value: Any) -> str:
        return str(value, "latin-1")  # Python 2 wrote arrays as strings

    def persistent_load(self, identity: Any) -> Any:
        return identity

    def _load_build(self) -> None:
        """In a joblib file, an array's bytes follow the object that describes it."""
        pickle._Unpickler.dispatch[pickle.BUILD[0]](self)  # type: ignore[arg-type]
        match self.stack[-1]:
            case Record(name="NumpyArrayWrapper", state={"dtype": Record(arguments=("O8" | "O4", *_))}):
                self.stack[-1] = _Reader(self._file).load()
            case Record(name="NumpyArrayWrapper", state={"dtype": Record(arguments=(str(code), *_))} as state):
                if state.get("numpy_array_alignment_bytes") is not None:
                    self.read(self.read(1)[0])
                size = np.dtype(f"S{4 * int(code[1:])}" if code[0] == "U" else code).itemsize
                state["content"] = self.read(size * math.prod(sizes(state["shape"])))

    dispatch[pickle.BUILD[0]] = _load_build


class _TorchReader(_Reader):
    """For the zip that `torch.save` writes, in which each storage is a member of its own."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        super().__init__(io.BytesIO(archive.read(name)))
        members = (member for member in archive.namelist() if Path(member).parent.name == "data")
        self._storages = {Path(member).name: archive.read(member) for member in members}

    def persistent_load(self, identity: Any) -> Any:
        _, kind, key, *_ = identity
        return kind, self._storages[key]


class _Mapped:
    """A file whose long reads are views, so that tensors are only paged in if they are used."""

    def __init__(self, path: Path, start: int = 0) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._map.seek(start)
        self.readline = self._map.readline

    def read(self, count: int) -> Any:
        start = self._map.tell()
        self._map.seek(min(start + count, len(self._map)))
        view = memoryview(self._map)[start : start + count]
        return view if count > _LONG_READ else bytes(view)

    def readinto(self, buffer: bytearray) -> None:
        buffer[:] = self.read(len(buffer))


def load(path: Path) -> Any:
    """What `pickle.dump`, `joblib.dump` or `torch.save` wrote."""
    with path.open("rb") as file:
        start = file.read(len(_ZIP_START))
    if start == _ZIP_START:
        return _load_torch(path)
    return load_next(io.BytesIO(_decompressed(path)) if start.startswith(_COMPRESSED_STARTS) else _Mapped(path))


def load_next(file: Any) -> Any:
    """The pickle that starts where a binary file stands."""
    with library_errors("it is not a whole pickle"):
        return _Reader(file).load()


def load_npy(path: Path) -> Any:
    """What `np.save` wrote: an array of numbers, or the one object that it pickled."""
    with path.open("rb") as file, library_errors("it is not a whole NumPy file"):
        major, _ = np.lib.format.read_magic(file)
        read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        if not read_header(file)[2].hasobject:
            return np.load(path, allow_pickle=False)
        start = file.tell()
    match load_next(_Mapped(path, start)):
        case Record(name="_reconstruct", state=(*_, [only])):
            return only
    raise ValueError("it holds an array of objects")


def sizes(values: Any) -> tuple[int, ...]:
    """A shape or strides."""
    is_list = isinstance(values, tuple | list) and len(values) <= _MAX_AXES
    if not is_list or not all(type(size) is int and 0 <= size <= MAX_UNPACKED for size in values):
        raise ValueError("an array in it has an impossible layout")
    return tuple(values)


def _load_torch(path: Path) -> Any:
    with open_zip(path) as archive:
        check_unpacked_size(archive)
        name = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
        if name is None:
            raise ValueError("it is a zip archive, but not one that torch saved")
        with library_errors("it is not a whole torch file"):
            return _TorchReader(archive, name).load()


def _decompressed(path: Path) -> bytes:
    stream = zlib.decompressobj(_ZLIB_OR_GZIP)
    content = stream.decompress(path.read_bytes(), MAX_UNPACKED)
    if stream.unconsumed_tail:
        raise ValueError("it unpacks to more than 1 GiB")
    return content
