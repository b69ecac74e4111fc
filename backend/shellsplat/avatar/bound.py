"""Gaussians bound to the triangles of a proxy mesh."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from weakref import WeakSet

import numpy as np

from shellsplat.core.arrays import Array, Table, read_only
from shellsplat.core.attributes import attribute

_rounded: WeakSet["BoundGaussians"] = WeakSet()  # those that are known to lose nothing in a file


@dataclass(frozen=True, eq=False)
class BoundGaussians(Table):
    """Gaussians in the frames of the surface beneath them, which lets them fit any body. Their arrays are read-only.

    A frame's origin is on the proxy mesh, its z is the mesh's normal, and its x runs down the default body.
    """

    triangles: Array  # [N] int32, of the proxy mesh
    barys: Array  # [N, 2] weights of the triangle's second and third corner
    offsets: Array  # [N, 3] metres
    quats: Array  # [N, 4]
    scales: Array  # [N, 3] on the default body
    opacities: Array  # [N]
    albedo: Array  # [N, 3] sRGB, unlit
    occlusion: Array  # [N] soft daylight and the piece's own shadow, which multiply the albedo
    attributes: Mapping[str, Array] = field(default_factory=dict)  # any of core/attributes.py

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self) if each.name != "attributes"):
            object.__setattr__(self, name, _frozen(name, getattr(self, name)))
        object.__setattr__(self, "attributes", {name: _frozen(name, each) for name, each in self.attributes.items()})

    @classmethod
    def decode(cls, stored: Mapping[str, Array]) -> "BoundGaussians":
        """From columns in their stored types."""
        gaussians = cls.from_columns({name: attribute(name).decode(column) for name, column in stored.items()})
        _rounded.add(gaussians)
        return gaussians

    def encode(self) -> dict[str, Array]:
        return {name: attribute(name).encode(column) for name, column in self.columns().items()}

    def rounded(self) -> "BoundGaussians":
        """As an avatar file keeps them, so that saving changes nothing."""
        return self if self in _rounded else self.decode(self.encode())

    def default(self, name: str) -> Array:
        return attribute(name).filled(len(self))


def _frozen(name: str, column: Array) -> Array:
    return read_only(np.ascontiguousarray(column, attribute(name).dtype))
