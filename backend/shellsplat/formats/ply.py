"""Reads PLY files: splats as 3DGS writes them, compressed splats, and meshes with vertex colours."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from shellsplat.core.arrays import Array, dot
from shellsplat.core.colors import to_linear
from shellsplat.core.files import MissingEntryError, library_errors
from shellsplat.core.harmonics import COUNTS
from shellsplat.formats.ply_header import Element, Header, read_header, read_rows
from shellsplat.formats.polygons import triangulated
from shellsplat.formats.splat_reading import Batch, batch_rows, check_gaussian_count, gathered, sigmoid
from shellsplat.formats.splats import from_harmonics
from shellsplat.formats.textured_mesh import (
    FROM_Y_DOWN,
    FROM_Y_UP,
    Contents,
    MeshMaterial,
    Pictures,
    Texture,
    TexturedMesh,
    check_triangle_count,
    file_beside,
)

_CHUNK = 256  # compressed Gaussians that share their bounds
_VECTOR_BITS = (11, 10, 11)
_COLOR_BITS = (8, 8, 8, 8)
_QUAT_BITS = (2, 10, 10, 10)  # which component is the largest, then the others
_OTHER_COMPONENTS = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])
_HARMONIC_STEP = 1 / 32
_HARMONIC_ZERO = 127.5
_FLAT = -16  # the logarithm of the third scale of 2D Gaussians, which have none
_ANTIALIASED = re.compile(r"antialias\w*\W+(1|true)\b|SplatRenderMode\W+mip\b", re.IGNORECASE)
_CORNER_LISTS = ("vertex_indices", "vertex_index")
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))


def read_ply(path: Path) -> Contents:
    with path.open("rb") as file:
        header = read_header(file)
        vertex = header.elements["vertex"]
        is_compressed = "packed_position" in vertex.types
        if is_compressed or "scale_0" in vertex.types:
            check_gaussian_count(vertex.size)
            _check_length(path, header)
            batches = _compressed_batches(file, header) if is_compressed else _plain_batches(file, header)
            antialiased = any(map(_ANTIALIASED.search, header.comments))
            return Contents(gathered(batches, vertex.size, FROM_Y_DOWN), antialiased=antialiased)
    if "face" not in header.elements or not header.elements["face"].size:
        raise ValueError("it is a bare point cloud, with neither Gaussians nor faces; export splats or a mesh instead")
    check_triangle_count(header.elements["face"].size)
    _check_length(path, header)
    return Contents(meshes=(_mesh(path, header).checked().transformed(FROM_Y_UP),))


def _check_length(path: Path, header: Header) -> None:
    """Before any memory is set aside: every value takes a byte at least."""
    least = sum(each.size * max(len(each.types) + len(each.lists), 1) for each in header.elements.values())
    if least > path.stat().st_size:
        raise ValueError("it is cut short")


def _columns(rows: Array, names: Sequence[str], dtype: type = np.float32) -> Array:
    for name in names:
        if name not in (rows.dtype.names or ()):
            raise MissingEntryError(f"property {name}")
    return structured_to_unstructured(rows[list(names)], dtype) if names else np.empty((len(rows), 0), dtype)


def _numbered(rows: Array, prefix: str, count: int) -> Array:
    return _columns(rows, [f"{prefix}_{number}" for number in range(count)])


def _harmonics(rows: Array) -> Array:
    """[N, K, 3]. Files hold all of red's coefficients first."""
    count = sum(name.startswith("f_rest_") for name in rows.dtype.names or ())
    if count / 3 not in COUNTS:
        raise ValueError(f"it has {count} harmonic coefficients, which fits no degree from 0 to 3")
    return _numbered(rows, "f_rest", count).reshape(len(rows), 3, count // 3).mT


def _colors(rows: Array, names: Sequence[str]) -> Array:
    """From 0 to 1, though they may be stored as integers."""
    values = _columns(rows, names)
    stored = rows.dtype[names[0]]
    return values if stored.kind == "f" else values / (65535 if stored.itemsize == 2 else 255)


def _plain_batches(file: BinaryIO, header: Header) -> Iterator[Batch]:
    vertex = header.elements["vertex"]
    for element in header.elements.values():
        if element is vertex:
            break
        read_rows(file, header, element, element.size)
    has_bytes = "f_dc_0" not in vertex.types and "red" in vertex.types
    for part in batch_rows(vertex.size):
        rows = read_rows(file, header, vertex, part.stop - part.start)
        log_scales = _numbered(rows, "scale", 3 if "scale_2" in vertex.types else 2)
        yield Batch(
            _columns(rows, "xyz"),
            _numbered(rows, "rot", 4),
            np.exp(np.pad(log_scales, [(0, 0), (0, 3 - log_scales.shape[1])], constant_values=_FLAT)),
            sigmoid(_columns(rows, ["opacity"])[:, 0]),
            _colors(rows, ["red", "green", "blue"]) if has_bytes else from_harmonics(_numbered(rows, "f_dc", 3)),
            _harmonics(rows),
        )


def _compressed_batches(file: BinaryIO, header: Header) -> Iterator[Batch]:
    """PlayCanvas's layout, in which values are fractions of the way between their chunk's bounds."""
    count = header.elements["vertex"].size
    if header.elements["chunk"].size * _CHUNK < count or header.elements.get("sh", Element(count, {}, {})).size < count:
        raise ValueError("it has too few chunks or harmonics for its Gaussians")
    tables = {name: read_rows(file, header, element, element.size) for name, element in header.elements.items()}

    def between(fractions: Array, names: Sequence[str], part: slice) -> Array:
        low, high = (_columns(tables["chunk"], [f"{end}_{name}" for name in names]) for end in ("min", "max"))
        chunks = np.arange(part.start, part.stop) // _CHUNK
        return low[chunks] + fractions * (high - low)[chunks]

    for part in batch_rows(count):
        names = [f"packed_{name}" for name in ("position", "rotation", "scale", "color")]
        position, rotation, scale, color = _columns(tables["vertex"][part], names, np.uint32).T
        rgba = _fractions(color, _COLOR_BITS)
        harmonics = _harmonics(tables["sh"][part]) if "sh" in tables else np.empty((len(rgba), 0, 3))
        yield Batch(
            between(_fractions(position, _VECTOR_BITS), "xyz", part),
            _unpacked_quats(rotation),
            np.exp(between(_fractions(scale, _VECTOR_BITS), [f"scale_{axis}" for axis in "xyz"], part)),
            rgba[:, 3],
            between(rgba[:, :3], "rgb", part) if "min_r" in header.elements["chunk"].types else rgba[:, :3],
            (harmonics - _HARMONIC_ZERO) * _HARMONIC_STEP,
        )


def _fractions(words: Array, bits: Sequence[int]) -> Array:
    """[N, len(bits)] from 0 to 1, the highest bits first."""
    shifts = (32 - np.cumsum(bits)).astype(np.uint32)
    masks = ((1 << np.array(bits)) - 1).astype(np.uint32)
    return (words[:, None] >> shifts & masks).astype(np.float32) / masks.astype(np.float32)


def _unpacked_quats(words: Array) -> Array:
    others = (_fractions(words, _QUAT_BITS)[:, 1:] - 0.5) * math.sqrt(2)
    quats = np.repeat(np.sqrt((1 - dot(others, others)).clip(0))[:, None], 4, axis=1)
    np.put_along_axis(quats, _OTHER_COMPONENTS[words >> (32 - _QUAT_BITS[0])], others, axis=1)
    return quats


def _mesh(path: Path, header: Header) -> TexturedMesh:
    from plyfile import PlyData

    face = header.elements["face"]
    listed = next((name for name in _CORNER_LISTS if name in face.lists), None)
    if listed is None:
        raise MissingEntryError(f"property {_CORNER_LISTS[0]}")
    with library_errors():
        data = PlyData.read(path, known_list_len=_triangle_lengths(path, header))
    rows = data["vertex"].data
    properties = header.elements["vertex"].types
    vertices = _columns(rows, "xyz", np.float64)
    corners, sizes = _flattened(data["face"][listed])
    triangles = triangulated(vertices, corners, sizes)
    colors = None
    if "red" in properties:
        colors = np.column_stack([to_linear(_colors(rows, ["red", "green", "blue"])), np.ones(len(rows))])

    uvs = next((_columns(rows, names) for names in _UV_NAMES if set(names) <= properties.keys()), None)
    texture = _texture(path, header.comments)
    if texture and "texcoord" in face.lists:
        uvs, lengths = _flattened(data["face"]["texcoord"])
        if not np.array_equal(lengths, 2 * sizes):
            raise ValueError("its texture coordinates do not match its faces")
        uvs = uvs.reshape(-1, 2)
        vertices = vertices[corners]
        corners = np.arange(len(corners))
    if texture and uvs is not None:
        return TexturedMesh(path.stem, vertices, corners[triangles], MeshMaterial(texture=texture), uvs * (1, -1))
    return TexturedMesh(path.stem, vertices, corners[triangles], colors=colors)


def _triangle_lengths(path: Path, header: Header) -> dict[str, dict[str, int]]:
    """The lengths of the faces' lists, if the file's size shows all to be triangles. It is then read far faster."""
    face = header.elements["face"]
    lengths = {name: 6 if name == "texcoord" else 3 for name in face.lists}
    size = sum(element.size * element.dtype.itemsize for element in header.elements.values())
    size += face.size * sum(
        count.itemsize + lengths[name] * item.itemsize for name, (count, item) in face.lists.items()
    )
    with path.open("rb") as file:
        read_header(file)
        return {"face": lengths} if file.tell() + size == path.stat().st_size else {}


def _flattened(lists: Array) -> tuple[Array, Array]:
    """All the items, and the length of each list."""
    if lists.ndim == 2:
        return np.array(lists).ravel(), np.full(len(lists), lists.shape[1])
    return np.concatenate(lists), np.array([len(each) for each in lists])


def _texture(path: Path, comments: list[str]) -> Texture | None:
    """As MeshLab names it."""
    names = [comment.partition(" ")[2] for comment in comments if comment.startswith("TextureFile ")]
    if len(names) > 1:
        raise ValueError("it has several textures; export it as GLB or OBJ")
    if not names:
        return None
    return Texture(Pictures().pixels(names[0], file_beside(names[0], path)))
