"""What the readers of people's files give: textured meshes, splats and bones, with Z up and in the file's units."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.asset_paths import find_file
from shellsplat.formats.images import read_image

MAX_TRIANGLES = 4_000_000  # sampling takes about a kilobyte for each
MAX_TEXELS = 1 << 29  # of all of a file's textures: eight of the largest
FROM_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
FROM_Y_DOWN = FROM_Y_UP.T
CLAY = (0.52, 0.49, 0.45, 1.0)  # linear, for surfaces that have no colour
_LARGEST = 1e12  # of a coordinate, so that float32 holds areas


class Wrap(IntEnum):
    REPEAT = 0
    CLAMP = 1
    MIRROR = 2


class Texture(NamedTuple):
    pixels: Array  # [height, width, 4] uint8, sRGB with straight alpha
    wraps: tuple[Wrap, Wrap] = (Wrap.REPEAT, Wrap.REPEAT)
    is_blocky: bool = False  # whether texels are shown as squares


@dataclass(frozen=True, eq=False)
class MeshMaterial:
    name: str = ""
    color: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)  # linear RGBA, which multiplies the texture and vertex colours
    texture: Texture | None = None
    is_opaque: bool = True  # whether alpha is ignored
    cutoff: float | None = None  # the least alpha that shows, where alpha cuts out rather than blends
    is_unlit: bool = False
    has_relief: bool = False  # a normal or roughness map, which tells that its colours are meant to be lit


@dataclass(frozen=True, eq=False)
class TexturedMesh:
    """Triangles of one material, which run anticlockwise seen from outside."""

    name: str
    vertices: Array  # [V, 3]
    faces: Array  # [F, 3]
    material: MeshMaterial = field(default_factory=MeshMaterial)
    uvs: Array | None = None  # [V, 2] from the texture's top left corner
    colors: Array | None = None  # [V, 4] linear RGBA
    skin_weights: SkinWeights | None = None  # of the vertices. They count a file's bones, or a source's SMPL_H.
    holds_light: bool = False  # whether its colours are already shaded

    def transformed(self, matrix: Array) -> "TexturedMesh":
        faces = self.faces[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else self.faces
        return replace(self, vertices=transformed_points(self.vertices, matrix), faces=faces)

    def checked(self) -> "TexturedMesh":
        """With finite values throughout, and without triangles whose corners are nowhere or vertices of none."""
        check_indices("triangles' corners", self.faces, len(self.vertices))
        faces = self.faces[np.abs(self.vertices).max(axis=1)[self.faces].max(axis=1) < _LARGEST]
        is_used = np.zeros(len(self.vertices), bool)
        is_used[faces] = True
        return replace(
            self,
            vertices=self.vertices[is_used],
            faces=(is_used.cumsum(dtype=np.int32) - 1)[faces],
            uvs=None if self.uvs is None else np.nan_to_num(self.uvs[is_used]).clip(-_LARGEST, _LARGEST),
            colors=None if self.colors is None else np.nan_to_num(self.colors[is_used]).clip(0, 1),
            skin_weights=None if self.skin_weights is None else self.skin_weights[is_used],
        )


class Bones(NamedTuple):
    names: tuple[str, ...]  # each different
    parents: Array  # [J], each before its children; -1 for roots
    positions: Array  # [J, 3]
    deforms: Array  # [J] whether each is a bone of a skin or above one, rather than any other node
    humanoid: dict[str, int]  # by the names of VRM 1, if the file has such a table


@dataclass(frozen=True, eq=False)
class Contents:
    splats: Gaussians | None = None
    meshes: tuple[TexturedMesh, ...] = ()
    bones: Bones | None = None
    antialiased: bool = False
    credits: tuple[dict[str, Any], ...] = ()


class Pictures:
    """Decodes each of a file's pictures once, up to a limit on them all."""

    def __init__(self) -> None:
        self._decoded: dict[object, Array] = {}

    def pixels(self, key: object, file: Path | BinaryIO) -> Array:
        if key not in self._decoded:
            try:
                self._decoded[key] = np.asarray(read_image(file).convert("RGBA"))
            except (ValueError, OSError) as error:
                raise ValueError(f"its texture {key} is unreadable: {error}") from error
            if sum(pixels[..., 0].size for pixels in self._decoded.values()) > MAX_TEXELS:
                raise ValueError(f"its textures have more than {MAX_TEXELS:,} pixels in all")
        return self._decoded[key]


def transformed_points(points: Array, matrix: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def check_triangle_count(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise ValueError(f"it has more than {MAX_TRIANGLES:,} triangles")


def file_beside(name: str, namer: Path) -> Path:
    """A file that another names, which must be in the same folder or below it."""
    found = find_file(name, namer, namer)
    if found is None or not found.is_relative_to(namer.resolve().parent):
        raise ValueError(f"it needs {name!r}, which is not in its folder")
    return found
