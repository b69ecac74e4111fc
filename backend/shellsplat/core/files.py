"""Reading with one-line errors."""

import csv
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar
from zipfile import BadZipFile

import msgspec
import numpy as np
from safetensors import SafetensorError
from zstandard import ZstdError

from shellsplat.core.errors import ShellsplatError

Content = TypeVar("Content")
PathLike = str | os.PathLike[str]
MAX_IMAGE_SIDE = 8192  # pixels, of what is read and of what is rendered
_EXACT_INTEGERS = 2**53  # up to which a float holds every one
# What checks and parsers raise for bad input. TypeError, IndexError and the like are bugs, and must show as such.
_MALFORMED = (ValueError, BadZipFile, SafetensorError, ZstdError, csv.Error, zlib.error)
# Python and NumPy raise ValueError for these mistakes too. Readers check lengths and shapes before they rely on them.
_MISTAKES = re.compile(
    r"(too many|not enough) values to unpack|(operands )?could not (be )?broadcast|matmul:|shape mismatch"
)


class MissingEntryError(KeyError):
    """A file lacks something. Any other KeyError is a bug."""


class Entries(dict[Any, Content]):
    """A dictionary whose keys a file decides."""

    def __missing__(self, key: object) -> NoReturn:
        raise MissingEntryError(key)


class _ParserError(ValueError):
    """A library has refused its input."""


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[None]:
    """Turns what goes wrong while parsing `path` into an error that names the file."""
    try:
        with np.errstate(all="ignore"):  # what overflows is refused by the checks that follow
            yield
    except ShellsplatError:
        raise
    except MissingEntryError as error:
        raise ShellsplatError(f"cannot read {path} as {kind}: it has no {error.args[0]}") from error
    except OSError as error:
        raise ShellsplatError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise ShellsplatError(f"cannot read {path} as {kind}: it asks for more memory than there is") from error
    except _MALFORMED as error:
        if type(error) is ValueError and _MISTAKES.match(str(error)):
            raise
        raise ShellsplatError(f"cannot read {path} as {kind}: {error}") from error


@contextmanager
def library_errors(cause: str = "") -> Iterator[None]:
    """For a call to a library's parser, which may raise anything for bad input. No logic of ours belongs inside."""
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise _ParserError(cause or str(error)) from error


def parse_json(content: bytes) -> Any:
    """For files that people may edit: Python's parser, unlike msgspec's, takes a byte-order mark and UTF-16.

    JSON has one kind of number, so 1.0 serves wherever 1 does.
    """
    with library_errors():
        return json.loads(content, parse_float=_number, object_hook=Entries)


def read_json(path: PathLike, schema: type[Content]) -> Content:
    return msgspec.convert(parse_json(Path(path).read_bytes()), schema, str_keys=True)


def _number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < _EXACT_INTEGERS else value


def check_size(size: int, mebibytes: int) -> None:
    if size > mebibytes << 20:
        raise ValueError(f"it is larger than {mebibytes} MiB")
