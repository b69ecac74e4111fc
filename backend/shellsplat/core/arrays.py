"""Small array helpers used throughout."""

from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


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


class Table:
    """Base of dataclasses whose fields are arrays with one row per item."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def columns(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(next(iter(self.columns().values())))

    def __getitem__(self, rows: Array) -> Self:
        """The rows picked by a mask or by indices."""
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, **{name: column.take(indices, axis=0) for name, column in self.columns().items()})

    @classmethod
    def concatenate(cls, tables: list[Self]) -> Self:
        return cls(**{name: np.concatenate([getattr(table, name) for table in tables]) for name in tables[0].columns()})


def check_indices(name: str, indices: Array, count: int) -> None:
    if indices.dtype.kind not in "iu" or (indices.size and not 0 <= indices.min() <= indices.max() < count):
        raise ValueError(f"its {name} are out of range")
