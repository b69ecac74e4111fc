"""Raises shells from a bare body and spreads anchors over them, for a new whole-person model."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shellsplat.body import mesh
from shellsplat.body.linear_model import LinearBodyModel, bare_body
from shellsplat.body.proxy import ProxyMesh
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, normalized
from shellsplat.gsm.anchoring import ShellAnchors

_DEPTH = 0.25  # of the innermost shell, as a share of the outermost one's height


def with_shells(body: LinearBodyModel, count: int, reach: float) -> LinearBodyModel:
    """Half of the shells lie outside the skin, the first of them `reach` metres out. The rest lie on and under it."""
    base, outer = body.default.proxy, count // 2
    normals = _smooth_normals(base)
    depths = _room_inside(base.template, normals, _DEPTH * reach)[:, None]
    heights = [reach * (1 - shell / outer) for shell in range(outer)]
    heights += [-depths * share for share in np.linspace(0, 1, count - outer)]
    vertices = np.vstack([base.template + height * normals for height in heights], dtype=np.float32)
    faces = np.vstack([base.faces + shell * len(normals) for shell in range(count)])
    figure = bare_body(vertices, faces, SkinWeights.concatenate([base.skin_weights] * count), body.default.skeleton)
    of_vertices, of_joints = np.split(body.directions, [len(normals)], axis=1)
    directions = np.hstack([of_vertices] * count + [of_joints])
    return replace(body, default=figure, directions=directions)


def spread_anchors(proxy: ProxyMesh, face_uvs: Array, count: int, anchoring: str, reach: float) -> ShellAnchors:
    """Equally many on each of the scaffold's shells, which makes `count` or a few less."""
    faces, random = len(face_uvs), np.random.default_rng(0)
    shells = len(proxy.faces) // faces
    spreads = [
        _evenly(proxy, proxy.faces[faces * (shells // 2) :][:faces], count // shells, random) for _ in range(shells)
    ]
    triangles, barys = (np.concatenate(column) for column in zip(*spreads))
    uvs, levels = mesh.interpolate(face_uvs[triangles], barys), np.repeat(np.arange(shells), count // shells)

    def on_shells(levels: Array) -> Array:
        return proxy.at(proxy.template, (triangles + faces * levels).astype(np.int32), barys)

    offsets, depths = np.zeros((len(uvs), 3)), np.zeros(len(uvs))
    if anchoring == "tets":
        depths = random.uniform(size=len(uvs)) * (levels < shells - 1)
        offsets = depths[:, None] * (on_shells(np.minimum(levels + 1, shells - 1)) - on_shells(levels))
    if anchoring == "box":  # each point of the box follows the nearest point of the body
        places, surface = random.uniform(size=(len(uvs), 3)), on_shells(levels)
        points = surface.min(axis=0) - reach + places * (np.ptp(surface, axis=0) + 2 * reach)
        nearest = KDTree(surface).query(points)[1]
        triangles, barys, offsets = triangles[nearest], barys[nearest], points - surface[nearest]
        uvs, depths = places[:, :2], places[:, 2]
    floats = (np.ascontiguousarray(column, np.float32) for column in (barys, uvs, offsets, depths))
    return ShellAnchors((triangles + faces * levels).astype(np.int32), *floats)


def _smooth_normals(proxy: ProxyMesh) -> Array:
    """Smoothed, so that shells do not fold over in creases."""
    (a, b), normals = proxy.edges.T, proxy.normals
    links = sparse.coo_array((np.ones(len(a)), (a, b)), shape=(len(normals),) * 2).tocsr()
    for _ in range(8):
        normals = normalized(normals + links @ normals + links.T @ normals)
    return normals


def _room_inside(vertices: Array, normals: Array, wanted: float) -> Array:
    """How far each vertex can sink without nearing the other side, as it would in a finger."""
    tree, depths = KDTree(vertices), np.full(len(vertices), wanted)
    for _ in range(4):
        depths[tree.query(vertices - depths[:, None] * normals)[0] < 0.7 * depths] /= 2
    return depths


def _evenly(proxy: ProxyMesh, faces: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Triangles and barycentric weights. Too many are drawn by area, and the most crowded ones are thinned out."""
    areas = np.linalg.norm(mesh.face_normals(proxy.template, faces), axis=1).astype(float)
    triangles = np.sort(random.choice(len(faces), 4 * count, p=areas / areas.sum()))
    barys = random.dirichlet(np.ones(3), len(triangles))[:, 1:].astype(np.float32)
    points, kept = mesh.interpolate(proxy.template[faces[triangles]], barys), np.arange(len(triangles))
    while len(kept) > count:
        distances, neighbors = (found[:, 1] for found in KDTree(points[kept]).query(points[kept], k=2))
        distances[neighbors < np.arange(len(kept))] = np.inf  # one of each pair stays
        kept = np.delete(kept, np.argsort(distances)[: min(len(kept) // 10 + 1, len(kept) - count)])
    return triangles[kept], barys[kept]
