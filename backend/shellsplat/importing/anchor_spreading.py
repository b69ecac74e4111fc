"""Spreads anchor columns over the scaffolds, densest where people look."""

import numpy as np
from scipy.spatial import KDTree

from shellsplat.wardrobe.anchors import Anchors
from shellsplat.body import mesh
from shellsplat.body.body import Body
from shellsplat.body.joints import HANDS
from shellsplat.body.proxy import Part
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.importing.occlusion import bake_occlusion
from shellsplat.importing.sampling import curve_order, scatter

SHELL_HEIGHTS = np.array([-40, -22, -10, -3, 0, 4, 9, 15, 23, 34, 48, 66, 90, 120], np.float32) / 1000
CELL_AREA = 0.75**0.5  # of a column, in squares of its spacing
_SAMPLES_PER_COLUMN = 14
_RELAXATIONS = 14


def metric(part: Part) -> Array:
    """Scales space so that a part's cells are round. Hair's are tall and narrow, like the strands they hold."""
    return np.array([1, 1, 0.42 if part == Part.HAIR else 1], np.float32)


def _spacings(figure: Body) -> Array:
    """The distance between columns wanted at each vertex, in metres."""
    proxy, skeleton = figure.proxy, figure.skeleton
    points, parts = proxy.vertices, proxy.parts
    _, y, z = points.T
    eye = np.abs(points[parts == Part.EYES]).mean(axis=0) * (1, -1, 1)
    neck = skeleton.joint("neck")[2]
    from_eye = np.linalg.norm(np.abs(points) * (1, -1, 1) - eye + (0, 0.012, 0), axis=1)
    from_face = np.linalg.norm((points - eye * (0, 1, 1) + (0, 0.02, 0.03)) * (1, 1, 0.85), axis=1)
    wrists = [joint for joint, name in enumerate(skeleton.names) if name in HANDS or name.endswith("wrist")]
    hand = proxy.skin_weights.share(wrists)

    skin = np.interp(z, (0.9, neck - 0.25, neck), (5.5, 4.8, 3.0))
    skin = np.minimum(skin, np.interp(from_face, (0.06, 0.11, 0.2), (1.3, 2.1, 5.5)))
    skin = np.minimum(skin, np.interp(from_eye, (0.018, 0.04, 0.1), (0.7, 1.2, 5.5)))
    skin += hand * (2.7 - skin)
    cloth = np.interp(z, (0.1, 0.2, 0.95, neck - 0.25, neck - 0.08), (4.2, 5.2, 5.0, 4.3, 3.2))
    cloth += smoothstep(0.2, 0.3, np.abs(points[:, 0])) * (z > 0.8) * (4.7 - cloth)
    hair = np.interp(z, (neck - 0.3, neck, eye[2], eye[2] + 0.1), (3.0, 2.3, 1.7, 2.2))
    hair *= 1 + 0.2 * smoothstep(eye[1] + 0.06, eye[1] + 0.16, y)
    eyes = np.interp(y, (eye[1] - 0.011, eye[1]), (0.5, 1.1))
    return np.choose(parts, (skin, eyes, cloth, np.interp(z, (0.3, 0.95), (5.8, 5.0)), hair)) / 1000


def spread_columns(figure: Body, face_uvs: Array) -> Anchors:
    """A centroidal Voronoi tessellation of each part, so that every column has a round cell of the wanted size."""
    proxy, spacings = figure.proxy, _spacings(figure)
    chosen_triangles, chosen_barys = [], []
    for part in Part:
        faces = np.flatnonzero(proxy.parts[proxy.faces[:, 0]] == part).astype(np.int32)
        if part == Part.SKIN:
            faces = faces[outer_faces(proxy.vertices, proxy.faces[faces])]
        vertices, corners = proxy.vertices * metric(part), proxy.faces[faces]
        areas = np.linalg.norm(mesh.face_normals(vertices, corners), axis=1)
        counts = _SAMPLES_PER_COLUMN * areas / (CELL_AREA * spacings[corners].mean(axis=1) ** 2)
        local, barys = scatter(vertices[corners], counts)
        points = proxy.at(vertices, faces[local], barys)
        sites = points[curve_order(points)[::_SAMPLES_PER_COLUMN]]
        for _ in range(_RELAXATIONS):
            owners = KDTree(sites).query(points, workers=-1)[1]
            owned = np.bincount(owners, minlength=len(sites))
            means = np.stack([np.bincount(owners, axis, len(sites)) for axis in points.T], axis=1)[owned > 0]
            sites = sites[owned > 0] + 1.5 * (means / owned[owned > 0, None] - sites[owned > 0])
        sites = sites[curve_order(sites)]
        triangles = faces[local[KDTree(points).query(sites, workers=-1)[1]]]
        chosen_triangles.append(triangles)
        chosen_barys.append(_barys(vertices[proxy.faces[triangles]], sites))
    triangles, barys = np.concatenate(chosen_triangles), np.concatenate(chosen_barys)
    return Anchors(SHELL_HEIGHTS, triangles, barys, proxy.at(spacings, triangles, barys), face_uvs)


def outer_faces(vertices: Array, faces: Array) -> Array:
    """Which faces of the skin are not deep inside the mouth or the eye sockets."""
    normals = mesh.vertex_normals(vertices, faces)
    seen = bake_occlusion(vertices, normals, vertices[faces], pixel=0.0015)[:, 0, 0] > 0.01
    for _ in range(2):
        seen[faces[seen[faces].any(axis=1)]] = True
    return np.asarray(seen[faces].all(axis=1))


def _barys(corners: Array, points: Array) -> Array:
    """The weights of the second and third corner for points in or beside their triangles."""
    sides = (corners[:, 1:] - corners[:, :1]).astype(float)
    solved = np.linalg.solve(sides @ sides.mT, sides @ (points - corners[:, 0])[..., None])[..., 0].clip(0)
    return (solved / np.maximum(solved.sum(axis=1, keepdims=True), 1)).astype(np.float32)
