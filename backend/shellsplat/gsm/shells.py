"""Raises shells from a body and spreads anchors over them, for a new GSM model."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shellsplat.body import mesh
from shellsplat.body.linear_model import LinearBodyModel, t_posed_body
from shellsplat.body.proxy import ProxyMesh
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, normalized
from shellsplat.gsm.anchoring import Anchoring, ShellAnchors

_DEPTH = 0.25  # of the innermost shell, as a share of the outermost one's height
_SMOOTHING_ROUNDS = 8
_DEPTH_HALVINGS = 4
_CLEARANCE = 0.7  # of its depth, that a sunken vertex must keep from all of the skin
_OVERSAMPLING = 4
_THINNED_SHARE = 0.1  # of the points, in each round


def with_shells(body: LinearBodyModel, count: int, reach: float) -> LinearBodyModel:
    """Half of the shells lie outside the skin, the first of them `reach` metres out. The rest lie on and under it."""
    skin = body.default.proxy
    outer_count = count // 2
    normals = _smooth_normals(skin)
    depths = _room_inside(skin.template, normals, _DEPTH * reach)[:, None]
    heights = [reach * (1 - shell / outer_count) for shell in range(outer_count)]
    heights += [-depths * share for share in np.linspace(0, 1, count - outer_count)]
    vertices = np.vstack([skin.template + height * normals for height in heights], dtype=np.float32)
    faces = np.vstack([skin.faces + shell * len(normals) for shell in range(count)])
    shells = t_posed_body(vertices, faces, SkinWeights.concatenate([skin.skin_weights] * count), body.default.skeleton)
    of_vertices, of_joints = np.split(body.directions, [len(normals)], axis=1)
    return replace(body, default=shells, directions=np.hstack([of_vertices] * count + [of_joints]))


def spread_anchors(proxy: ProxyMesh, face_uvs: Array, count: int, anchoring: Anchoring, reach: float) -> ShellAnchors:
    """Equally many on each of the proxy mesh's shells, which makes `count` or a few less."""
    random = np.random.default_rng(0)
    face_count = len(face_uvs)
    shell_count = len(proxy.faces) // face_count
    skin_faces = np.split(proxy.faces, shell_count)[shell_count // 2]
    spreads = [_evenly(proxy.template, skin_faces, count // shell_count, random) for _ in range(shell_count)]
    on_skin, barys = (np.concatenate(column) for column in zip(*spreads))
    shells = np.repeat(np.arange(shell_count), count // shell_count)
    triangles = (on_skin + face_count * shells).astype(np.int32)
    points = proxy.at(proxy.template, triangles, barys)
    uvs = mesh.interpolate(face_uvs[on_skin], barys).astype(np.float32)
    if anchoring == "tets":
        has_next = shells < shell_count - 1
        depths = random.random(len(uvs), np.float32) * has_next
        offsets = depths[:, None] * (proxy.at(proxy.template, triangles + face_count * has_next, barys) - points)
        return ShellAnchors(anchoring, triangles, barys, offsets, uvs, depths)
    if anchoring == "box":  # each point of the box follows the nearest point of the body
        coordinates = random.random((len(uvs), 3), np.float32)
        in_box = points.min(axis=0) - reach + coordinates * (np.ptp(points, axis=0) + 2 * reach)
        nearest = KDTree(points).query(in_box)[1]
        offsets = in_box - points[nearest]
        return ShellAnchors(
            anchoring, triangles[nearest], barys[nearest], offsets, coordinates[:, :2], coordinates[:, 2]
        )
    return ShellAnchors(anchoring, triangles, barys, np.zeros_like(points), uvs)


def over_skin(anchors: ShellAnchors, shells: ProxyMesh, skin: ProxyMesh) -> ShellAnchors:
    """The same anchors, as offsets from the skin that their shells were raised from."""
    triangles = anchors.triangles % len(skin.faces)
    on_shells = shells.at(shells.template, anchors.triangles, anchors.barys)
    on_skin = skin.at(skin.template, triangles, anchors.barys)
    return replace(anchors, triangles=triangles, offsets=anchors.offsets + on_shells - on_skin)


def _smooth_normals(proxy: ProxyMesh) -> Array:
    """Smoothed, so that shells do not fold over in creases."""
    normals = proxy.normals
    links = sparse.coo_array((np.ones(len(proxy.edges)), tuple(proxy.edges.T)), shape=(len(normals),) * 2).tocsr()
    for _ in range(_SMOOTHING_ROUNDS):
        normals = normalized(normals + links @ normals + links.T @ normals)
    return normals


def _room_inside(vertices: Array, normals: Array, wanted: float) -> Array:
    """How far each vertex can sink without nearing the other side, as it would in a finger."""
    tree = KDTree(vertices)
    depths = np.full(len(vertices), wanted)
    for _ in range(_DEPTH_HALVINGS):
        depths[tree.query(vertices - depths[:, None] * normals)[0] < _CLEARANCE * depths] /= 2
    return depths


def _evenly(vertices: Array, faces: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Triangles and barycentric weights. Too many are drawn by area, and the most crowded ones are thinned out."""
    areas = np.linalg.norm(mesh.face_normals(vertices, faces), axis=1).astype(float)
    triangles = np.sort(random.choice(len(faces), _OVERSAMPLING * count, p=areas / areas.sum()))
    barys = random.dirichlet(np.ones(3), len(triangles))[:, 1:].astype(np.float32)
    points = mesh.interpolate(vertices[faces[triangles]], barys)
    kept = np.arange(len(triangles))
    while len(kept) > count:
        distances, neighbors = (pair[:, 1] for pair in KDTree(points[kept]).query(points[kept], k=2))
        distances[neighbors < np.arange(len(kept))] = np.inf  # one of each pair stays
        surplus = min(int(_THINNED_SHARE * len(kept)) + 1, len(kept) - count)
        kept = np.delete(kept, np.argsort(distances)[:surplus])
    return triangles[kept], barys[kept]
