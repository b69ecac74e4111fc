"""What the default body is built from."""

from dataclasses import dataclass

from shellsplat.core.arrays import Array


@dataclass(frozen=True, eq=False)
class BaseMesh:
    """MakeHuman's mesh with SMPL-H's skeleton, at the default shape."""

    vertices: Array  # [V, 3]
    faces: Array  # [F, 3]
    uvs: Array  # [F, 3, 2]
    groups: Array  # [F] names
    direction_names: tuple[str, ...]
    directions: Array  # [K, V, 3]
    parents: Array  # [J]
    regressor: Array  # [J, V] joints from vertices
    weights: Array  # [V, J]
