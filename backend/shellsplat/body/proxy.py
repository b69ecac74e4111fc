"""The proxy mesh, which Gaussians are bound to and which the skeleton deforms."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache

import numpy as np

from shellsplat.body import mesh
from shellsplat.body.skinning import JOINTS_PER_GAUSSIAN, SkinWeights
from shellsplat.core.arrays import Array, read_only
from shellsplat.core.kernels import in_parallel, kernel
from shellsplat.core.validation import check_shape, row_count

_NEGLIGIBLE = np.float32(0.015)  # taken off every weight, which leaves most Gaussians one or two joints to skin by
_NO_WEIGHT = 1e-6
_VERSION_DIGITS = 12


class Part(StrEnum):
    """The names of the parts that Shellsplat's own bodies have. A proxy mesh may have others."""

    SKIN = "skin"  # the body itself
    EYES = "eyes"
    CLOTH = "cloth"  # a smooth body stocking, without toes or creases
    SKIRT = "skirt"  # a tube around both legs
    HAIR = "hair"  # a hood draped over the head and shoulders
    SHELLS = "shells"  # all the shells of a GSM model


DEFAULT_PARTS = (Part.SKIN, Part.EYES, Part.CLOTH, Part.SKIRT, Part.HAIR)


@dataclass(frozen=True)
class ProxyPart:
    """A piece fits any proxy mesh that has the parts it is bound to, whatever other parts come or go."""

    name: str
    version: str  # a digest of the part's faces and default shape, so it changes exactly when they do
    vertex_count: int
    face_count: int


Layout = tuple[ProxyPart, ...]  # parts, in the order in which their vertices and faces are numbered
VertexRanges = tuple[tuple[int, int], ...]  # the first and last of each run of vertices in one part


def layout_of(template: Array, faces: Array, vertex_counts: Mapping[str, int]) -> Layout:
    """For a mesh whose vertices and faces come part by part."""
    check_shape("vertices", template, row_count(template), 3)
    check_shape("faces", faces, row_count(faces), 3)
    parts = []
    first = 0
    for name, count in vertex_counts.items():
        local = faces[(faces[:, 0] >= first) & (faces[:, 0] < first + count)] - first
        content = template[first : first + count].astype("<f4").tobytes() + local.astype("<i4").tobytes()
        parts.append(ProxyPart(str(name), hashlib.sha256(content).hexdigest()[:_VERSION_DIGITS], count, len(local)))
        first += count
    return tuple(parts)


def renumbered_faces(source: Layout, target: Layout) -> Array:
    """For each face of `source`, its number in `target`, or -1."""
    return _renumbered(source, target, "face_count")


def renumbered_vertices(source: Layout, target: Layout) -> Array:
    """For each vertex of `source`, its number in `target`, or -1."""
    return _renumbered(source, target, "vertex_count")


def _renumbered(source: Layout, target: Layout, size: str) -> Array:
    firsts = dict(zip(target, np.cumsum([0, *(getattr(part, size) for part in target)])))
    runs = [
        firsts[part] + np.arange(getattr(part, size)) if part in firsts else np.full(getattr(part, size), -1)
        for part in source
    ]
    return np.concatenate(runs).astype(np.int32)


@dataclass(frozen=True, eq=False)
class ProxyMesh:
    """One mesh of several unconnected parts, in the bind pose."""

    template: Array  # [V, 3] float32, at the default shape
    vertices: Array  # [V, 3] float32, at this body's shape
    faces: Array  # [F, 3] int32
    parts: Layout
    skin_weights: SkinWeights  # of the vertices

    def __post_init__(self) -> None:
        for name, dtype in (("template", np.float32), ("vertices", np.float32), ("faces", np.int32)):
            object.__setattr__(self, name, read_only(np.ascontiguousarray(getattr(self, name), dtype)))

    @cached_property
    def normals(self) -> Array:
        return read_only(mesh.vertex_normals(self.vertices, self.faces))

    @cached_property
    def template_normals(self) -> Array:
        return read_only(mesh.vertex_normals(self.template, self.faces))

    @cached_property
    def edges(self) -> Array:
        return _edges(self.faces.tobytes())

    @cached_property
    def edge_lengths(self) -> Array:
        return np.linalg.norm(self.vertices[self.edges[:, 0]] - self.vertices[self.edges[:, 1]], axis=1)

    def vertices_in(self, *names: str) -> Array:
        """[V] whether each vertex belongs to one of the named parts."""
        return np.repeat([part.name in names for part in self.parts], [part.vertex_count for part in self.parts])

    def faces_in(self, *names: str) -> Array:
        """[F] whether each face belongs to one of the named parts."""
        return np.repeat([part.name in names for part in self.parts], [part.face_count for part in self.parts])

    def at(self, values: Array, triangles: Array, barys: Array) -> Array:
        """Per-vertex values, [V] or [V, D], at points on the surface."""
        columns = np.array(values.reshape(len(values), -1), np.float32, order="C")
        results = np.empty((len(triangles), columns.shape[1]), np.float32)
        in_parallel(_at, len(triangles), columns, self.faces, *_points(triangles, barys), results)
        return results.reshape(len(triangles), *values.shape[1:])

    def skin_weights_at(self, triangles: Array, barys: Array) -> SkinWeights:
        """The four strongest joints at points on the surface, renormalised."""
        joints = np.zeros((len(triangles), JOINTS_PER_GAUSSIAN), np.uint16)
        weights = np.zeros(joints.shape, np.float32)
        of_vertices = (self.skin_weights.joints.astype(np.uint16), self.skin_weights.weights.astype(np.float32))
        points = _points(triangles, barys)
        in_parallel(_skin_weights_at, len(triangles), *of_vertices, self.faces, *points, joints, weights)
        return SkinWeights(joints.astype(self.skin_weights.joints.dtype), weights)


def _points(triangles: Array, barys: Array) -> tuple[Array, Array]:
    """Always of the same types, so that each kernel is compiled once."""
    return read_only(np.ascontiguousarray(triangles, np.int32)), read_only(np.ascontiguousarray(barys, np.float32))


@lru_cache(maxsize=2)
def _edges(faces: bytes) -> Array:
    """Every body of a model has the same ones."""
    return mesh.edges(np.frombuffer(faces, np.int32).reshape(-1, 3))


@kernel
def _at(
    start: int,
    stop: int,
    values: Array,  # [V, D]
    faces: Array,  # [F, 3]
    triangles: Array,  # [N]
    barys: Array,  # [N, 2]
    results: Array,  # [N, D] out
) -> None:
    for i in range(start, stop):
        a = faces[triangles[i], 0]
        b = faces[triangles[i], 1]
        c = faces[triangles[i], 2]
        for d in range(values.shape[1]):
            first = values[a, d]
            results[i, d] = first + barys[i, 0] * (values[b, d] - first) + barys[i, 1] * (values[c, d] - first)


@kernel
def _skin_weights_at(
    start: int,
    stop: int,
    vertex_joints: Array,  # [V, K]
    vertex_weights: Array,  # [V, K]
    faces: Array,  # [F, 3]
    triangles: Array,  # [N]
    barys: Array,  # [N, 2]
    joints: Array,  # [N, 4] out
    weights: Array,  # [N, 4] out, zero on entry
) -> None:
    totals = np.zeros(int(vertex_joints.max()) + 1, np.float32)
    candidates = np.empty(3 * vertex_joints.shape[1], np.uint16)
    for i in range(start, stop):
        count = 0
        shares = (1 - barys[i, 0] - barys[i, 1], np.float64(barys[i, 0]), np.float64(barys[i, 1]))
        for corner in range(3):
            vertex = faces[triangles[i], corner]
            for k in range(vertex_joints.shape[1]):
                joint = vertex_joints[vertex, k]
                weight = shares[corner] * vertex_weights[vertex, k]
                if weight < _NO_WEIGHT:
                    break
                if totals[joint] == 0:
                    candidates[count] = joint
                    count += 1
                totals[joint] += weight
        kept = 0.0
        for k in range(min(count, JOINTS_PER_GAUSSIAN)):
            best = candidates[0]
            for other in range(1, count):
                if totals[candidates[other]] > totals[best]:
                    best = candidates[other]
            if totals[best] < _NEGLIGIBLE:
                break
            joints[i, k] = best
            weights[i, k] = totals[best] - _NEGLIGIBLE
            kept += weights[i, k]
            totals[best] = 0
        for k in range(JOINTS_PER_GAUSSIAN):
            weights[i, k] /= kept
        for k in range(count):
            totals[candidates[k]] = 0
