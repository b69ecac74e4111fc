"""Splat files for other tools. Each format's axes and encodings are converted to here and nowhere else."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.colors import to_linear
from shellsplat.core.gaussians import Gaussians

SH_ZERO = 0.5 / math.sqrt(math.pi)  # the constant spherical harmonic
_Y_DOWN, _Y_UP = rotations.from_degrees(x=90), rotations.from_degrees(x=-90)


def _turned(gaussians: Gaussians, turn: Array) -> Gaussians:
    spin = rotations.multiply(turn, np.eye(4)).astype(np.float32)
    means = gaussians.means @ rotations.to_matrices(turn).T.round().astype(np.float32)
    return replace(gaussians, means=means, quats=gaussians.quats @ spin)


def _encoded(gaussians: Gaussians) -> tuple[Array, Array, Array]:
    """Log scales, logit opacities and harmonics, as PLY and SPZ start from."""
    opacities = gaussians.opacities.clip(1e-6, 1 - 1e-6)
    return np.log(gaussians.scales.clip(1e-9)), np.log(opacities / (1 - opacities)), (gaussians.colors - 0.5) / SH_ZERO


def _write_ply(path: Path, gaussians: Gaussians) -> None:
    from plyfile import PlyData, PlyElement

    turned, (scales, opacities, harmonics) = _turned(gaussians, _Y_DOWN), _encoded(gaussians)
    names = "x y z f_dc_0 f_dc_1 f_dc_2 opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3".split()  # noqa: SIM905
    rows = np.hstack([turned.means, harmonics, opacities[:, None], scales, turned.quats], dtype="<f4")
    PlyData([PlyElement.describe(rows.view([(name, "<f4") for name in names])[:, 0], "vertex")]).write(path)


def _write_spz(path: Path, gaussians: Gaussians) -> None:
    import gsply

    turned, (scales, opacities, harmonics) = _turned(gaussians, _Y_UP), _encoded(gaussians)
    data = gsply.GSData.from_arrays(turned.means, scales, turned.quats, opacities, harmonics, format="ply")
    # Positions are 24-bit fixed point. The usual 12 fractional bits are too coarse for an iris.
    whole_bits = math.ceil(math.log2(float(np.abs(turned.means).max()) + 1.01))
    gsply.write_spz(path, data, version=3, fractional_bits=min(16, 23 - whole_bits))


def _write_gltf(path: Path, gaussians: Gaussians, binary: bool = True) -> None:
    import pygltflib as gltf

    turned, extension = _turned(gaussians, _Y_UP), "KHR_gaussian_splatting"
    attributes = {
        "POSITION": turned.means,
        "COLOR_0": np.column_stack([to_linear(turned.colors), turned.opacities]).clip(0, 1),  # for plain point viewers
        f"{extension}:ROTATION": np.roll(turned.quats, -1, axis=1),
        f"{extension}:SCALE": turned.scales,
        f"{extension}:OPACITY": turned.opacities[:, None],
        f"{extension}:SH_DEGREE_0_COEF_0": (turned.colors - 0.5) / SH_ZERO,
    }
    look = {extension: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}}
    indices = {name: index for index, name in enumerate(attributes)}
    file = gltf.GLTF2(
        asset=gltf.Asset(generator="Shellsplat"),
        extensionsUsed=[extension],
        scene=0,
        scenes=[gltf.Scene(nodes=[0])],
        nodes=[gltf.Node(mesh=0)],
        meshes=[gltf.Mesh(primitives=[gltf.Primitive(attributes=indices, mode=gltf.POINTS, extensions=look)])],
    )
    blob = b""
    for index, values in enumerate(attributes.values()):
        kind, data = ("SCALAR", "", "VEC3", "VEC4")[values.shape[1] - 1], values.astype("<f4").tobytes()
        file.bufferViews.append(gltf.BufferView(buffer=0, byteOffset=len(blob), byteLength=len(data), target=34962))
        file.accessors.append(gltf.Accessor(bufferView=index, componentType=gltf.FLOAT, count=len(values), type=kind))
        blob += data
    file.accessors[0].min, file.accessors[0].max = turned.means.min(axis=0).tolist(), turned.means.max(axis=0).tolist()
    file.buffers.append(gltf.Buffer(byteLength=len(blob)))
    file.set_binary_blob(blob)
    if binary:
        path.write_bytes(b"".join(file.save_to_bytes()))
    else:
        file.convert_buffers(gltf.BufferFormat.DATAURI)
        path.write_text(file.gltf_to_json(), "utf-8")


WRITERS: dict[str, Callable[[Path, Gaussians], None]] = {
    ".ply": _write_ply,
    ".spz": _write_spz,
    ".glb": _write_gltf,
    ".gltf": lambda path, gaussians: _write_gltf(path, gaussians, binary=False),
}
