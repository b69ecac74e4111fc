"""A set of 3D Gaussians."""

from dataclasses import dataclass

from shellsplat.core.arrays import Array, Table


@dataclass(frozen=True, eq=False)
class Gaussians(Table):
    """All arrays are float32. A flat Gaussian's normal is its third axis."""

    means: Array  # [N, 3] metres
    quats: Array  # [N, 4] unit, (w, x, y, z)
    scales: Array  # [N, 3] standard deviations in metres
    opacities: Array  # [N] 0..1
    colors: Array  # [N, 3] sRGB, 0..1
