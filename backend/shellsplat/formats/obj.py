"""Reads Wavefront OBJ files, with the colours and textures of their MTL files."""

import codecs
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.colors import to_linear
from shellsplat.core.files import check_size, library_errors
from shellsplat.formats.polygons import triangulated
from shellsplat.formats.textured_mesh import (
    FROM_Y_UP,
    Contents,
    MeshMaterial,
    Pictures,
    Texture,
    TexturedMesh,
    Wrap,
    check_triangle_count,
    file_beside,
)

_MAX_MEBIBYTES = 1024
_COMMENT = re.compile(r"[ \t]#.*")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_OPTION = re.compile(
    rf"-(o|s|t|mm)((?:\s+{_NUMBER}(?=\s)){{1,3}})\s+|-(blend[uv]|bm|boost|cc|clamp|imfchan|texres|type)\s+(\S+)\s+"
)
_RELIEF = {"bump", "map_bump", "norm", "map_kn", "map_ns", "map_pr"}
_COLORED = 6  # numbers of a vertex that has a colour


def read_obj(path: Path) -> Contents:
    points: list[str] = []
    coordinates: list[str] = []
    libraries = []
    groups: dict[tuple[str, str], list[tuple[str, int, int]]] = defaultdict(list)  # by object and material
    name = path.stem
    material = ""
    for keyword, rest in _statements(path):
        if keyword == "v":
            points.append(rest)
        elif keyword == "vt":
            coordinates.append(rest)
        elif keyword == "f":
            groups[name, material].append((rest, len(points), len(coordinates)))
        elif keyword == "o":
            name = rest
        elif keyword == "usemtl":
            material = rest
        elif keyword == "mtllib":
            libraries.append(rest)
    if not groups:
        raise ValueError("it has no faces")
    check_triangle_count(sum(map(len, groups.values())))

    vertices = _numbers(points, 3)
    colors = _vertex_colors(points)
    uvs = np.vstack([_numbers(coordinates, 2), (0, 0)])  # the last serves corners that have none
    library = _Library(path, libraries)
    meshes = []
    for (name, material), faces in groups.items():
        corners, sizes = _corners(faces)
        check_indices("texture coordinates", corners[:, 1] + 1, len(uvs))
        triangles = triangulated(vertices, corners[:, 0], sizes)
        _, firsts, numbers = np.unique(corners[:, 0] * len(uvs) + corners[:, 1], True, True)
        used, mapped = corners[firsts].T
        look, own_uvs = library.material(material, uvs[mapped] if (mapped >= 0).any() else None)
        own_colors = None if colors is None or look.texture else colors[used]
        look = look if own_colors is None else replace(look, color=(1, 1, 1, look.color[3]))
        meshes.append(TexturedMesh(name, vertices[used], numbers[triangles], look, own_uvs, own_colors))
    return Contents(meshes=tuple(mesh.checked().transformed(FROM_Y_UP) for mesh in meshes if len(mesh.faces)))


def _statements(path: Path) -> Iterator[tuple[str, str]]:
    check_size(path.stat().st_size, _MAX_MEBIBYTES)
    content = path.read_bytes()
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        words = line.split(None, 1)
        if len(words) == 2:
            yield words[0].lower(), words[1].rstrip()


def _numbers(lines: list[str], count: int) -> Array:
    with library_errors(f"it has a line without the {count} numbers that belong there"):
        return np.loadtxt(lines, usecols=range(count), comments=None, ndmin=2) if lines else np.empty((0, count))


def _vertex_colors(lines: list[str]) -> Array | None:
    is_colored = np.array([len(line.partition("#")[0].split()) >= _COLORED for line in lines])
    if not is_colored.any():
        return None
    stored = _numbers([line for line, colored in zip(lines, is_colored) if colored], _COLORED)[:, 3:]
    colors = np.ones((len(lines), 4))
    colors[is_colored, :3] = to_linear(stored / 255 if stored.max() > 2 else stored)
    return colors


def _corners(faces: list[tuple[str, int, int]]) -> tuple[Array, Array]:
    """[C, 2] each corner's vertex and texture coordinates, or -1 for none; and each face's number of corners.

    A face comes with the counts of both before it, from which negative indices count back.
    """
    lines = [face[0].partition("#")[0] for face in faces]
    sizes = np.array([len(line.split()) for line in lines])
    words = (" ".join(lines).replace("//", "/0/") + " ").replace("/ ", " ").split()
    with library_errors("it has a face whose corners are not whole numbers"):
        stored = np.loadtxt([f"{word}/0" for word in words] or ["0/0"], np.int64, None, "/", usecols=(0, 1), ndmin=2)
    if len(stored) != sizes.sum():
        raise ValueError("it has a face with no corners")
    counts = np.repeat([face[1:] for face in faces], sizes, axis=0)
    return np.where(stored < 0, stored + counts, stored - 1), sizes


class _Library:
    """The statements of each material. An MTL file that is missing leaves its materials plain."""

    def __init__(self, path: Path, names: list[str]) -> None:
        self.path = path
        self.pictures = Pictures()
        self.materials: dict[str, dict[str, str]] = {}
        for name in dict.fromkeys(each for line in names for each in (line.strip('"'), *line.split())):
            try:
                file = file_beside(name, path)
            except ValueError:
                continue
            statements: dict[str, str] = {}
            for keyword, rest in _statements(file):
                if keyword == "newmtl":
                    statements = self.materials.setdefault(rest, {})
                else:
                    statements[keyword] = rest
        if names and not self.materials:
            logging.getLogger(__name__).warning("%s has no colours without %s beside it", path.name, names[0])

    def material(self, name: str, uvs: Array | None) -> tuple[MeshMaterial, Array | None]:
        """Also gives the texture coordinates as that material uses them."""
        only = next(iter(self.materials.values())) if len(self.materials) == 1 and not name else {}
        stated = self.materials.get(name, only)
        alpha = _floats(stated.get("d", ""), [1])[0]
        color = tuple(np.clip([*_floats(stated.get("kd", ""), [1, 1, 1]), alpha], 0, 1).tolist())
        material = MeshMaterial(name, color, is_opaque=alpha >= 1, has_relief=bool(stated.keys() & _RELIEF))
        picture = stated.get("map_kd") or stated.get("map_ke")
        if not picture or uvs is None:
            return material, None

        pixels, options = self._picture(picture)
        if "map_d" in stated:
            pixels = _with_mask(pixels, self._picture(stated["map_d"])[0])
        wrap = Wrap.CLAMP if options.get("clamp") == "on" else Wrap.REPEAT
        uvs = uvs * _floats(options.get("s", ""), [1, 1]) + _floats(options.get("o", ""), [0, 0])
        material = replace(
            material,
            color=(1, 1, 1, color[3]),  # writers leave any grey beside a texture
            texture=Texture(pixels, (wrap, wrap)),
            is_opaque=material.is_opaque and "map_d" not in stated,
            is_unlit="map_kd" not in stated,
        )
        return material, uvs * (1, -1) + (0, 1)

    def _picture(self, statement: str) -> tuple[Array, dict[str, str]]:
        options = {}
        while option := _OPTION.match(statement):
            options[option[1] or option[3]] = option[2] or option[4]
            statement = statement[option.end() :]
        file = file_beside(statement.strip('"'), self.path)
        return self.pictures.pixels(file.relative_to(self.path.resolve().parent), file), options


def _floats(text: str, defaults: list[float]) -> list[float]:
    numbers = [float(number) for number in re.findall(_NUMBER, _COMMENT.sub("", text))]
    return (numbers + defaults[len(numbers) :])[: len(defaults)]


def _with_mask(pixels: Array, mask: Array) -> Array:
    """The mask's alpha becomes the picture's, or its grey if it has none."""
    if mask is pixels:
        return pixels
    alpha = Image.fromarray(mask[..., 3] if mask[..., 3].min() < 255 else mask[..., 1])
    return np.dstack([pixels[..., :3], np.asarray(alpha.resize(pixels.shape[1::-1], Image.Resampling.BILINEAR))])
