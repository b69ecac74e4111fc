"""MakeHuman assets: .obj meshes, .mhclo fitting rules and .mhmat materials."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.files import check_size, reading
from shellsplat.core.validation import check_array
from shellsplat.formats.images import read_image

_DECIMETRE = 0.1
_FROM_MAKEHUMAN = _DECIMETRE * np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # decimetres with Y up, for row vectors
_SCALE_AXES = {"x_scale": 0, "z_scale": 1, "y_scale": 2}
_MAX_MEBIBYTES = 64
_RULE_WIDTH = 9  # three vertices of the base mesh, their weights, and an offset


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array  # [V, 3]
    faces: Array  # [F, 3]
    uvs: Array  # [F, 3, 2]
    groups: Array  # [F] names

    def only(self, faces: Array) -> "Mesh":
        return Mesh(self.vertices, self.faces[faces], self.uvs[faces], self.groups[faces])


def from_makehuman(vectors: Array) -> Array:
    return vectors @ _FROM_MAKEHUMAN


def read_text(path: Path) -> str:
    check_size(path.stat().st_size, _MAX_MEBIBYTES)
    return path.read_text("utf-8-sig", "replace")


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """The first word and the rest of each line that has any."""
    for line in read_text(path).splitlines():
        if words := line.split(maxsplit=1):
            yield words[0], words[-1].strip()


def _beside(path: Path, name: str) -> Path:
    """The file that an asset names. Authors leave their own folders and letter case in, so only the name counts."""
    wanted = PureWindowsPath(name).name.lower()
    for candidate in sorted(path.parent.rglob("*"), key=lambda file: len(file.parts)):
        if candidate.name.lower() == wanted:
            return candidate
    raise ValueError(f"it needs {name}, which is not in its folder")


def read_obj(path: Path) -> Mesh:
    with reading(path, "an OBJ mesh"):
        vertices = []
        uvs = []
        corners = []
        groups = []
        group = ""
        for key, rest in _lines(path):
            if key == "v":
                vertices.append(rest.split()[:3])
            elif key == "vt":
                uvs.append(rest.split()[:2])
            elif key == "g":
                group = rest
            elif key == "f":
                polygon = [corner.split("/")[:2] for corner in rest.split()]
                corners += [(polygon[0], b, c) for b, c in zip(polygon[1:], polygon[2:])]
                groups += [group] * (len(polygon) - 2)
        if not corners or not uvs:
            raise ValueError("it has no faces with texture coordinates")
        indices = np.array(corners, int) - 1
        if indices.min() < 0 or indices[..., 0].max() >= len(vertices):
            raise ValueError("a face names a vertex that does not exist")
        corner_uvs = np.asarray_chkfinite(uvs, float)[indices[..., 1]]
        check_array("texture coordinates", corner_uvs, len(corners), 3, 2)
        return Mesh(from_makehuman(np.array(vertices, float)), indices[..., 0], corner_uvs, np.array(groups))


def read_texture(material: Path) -> Array:
    """A material's diffuse texture with its painted creases, [height, width, RGBA] in 0..1."""
    with reading(material, "a MakeHuman material"):
        settings = dict(_lines(material))
        if not settings.keys() & {"diffuseTexture", "diffuseColor", "name", "shader"}:
            raise ValueError("it has no name, colour or texture")
        if "diffuseTexture" not in settings:
            color = np.asarray_chkfinite(settings.get("diffuseColor", "0.8 0.8 0.8").split(), np.float32).clip(0, 1)
            return np.append(color, np.float32(1)).reshape(1, 1, 4)
        image = read_image(_beside(material, settings["diffuseTexture"]))
        texture = np.asarray(image.convert("RGBA")) / np.float32(255)
        if "aomapTexture" in settings:
            creases = read_image(_beside(material, settings["aomapTexture"])).convert("L").resize(image.size)
            texture[..., :3] *= np.sqrt(np.asarray(creases) / 255)[..., None]
        return texture


def read_asset(path: Path, base: Array) -> tuple[Mesh, Array]:
    """The mesh of a .mhclo file, fitted to the 19,158 vertices of `base`, and its texture."""
    with reading(path, "a MakeHuman asset"):
        settings: dict[str, str] = {}
        rows = []
        for key, rest in _lines(path):
            if key[0].isalpha():
                settings[key] = rest
            elif key.isdigit() and "verts" in settings and "delete_verts" not in settings:
                rows.append([key, key, key, 1, 0, 0, 0, 0, 0] if rest == key else [key, *rest.split()])
        if missing := [key for key in ("obj_file", "material", "verts") if key not in settings]:
            raise ValueError(f"it has no {missing[0]} line")
        mesh = read_obj(_beside(path, settings["obj_file"]))
        if len(rows) != len(mesh.vertices) or any(len(row) != _RULE_WIDTH for row in rows):
            raise ValueError(f"it does not have a whole row for each of its mesh's {len(mesh.vertices)} vertices")
        corners, weights, offsets = np.hsplit(np.asarray_chkfinite(rows, float), 3)
        scale = np.ones(3)
        for key, axis in _SCALE_AXES.items():
            if key in settings:
                a, b, length = settings[key].split()
                scale[axis] = abs(base[int(a), axis] - base[int(b), axis]) / (_DECIMETRE * float(length))
        bound = np.einsum("vk,vkd->vd", weights, base[corners.astype(int)])
        fitted = Mesh(bound + from_makehuman(offsets) * scale, mesh.faces, mesh.uvs, mesh.groups)
        check_array("fitted vertices", fitted.vertices, len(rows), 3)
        return fitted, read_texture(_beside(path, settings["material"]))
