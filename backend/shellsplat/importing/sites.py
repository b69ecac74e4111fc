"""Spreads the anchors' sites over the proxy mesh, densest where people look."""

import numpy as np

from shellsplat.body import mesh
from shellsplat.body.body import Body
from shellsplat.body.build.scattering import CELL_AREA, even_points, face_areas
from shellsplat.body.joints import Role
from shellsplat.body.landmarks import CROTCH, HIPS_HALF_WIDTH
from shellsplat.body.proxy import Part
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.importing.occlusion import bake_occlusion
from shellsplat.wardrobe.anchors import Anchors

_MILLIMETRE = 1e-3
_RANK_HEIGHTS = np.array([-40, -22, -10, -3, 0, 4, 9, 15, 23, 34, 48, 66, 90, 120], np.float32) / 1000
_STRAND_SQUASH = 0.42
_VISIBILITY_PIXEL = 0.0015  # metres
_LEAST_EXPOSURE = 0.01  # share of the sky

# Spacings in millimetres, as curves through (metres, spacing). Heights are on the default body.
_SKIN_BY_HEIGHT = ((0.9, 5.5), (1.176, 4.8), (1.426, 3.0))
_SKIN_FROM_FACE = ((0.06, 1.3), (0.11, 2.1), (0.2, 5.5))
_SKIN_FROM_EYE = ((0.018, 0.7), (0.04, 1.2), (0.1, 5.5))
_EYES_BY_DEPTH = ((-0.011, 0.5), (0, 1.1))  # from their centres
_CLOTH_BY_HEIGHT = ((0.1, 4.2), (0.2, 5.2), (0.95, 5.0), (1.176, 4.3), (1.346, 3.2))
_SKIRT_BY_HEIGHT = ((0.3, 5.8), (0.95, 5.0))
_HAIR_BY_HEIGHT = ((1.126, 3.0), (1.426, 2.3), (1.565, 1.7), (1.665, 2.2))
_HAIR_FACTOR_BY_DEPTH = (0.06, 0.16, 0.2)  # from and to this far behind the eyes, it grows by this share
_HAND_SPACING = 2.7
_SLEEVE_SPACING = 4.7
_SLEEVE_START = 0.2  # metres from the middle
_PUPIL = np.array([0, -0.012, 0])  # from the eye's centre
_FACE_CENTER = np.array([0, -0.02, -0.03])  # from between the eyes
_FACE_METRIC = (1, 1, 0.85)  # the face is taller than it is wide


def metric(part: Part) -> Array:
    """Scales space so that a part's cells are round. Hair's are tall and narrow, like the strands they hold."""
    return np.array([1, 1, _STRAND_SQUASH if part == Part.HAIR else 1], np.float32)


def spread_sites(body: Body, face_uvs: Array) -> Anchors:
    """Every site gets a round cell of the size that is wanted there."""
    proxy = body.proxy
    spacings = _spacings(body)
    spreads = []
    for part in (Part(each.name) for each in proxy.parts):
        faces = np.flatnonzero(proxy.faces_in(part)).astype(np.int32)
        if part == Part.SKIN:
            faces = faces[outer_faces(proxy.vertices, proxy.faces[faces])]
        vertices = proxy.vertices * metric(part)
        corners = proxy.faces[faces]
        counts = face_areas(vertices, corners) / (CELL_AREA * spacings[corners].mean(axis=1) ** 2)
        chosen, barys = even_points(vertices[corners], counts)
        spreads.append((faces[chosen], barys))
    triangles, barys = (np.concatenate(column) for column in zip(*spreads))
    return Anchors(_RANK_HEIGHTS, triangles, barys, proxy.at(spacings, triangles, barys), face_uvs)


def outer_faces(vertices: Array, faces: Array) -> Array:
    """Which faces of the skin are not deep inside the mouth or the eye sockets."""
    normals = mesh.vertex_normals(vertices, faces)
    seen = bake_occlusion(vertices, normals, vertices[faces], _VISIBILITY_PIXEL).exposure[:, 0] > _LEAST_EXPOSURE
    for _ in range(2):  # rings of faces to spare
        seen[faces[seen[faces].any(axis=1)]] = True
    return np.asarray(seen[faces].all(axis=1))


def _spacings(body: Body) -> Array:
    """[V] the distance between sites that is wanted at each vertex, in metres."""
    proxy = body.proxy
    points = np.column_stack([np.abs(proxy.vertices[:, 0]), proxy.vertices[:, 1:]])
    x, y, z = points.T
    eye = points[proxy.vertices_in(Part.EYES)].mean(axis=0)
    from_eye = np.linalg.norm(points - eye - _PUPIL, axis=1)
    from_face = np.linalg.norm((points - eye * (0, 1, 1) - _FACE_CENTER) * _FACE_METRIC, axis=1)
    curves = (_curve(_SKIN_BY_HEIGHT, z), _curve(_SKIN_FROM_FACE, from_face), _curve(_SKIN_FROM_EYE, from_eye))
    skin = np.min(curves, axis=0)
    hand = proxy.skin_weights.share(body.skeleton.with_roles(Role.WRIST, Role.FINGER))
    cloth = _curve(_CLOTH_BY_HEIGHT, z)
    sleeve = smoothstep(_SLEEVE_START, HIPS_HALF_WIDTH, x) * (z > CROTCH)
    near, far, growth = _HAIR_FACTOR_BY_DEPTH
    by_part = {
        Part.SKIN: skin + hand * (_HAND_SPACING - skin),
        Part.EYES: _curve(_EYES_BY_DEPTH, y - eye[1]),
        Part.CLOTH: cloth + sleeve * (_SLEEVE_SPACING - cloth),
        Part.SKIRT: _curve(_SKIRT_BY_HEIGHT, z),
        Part.HAIR: _curve(_HAIR_BY_HEIGHT, z) * (1 + growth * smoothstep(near, far, y - eye[1])),
    }
    return _MILLIMETRE * np.select([proxy.vertices_in(part) for part in by_part], list(by_part.values()))


def _curve(knots: tuple[tuple[float, float], ...], at: Array) -> Array:
    positions, values = zip(*knots)
    return np.interp(at, positions, values)
