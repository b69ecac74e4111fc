"""Builds the scaffolds around the base mesh, and makes each follow the body's shape and joints."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull, KDTree

from shellsplat.body import mesh
from shellsplat.body.body import Body, BodyModel
from shellsplat.body.build.anny import BaseMesh
from shellsplat.body.joints import SMPL_H, mirrored
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.body.shape import complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, smoothstep

SKIRT_TOP = 0.05  # metres above the pelvis, where the trunk is convex and the legs have no pull yet

# Each part's square in the shell maps: left, bottom, side.
_UV_SQUARES = {
    Part.SKIN: (0, 0, 0.5),
    Part.CLOTH: (0.5, 0, 0.5),
    Part.HAIR: (0, 0.5, 0.5),
    Part.SKIRT: (0.5, 0.5, 0.35),
    Part.EYES: (0.85, 0.85, 0.15),
}


@dataclass(frozen=True, eq=False)
class _Surface:
    vertices: Array
    faces: Array
    uvs: Array  # [F, 3, 2]
    directions: Array  # [V, K * 3]
    weights: Array  # [V, J]

    def mixed(self, matrix: sparse.csr_array) -> "_Surface":
        """With each vertex a mix of the present ones."""
        return replace(self, **{name: matrix @ getattr(self, name) for name in ("vertices", "directions", "weights")})


def build_body(base: BaseMesh) -> tuple[BodyModel, Array]:
    """The body, and its faces' places in the shell maps."""
    skeleton = Skeleton(SMPL_H, base.parents, _symmetric(base.regressor @ base.mesh.vertices))
    skin = _group(base, "body")
    cloth = _smoothed(_subdivided(_group(base, "helper-tights")), 2)
    beneath = _nearby(skin, cloth.vertices, 0.012)
    cloth = replace(cloth, directions=beneath @ skin.directions, weights=beneath @ skin.weights)
    eyes = _smoothed(_subdivided(_group(base, "helper-l-eye", "helper-r-eye")), 1)
    eyes = replace(eyes, weights=_weights(head=np.ones(len(eyes.vertices))))
    surfaces = [skin, eyes, cloth, _skirt(cloth, skeleton), _hair(skin, skeleton)]

    sizes = [len(surface.vertices) for surface in surfaces]
    vertices = np.vstack([surface.vertices for surface in surfaces], dtype=np.float32)
    faces = np.vstack([surface.faces + first for surface, first in zip(surfaces, np.cumsum([0, *sizes]))])
    skin_weights = SkinWeights.strongest(np.vstack([surface.weights for surface in surfaces]))
    proxy = ProxyMesh(
        vertices, vertices, faces.astype(np.int32), np.repeat(np.array(Part, np.uint8), sizes), skin_weights
    )
    moves = np.vstack([surface.directions for surface in surfaces]).reshape(len(vertices), -1, 3).swapaxes(0, 1)
    directions = np.concatenate([moves, _symmetric(base.regressor @ base.directions)], axis=1, dtype=np.float32)
    body = BodyModel(Body(complete({}), proxy, skeleton), base.direction_names, directions, base.mesh.vertices)
    return body, np.vstack([_into_square(surface.uvs, part) for part, surface in zip(Part, surfaces)], dtype="f")


def _symmetric(joints: Array) -> Array:
    opposite = [SMPL_H.index(mirrored(name)) for name in SMPL_H]
    return (joints + joints[..., opposite, :] * (-1, 1, 1)) / 2


def _into_square(uvs: Array, part: Part) -> Array:
    left, bottom, side = _UV_SQUARES[part]
    if part != Part.SKIN:  # skins are read with these coordinates, so theirs keep their margins
        uvs = (uvs - uvs.min(axis=(0, 1))) / np.ptp(uvs, axis=(0, 1))
    return uvs * side + (left, bottom)


def skin_texture_uvs(face_uvs: Array) -> Array:
    """Coordinates in MakeHuman's skin textures, from the skin's coordinates in the shell maps."""
    return face_uvs / _UV_SQUARES[Part.SKIN][2]


def _group(base: BaseMesh, *names: str) -> _Surface:
    chosen = np.isin(base.mesh.groups, names)
    used, faces = np.unique(base.mesh.faces[chosen], return_inverse=True)
    directions = base.directions[:, used].swapaxes(0, 1).reshape(len(used), -1)
    return _Surface(
        base.mesh.vertices[used], faces.reshape(-1, 3), base.mesh.uvs[chosen], directions, base.weights[used]
    )


def _subdivided(surface: _Surface) -> _Surface:
    count, edges = len(surface.vertices), mesh.edges(surface.faces).astype(np.int64)
    sides = np.sort(np.stack([surface.faces, np.roll(surface.faces, -1, axis=1)], axis=-1), axis=-1)
    middles = count + np.searchsorted(edges @ (count, 1), sides @ (count, 1))
    quarters = [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]]
    faces = np.hstack([surface.faces, middles])[:, quarters].reshape(-1, 3)
    uvs = np.hstack([surface.uvs, (surface.uvs + np.roll(surface.uvs, -1, axis=1)) / 2])[:, quarters].reshape(-1, 3, 2)
    ends = np.vstack([np.repeat(np.arange(count), 2).reshape(-1, 2), edges])
    return replace(surface.mixed(_rows(ends, np.ones(ends.shape), count)), faces=faces, uvs=uvs)


def _rows(indices: Array, weights: Array, count: int) -> sparse.csr_array:
    """The matrix whose rows take weighted means of `indices`."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    starts = np.arange(len(indices) + 1) * indices.shape[1]
    return sparse.csr_array((shares.ravel(), indices.ravel(), starts), shape=(len(indices), count))


def _smoothed(surface: _Surface, rounds: int) -> _Surface:
    count, (a, b) = len(surface.vertices), mesh.edges(surface.faces).T
    links = sparse.coo_array((np.ones(len(a)), (a, b)), shape=(count, count))
    links = links + links.T + 3 * sparse.eye_array(count)
    for _ in range(rounds):
        surface = surface.mixed(sparse.diags_array(1 / links.sum(axis=1)) @ links)
    return surface


def _nearby(source: _Surface, points: Array, width: float | Array) -> sparse.csr_array:
    """Averages the vertices of `source` that are within about `width` of being the nearest to each point."""
    distances, indices = KDTree(source.vertices).query(points, k=400)
    areas = np.linalg.norm(mesh.face_normals(source.vertices, source.faces), axis=1)
    mass = np.bincount(source.faces.ravel(), np.repeat(areas, 3))
    falloff = np.exp((distances[:, :1] ** 2 - distances**2) / (2 * np.reshape(width, (-1, 1)) ** 2))
    return _rows(indices, falloff * mass[indices], len(source.vertices))


def _weights(**joints: Array) -> Array:
    zero = np.zeros_like(next(iter(joints.values())))
    return np.stack([joints.get(name, zero) for name in SMPL_H], axis=1)


def _drape(points: Array, origins: Array, slopes: Array, around: int) -> _Surface:
    """Cloth dropped over `points`: a ring per origin, where rays rising at `slopes` leave the hull of all above."""
    angles = np.arange(around) * 2 * np.pi / around
    rings = []
    for origin, slope in zip(origins, slopes):
        above = points[points[:, 2] > origin[2] - 0.015]
        above = above[ConvexHull(above).vertices]
        planes = ConvexHull(np.vstack([above, above - (0, 0, 1)])).equations
        rays = np.stack([-np.sin(angles), np.cos(angles), np.full(around, np.tan(slope))], axis=1)
        reach = -(planes[:, :3] @ origin + planes[:, 3]) / np.maximum(rays @ planes[:, :3].T, 1e-9)
        rings.append(origin + rays * reach.min(axis=1)[:, None])
    row, column = np.mgrid[: len(origins) - 1, :around].reshape(2, -1, 1)
    row, column = (
        (row + np.array([0, 1, 1, 0, 1, 0])).reshape(-1, 3),
        (column + np.array([0, 0, 1, 0, 1, 1])).reshape(-1, 3),
    )
    vertices = np.vstack(rings)
    faces, uvs = row * around + column % around, np.stack([column, -row], axis=-1).astype(float)
    return _Surface(vertices, faces, uvs, vertices, vertices)


def _skirt(cloth: _Surface, skeleton: Skeleton) -> _Surface:
    pelvis, knee = skeleton.joint("pelvis"), skeleton.joint("left_knee")
    top = pelvis[2] + SKIRT_TOP
    x, _, z = cloth.vertices.T
    legs = cloth.vertices[(z < top + 0.04) & (z > knee[2] - 0.1) & (np.abs(x) < 0.3)]
    origins = np.array([(0, pelvis[1], level) for level in np.arange(top + 0.03, 0, -0.018)])
    skirt = _smoothed(_drape(legs, origins, np.zeros(len(origins)), 64), 2)

    x, _, z = skirt.vertices.T
    hanging = smoothstep(top - 0.01, top - 0.14, z)
    # Shares change slowly from one leg to the other, or every stride would tear the cloth between them.
    left, thigh = smoothstep(-1, 1, x / (0.1 + 0.12 * (top - z))), smoothstep(top, top - 0.3, z)
    shin = 0.6 * smoothstep(knee[2] + 0.05, knee[2] - 0.25, z)
    own = _weights(
        pelvis=1 - thigh,
        left_hip=thigh * left * (1 - shin), right_hip=thigh * (1 - left) * (1 - shin),
        left_knee=left * shin, right_knee=(1 - left) * shin,
    )  # fmt: skip
    near = _nearby(cloth, skirt.vertices, 0.008 + 0.05 * hanging)
    weights = own * hanging[:, None] + near @ cloth.weights * (1 - hanging[:, None])
    return _evened(replace(skirt, directions=near @ cloth.directions, weights=weights), hanging, 40)


def _hair(skin: _Surface, skeleton: Skeleton) -> _Surface:
    head, neck = skeleton.joint("head"), skeleton.joint("neck")
    x, y, z = skin.vertices.T
    center = np.array([0, head[1] - 0.015, z.max() - 0.095])
    jutting = (z > neck[2]) & (z < center[2]) & ((np.abs(x) > 0.072) | (y < center[1] - 0.095))  # ears and nose
    bust = skin.vertices[(np.abs(x) < 0.13) & (z > neck[2] - 0.3) & ~jutting]
    slopes = np.radians(np.arange(89.5, 0, -6))
    below = center - np.arange(0.004, 0.85, 0.012)[:, None] * (0, 0, 1)
    origins = np.vstack([np.tile(center, (len(slopes), 1)), below])
    hair = _drape(bust, origins, np.append(slopes, np.zeros(len(below))), 56)
    hair = _evened(hair, smoothstep(center[2] + 0.06, center[2] - 0.08, hair.vertices[:, 2]), 12, "vertices")

    z = hair.vertices[:, 2]
    hanging = smoothstep(center[2] - 0.02, neck[2] - 0.05, z)
    with_head = smoothstep(neck[2] - 0.12, head[2] - 0.04, z)
    low = smoothstep(neck[2] - 0.2, neck[2] - 0.45, z)
    weights = _weights(head=with_head, spine3=(1 - with_head) * (1 - low), spine2=low)
    directions = _nearby(skin, hair.vertices, 0.012 + 0.03 * hanging) @ skin.directions
    return _evened(replace(hair, directions=directions, weights=weights), hanging, 20)


def _evened(surface: _Surface, amount: Array, rounds: int, field: str = "directions") -> _Surface:
    """With one field smoothed, by `amount` at each vertex."""
    own, smooth = getattr(surface, field), getattr(_smoothed(surface, rounds), field)
    return replace(surface, **{field: own + amount[:, None] * (smooth - own)})
