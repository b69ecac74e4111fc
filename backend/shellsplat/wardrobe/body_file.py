"""A model's body.safetensors: the body, its scaffolds and their anchors."""

import json
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from shellsplat.body.body import Body, BodyModel
from shellsplat.body.proxy import DEFAULT_PARTS, ProxyMesh, layout_of
from shellsplat.body.shape import coefficients, complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.validation import check_body
from shellsplat.core.arrays import check_indices
from shellsplat.core.files import reading, write_bytes
from shellsplat.core.packing import pack, unpack
from shellsplat.core.validation import check_array
from shellsplat.wardrobe.anchors import Anchors

_DIRECTION_STEP = 2e-5  # metres
_SPACING_STEP = 5e-5


def write_body(path: Path, body: BodyModel, anchors: Anchors) -> None:
    proxy, skeleton = body.default.proxy, body.default.skeleton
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
        "column_barys": (anchors.barys * 255).astype(np.uint8),
        "column_spacings": pack(np.round(anchors.spacings / _SPACING_STEP).astype(np.uint8)),
        "face_uvs": pack(np.round(anchors.face_uvs.reshape(-1, 6).T * 65535).astype(np.uint16)),
    }
    names = json.dumps({"joints": skeleton.names, "directions": body.direction_names})
    write_bytes(path, save({key: np.ascontiguousarray(value) for key, value in tensors.items()}, {"names": names}))


def read_body(path: Path) -> tuple[BodyModel, Anchors]:
    with reading(path, "a model's body"), safe_open(path, "np") as file:
        get, names = file.get_tensor, json.loads(file.metadata()["names"])
        faces = unpack(get("faces"), np.int32, 3).T.copy()
        skin_weights = SkinWeights(get("skin_joints"), get("skin_weights"))
        parts = layout_of(get("template"), faces, dict(zip(DEFAULT_PARTS, np.bincount(get("parts")).tolist())))
        proxy = ProxyMesh(get("template"), get("template"), faces, parts, skin_weights)
        figure = Body(complete({}), proxy, Skeleton(tuple(names["joints"]), get("parents"), get("joints")))
        check_body(figure)
        steps = unpack(get("directions"), np.int16, 3 * len(names["directions"]))
        steps = steps.reshape(-1, 3, len(proxy.template) + len(names["joints"])).swapaxes(1, 2)
        directions = np.multiply(steps, _DIRECTION_STEP, dtype=np.float32, order="C")
        triangles = unpack(get("column_triangles"), np.int32, 1)[0]
        check_indices("triangles", triangles, len(faces))
        check_array("shell heights", get("shell_heights"), len(get("shell_heights")))
        check_array("fitting mesh", get("fitting_mesh"), 19158, 3)
        coefficients({}, names["directions"])
        anchors = Anchors(
            get("shell_heights"),
            triangles,
            get("column_barys").reshape(len(triangles), 2) / np.float32(255),
            unpack(get("column_spacings"), np.uint8, 1).reshape(len(triangles)) * np.float32(_SPACING_STEP),
            unpack(get("face_uvs"), np.uint16, 6).T.reshape(len(faces), 3, 2) / np.float32(65535),
        )
        return BodyModel(figure, tuple(names["directions"]), directions, get("fitting_mesh").astype(float)), anchors
