"""Reads the archive of evaluated point clouds that the add-on writes.

It holds the number of `clouds`, each one's attributes as INDEX/NAME, and for every instance the index of its cloud
(`instances`) and its world matrix (`matrices`).
"""

from collections.abc import Mapping

import numpy as np

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.colors import to_srgb
from shellsplat.core.files import reading
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.splats import from_harmonics
from shellsplat.rendering.scene import transformed

_NOTHING = Gaussians(
    means=np.zeros((0, 3), np.float32),
    quats=np.zeros((0, 4), np.float32),
    scales=np.zeros((0, 3), np.float32),
    opacities=np.zeros(0, np.float32),
    colors=np.zeros((0, 3), np.float32),
)


def read_snapshot(path: str) -> Gaussians:
    """All instances, in world space."""
    with reading(path, "a scene's splats"), np.load(path) as arrays:
        clouds = [_cloud(arrays, index) for index in range(arrays["clouds"])]
        instances = [(clouds[index], matrix) for index, matrix in zip(arrays["instances"], arrays["matrices"])]
    placed = [transformed(cloud, matrix) for cloud, matrix in instances]
    return placed[0] if len(placed) == 1 else Gaussians.concatenate(placed or [_NOTHING])


def _cloud(arrays: Mapping[str, Array], index: int) -> Gaussians:
    if f"{index}/radiance:base" in arrays:  # splats that Blender imported
        rgba = arrays[f"{index}/radiance:base"]
        colors = from_harmonics(rgba[:, :3]).clip(0)
    else:
        rgba = arrays[f"{index}/albedo"]
        colors = to_srgb(rgba[:, :3])
    return Gaussians(
        means=arrays[f"{index}/position"],
        quats=normalized(arrays[f"{index}/rotation"]),
        scales=arrays[f"{index}/scale"],
        opacities=rgba[:, 3],
        colors=colors,
    )
