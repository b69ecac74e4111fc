"""The result of layering. Files keep it, so an avatar looks the same however later releases fit clothes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.captures import is_filled
from shellsplat.avatar.placement import place_on
from shellsplat.body.landmarks import HEAD_AXIS
from shellsplat.body.proxy import ProxyMesh
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.attributes import Attribute
from shellsplat.core.gaussians import Gaussians

FIELD = Attribute(1, "i2", 4e-5)  # how each is stored
_BACKWARDS = np.array([0, 1, 0], np.float32)
_LYING_FLAT = 0.7  # the cosine between a Gaussian's normal and the mesh's, over which it can be aligned
# The bell under a hat, in metres.
_RIM_ROOM = 0.004  # the thickness of hair at the rim
_ABOVE_RIM = 0.012  # how far hair goes on inside the hat
_TAPER = 0.85  # inwards for each metre up there
_FLARE = 0.4  # outwards for each metre down
_FLARE_GROWTH = 4.0  # of that, for each metre down


@dataclass(frozen=True, eq=False)
class LayerFields:
    """Values at the proxy mesh's vertices, [V] each. Any may be absent.

    SLOT/lift       metres by which the mesh under that slot is raised along its normals, or sunk
    SLOT/shift      metres by which that mesh is moved backwards, or forwards
    SLOT/stiffness  from 0 to 1, how far the slot stands along the default body's normals instead of this body's
    SLOT/ceiling    the greatest height above the mesh that the slot may have, in version 1 avatars
    SLOT/rim_height how far above the vertex a hat's edge is, on this side of the head
    SLOT/rim_radius its distance from the head's upright axis. The slot is pressed into a bell that hangs from it.
    SLOT/aligned    positive where the slot's Gaussians are turned to run straight down the body and across it
    SLOT/spread     the share by which the slot's Gaussians are enlarged
    SLOT/cover      positive where the slot is hidden by what lies over it
    SLOT/fill_lift  as `lift` and `cover`, and on top of them, for what was filled in under the slot's own capture
    SLOT/fill_cover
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
        uncovered = self.at(f"{slot}/cover", proxy, bound, absent=-1) < 0
        if "capture" in bound.attributes:
            uncovered &= ~is_filled(bound) | (bound.opacities > 0)
        if f"{slot}/fill_cover" in self.values:
            uncovered &= ~is_filled(bound) | (self.at(f"{slot}/fill_cover", proxy, bound) < 0)
        return uncovered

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
        if f"{slot}/fill_lift" in self.values:
            offsets = bound.offsets.copy()
            offsets[:, 2] += is_filled(bound) * self.at(f"{slot}/fill_lift", proxy, bound)
            bound = replace(bound, offsets=offsets)
        if f"{slot}/aligned" in self.values:
            bound = _aligned(bound, np.flatnonzero(self.at(f"{slot}/aligned", proxy, bound) > 0))
        if f"{slot}/spread" in self.values:
            bound = replace(bound, scales=bound.scales * (1 + self.at(f"{slot}/spread", proxy, bound))[:, None])
        placed = place_on(bound, proxy, vertices, normals)
        if f"{slot}/rim_height" in self.values:
            rim_heights = proxy.at(
                self.values[f"{slot}/rim_height"] + proxy.vertices[:, 2], bound.triangles, bound.barys
            )
            rim_radii = self.at(f"{slot}/rim_radius", proxy, bound)
            placed = replace(placed, means=_in_bell(placed.means, rim_heights, rim_radii))
        return placed


def _aligned(bound: BoundGaussians, rows: Array) -> BoundGaussians:
    """With those rows turned about their normals on to their frames' axes, and as long along each as they were.

    A pose stretches a Gaussian along its own axes only, so one that lies askew to the stretch swells in both.
    """
    matrices = rotations.to_matrices(bound.quats[rows])
    upwards = matrices[:, 2, 2]
    angles = np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0]) * np.sign(upwards) * (np.abs(upwards) > _LYING_FLAT)
    quats = bound.quats.copy()
    quats[rows] = rotations.multiply(quats[rows], rotations.from_rotvecs(np.outer(angles, (0, 0, -1))))
    scales = bound.scales.copy()
    first, second, _ = scales[rows].T
    scales[rows, 0] = np.hypot(first * np.cos(angles), second * np.sin(angles))
    scales[rows, 1] = np.hypot(first * np.sin(angles), second * np.cos(angles))
    return replace(bound, quats=quats, scales=scales)


def _in_bell(means: Array, rim_heights: Array, rim_radii: Array) -> Array:
    """Means [N, 3] drawn in towards the head's axis. They keep their order, so the outer locks stay outermost."""
    outwards = means[:, :2] - HEAD_AXIS
    radii = np.linalg.norm(outwards, axis=1)
    drop = (rim_heights - means[:, 2]).clip(0)
    room = _RIM_ROOM + drop * (_FLARE + _FLARE_GROWTH * drop)
    thickness = (radii - rim_radii + _RIM_ROOM).clip(0)
    levels = np.minimum(means[:, 2], rim_heights + _ABOVE_RIM)
    pressed = radii - thickness + room * np.tanh(thickness / room) - _TAPER * (levels - rim_heights).clip(0)
    return np.column_stack([HEAD_AXIS + outwards * (pressed / radii.clip(1e-6))[:, None], levels]).astype(np.float32)
