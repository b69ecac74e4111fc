"""Dense samples of a textured mesh."""

from dataclasses import dataclass

import numpy as np

from shellsplat.body import mesh as geometry
from shellsplat.body.build.scattering import face_areas, scatter
from shellsplat.core.arrays import Array, Table, dot, normalized
from shellsplat.formats.makehuman import Mesh

_MOST_SAMPLES = 2_500_000
_CREASE = 0.6  # the cosine between a corner's normal and its face's, below which the corner is shaded flat


@dataclass(frozen=True, eq=False)
class Samples(Table):
    points: Array  # [N, 3]
    normals: Array  # [N, 3]
    uvs: Array  # [N, 2]
    areas: Array  # [N] square metres that each stands for
    rgba: Array  # [N, 4]


def sample(mesh: Mesh, texture: Array, wanted_areas: Array, metric: Array) -> Samples:
    """One sample for each `wanted_areas` [F] of a face, where lengths and areas are scaled by `metric`."""
    areas = face_areas(mesh.vertices * metric, mesh.faces)
    sample_areas = wanted_areas * max(1, (areas / wanted_areas).sum() / _MOST_SAMPLES)
    corners = mesh.vertices.astype(np.float32)[mesh.faces]
    triangles, barys = scatter(corners * metric, areas / sample_areas)

    flat = normalized(geometry.face_normals(mesh.vertices, mesh.faces)).astype(np.float32)[:, None]
    smooth = geometry.vertex_normals(mesh.vertices, mesh.faces)[mesh.faces]
    corner_normals = np.where(dot(smooth, flat)[..., None] > _CREASE, smooth, flat)
    at_corners = (corners, corner_normals, mesh.uvs.astype(np.float32))
    points, normals, uvs = (geometry.interpolate(values[triangles], barys) for values in at_corners)
    return Samples(points, normalized(normals), uvs, sample_areas[triangles].astype(np.float32), look_up(texture, uvs))


def look_up(texture: Array, uvs: Array) -> Array:
    """Bilinear RGBA, weighted by alpha so that a cut-out's background does not bleed into it."""
    height, width = texture.shape[:2]
    premultiplied = np.dstack([texture[..., :3] * texture[..., 3:], texture[..., 3]]).reshape(-1, 4)
    x = uvs[:, 0] * width - 0.5
    y = (1 - uvs[:, 1]) * height - 0.5
    column = np.floor(x).astype(np.int32)
    row = np.floor(y).astype(np.int32)
    rgba = np.zeros((len(uvs), 4), np.float32)
    for right, down in np.ndindex(2, 2):
        share = ((1 - np.abs(column + right - x)) * (1 - np.abs(row + down - y))).astype(np.float32)
        rgba += share[:, None] * premultiplied.take((row + down) % height * width + (column + right) % width, axis=0)
    rgba[:, :3] /= np.maximum(rgba[:, 3:], 1e-6)
    return rgba
