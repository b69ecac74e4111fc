"""Small glTF files, written as the specification says."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

from shellsplat.body.joints import SMPL_H

_COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
SQUARE = np.float32([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
SQUARE_UVS = np.float32([[0, 1], [1, 1], [1, 0], [0, 0]])
SQUARE_FACES = np.uint16([[0, 1, 2], [0, 2, 3]])
QUARTERS = np.uint8([[[255, 0, 0, 255], [0, 255, 0, 255]], [[0, 0, 255, 255], [255, 255, 255, 0]]])


def to_y_up(points):
    return np.asarray(points)[..., [0, 2, 1]] * (1, 1, -1)


def encoded(pixels, kind="PNG"):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, kind, lossless=True, exact=True)
    return content.getvalue()


class Gltf:
    def __init__(self):
        self.json = {"asset": {"version": "2.0"}}
        self.data = b""

    def add(self, kind, **entry):
        self.json.setdefault(kind, []).append(entry)
        return len(self.json[kind]) - 1

    def view(self, content, **more):
        self.data += bytes(-len(self.data) % 4) + content
        offset = len(self.data) - len(content)
        return self.add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(content), **more)

    def accessor(self, values, **more):
        rows = values.reshape(len(values), -1)
        entry = {"componentType": _COMPONENTS[rows.dtype.name], "count": len(rows), "type": _TYPES[rows.shape[1]]}
        return self.add("accessors", **{"bufferView": self.view(rows.tobytes())} | entry | more)

    def texture(self, pixels=QUARTERS, **sampler):
        image = self.add("images", bufferView=self.view(encoded(pixels)))
        return {"index": self.add("textures", source=image, sampler=self.add("samplers", **sampler))}

    def mesh(self, vertices=SQUARE, faces=SQUARE_FACES, attributes=None, **more):
        arrays = {"POSITION": vertices} | (attributes or {})
        primitive = {"attributes": {name: self.accessor(values) for name, values in arrays.items()}}
        primitive["indices"] = self.accessor(faces.ravel())
        return self.add("meshes", primitives=[primitive | more])

    def save(self, path):
        buffer = {"byteLength": len(self.data)}
        if path.suffix == ".gltf":
            buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
            path.write_text(json.dumps({"buffers": [buffer]} | self.json, indent=1))
            return path
        text = json.dumps({"buffers": [buffer]} | self.json).encode()
        text += b" " * (-len(text) % 4)
        chunks = (
            struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.data), b"BIN") + self.data
        )
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
        return path


def textured_square():
    file = Gltf()
    material = file.add("materials", pbrMetallicRoughness={"baseColorTexture": file.texture()})
    file.add("nodes", mesh=file.mesh(attributes={"TEXCOORD_0": SQUARE_UVS}, material=material))
    return file


def character(skeleton, names=SMPL_H):
    """Its first nodes are the joints, then a twist bone of the left forearm. Each carries a small triangle."""
    file = Gltf()
    elbow = SMPL_H.index("left_elbow")
    parents = [*skeleton.parents[: len(SMPL_H)], elbow]
    places = to_y_up([*skeleton.joints[: len(SMPL_H)], skeleton.joints[elbow] + (0.1, 0, 0)])
    for bone, (name, parent) in enumerate(zip([*names, "forearm_twist_L"], parents)):
        offset = places[bone] - (places[parent] if parent >= 0 else 0)
        children = [child for child, above in enumerate(parents) if above == bone]
        file.add("nodes", name=name, translation=offset.tolist(), children=children)
    inverses = np.tile(np.eye(4, dtype=np.float32), (len(places), 1, 1))
    inverses[:, 3, :3] = -places
    skin = file.add("skins", joints=list(range(len(places))), inverseBindMatrices=file.accessor(inverses))
    vertices = np.float32(places[:, None] + 0.01 * SQUARE[:3]).reshape(-1, 3)
    attributes = {
        "JOINTS_0": np.uint8(np.arange(len(vertices))[:, None] // 3 * [1, 0, 0, 0]),
        "WEIGHTS_0": np.tile(np.float32([1, 0, 0, 0]), (len(vertices), 1)),
    }
    file.add("nodes", mesh=file.mesh(vertices, np.arange(len(vertices), dtype=np.uint16), attributes), skin=skin)
    return file
