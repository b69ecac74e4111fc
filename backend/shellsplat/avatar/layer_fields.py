"""The result of layering. Files keep it, so an avatar looks the same however later releases fit clothes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.placement import place_on
from shellsplat.body.proxy import ProxyMesh
from shellsplat.core.arrays import Array
from shellsplat.core.attributes import Attribute
from shellsplat.core.gaussians import Gaussians

FIELD = Attribute(1, "i2", 4e-5)  # how each is stored
_BACKWARDS = np.array([0, 1, 0], np.float32)


@dataclass(frozen=True, eq=False)
class LayerFields:
    """Values at the proxy mesh's vertices, [V] each. Any may be absent.

    SLOT/lift       metres by which the mesh under that slot is raised along its normals, or sunk
    SLOT/shift      metres by which that mesh is moved backwards, or forwards
    SLOT/stiffness  from 0 to 1, how far the slot stands along the default body's normals instead of this body's
    SLOT/ceiling    the greatest height above the mesh that the slot may have
    SLOT/cover      positive where the slot is hidden by what lies over it
    scalp           from 0 to 1, where the skin shows the roots of the hair
    under_cloth     metres inside the edge of the clothes that lie over the skin
    """

    values: Mapping[str, Array] = field(default_factory=dict)

    def rounded(self) -> "LayerFields":
        """As a file keeps them, so that saving changes nothing."""
        return LayerFields({name: FIELD.decode(FIELD.encode(values)) for name, values in self.values.items()})

    def at(self, name: str, proxy: ProxyMesh, bound: BoundGaussians, absent: float = 0) -> Array:
        """[N] a field's value under each Gaussian."""
        if name not in self.values:
            return np.full(len(bound), absent, np.float32)
        return proxy.at(self.values[name], bound.triangles, bound.barys)

    def uncovered(self, slot: str, proxy: ProxyMesh, bound: BoundGaussians) -> Array:
        """[N] whether each Gaussian may be seen."""
        return self.at(f"{slot}/cover", proxy, bound, absent=-1) < 0

    def placed(self, slot: str, proxy: ProxyMesh, bound: BoundGaussians) -> Gaussians:
        """In the bind pose, fitted among the other layers."""
        vertices = proxy.vertices
        normals = proxy.normals
        if (lift := self.values.get(f"{slot}/lift")) is not None:
            vertices = vertices + lift[:, None] * normals
        if (shift := self.values.get(f"{slot}/shift")) is not None:
            vertices = vertices + shift[:, None] * _BACKWARDS
        if (stiffness := self.values.get(f"{slot}/stiffness")) is not None:
            normals = normals + stiffness[:, None] * (proxy.template_normals - normals)
        if f"{slot}/ceiling" in self.values:
            offsets = bound.offsets.copy()
            offsets[:, 2] = np.minimum(offsets[:, 2], self.at(f"{slot}/ceiling", proxy, bound))
            bound = replace(bound, offsets=offsets)
        return place_on(bound, proxy, vertices, normals)
