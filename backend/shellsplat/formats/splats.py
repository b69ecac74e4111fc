"""Splat files for other tools. Each format's axes and encodings are converted to here and nowhere else."""

import gzip
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import Array
from shellsplat.core.colors import to_linear
from shellsplat.core.gaussians import Gaussians

SH_ZERO = 0.5 / math.sqrt(math.pi)  # the constant spherical harmonic
_Y_DOWN = rotations.from_degrees(x=90)
_Y_UP = rotations.from_degrees(x=-90)
_MIN_SCALE = 1e-9  # these two keep logarithms and logits finite
_MIN_OPACITY = 1e-6
_PLY_BEFORE_REST = "x y z f_dc_0 f_dc_1 f_dc_2"
_PLY_AFTER_REST = "opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3"
_PLY_ANTIALIASED = "SplatRenderMode: mip"  # as Brush writes it
_SPZ_POSITION_BITS = 23  # and a sign
_SPZ_MAX_FRACTIONAL_BITS = 16  # the usual 12 are too coarse for an iris
_SPZ_FLAGS = 14  # the byte of the header
_SPZ_ANTIALIASED = 1
_SPZ_COMPRESSION = 1  # zlib's default takes nearly twice as long, to save 2 %
_GLTF_EXTENSION = "KHR_gaussian_splatting"
_GLTF_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}


def to_harmonics(colors: Array) -> Array:
    """The coefficients of degree 0."""
    return (colors - 0.5) / SH_ZERO


def from_harmonics(coefficients: Array) -> Array:
    return 0.5 + SH_ZERO * coefficients


def _reoriented(gaussians: Gaussians, quarter_turn: Array) -> Gaussians:
    means = gaussians.means @ rotations.to_matrices(quarter_turn).T.round().astype(np.float32)
    quats = gaussians.quats @ rotations.left_matrix(quarter_turn).astype(np.float32)
    return replace(gaussians, means=means, quats=quats)


def _encoded(gaussians: Gaussians) -> tuple[Array, Array, Array, Array]:
    """Log scales, logit opacities, and the constant and the other harmonics, as PLY and SPZ start from."""
    opacities = gaussians.opacities.clip(_MIN_OPACITY, 1 - _MIN_OPACITY)
    logits = np.log(opacities / (1 - opacities))
    rest = harmonics.world_coefficients(gaussians.attributes, gaussians.quats)
    return np.log(gaussians.scales.clip(_MIN_SCALE)), logits, to_harmonics(gaussians.colors), rest


def _write_ply(path: Path, gaussians: Gaussians, antialiased: bool) -> None:
    from plyfile import PlyData, PlyElement

    gaussians = _reoriented(gaussians, _Y_DOWN)
    log_scales, logits, constant, rest = _encoded(gaussians)
    by_channel = np.moveaxis(rest, 2, 0)  # all of red's come first
    columns = [gaussians.means, constant, *by_channel, logits[:, None], log_scales, gaussians.quats]
    rest_names = [f"f_rest_{number}" for number in range(3 * rest.shape[1])]
    names = [*_PLY_BEFORE_REST.split(), *rest_names, *_PLY_AFTER_REST.split()]
    rows = np.concatenate(columns, axis=1, out=np.empty((len(gaussians), len(names)), "<f4"))
    vertices = rows.view([(name, "<f4") for name in names])[:, 0]
    PlyData([PlyElement.describe(vertices, "vertex")], comments=[_PLY_ANTIALIASED] if antialiased else []).write(path)


def _write_spz(path: Path, gaussians: Gaussians, antialiased: bool) -> None:
    import gsply

    gaussians = _reoriented(gaussians, _Y_UP)
    log_scales, logits, constant, rest = _encoded(gaussians)
    columns = (gaussians.means, log_scales, gaussians.quats, logits, constant, rest if rest.size else None)
    data = gsply.GSData.from_arrays(*columns, format="ply")
    # Positions are fixed point.
    whole_bits = math.ceil(math.log2(float(np.abs(gaussians.means).max(initial=0)) + 1.01))
    fractional_bits = min(_SPZ_MAX_FRACTIONAL_BITS, _SPZ_POSITION_BITS - whole_bits)
    gsply.write_spz(path, data, version=3, fractional_bits=fractional_bits)
    if antialiased:  # gsply always leaves the flags clear
        content = bytearray(gzip.decompress(path.read_bytes()))
        content[_SPZ_FLAGS] |= _SPZ_ANTIALIASED
        path.write_bytes(gzip.compress(content, _SPZ_COMPRESSION, mtime=0))


def _gltf_attributes(gaussians: Gaussians) -> dict[str, Array]:
    linear_rgba = np.column_stack([to_linear(gaussians.colors), gaussians.opacities]).clip(0, 1)
    rest = harmonics.world_coefficients(gaussians.attributes, gaussians.quats)
    bands = {
        f"{_GLTF_EXTENSION}:SH_DEGREE_{degree}_COEF_{number}": values
        for degree, band in enumerate(harmonics.BANDS.values(), 1)
        for number, values in enumerate(rest[:, band].swapaxes(0, 1))
    }
    return {
        "POSITION": gaussians.means,
        "COLOR_0": linear_rgba,  # for plain point viewers
        f"{_GLTF_EXTENSION}:ROTATION": np.roll(gaussians.quats, -1, axis=1),  # (x, y, z, w)
        f"{_GLTF_EXTENSION}:SCALE": gaussians.scales,
        f"{_GLTF_EXTENSION}:OPACITY": gaussians.opacities[:, None],
        f"{_GLTF_EXTENSION}:SH_DEGREE_0_COEF_0": to_harmonics(gaussians.colors),
        **bands,
    }


def _write_gltf(path: Path, gaussians: Gaussians, antialiased: bool, binary: bool) -> None:
    import pygltflib as gltf

    file = gltf.GLTF2(
        asset=gltf.Asset(generator="Shellsplat"),
        extensionsUsed=[_GLTF_EXTENSION],
        scene=0,
        scenes=[gltf.Scene(nodes=[0])],
        nodes=[gltf.Node()],
    )
    if len(gaussians):  # glTF has no empty meshes
        _add_gltf_mesh(file, _gltf_attributes(_reoriented(gaussians, _Y_UP)))
    if binary:
        path.write_bytes(b"".join(file.save_to_bytes()))
    else:
        file.convert_buffers(gltf.BufferFormat.DATAURI)
        path.write_text(file.gltf_to_json(), "utf-8")


def _add_gltf_mesh(file: Any, attributes: dict[str, Array]) -> None:
    import pygltflib as gltf

    primitive = gltf.Primitive(
        attributes={name: index for index, name in enumerate(attributes)},
        mode=gltf.POINTS,
        extensions={_GLTF_EXTENSION: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}},
    )
    file.meshes.append(gltf.Mesh(primitives=[primitive]))
    file.nodes[0].mesh = 0
    blob = bytearray()
    for index, (name, values) in enumerate(attributes.items()):
        data = values.astype("<f4").tobytes()
        view = gltf.BufferView(buffer=0, byteOffset=len(blob), byteLength=len(data), target=gltf.ARRAY_BUFFER)
        kind = _GLTF_TYPES[values.shape[1]]
        accessor = gltf.Accessor(bufferView=index, componentType=gltf.FLOAT, count=len(values), type=kind)
        if name == "POSITION":
            accessor.min = values.min(axis=0).tolist()
            accessor.max = values.max(axis=0).tolist()
        file.bufferViews.append(view)
        file.accessors.append(accessor)
        blob += data
    file.buffers.append(gltf.Buffer(byteLength=len(blob)))
    file.set_binary_blob(bytes(blob))


# Only glTF cannot record whether its Gaussians are meant to be drawn antialiased.
WRITERS: dict[str, Callable[[Path, Gaussians, bool], None]] = {
    ".ply": _write_ply,
    ".spz": _write_spz,
    ".glb": partial(_write_gltf, binary=True),
    ".gltf": partial(_write_gltf, binary=False),
}
