"""Dense samples of what can be seen of a textured mesh."""

from dataclasses import dataclass

import numpy as np

from shellsplat.body import mesh as geometry
from shellsplat.core.arrays import Array, Table, dot, normalized
from shellsplat.formats.makehuman import Mesh
from shellsplat.importing.sampling import scatter

_MOST_SAMPLES = 2_500_000


@dataclass(frozen=True, eq=False)
class Samples(Table):
    points: Array  # [N, 3]
    normals: Array  # [N, 3]
    uvs: Array  # [N, 2]
    areas: Array  # [N] square metres that each stands for
    rgba: Array  # [N, 4]


def sample(mesh: Mesh, texture: Array, wanted_areas: Array, metric: Array) -> Samples:
    """One sample for each `wanted_areas` [F] of a face, where lengths and areas are scaled by `metric`."""
    areas = np.linalg.norm(geometry.face_normals(mesh.vertices * metric, mesh.faces), axis=1)
    each = wanted_areas * max(1, (areas / wanted_areas).sum() / _MOST_SAMPLES)
    corners = mesh.vertices.astype(np.float32)[mesh.faces]
    triangles, barys = scatter(corners * metric, areas / each)

    flat = normalized(geometry.face_normals(mesh.vertices, mesh.faces)).astype(np.float32)[:, None]
    smooth = geometry.vertex_normals(mesh.vertices, mesh.faces)[mesh.faces]
    normals = np.where(dot(smooth, flat)[..., None] > 0.6, smooth, flat)  # creases and two-sided cards stay flat
    found = geometry.interpolate(np.dstack([corners, normals, mesh.uvs.astype(np.float32)])[triangles], barys)
    uvs = found[:, 6:]
    return Samples(found[:, :3], normalized(found[:, 3:6]), uvs, each[triangles].astype("f"), look_up(texture, uvs))


def look_up(texture: Array, uvs: Array) -> Array:
    """Bilinear RGBA, weighted by alpha so that a cut-out's background does not bleed into it."""
    height, width = texture.shape[:2]
    weighted = np.dstack([texture[..., :3] * texture[..., 3:], texture[..., 3]]).reshape(-1, 4)
    x, y = uvs[:, 0] * width - 0.5, (1 - uvs[:, 1]) * height - 0.5
    column, row = np.floor(x).astype(np.int32), np.floor(y).astype(np.int32)
    found = np.zeros((len(uvs), 4), np.float32)
    for a, b in np.ndindex(2, 2):
        share = ((1 - np.abs(column + a - x)) * (1 - np.abs(row + b - y))).astype(np.float32)
        found += share[:, None] * weighted.take((row + b) % height * width + (column + a) % width, axis=0)
    found[:, :3] /= np.maximum(found[:, 3:], 1e-6)
    return found
