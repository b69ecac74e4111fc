"""Reading with one-line errors."""

import csv
import json
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import TypeVar
from zipfile import BadZipFile

import msgspec
import numpy as np
from safetensors import SafetensorError
from zstandard import ZstdError

from shellsplat.core.errors import ShellsplatError

Content = TypeVar("Content")
PathLike = str | os.PathLike[str]
MAX_IMAGE_SIDE = 8192  # pixels, of what is read and of what is rendered
_MALFORMED = (
    ValueError, TypeError, IndexError, AttributeError, ArithmeticError, EOFError, RuntimeError, SyntaxError, TokenError,
    BadZipFile, SafetensorError, struct.error, ZstdError, csv.Error, zlib.error,
)  # fmt: skip


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[None]:
    """Turns what goes wrong while parsing `path` into an error that names the file."""
    try:
        with np.errstate(all="ignore"):  # what overflows is refused by the checks that follow
            yield
    except ShellsplatError:
        raise
    except KeyError as error:
        raise ShellsplatError(f"cannot read {path} as {kind}: it has no {error.args[0]}") from error
    except OSError as error:
        raise ShellsplatError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise ShellsplatError(f"cannot read {path} as {kind}: it asks for more memory than there is") from error
    except _MALFORMED as error:
        raise ShellsplatError(f"cannot read {path} as {kind}: {error}") from error


def read_json(path: PathLike, schema: type[Content]) -> Content:
    """For files that people may edit: Python's parser, unlike msgspec's, takes a byte-order mark and UTF-16."""
    return msgspec.convert(json.loads(Path(path).read_bytes()), schema, str_keys=True)


def check_size(size: int, mebibytes: int) -> None:
    if size > mebibytes << 20:
        raise ValueError(f"it is larger than {mebibytes} MiB")
