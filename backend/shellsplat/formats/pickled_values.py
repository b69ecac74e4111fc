"""Numbers, arrays and attributes from the records of a pickle. Whatever is something else gets a ValueError."""

import io
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.files import Entries, MissingEntryError, library_errors
from shellsplat.formats.pickles import Record, load_next, sizes

Attributes = dict[str, Any]
_STORAGES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Int": "<i4", "Byte": "u1", "Bool": "?"}
_MAX_VALUES = 1 << 28
_STORAGE_HEADER = 4096  # bytes, at most
_STORAGE_COUNT = 8  # bytes
_MODULE_MEMBERS = ("_parameters", "_buffers", "_modules")
_DEEPEST = 8  # of arrays that wrap others


def attributes(value: Any) -> Attributes:
    """Those of an object or a dictionary, with a torch module's parameters, buffers and children among them."""
    match value:
        case Record(name="_reconstruct_persistent_obj", arguments=({"state": dict(state)}, *_)):
            pass
        case Record(state=dict(state)) if not value.keys():
            pass
        case dict(state):
            pass
        case _:
            raise ValueError("a part of it is not an object with attributes")
    members = [state[key] for key in _MODULE_MEMBERS if isinstance(state.get(key), dict)]
    return Entries({name: each for group in (state, *members) for name, each in group.items()})


def number(value: Any) -> float:
    """A finite Python number, NumPy scalar or tensor of one value."""
    values = array(value)
    if values.size != 1 or not np.isfinite(values).all():
        raise ValueError("a setting in it is not one finite number")
    return float(values.item())


def array(value: Any, depth: int = 0) -> Array:
    """Numbers, however they were pickled: by NumPy, joblib, torch, chumpy or SciPy, or as nested lists."""
    match value if depth < _DEEPEST else None:
        case np.ndarray() | int() | float() | list() | tuple():
            with library_errors("an array in it has rows of different lengths"):
                values = np.asarray(value)
            if values.dtype.kind in "biuf":
                return values
        case Record(name="scalar", arguments=(dtype, raw)):
            return _from_bytes(raw, dtype, (), False)
        case Record(name="_frombuffer", arguments=(raw, dtype, shape, order)):
            return _from_bytes(raw, dtype, shape, order == "F")
        case Record(name="_frombuffer", arguments=(raw, dtype, shape, order, axes)):
            return _from_bytes(raw, dtype, shape, order == "F").transpose(sizes(axes))
        case Record(name="_reconstruct", state=(*_, shape, dtype, fortran, raw)):
            return _from_bytes(raw, dtype, shape, bool(fortran))
        case Record(name="NumpyArrayWrapper", state={"content": raw, "dtype": dtype, "shape": shape, "order": order}):
            return _from_bytes(raw, dtype, shape, order == "F")
        case Record(name="_rebuild_parameter" | "_rebuild_parameter_with_state", arguments=(inner, *_)):
            return array(inner, depth + 1)
        case Record(name="_rebuild_tensor" | "_rebuild_tensor_v2", arguments=(storage, offset, shape, strides, *_)):
            return _tensor(_storage(storage), sizes([offset])[0], sizes(shape), sizes(strides))
        case Record(state={"x": inner}):  # chumpy's array
            return array(inner, depth + 1)
        case Record(state={"a": inner, "idxs": indices} as state):  # chumpy's selection from one
            values = array(inner, depth + 1).ravel()
            picked = array(indices, depth + 1)
            check_indices("selected values", picked, len(values))
            return values[picked].reshape(sizes(state.get("preferred_shape") or [picked.size]))
        case Record(state={"indptr": _}) as matrix:
            return _dense(matrix, depth)
    raise ValueError("an array in it does not hold numbers")


def tensor(owner: Mapping[str, Any], name: str, *shape: int | None) -> Array:
    """An attribute that is finite and not empty. If a shape is given it has that, with any size for each None."""
    if name not in owner:
        raise MissingEntryError(name)
    values = array(owner[name])
    fits = values.ndim == len(shape) and all(wanted in (None, size) for wanted, size in zip(shape, values.shape))
    if not values.size or (shape and not fits):
        raise ValueError(f"its {name} has the unexpected shape {values.shape}")
    if not np.isfinite(values).all():
        raise ValueError(f"its {name} is not finite")
    return values


def _from_bytes(raw: Any, dtype: Any, shape: Any, fortran: bool) -> Array:
    match raw:
        case Record(arguments=(str(text), *_)) | str(text):  # how bytes are written for and by Python 2
            raw = text.encode("latin-1")
        case Record(name="bytes", arguments=()):
            raw = b""
    match dtype, raw:
        case Record(arguments=(str(code), *_), state=(_, order, *_)), bytes() | bytearray() | memoryview():
            if re.fullmatch("[iu][1248]|f[248]", code):
                values = np.frombuffer(raw, (">" if order == ">" else "<") + code)
                return values.reshape(sizes(shape), order="F" if fortran else "C")
    raise ValueError("an array in it does not hold numbers")


def _dense(matrix: Record, depth: int) -> Array:
    """From one of SciPy's compressed sparse matrices."""
    from scipy import sparse

    state: Attributes = Entries(matrix.state)
    shape = sizes(state.get("_shape") or state["shape"])
    if math.prod(shape) > _MAX_VALUES:
        raise ValueError("a matrix in it is impossibly large")
    made = matrix.arguments[0] if matrix.name == "_reconstructor" and matrix.arguments else matrix
    kind = sparse.csc_array if getattr(made, "name", "").startswith("csc") else sparse.csr_array
    parts = tuple(array(state[key], depth + 1) for key in ("data", "indices", "indptr"))
    with library_errors():
        compressed = kind(parts, shape=shape)
        compressed.check_format()
        return compressed.toarray()


def _tensor(values: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides))
    count = math.prod(shape)
    if len(shape) != len(strides) or count > _MAX_VALUES or (count and last >= len(values)):
        raise ValueError("a tensor in it has an impossible layout")
    byte_strides = [values.itemsize * stride for stride in strides]
    return np.lib.stride_tricks.as_strided(values[offset:], shape, byte_strides).copy()


def _storage(storage: Any) -> Array:
    match storage:
        case kind, bytes(content):  # from the zip of `torch.save`
            return np.frombuffer(content, _storage_type(kind))
        case Record(arguments=(bytes() | memoryview() as content,)):  # five small pickles, a count, and the values
            head = io.BytesIO(content[:_STORAGE_HEADER])
            _magic, _protocol, _system, identity, _keys = (load_next(head) for _ in range(5))
            match identity:
                case _, kind, *_:
                    return np.frombuffer(content[head.tell() + _STORAGE_COUNT :], _storage_type(kind))
    raise ValueError("a tensor in it has no values")


def _storage_type(kind: Any) -> str:
    name = str(getattr(kind, "name", "storage without a type"))
    if name.removesuffix("Storage") not in _STORAGES:
        raise ValueError(f"a tensor in it is a {name}, which is not supported")
    return _STORAGES[name.removesuffix("Storage")]
