"""Reads the archive of evaluated point clouds that the add-on writes.

It holds the number of `clouds`, each one's attributes as INDEX/NAME, and for every instance the index of its cloud
(`instances`), its world matrix (`matrices`) and whether it is `antialiased`.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shellsplat.core import harmonics
from shellsplat.core.arrays import Array, normalized
from shellsplat.core.colors import to_srgb
from shellsplat.core.files import reading
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.splats import from_harmonics
from shellsplat.rendering.scene import transformed
from shellsplat.server.point_looks import from_points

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
    quats = normalized(arrays[f"{index}/rotation"])
    attributes = {"occlusion": 1 - shade} | from_points(arrays, f"{index}/", quats)
    attributes |= _imported_harmonics(arrays, index, quats)
    if (name := f"{index}/mirrored") in arrays:
        attributes |= harmonics.inverted(attributes, arrays[name])
        if "normal" in attributes:
            attributes["normal"][arrays[name]] *= -1
    return Gaussians(arrays[f"{index}/position"], quats, arrays[f"{index}/scale"], rgba[:, 3], colors, attributes)


def _imported_harmonics(arrays: Mapping[str, Array], index: int, quats: Array) -> dict[str, Array]:
    """The whole bands of splats that Blender imported, which it holds in the object's axes."""
    names = [f"{index}/radiance:sh_{number}" for number in range(harmonics.COUNTS[-1])]
    count = max(count for count in harmonics.COUNTS if all(name in arrays for name in names[:count]))
    if not count:
        return {}
    return harmonics.own_frame_attributes(np.stack([arrays[name] for name in names[:count]], axis=1), quats)
