"""Reads pickles without running them. Every class or function that one names becomes a `Record` of its arguments."""

import io
import math
import mmap
import pickle
import re
from pathlib import Path
from typing import Any, Self

import numpy as np

from shellsplat.core.arrays import Array

_STORAGES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Int": "<i4", "Byte": "u1", "Bool": "?"}
_MAX_VALUES = 1 << 28
_LONG_READ = 4096  # bytes
_STORAGE_HEADER = 4096  # bytes, at most
_STORAGE_COUNT = 8  # bytes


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
    def find_class(self, module: str, name: str) -> Any:
        return type("Record", (Record,), {"name": name})

    def _decode_string(self, value: Any) -> str:
        return str(value, "latin-1")  # Python 2 wrote arrays as strings

    def persistent_load(self, identity: Any) -> Any:
        return identity


class _Mapped:
    """A file whose long reads are views, so that tensors are only paged in if they are used."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.readline = self._map.readline

    def read(self, count: int) -> Any:
        start = self._map.tell()
        self._map.seek(min(start + count, len(self._map)))
        view = memoryview(self._map)[start : start + count]
        return view if count > _LONG_READ else bytes(view)

    def readinto(self, buffer: bytearray) -> None:
        buffer[:] = self.read(len(buffer))


def load(path: Path) -> Any:
    try:
        return _Reader(_Mapped(path)).load()
    except (KeyError, EOFError, pickle.UnpicklingError) as error:
        raise ValueError("it is not a whole pickle") from error


def attributes(value: Any) -> dict[str, Any]:
    """Those of an object, with a torch module's parameters, buffers and children among them."""
    state = value.arguments[0]["state"] if value.name == "_reconstruct_persistent_obj" else value.state
    return {**state, **state.get("_parameters", {}), **state.get("_buffers", {}), **state.get("_modules", {})}


def number(value: Any) -> float:
    """A Python number, a NumPy scalar or a tensor of one value."""
    if isinstance(value, Record) and value.name == "scalar":
        dtype, raw = value.arguments
        return float(np.frombuffer(raw, {"f8": "<f8", "f4": "<f4", "i8": "<i8", "i4": "<i4"}[dtype.arguments[0]])[0])
    return float(tensor(value).item() if isinstance(value, Record) else value)


def array(value: Record) -> Array:
    """A NumPy array, a chumpy array or a selection from one, or one of SciPy's compressed sparse matrices."""
    if value.name == "_frombuffer":
        raw, dtype, shape, order, *axes = value.arguments
        return _from_bytes(raw, dtype, shape, order == "F").transpose(*axes or [range(len(shape))])
    if value.name == "_reconstruct":
        *_, shape, dtype, fortran, raw = value.state
        return _from_bytes(raw, dtype, shape, fortran)
    state = value.state
    if "x" in state:
        return array(state["x"])
    if "idxs" in state:
        return array(state["a"]).ravel()[array(state["idxs"])].reshape(state.get("preferred_shape") or -1)
    from scipy import sparse

    shape = state.get("_shape") or state["shape"]
    if math.prod(shape) > _MAX_VALUES:
        raise ValueError("a matrix in it is impossibly large")
    name = value.arguments[0].name if value.name == "_reconstructor" else value.name
    kind = sparse.csc_array if name.startswith("csc") else sparse.csr_array
    matrix = kind(tuple(array(state[key]) for key in ("data", "indices", "indptr")), shape=shape)
    matrix.check_format()
    return matrix.toarray()


def _from_bytes(raw: Any, dtype: Record, shape: Any, fortran: bool) -> Array:
    if isinstance(raw, Record):  # how Python 3 writes bytes for Python 2
        raw = raw.arguments[0]
    if not re.fullmatch("[fiu][1248]", code := dtype.arguments[0]):
        raise ValueError("an array in it does not hold numbers")
    content = raw.encode("latin-1") if isinstance(raw, str) else raw
    byte_order = ">" if dtype.state[1] == ">" else "<"
    return np.frombuffer(content, byte_order + code).reshape(shape, order="F" if fortran else "C")


def tensor(value: Record) -> Array:
    if value.name.startswith("_rebuild_parameter"):
        return tensor(value.arguments[0])
    storage, offset, shape, strides = value.arguments[:4]
    values = _storage(storage.arguments[0])
    if min(offset, *shape, *strides, 0) < 0 or math.prod(shape) > _MAX_VALUES:
        raise ValueError("a tensor in it has an impossible layout")
    byte_strides = [values.itemsize * stride for stride in strides]
    view = np.ndarray(shape, values.dtype, values, offset * values.itemsize, byte_strides)  # NumPy checks its bounds
    return np.asarray_chkfinite(view).copy()


def _storage(blob: Any) -> Array:
    """Torch's legacy stream: five small pickles, a count, and the values."""
    head = io.BytesIO(blob[:_STORAGE_HEADER])
    _magic, _protocol, _system, identity, _keys = (_Reader(head).load() for _ in range(5))
    _, kind, _key, _device, count, *_ = identity
    return np.frombuffer(blob, _STORAGES[kind.name.removesuffix("Storage")], count, head.tell() + _STORAGE_COUNT)
