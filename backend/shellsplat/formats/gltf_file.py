"""A glTF or GLB file's JSON, and the arrays and bytes that it points to."""

import base64
import struct
from pathlib import Path
from urllib.parse import unquote

import msgspec
import numpy as np

from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.files import parse_json
from shellsplat.formats import meshopt
from shellsplat.formats.gltf_schema import CompressedView, Document, item
from shellsplat.formats.textured_mesh import MAX_TRIANGLES, file_beside

_GLB_MAGIC = b"glTF"
_GLB_HEADER_SIZE = 12
_CHUNK_HEADER = struct.Struct("<I4s")
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_MAX_ROWS = 3 * MAX_TRIANGLES
_MESHOPT = "EXT_meshopt_compression"
_REFUSED = {
    "KHR_draco_mesh_compression": "it is compressed with Draco; open it in Blender and use Import Person there",
    "KHR_texture_basisu": "its textures are KTX2; export it with PNG, JPEG or WebP textures",
    "KHR_meshopt_compression": f"it needs KHR_meshopt_compression; export it with {_MESHOPT} or with none",
}
_KNOWN = (_MESHOPT, "KHR_mesh_quantization", "KHR_texture_transform", "EXT_texture_webp", "KHR_gaussian_splatting")
_HARMLESS = ("KHR_materials_", "KHR_lights_", "VRM")  # the starts of names


class GltfFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        content = memoryview(path.read_bytes())
        if not content:
            raise ValueError("it is empty")
        chunks = _chunks(content) if content[: len(_GLB_MAGIC)] == _GLB_MAGIC else {b"JSON": content}
        self.document = msgspec.convert(parse_json(bytes(chunks.get(b"JSON", b"")).rstrip(b"\0") or b"{}"), Document)
        self._binary = chunks.get(b"BIN\0", memoryview(b""))
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}
        if not self.document.asset.version.startswith("2"):
            raise ValueError(f"it is of version {self.document.asset.version!r}, and only 2 is known")
        for name in self.document.extensions_required:
            if name not in _KNOWN and not name.startswith(_HARMLESS):
                raise ValueError(_REFUSED.get(name, f"it needs the extension {name!r}, which is not supported"))

    def linked(self, uri: str) -> bytes:
        """What a URI holds or names. Only files in the same folder, or below it, are opened."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        return file_beside(unquote(uri), self.path).read_bytes()

    def view(self, index: int) -> memoryview:
        if index not in self._views:
            view = item(self.document.buffer_views, index, "buffer view")
            compressed = view.extension(_MESHOPT, CompressedView)
            stored = compressed or view
            content = self._buffer(stored.buffer)[stored.byte_offset : stored.byte_offset + stored.byte_length]
            if len(content) < stored.byte_length:
                raise ValueError("its data is cut short")
            self._views[index] = meshopt.decode(content, compressed) if compressed else content
        return self._views[index]

    def values(self, index: int, *widths: int, count: int | None = None) -> Array:
        """An accessor's [N, width] numbers as float32."""
        stored = self._stored(index, widths, count)
        if self.document.accessors[index].normalized and stored.dtype.kind != "f":
            return np.maximum(stored / np.float32(np.iinfo(stored.dtype).max), -1, dtype=np.float32)
        return stored.astype(np.float32, copy=False)

    def integers(self, index: int, width: int, count: int | None = None) -> Array:
        return self._stored(index, (width,), count).astype(np.int64)

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            uri = item(self.document.buffers, index, "buffer").uri
            self._buffers[index] = self._binary if uri is None else memoryview(self.linked(uri))
        return self._buffers[index]

    def _stored(self, index: int, widths: tuple[int, ...], count: int | None) -> Array:
        accessor = item(self.document.accessors, index, "accessor")
        shape = (accessor.count, _WIDTHS[accessor.type])
        if shape[1] not in widths or count not in (None, accessor.count) or accessor.count > _MAX_ROWS:
            raise ValueError(f"its accessor {index} has the wrong type or length")
        dtype = np.dtype(_COMPONENTS[accessor.component_type])
        if accessor.buffer_view is None:
            values = np.zeros(shape, dtype)
        else:
            values = self._rows(accessor.buffer_view, accessor.byte_offset, shape, dtype)
        if sparse := accessor.sparse:
            index_type = np.dtype(_COMPONENTS[sparse.indices.component_type])
            rows = self._rows(sparse.indices.buffer_view, sparse.indices.byte_offset, (sparse.count, 1), index_type)
            check_indices("sparse values", rows, accessor.count)
            changed = self._rows(sparse.values.buffer_view, sparse.values.byte_offset, (len(rows), shape[1]), dtype)
            values = values.copy()
            values[rows[:, 0]] = changed
        return values

    def _rows(self, view: int, offset: int, shape: tuple[int, int], dtype: np.dtype) -> Array:
        content = self.view(view)
        size = shape[1] * dtype.itemsize
        stride = self.document.buffer_views[view].byte_stride or size
        if offset + max(shape[0] - 1, 0) * stride + min(shape[0], 1) * size > len(content):
            raise ValueError(f"its buffer view {view} is too short")
        return np.ndarray(shape, dtype, content, offset, (stride, dtype.itemsize))


def _chunks(content: memoryview) -> dict[bytes, memoryview]:
    chunks: dict[bytes, memoryview] = {}
    start = _GLB_HEADER_SIZE
    for _ in range(2):  # JSON, then the binary buffer
        if start + _CHUNK_HEADER.size <= len(content):
            length, kind = _CHUNK_HEADER.unpack_from(content, start)
            start += _CHUNK_HEADER.size + length
            chunks[kind] = content[start - length : start]
    if start > len(content) or not chunks:
        raise ValueError("it is cut short")
    return chunks
