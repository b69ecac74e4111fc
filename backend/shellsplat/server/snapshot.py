"""Reads the archive of evaluated point clouds that the add-on writes.

It holds the number of `clouds`, each one's attributes as INDEX/NAME, and for every instance the index of its cloud
(`instances`), its world matrix (`matrices`) and whether it is `antialiased`.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.colors import to_srgb
from shellsplat.core.files import reading
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.splats import from_harmonics
from shellsplat.rendering.scene import transformed

SHADE_STEPS = 127  # of `baked_shade`, from no shade to black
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
        instances = zip(arrays["instances"], arrays["matrices"], arrays["antialiased"])
        placed = [_placed(clouds[index], matrix, antialiased) for index, matrix, antialiased in instances]
    return placed[0] if len(placed) == 1 else Gaussians.concatenate(placed or [_NOTHING])


def _placed(cloud: Gaussians, matrix: Array, antialiased: bool) -> Gaussians:
    if not antialiased:
        cloud = replace(cloud, attributes={**cloud.attributes, "uncompensated": np.ones(len(cloud), np.uint8)})
    return transformed(cloud, matrix)


def _cloud(arrays: Mapping[str, Array], index: int) -> Gaussians:
    if f"{index}/radiance:base" in arrays:  # splats that Blender imported
        rgba = arrays[f"{index}/radiance:base"]
        colors = from_harmonics(rgba[:, :3]).clip(0)
    else:
        rgba = arrays[f"{index}/albedo"]
        colors = to_srgb(rgba[:, :3])
    name = f"{index}/baked_shade"
    shade = arrays[name] / np.float32(SHADE_STEPS) if name in arrays else np.zeros(len(rgba), np.float32)
    return Gaussians(
        means=arrays[f"{index}/position"],
        quats=normalized(arrays[f"{index}/rotation"]),
        scales=arrays[f"{index}/scale"],
        opacities=rgba[:, 3],
        colors=colors,
        attributes={"occlusion": 1 - shade},
    )
