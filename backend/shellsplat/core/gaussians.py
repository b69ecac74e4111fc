"""A set of 3D Gaussians."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import Array, Table, dot
from shellsplat.core.attributes import Rotation, attribute

_DRAWN = (*harmonics.BANDS, "uncompensated")


@dataclass(frozen=True, eq=False)
class Gaussians(Table):
    """The five fixed arrays are float32."""

    means: Array  # [N, 3] metres
    quats: Array  # [N, 4] unit, (w, x, y, z)
    scales: Array  # [N, 3] standard deviations in metres
    opacities: Array  # [N] 0..1
    colors: Array  # [N, 3] sRGB, 0..1, as drawn
    attributes: Mapping[str, Array] = field(default_factory=dict)  # any of core/attributes.py

    def default(self, name: str) -> Array:
        return attribute(name).filled(len(self))

    def moved(self, means: Array, quats: Array) -> "Gaussians":
        """At other places and orientations. Attributes that have a direction turn with them."""
        attributes = turned_attributes(self.attributes, self.quats, quats)
        return replace(self, means=means, quats=quats, attributes=attributes)


def for_drawing(gaussians: Gaussians, *others: str) -> Gaussians:
    """With only the attributes that rasterisers read, and any `others`."""
    attributes = {name: values for name, values in gaussians.attributes.items() if name in (*_DRAWN, *others)}
    return replace(gaussians, attributes=attributes)


def normals_or(gaussians: Gaussians, others: Array) -> Array:
    """[N, 3] their `normal`, and `others` for those that have none."""
    if "normal" not in gaussians.attributes:
        return others
    normals = gaussians.attributes["normal"]
    return np.where(dot(normals, normals)[:, None] > 0, normals, others)


def turned_attributes(attributes: Mapping[str, Array], before: Array, after: Array) -> dict[str, Array]:
    """The attributes of Gaussians whose orientations [N, 4] have changed."""
    turned = dict(attributes)
    for name, values in attributes.items():
        if attribute(name).rotation is Rotation.VECTOR:
            change = rotations.multiply(after, rotations.inverse(before))
            turned[name] = rotations.rotate(change, values).astype(np.float32)
    return turned
