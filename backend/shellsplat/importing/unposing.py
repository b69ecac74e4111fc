"""Binds Gaussians that lie around a posed body, so that the same pose gives them back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.deforming import FLAT_BELOW, FLAT_FADE, LEAST_STRETCH, MOST_STRETCH, edges_and_normal
from shellsplat.avatar.placement import bind, corners
from shellsplat.avatar.slots import SLOT
from shellsplat.body import mesh
from shellsplat.body.proxy import ProxyMesh
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.attributes import attribute
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import each_in_parallel, in_parallel, inline, kernel
from shellsplat.core.vectors import ONE, TINY, ZERO, Vector, cross, plus, row3
from shellsplat.core.vectors import dot as dot3

_LEAST_AREA_SHARE = 0.3  # that a pose leaves of a triangle which is bound to
_LEAST_FLATNESS = 0.5  # the cosine between such a triangle's normal and each of its corners'
_MOST_LEAN = 0.8  # of a height, that a pose may take off by tilting the corners' normals
_BISECTIONS = 8
_ROUGHNESS = 0.3  # the share by which a rough search may miss the least distance
_CHUNK = 50_000  # Gaussians, whose temporary arrays stay in the cache


@dataclass(frozen=True, eq=False)
class PosedProxy:
    proxy: ProxyMesh
    vertices: Array  # [V, 3] float32, in the pose

    @cached_property
    def normals(self) -> Array:
        return mesh.vertex_normals(self.vertices, self.proxy.faces)

    @cached_property
    def centers(self) -> Array:
        """[F, 3] of the faces."""
        return self.vertices[self.proxy.faces].mean(axis=1)

    @cached_property
    def sound(self) -> Array:
        """[F] whether a face is neither crushed nor folded over. What is bound to such a one flies apart later."""
        faces = self.proxy.faces
        before, after = (mesh.face_normals(vertices, faces) for vertices in (self.proxy.vertices, self.vertices))
        flatness = np.minimum(
            dot(normalized(after)[:, None], self.normals[faces]),
            dot(normalized(before)[:, None], self.proxy.normals[faces]),
        )
        return (dot(after, after) > _LEAST_AREA_SHARE**2 * dot(before, before)) & (flatness.min(1) > _LEAST_FLATNESS)

    def nearest_faces(self, points: Array, usable: Array, roughly: bool = False) -> Array:
        """For each point [N, 3], the sound face among `usable` [F] whose centre is nearest, or nearly so."""
        faces = np.flatnonzero(usable & self.sound).astype(np.int32)
        tree = KDTree(self.centers[faces], balanced_tree=False, compact_nodes=False)
        return faces[tree.query(points, eps=_ROUGHNESS * roughly, workers=-1)[1]]

    def beneath(self, points: Array, starts: Array, usable: Array | None = None) -> tuple[Array, Array]:
        """The triangles [N] and barys [N, 2] of the nearest places that a walk downhill from `starts` [N] reaches.

        A walk never jumps to another limb, however close that is.
        """
        triangles = np.array(starts, np.int32)
        barys = np.empty((len(points), 2), np.float32)
        allowed = self.sound if usable is None else self.sound & usable
        arguments = (np.ascontiguousarray(points, np.float32), self.vertices, self.proxy.faces, allowed, *self._fans)
        in_parallel(_walk, len(points), *arguments, triangles, barys)
        return triangles, barys

    def heights(self, points: Array, triangles: Array, barys: Array) -> Array:
        """[N] how far points stand above those places."""
        offsets = points - self.proxy.at(self.vertices, triangles, barys)
        return dot(offsets, normalized(self.proxy.at(self.normals, triangles, barys)))

    def bound(self, gaussians: Gaussians, slot: str, triangles: Array, barys: Array) -> BoundGaussians:
        """The inverse of dressing and posing, for a piece of that slot which no other layer moves.

        The attributes `albedo` and `occlusion` stand for the colours, where the Gaussians have them.
        """
        barys = attribute("barys").decode(attribute("barys").encode(barys))
        normals = self.proxy.template_normals if SLOT[slot].stiff else self.proxy.normals
        chunks = np.array_split(np.arange(len(gaussians)), len(gaussians) // _CHUNK + 1)
        inverse = self._inverse
        unposed = each_in_parallel(lambda rows: inverse(gaussians[rows], triangles[rows], barys[rows]), chunks)
        parts = []
        for rows in chunks:
            parts.append(_with_shading(bind(unposed.pop(0), self.proxy, triangles[rows], barys[rows], normals)))
        return BoundGaussians.concatenate(parts)

    @cached_property
    def _fans(self) -> tuple[Array, Array]:
        """Where each vertex's faces start [V + 1], and those faces [3 F]."""
        vertices = self.proxy.faces.ravel()
        bounds = np.append(0, np.bincount(vertices, minlength=len(self.vertices)).cumsum())
        return bounds, (np.argsort(vertices, kind="stable") // 3).astype(np.int32)

    @cached_property
    def _inverse(self) -> "_InverseDeformation":
        return _InverseDeformation(self.proxy, self.vertices)


class _InverseDeformation:
    """Undoes `deform_reference`."""

    def __init__(self, proxy: ProxyMesh, vertices: Array) -> None:
        self.proxy = proxy
        self.vertices = vertices
        fans = mesh.fans_of(proxy.faces, np.ones(len(vertices), bool))
        self.old_normals = mesh.corner_normals(np.array(proxy.vertices), fans)
        self.new_normals = mesh.corner_normals(np.array(vertices), fans)
        old, new = (edges_and_normal(each[proxy.faces].astype(float)) for each in (proxy.vertices, vertices))
        gradients = new @ np.linalg.inv(old)
        left, stretches, right = np.linalg.svd(gradients)
        self.gradients = gradients.astype(np.float32)
        self.inverses = ((right.mT / stretches.clip(TINY)[:, None]) @ left.mT).astype(np.float32)
        self.unturns = rotations.from_matrices((left @ right).mT.astype(np.float32))

    def __call__(self, gaussians: Gaussians, triangles: Array, barys: Array) -> Gaussians:
        def at(values: Array) -> Array:
            return mesh.interpolate(values[self.proxy.faces[triangles]], barys)

        def undone(vectors: Array) -> Array:
            return np.einsum("nij,nj->ni", self.inverses[triangles], vectors)

        normals = normalized(at(self.proxy.normals))
        flat = undone(gaussians.means - at(self.vertices))
        slips = at(self.old_normals) - undone(at(self.new_normals))
        rises = _rises(dot(flat, normals), dot(slips, normals).clip(None, _MOST_LEAN))
        means = at(self.proxy.vertices) + flat + rises[:, None] * slips
        quats = rotations.multiply(self.unturns[triangles], gaussians.quats)
        stretch = np.linalg.norm(self.gradients[triangles] @ rotations.to_matrices(quats), axis=1)
        scales = gaussians.scales / stretch.clip(LEAST_STRETCH, MOST_STRETCH)
        return replace(gaussians.moved(means, quats), scales=scales)


def _rises(flat_heights: Array, leans: Array) -> Array:
    """The part of each height h that follows the normals, where h = flat height + lean * that part."""

    def rise(heights: Array) -> Array:
        return heights * ((heights - FLAT_BELOW) / FLAT_FADE).clip(0, 1)

    targets = np.abs(flat_heights)
    rises = np.where(targets > FLAT_BELOW, targets / (1 - leans), 0)
    fading = np.flatnonzero((targets > FLAT_BELOW) & (rises < FLAT_BELOW + FLAT_FADE))
    heights = np.full(len(fading), FLAT_BELOW + FLAT_FADE / 2)
    for step in FLAT_FADE / 4 / 2 ** np.arange(_BISECTIONS):
        heights += np.copysign(step, targets[fading] + leans[fading] * rise(heights) - heights)
    rises[fading] = rise(heights)
    return np.copysign(rises, flat_heights).astype(np.float32)


def _with_shading(bound: BoundGaussians) -> BoundGaussians:
    """With the attributes `albedo` and `occlusion` in place of the fields of those names."""
    return BoundGaussians.from_columns(bound.columns())


@inline
def _on_edge(point: Vector, start: Vector, end: Vector) -> tuple[float, float]:
    """The squared distance to a segment, and the share of the way along it."""
    edge = plus(end, start, -ONE)
    offset = plus(point, start, -ONE)
    share = min(max(dot3(offset, edge) / (dot3(edge, edge) + TINY), ZERO), ONE)
    gap = plus(offset, edge, -share)
    return dot3(gap, gap), share


@inline
def _on_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> tuple[float, float, float]:
    """The squared distance to a triangle, and the weights of b and c at its nearest point."""
    first = plus(b, a, -ONE)
    second = plus(c, a, -ONE)
    offset = plus(point, a, -ONE)
    normal = cross(first, second)
    square = dot3(normal, normal)
    u = dot3(cross(offset, second), normal) / square
    v = dot3(cross(first, offset), normal) / square
    if u >= 0 and v >= 0 and u + v <= 1:
        return dot3(offset, normal) * dot3(offset, normal) / square, u, v
    to_ab, along_ab = _on_edge(point, a, b)
    to_ac, along_ac = _on_edge(point, a, c)
    to_bc, along_bc = _on_edge(point, b, c)
    if to_ab <= min(to_ac, to_bc):
        return to_ab, along_ab, ZERO
    if to_ac <= to_bc:
        return to_ac, ZERO, along_ac
    return to_bc, ONE - along_bc, along_bc


@kernel
def _walk(
    start: int,
    stop: int,
    points: Array,  # [N, 3]
    vertices: Array,  # [V, 3]
    faces: Array,  # [F, 3]
    allowed: Array,  # [F]
    bounds: Array,  # [V + 1]
    fans: Array,  # [3 F]
    triangles: Array,  # [N] where each walk starts, and on return where it ends
    barys: Array,  # [N, 2] out
) -> None:
    for i in range(start, stop):
        point = row3(points, i)
        a, b, c = corners(vertices, faces, triangles[i])
        least, barys[i, 0], barys[i, 1] = _on_triangle(point, a, b, c)
        last = -1
        while triangles[i] != last:
            last = triangles[i]
            for corner in range(3):
                vertex = faces[last, corner]
                for k in range(bounds[vertex], bounds[vertex + 1]):
                    if allowed[fans[k]] and fans[k] != last:
                        a, b, c = corners(vertices, faces, fans[k])
                        square, u, v = _on_triangle(point, a, b, c)
                        if square < least:
                            least = square
                            triangles[i] = fans[k]
                            barys[i, 0] = u
                            barys[i, 1] = v
