"""MakeHuman assets: .obj meshes, .mhclo fitting rules and .mhmat materials."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.body.proxy import VertexRanges
from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.files import check_size, reading
from shellsplat.core.validation import check_array, check_shape
from shellsplat.formats.asset_paths import find_file, needed_file
from shellsplat.formats.images import read_image

_DECIMETRE = 0.1
_FROM_MAKEHUMAN = _DECIMETRE * np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # decimetres with Y up, for row vectors
_SCALE_AXES = {"x_scale": 0, "z_scale": 1, "y_scale": 2}
_MAX_MEBIBYTES = 64
_RULE_WIDTH = 9  # three vertices of the base mesh, their weights, and an offset
_ASSET = "a MakeHuman asset"
_HEADINGS = ("verts", "delete_verts", "weights")
_GREY = (0.8, 0.8, 0.8)
# The keys of each map, without their ending "texture". MPFB2 takes all of these.
_TEXTURE_KEYS = {
    "color": ("diffuse", "diffusemap", "albedo", "albedomap", "basecolor", "basecolormap"),
    "opacity": ("opacitymap", "opacity", "transparencymap"),
    "creases": ("aomap",),
}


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


def read_obj(path: Path) -> Mesh:
    with reading(path, "an OBJ mesh"):
        vertices = []
        uvs = []
        corners = []
        counts = []  # of the vertices and texture coordinates before each face, from which negative numbers count back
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
                counts += [(len(vertices), len(uvs))] * (len(polygon) - 2)
                groups += [group] * (len(polygon) - 2)
        if not corners or not uvs:
            raise ValueError("it has no faces with texture coordinates")
        numbers = np.array(corners, float)
        check_shape("faces' vertices and texture coordinates", numbers, len(corners), 3, 2)
        indices = np.where(numbers < 0, numbers + np.array(counts)[:, None], numbers - 1)
        faces = _indices("faces' vertices", indices[..., 0], len(vertices))
        corner_uvs = np.asarray_chkfinite(uvs, float)[_indices("faces' texture coordinates", indices[..., 1], len(uvs))]
        check_array("texture coordinates", corner_uvs, len(corners), 3, 2)
        points = np.array(vertices, float)
        check_shape("vertices", points, len(points), 3)
        return Mesh(from_makehuman(points), faces, corner_uvs, np.array(groups))


def read_texture(material: Path, asset: Path | None = None) -> Array:
    """A material's colour with its painted creases and its cut-outs, [height, width, RGBA] in 0..1."""
    with reading(material, "a MakeHuman material"):
        settings = _settings(material)
        files = _texture_files(settings, material, asset or material)
        if not files and not settings.keys() & {"diffusecolor", "name", "shader"}:
            raise ValueError("it has no name, colour or texture")
        images = {role: read_image(file) for role, file in files.items()}
        size = next((image.size for image in images.values()), (1, 1))
        if "color" in images:
            texture = np.asarray(images["color"].convert("RGBA")) / np.float32(255)
        else:
            texture = _plain(settings["diffusecolor"].split() if "diffusecolor" in settings else _GREY, size)
        if "creases" in images:
            texture[..., :3] *= np.sqrt(np.asarray(images["creases"].convert("L").resize(size)) / 255)[..., None]
        if "opacity" in images:
            grey, alpha = (np.asarray(band.resize(size)) / 255 for band in images["opacity"].convert("LA").split())
            texture[..., 3] *= alpha if alpha.min() < 1 else grey
        return texture


def read_asset(path: Path, base: Array) -> tuple[Mesh, Array]:
    """The mesh of a .mhclo file, fitted to the 19,158 vertices of `base`, and its texture."""
    with reading(path, _ASSET):
        settings = _settings(path)
        if missing := [key for key in ("obj_file", "verts") if key not in settings]:
            raise ValueError(f"it has no {missing[0]} line")
        rows = [[*words * 3, 1, 0, 0, 0, 0, 0] if len(words) == 1 else words for words in _section(path, "verts")]
        mesh = read_obj(needed_file(settings["obj_file"], path, path))
        if len(rows) != len(mesh.vertices) or any(len(row) != _RULE_WIDTH for row in rows):
            raise ValueError(f"it does not have a whole row for each of its mesh's {len(mesh.vertices)} vertices")
        corners, weights, offsets = np.hsplit(np.asarray_chkfinite(rows, float), 3)
        scale = np.ones(3)
        for key, axis in _SCALE_AXES.items():
            if key in settings:
                numbers = np.asarray_chkfinite(settings[key].split(), float)
                check_shape(f"{key}'s values", numbers, 3)
                a, b, length = numbers
                ends = base[_indices("scales' vertices", [a, b], len(base)), axis]
                scale[axis] = np.ptp(ends) / (_DECIMETRE * length)
        bound = np.einsum("vk,vkd->vd", weights, base[_indices("vertices of the body", corners, len(base))])
        fitted = Mesh(bound + from_makehuman(offsets) * scale, mesh.faces, mesh.uvs, mesh.groups)
        check_array("fitted vertices", fitted.vertices, len(rows), 3)
        material = _material(settings, path)
        return fitted, read_texture(material, path) if material else _plain(_GREY, (1, 1))


def read_hidden_skin(path: Path) -> VertexRanges:
    """The vertices of the body that an asset's `delete_verts` hides."""
    with reading(path, _ASSET):
        text = " ".join(word for words in _section(path, "delete_verts") for word in words)
        return tuple((int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?: ?- ?(\d+))?", text))


def linked_files(path: Path) -> list[Path]:
    """The mesh, material and textures that a .mhclo or .mhmat names."""
    with reading(path, _ASSET):
        settings = _settings(path)
        mesh = [needed_file(settings["obj_file"], path, path)] if "obj_file" in settings else []
        material = path if path.suffix.lower() == ".mhmat" else _material(settings, path)
        return [*mesh, material, *_texture_files(_settings(material), material, path).values()] if material else mesh


def _settings(path: Path) -> dict[str, str]:
    """By keys in lower case, as MPFB2 reads them."""
    return {key.lower(): rest for key, rest in _lines(path) if key[0].isalpha()}


def _section(path: Path, name: str) -> Iterator[list[str]]:
    """The words of each line of numbers under a heading."""
    heading = ""
    for key, *rest in filter(None, map(str.split, read_text(path).splitlines())):
        if key.lower() in _HEADINGS:
            heading = key.lower()
        elif key[0].isdigit() and heading == name:
            yield [key, *rest]


def _material(settings: dict[str, str], asset: Path) -> Path | None:
    """An asset that names none gets the one in its folder, preferring its own name."""
    if "material" in settings:
        return needed_file(settings["material"], asset, asset)
    beside = [file.name for file in sorted(asset.parent.iterdir()) if file.suffix.lower() == ".mhmat"]
    return find_file(beside[0] if len(beside) == 1 else f"{asset.stem}.mhmat", asset, asset)


def _texture_files(settings: dict[str, str], material: Path, asset: Path) -> dict[str, Path]:
    """By role. Packs often leave out the map of creases, and the bake shades those anyway."""
    files = {}
    for role, keys in _TEXTURE_KEYS.items():
        name = next((settings[f"{key}texture"] for key in keys if f"{key}texture" in settings), None)
        if name and (file := (find_file if role == "creases" else needed_file)(name, material, asset)):
            files[role] = file
    return files


def _plain(color: ArrayLike, size: tuple[int, int]) -> Array:
    rgb = np.asarray_chkfinite(color, np.float32).clip(0, 1)[:3]
    check_array("colour's values", rgb, 3)
    return np.tile(np.append(rgb, np.float32(1)), (*size[::-1], 1))


def _indices(name: str, values: ArrayLike, count: int) -> Array:
    indices = np.asarray_chkfinite(values, float).clip(-1, count).astype(int)
    check_indices(name, indices, count)
    return indices
