"""Motion on someone else's skeleton, in its own units and axes."""

from dataclasses import dataclass

from shellsplat.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Capture:
    name: str
    joints: tuple[str, ...]
    parents: Array  # [J], each before its children; -1 for roots
    rest: Array  # [J, 3] positions
    rotations: Array  # [T, J, 4] of each joint from its rest orientation, in the world
    positions: Array  # [T, J, 3]
    fps: float
