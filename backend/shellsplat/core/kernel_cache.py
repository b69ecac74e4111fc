"""A cache of compiled kernels that notices changes in other files.

Numba checks only the file that defines a kernel, though it also compiles in the helpers that the kernel calls and the
constants that they read. This cache follows those references, so an edit recompiles just the kernels that it reaches.
"""

import atexit
import hashlib
import os
import pickle
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache


class KernelCache(FunctionCache):
    def __init__(self, function: FunctionType, options: str) -> None:
        super().__init__(function)
        self._function = function
        self._options = options
        _hash_imported_sources(function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba calls this before it compiles, by which time the helpers below the kernel are defined too."""
        # An index of another version is dropped before it is unpickled, so it may name classes that no longer exist.
        self._cache_file._version = f"{numba.__version__} {self._options} {fingerprint(self._function)}"
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return super().load_overload(signature, context)
        with suppress(OSError):
            self.flush()  # which replaces a damaged index
        return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):  # the disk is full, or the folder has gone
            super().save_overload(signature, data)


@cache
def use_temporary_folder() -> None:
    """Moves all of Numba's caches, those of other libraries too, for when the install and the home are read-only."""
    numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(_private_folder())


def _private_folder() -> Path:
    """Cached kernels are code, so a folder that someone else made or can write to is passed over."""
    if sys.platform == "win32":  # where each user has their own temporary folder
        return Path(tempfile.gettempdir(), "shellsplat-kernels")
    folder = Path(tempfile.gettempdir(), f"shellsplat-kernels-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    status = folder.lstat()
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
        return folder
    fresh = tempfile.mkdtemp(prefix="shellsplat-kernels-")
    atexit.register(shutil.rmtree, fresh, ignore_errors=True)
    return Path(fresh)


def fingerprint(function: FunctionType) -> str:
    """A hash of the source files and the constants that a function reaches, within its own top-level package."""
    package = function.__module__.partition(".")[0]
    return hashlib.sha256(b"".join(_inputs(function, package, set()))).hexdigest()


def _hash_imported_sources(function: FunctionType) -> None:
    """At import, since a file that is edited before the first call no longer shows the code that gets compiled."""
    package = function.__module__.partition(".")[0]
    helpers = [getattr(value, "__wrapped__", None) for value in function.__globals__.values()]
    for helper in (function, *helpers):
        if isinstance(helper, FunctionType) and _inside(helper.__module__, package):
            _source_hash(helper.__module__)


def _inputs(value: object, package: str, visited: set[object]) -> Iterator[bytes]:
    value = getattr(value, "__wrapped__", value)  # the Python function of a kernel, helper or intrinsic
    if isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(value, int | float | str | np.generic):
        yield repr(value).encode()
    elif isinstance(value, tuple):
        for item in value:
            yield from _inputs(item, package, visited)
    elif isinstance(value, FunctionType | type) and _inside(value.__module__, package) and value not in visited:
        visited.add(value)
        yield _source_hash(value.__module__)
        for reference in _references(value, package):
            yield from _inputs(reference, package, visited)


def _references(definition: FunctionType | type, package: str) -> Iterator[object]:
    """The globals that a function reads, and the annotated types, since a named tuple's layout is compiled in."""
    yield from definition.__annotations__.values()
    if isinstance(definition, FunctionType):
        names = sorted(_names(definition.__code__))
        for value in map(definition.__globals__.get, names):
            if isinstance(value, ModuleType) and _inside(value.__name__, package):
                yield from map(vars(value).get, names)
            else:
                yield value


def _names(code: CodeType) -> set[str]:
    nested = [_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*nested)


def _inside(module: str, package: str) -> bool:
    return module.partition(".")[0] == package


@cache
def _source_hash(module: str) -> bytes:
    return hashlib.sha256(Path(str(sys.modules[module].__file__)).read_bytes()).digest()
