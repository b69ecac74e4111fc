"""A stick figure, and what it says about a person's size, direction and extent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from shellsplat.body.joints import SIDES
from shellsplat.core.arrays import Array, normalized

NEEDED = tuple(f"{side}_{part}" for side in SIDES for part in ("shoulder", "hip", "knee", "ankle"))
_CHAIN_SHARE = 0.745  # of standing height, along the shin, thigh and trunk
_STRAIGHT = 0.93  # of that chain's length, from the ankles to the shoulders of someone who stands
_LEAST_SINE = 0.3  # of the angle between up and left
# The ends of each part, and a radius in standing heights that holds it in ordinary clothes.
_LIMBS = (
    ("shoulder", "hip", 0.085),
    ("shoulder", "elbow", 0.05),
    ("elbow", "wrist", 0.04),
    ("wrist", "index", 0.05),
    ("hip", "knee", 0.065),
    ("knee", "ankle", 0.05),
    ("ankle", "foot_index", 0.045),
    ("ankle", "foot", 0.045),
    ("ear", "shoulder", 0.05),
    ("ear", "eye", 0.085),
)
_RIG_HEAD = 0.1  # the radius round a rig's head joint, which is at the base of the skull


@dataclass(frozen=True, eq=False)
class StickFigure:
    """In any space and unit."""

    points: Mapping[str, Array]  # keypoints or a rig's joints, with at least those of `NEEDED`
    confidences: Mapping[str, float] = field(default_factory=dict)

    def pair(self, part: str) -> Array:
        """[2, 3] left, then right."""
        return np.array([self.points[f"{side}_{part}"] for side in SIDES])

    def middle(self, part: str) -> Array:
        return self.pair(part).mean(axis=0)

    def lengths(self, start: str, end: str) -> Array:
        return np.linalg.norm(self.pair(end) - self.pair(start), axis=1)

    @cached_property
    def trunk(self) -> Array:
        return self.middle("shoulder") - self.middle("hip")

    @cached_property
    def height(self) -> float:
        """When standing, from the lengths of its bones."""
        legs = self.lengths("hip", "knee") + self.lengths("knee", "ankle")
        return float(legs.mean() + np.linalg.norm(self.trunk)) / _CHAIN_SHARE

    @cached_property
    def is_solid(self) -> bool:
        """Whether it has a size, an up and a front, which a collapsed skeleton lacks."""
        return bool(0 < self.height < np.inf and np.linalg.norm(np.cross(self.up, self.left)) > _LEAST_SINE)

    @cached_property
    def stands(self) -> bool:
        reach = np.linalg.norm(self.middle("shoulder") - self.middle("ankle"))
        return bool(reach > _STRAIGHT * _CHAIN_SHARE * self.height)

    @cached_property
    def up(self) -> Array:
        """As its posture suggests."""
        lowest = self.middle("hip" if self.stands else "knee") - self.middle("ankle")
        return normalized(2 * self.trunk + lowest)

    @cached_property
    def left(self) -> Array:
        """Across the trunk."""
        left, right = self.pair("shoulder") + self.pair("hip")
        return normalized(left - right)

    def transformed(self, matrix: Array) -> "StickFigure":
        points = {name: matrix[:3, :3] @ point + matrix[:3, 3] for name, point in self.points.items()}
        return StickFigure(points, self.confidences)

    def clearance(self, points: Array) -> Array:
        """[N] how far points are outside the capsules round its limbs, in standing heights."""
        origin = self.middle("hip")
        local = ((points - origin) / self.height).astype(np.float32)
        squares = np.einsum("ni,ni->n", local, local)
        nearest = np.full(len(points), np.inf, np.float32)
        for start, end, radius in self._capsules():
            first = ((start - origin) / self.height).astype(np.float32)
            bone = ((end - start) / self.height).astype(np.float32)
            along = local @ bone - first @ bone
            share = (along / max(bone @ bone, 1e-9)).clip(0, 1)
            square = squares - 2 * (local @ first) + first @ first - share * (2 * along - share * (bone @ bone))
            np.minimum(nearest, np.sqrt(square.clip(0)) - radius, out=nearest)
        return nearest

    def _capsules(self) -> list[tuple[Array, Array, float]]:
        named = [(f"{side}_{start}", f"{side}_{end}", radius) for side in SIDES for start, end, radius in _LIMBS]
        named.append(("neck", "head", _RIG_HEAD))
        return [(self.points[a], self.points[b], radius) for a, b, radius in named if {a, b} <= self.points.keys()]
