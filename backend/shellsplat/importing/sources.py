"""Whatever a file of a person holds, with Z up and in the file's own units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.gltf import read_gltf
from shellsplat.formats.obj import read_obj
from shellsplat.formats.ply import read_ply
from shellsplat.formats.splat_reading import read_spz, transformed_splats
from shellsplat.formats.textured_mesh import CLAY, Contents, TexturedMesh, transformed_points
from shellsplat.importing.own_rig import own_rig

_READERS: dict[str, tuple[str, Callable[[Path], Contents]]] = {
    ".ply": ("PLY", read_ply),
    ".spz": ("SPZ", read_spz),
    ".glb": ("GLB", read_gltf),
    ".gltf": ("glTF", read_gltf),
    ".vrm": ("VRM", read_gltf),
    ".obj": ("OBJ", read_obj),
}
SUFFIXES = tuple(_READERS)
_BLENDER_READS = (".fbx", ".blend", ".usd", ".usda", ".usdc", ".usdz", ".abc", ".stl")
_BLANK = 0.75  # linear; programs give a surface that nobody has coloured a grey that is at least this light


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    splats: Gaussians | None = None
    meshes: tuple[TexturedMesh, ...] = ()  # with `joints`, each has weights for SMPL_H; without, none has
    antialiased: bool = False  # how the splats are meant to be drawn
    credits: tuple[dict[str, Any], ...] = ()
    joints: Mapping[str, Array] = field(default_factory=dict)  # [3] each, by the names in SMPL_H

    def transformed(self, matrix: Array) -> "Source":
        """By a rotation, a uniform scale and a translation, [4, 4]."""
        return replace(
            self,
            splats=None if self.splats is None else transformed_splats(self.splats, matrix),
            meshes=tuple(mesh.transformed(matrix) for mesh in self.meshes),
            joints={name: transformed_points(place, matrix) for name, place in self.joints.items()},
        )


def read_source(path: PathLike) -> Source:
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in _BLENDER_READS:
        raise ShellsplatError(f"cannot read {path}: open it in Blender, select the person and use Import Person there")
    if suffix not in _READERS:
        raise ShellsplatError(f"cannot read {path}: the name of a scan or character ends in {', '.join(SUFFIXES)}")
    kind, read = _READERS[suffix]
    with reading(path, kind):
        contents = read(path)
        meshes = [mesh for mesh in contents.meshes if len(mesh.faces)]
        if contents.splats is None and not meshes:
            raise ValueError("it has neither splats nor triangles")
        joints, rigged = own_rig(contents.bones, meshes)

    if all(map(_is_blank, rigged)):
        rigged = tuple(replace(mesh, material=replace(mesh.material, color=CLAY, is_unlit=False)) for mesh in rigged)
    is_captured = contents.bones is None and not any(mesh.material.has_relief for mesh in rigged)
    shaded = tuple(
        replace(mesh, holds_light=_is_painted(mesh) and (is_captured or mesh.material.is_unlit)) for mesh in rigged
    )
    name = path.stem.removesuffix(".compressed")
    return Source(name, contents.splats, shaded, contents.antialiased, contents.credits, joints)


def _is_painted(mesh: TexturedMesh) -> bool:
    """Whether its colour varies, so that it could show light and shade."""
    return mesh.material.texture is not None or (mesh.colors is not None and (mesh.colors != mesh.colors[0]).any())


def _is_blank(mesh: TexturedMesh) -> bool:
    *color, alpha = mesh.material.color
    is_tinted = mesh.colors is not None and mesh.colors.min() < 1
    return mesh.material.texture is None and not is_tinted and alpha == 1 and min(color) == max(color) >= _BLANK
