"""The surfaces that shells are raised from."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np

from shellsplat.body import mesh
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import in_parallel, kernel

_NEGLIGIBLE = np.float32(0.015)  # taken off every weight, which leaves most Gaussians one or two joints to skin by


class Part(IntEnum):
    SKIN = 0  # the body itself
    EYES = 1
    CLOTH = 2  # a smooth body stocking, without toes or creases
    SKIRT = 3  # a tube around both legs
    HAIR = 4  # a hood draped over the head and shoulders


@dataclass(frozen=True, eq=False)
class ProxyMesh:
    """One mesh of several unconnected parts, in the bind pose."""

    template: Array  # [V, 3] float32, at the default shape
    vertices: Array  # [V, 3] float32, at this body's shape
    faces: Array  # [F, 3] int32
    parts: Array  # [V] uint8
    skin_weights: SkinWeights  # of the vertices

    @cached_property
    def fingerprint(self) -> str:
        """Equal for scaffolds whose garments can be exchanged."""
        return hashlib.sha256(self.template.tobytes() + self.faces.tobytes()).hexdigest()[:16]

    @cached_property
    def is_layered(self) -> bool:
        """Whether it has parts for garments. Otherwise it is the shells of a model that makes one layer."""
        return bool((self.parts != Part.SKIN).any())

    @cached_property
    def normals(self) -> Array:
        return mesh.vertex_normals(self.vertices, self.faces)

    @cached_property
    def edges(self) -> Array:
        return _edges(self.faces.tobytes())

    @cached_property
    def edge_lengths(self) -> Array:
        return np.linalg.norm(self.vertices[self.edges[:, 0]] - self.vertices[self.edges[:, 1]], axis=1)

    def at(self, values: Array, triangles: Array, barys: Array) -> Array:
        """Per-vertex values, [V] or [V, D], at points on the surface."""
        columns = np.ascontiguousarray(values.reshape(len(values), -1), np.float32)
        found = np.empty((len(triangles), columns.shape[1]), np.float32)
        in_parallel(_at, len(triangles), columns, self.faces, triangles, barys, found)
        return found.reshape(len(triangles), *values.shape[1:])

    def skin_weights_at(self, triangles: Array, barys: Array) -> SkinWeights:
        """The four strongest joints at points on the surface, renormalised."""
        found = SkinWeights(np.zeros((len(triangles), 4), np.uint8), np.zeros((len(triangles), 4), np.float32))
        own = self.skin_weights.joints, self.skin_weights.weights
        in_parallel(_influences_at, len(triangles), *own, self.faces, triangles, barys, found.joints, found.weights)
        return found


@lru_cache(maxsize=2)
def _edges(faces: bytes) -> Array:
    """Every figure of a model has the same ones."""
    return mesh.edges(np.frombuffer(faces, np.int32).reshape(-1, 3))


@kernel
def _at(start: int, stop: int, values: Array, faces: Array, triangles: Array, barys: Array, found: Array) -> None:
    for i in range(start, stop):
        a, b, c = faces[triangles[i], 0], faces[triangles[i], 1], faces[triangles[i], 2]
        for d in range(values.shape[1]):
            first = values[a, d]
            found[i, d] = first + barys[i, 0] * (values[b, d] - first) + barys[i, 1] * (values[c, d] - first)


@kernel
def _influences_at(
    start: int, stop: int, joints: Array, weights: Array, faces: Array, triangles: Array, barys: Array,
    found_joints: Array, found_weights: Array,
) -> None:  # fmt: skip
    totals, seen = np.zeros(256, np.float32), np.empty(12, np.uint8)
    for i in range(start, stop):
        count = 0
        shares = 1 - barys[i, 0] - barys[i, 1], np.float64(barys[i, 0]), np.float64(barys[i, 1])
        for corner in range(3):
            vertex = faces[triangles[i], corner]
            for k in range(4):
                joint, weight = joints[vertex, k], shares[corner] * weights[vertex, k]
                if weight < 1e-6:
                    break
                if totals[joint] == 0:
                    seen[count] = joint
                    count += 1
                totals[joint] += weight
        kept = 0.0
        for k in range(min(count, 4)):
            best = seen[0]
            for other in range(1, count):
                if totals[seen[other]] > totals[best]:
                    best = seen[other]
            if totals[best] < _NEGLIGIBLE:
                break
            found_joints[i, k], found_weights[i, k] = best, totals[best] - _NEGLIGIBLE
            kept += found_weights[i, k]
            totals[best] = 0
        for k in range(4):
            found_weights[i, k] /= kept
        for k in range(count):
            totals[seen[k]] = 0
