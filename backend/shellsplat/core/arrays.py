"""Small array helpers used throughout."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_OPEN_FIELD = "attributes"


def normalized(vectors: Array) -> Array:
    """Unit vectors along the last axis. Zero vectors stay zero."""
    return vectors / np.maximum(np.sqrt(dot(vectors, vectors)), 1e-20)[..., None]


def dot(a: Array, b: Array) -> Array:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", a, b)


def smoothstep(zero: float, one: float, x: Array) -> Array:
    """Eases from 0 at `zero` to 1 at `one`, which may come in either order."""
    t = np.clip((x - zero) / (one - zero), 0, 1)
    return t * t * (3 - 2 * t)


def nearest_points(points: Array, queries: Array) -> Array:
    """For each query [Q, D], the index of the nearest point."""
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    return KDTree(points, balanced_tree=False, compact_nodes=False).query(queries, workers=-1)[1]


def read_only(array: Array) -> Array:
    """A view that cannot be written through."""
    view = array.view()
    view.flags.writeable = False
    return view


class Table:
    """Base of dataclasses whose fields are arrays with one row per item.

    A field named `attributes` maps further names to such arrays.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @classmethod
    def from_columns(cls, columns: Mapping[str, Array]) -> Self:
        """The inverse of `columns`."""
        names = {field.name for field in fields(cls)}
        arguments: dict[str, Any] = {name: column for name, column in columns.items() if name in names}
        if _OPEN_FIELD in names:
            arguments[_OPEN_FIELD] = {name: column for name, column in columns.items() if name not in names}
        return cls(**arguments)

    def columns(self) -> dict[str, Array]:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        further = columns.pop(_OPEN_FIELD, {})
        return {**columns, **further}

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Array) -> Self:
        """The rows picked by a mask or by indices."""
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        return self.from_columns({name: column.take(indices, axis=0) for name, column in self.columns().items()})

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Tables that lack a column get its default."""
        parts = [table.columns() for table in tables]
        joined = {}
        for name in dict.fromkeys(name for part in parts for name in part):
            columns = [part[name] if name in part else table.default(name) for table, part in zip(tables, parts)]
            joined[name] = np.concatenate(columns)
        return cls.from_columns(joined)

    def default(self, name: str) -> Array:
        """The column that stands in for one that this table lacks."""
        raise KeyError(name)


def check_indices(name: str, indices: Array, count: int) -> None:
    if indices.dtype.kind not in "iu" or (indices.size and not 0 <= indices.min() <= indices.max() < count):
        raise ValueError(f"its {name} are out of range")
