"""The header of a PLY file, and its rows a few at a time."""

import itertools
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.files import Entries, library_errors

_MAX_LINES = 10_000
_MAX_LINE = 4096  # bytes
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_TYPES |= {np.dtype(code).name: code for code in _TYPES.values()}


class Element(NamedTuple):
    size: int  # rows
    types: dict[str, np.dtype]  # of the properties that are single numbers
    lists: dict[str, tuple[np.dtype, np.dtype]]  # the types of each list's length and items

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(list(self.types.items()))


class Header(NamedTuple):
    is_text: bool
    elements: Entries[Element]
    comments: list[str]


def read_header(file: BinaryIO) -> Header:
    """Leaves the file at the first row."""
    if file.readline(_MAX_LINE).strip() != b"ply":
        raise ValueError("it does not start with 'ply'")
    encoding = ""
    elements: Entries[Element] = Entries()
    element = Element(0, {}, {})
    comments = []

    def dtype(name: str) -> np.dtype:
        if name not in _TYPES or not encoding:
            raise ValueError(f"its header has an unknown type {name!r}, or no format")
        return np.dtype(_ORDERS[encoding] + _TYPES[name])

    for _ in range(_MAX_LINES):
        line = file.readline(_MAX_LINE).decode(errors="replace")
        match line.split():
            case ["format", name, _] if name in _ORDERS:
                encoding = name
            case ["element", name, size] if size.isdecimal():
                element = Element(int(size), {}, {})
                elements[name] = element
            case ["property", "list", length, item, name]:
                element.lists[name] = (dtype(length), dtype(item))
            case ["property", kind, name]:
                element.types[name] = dtype(kind)
            case ["comment" | "obj_info", *words]:
                comments.append(" ".join(words))
            case ["end_header"]:
                return Header(encoding == "ascii", elements, comments)
            case [_, *_]:
                raise ValueError(f"its header has a line that makes no sense: {line.strip()[:40]!r}")
    raise ValueError("its header does not end")


def read_rows(file: BinaryIO, header: Header, element: Element, count: int) -> Array:
    """The next rows of an element that has no lists."""
    if element.lists or not element.types:
        raise ValueError("its points are not rows of single numbers")
    if header.is_text:
        lines = list(itertools.islice(_filled_lines(file), count))
        with library_errors("its rows do not match its header"):
            rows = np.loadtxt(lines, element.dtype, comments=None, ndmin=1) if lines else np.empty(0, element.dtype)
    else:
        rows = np.fromfile(file, element.dtype, count)
    if len(rows) < count:
        raise ValueError("it is cut short")
    return rows


def _filled_lines(file: BinaryIO) -> Iterator[bytes]:
    return (line for line in file if line.strip())
