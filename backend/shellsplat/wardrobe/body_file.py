"""A model's body.safetensors: the body, its proxy mesh and the anchors on it."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from shellsplat.body.body import Body, BodyModel
from shellsplat.body.proxy import DEFAULT_PARTS, ProxyMesh, layout_of
from shellsplat.body.shape import coefficients, complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.validation import check_body
from shellsplat.core.archives import read_tensors
from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.files import Entries, reading
from shellsplat.core.packing import pack, unpack
from shellsplat.core.validation import check_array
from shellsplat.core.writing import write_bytes
from shellsplat.wardrobe.anchors import Anchors

_DIRECTION_STEP = 2e-5  # metres
_SPACING_STEP = 5e-5
_BARY_STEPS = 255
_UV_STEPS = 65535
_FITTING_VERTICES = 19158


class _Names(msgspec.Struct):
    joints: tuple[str, ...]
    directions: tuple[str, ...]


def write_body(path: Path, body: BodyModel, anchors: Anchors) -> None:
    proxy = body.default.proxy
    skeleton = body.default.skeleton
    tensors = {
        "template": proxy.template,
        "faces": pack(proxy.faces.T),
        "parts": np.repeat(np.arange(len(proxy.parts), dtype=np.uint8), [part.vertex_count for part in proxy.parts]),
        **{f"skin_{name}": column for name, column in proxy.skin_weights.columns().items()},
        "parents": skeleton.parents,
        "joints": skeleton.joints,
        "directions": pack(np.round(body.directions / _DIRECTION_STEP).astype(np.int16).swapaxes(1, 2)),
        "fitting_mesh": body.fitting_mesh.astype(np.float32),
        "shell_heights": anchors.heights,
        "column_triangles": pack(anchors.triangles),
        "column_barys": (anchors.barys * _BARY_STEPS).astype(np.uint8),
        "column_spacings": pack(np.round(anchors.spacings / _SPACING_STEP).astype(np.uint8)),
        "face_uvs": pack(np.round(anchors.face_uvs.reshape(-1, 6).T * _UV_STEPS).astype(np.uint16)),
    }
    names = msgspec.json.encode(_Names(skeleton.names, body.direction_names)).decode()
    write_bytes(path, save({key: np.ascontiguousarray(value) for key, value in tensors.items()}, {"names": names}))


def read_body(path: Path) -> tuple[BodyModel, Anchors]:
    with reading(path, "a model's body"), safe_open(path, "np") as file:
        names = msgspec.json.decode(Entries(file.metadata() or {})["names"], type=_Names)
        tensors = read_tensors(path)
        body = _body_model(tensors, names)
        return body, _anchors(tensors, len(body.default.proxy.faces))


def _body_model(tensors: Mapping[str, Array], names: _Names) -> BodyModel:
    template = tensors["template"]
    faces = unpack(tensors["faces"], np.int32, 3).T
    parts = layout_of(template, faces, dict(zip(DEFAULT_PARTS, np.bincount(tensors["parts"]).tolist())))
    proxy = ProxyMesh(template, template, faces, parts, SkinWeights(tensors["skin_joints"], tensors["skin_weights"]))
    body = Body(complete({}), proxy, Skeleton(names.joints, tensors["parents"], tensors["joints"]))
    check_body(body)
    coefficients({}, names.directions)  # which refuses a direction that no slider drives
    steps = unpack(tensors["directions"], np.int16, 3 * len(names.directions))
    steps = steps.reshape(len(names.directions), 3, len(template) + len(names.joints)).swapaxes(1, 2)
    directions = np.multiply(steps, _DIRECTION_STEP, dtype=np.float32, order="C")
    check_array("fitting mesh", tensors["fitting_mesh"], _FITTING_VERTICES, 3)
    return BodyModel(body, names.directions, directions, tensors["fitting_mesh"].astype(float))


def _anchors(tensors: Mapping[str, Array], face_count: int) -> Anchors:
    """The file calls a site a column, and a depth rank a shell."""
    heights = tensors["shell_heights"]
    triangles = unpack(tensors["column_triangles"], np.int32, 1)[0]
    check_array("shell heights", heights, len(heights))
    check_indices("triangles", triangles, face_count)
    return Anchors(
        heights,
        triangles,
        tensors["column_barys"].reshape(len(triangles), 2) / np.float32(_BARY_STEPS),
        unpack(tensors["column_spacings"], np.uint8, 1).reshape(len(triangles)) * np.float32(_SPACING_STEP),
        unpack(tensors["face_uvs"], np.uint16, 6).T.reshape(face_count, 3, 2) / np.float32(_UV_STEPS),
    )
