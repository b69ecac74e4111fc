"""How much of the sky each point of a surface sees, from a depth map per direction."""

import math
from typing import NamedTuple

import numpy as np

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import HALF, ONE, Vector, dot, row3

_DIRECTIONS = 96
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_AMBIENT = 0.3
_SOFTBOXES = np.array([[0, -1.05, 1.05], [0, 0.95, 0.95]])  # high in front and behind, to model form from any side
_REACH = np.float32(0.25)  # shadows fade over this distance, since far parts of the body do not stay put
_DAYLIGHT = 0.76
_GAMMA = 1.8
_MARGIN = 4  # pixels around a depth map
_SOLID = 0.5  # the least alpha that blocks light


class Occlusion(NamedTuple):
    """Each is [N, 2]: on the normal's side, and on the other."""

    exposure: Array  # the share of the sky that is seen
    irradiance: Array


def bake_occlusion(
    points: Array, normals: Array, blockers: Array, pixel: float, uvs: Array | None = None, alpha: Array | None = None
) -> Occlusion:
    """`blockers` [F, 3, 3] are triangles. The first of them may have `uvs` into an `alpha` texture that cuts them out.

    `pixel` is the depth maps' resolution in metres.
    """
    points, normals, blockers = (np.ascontiguousarray(array, np.float32) for array in (points, normals, blockers))
    uvs = np.zeros((0, 3, 2), np.float32) if uvs is None else uvs.astype(np.float32)
    solid = np.ones((1, 1), bool) if alpha is None else alpha > _SOLID
    box = np.array(np.meshgrid(*zip(points.min(axis=0), points.max(axis=0)))).reshape(3, -1).T
    totals = np.zeros((len(points), 2, 3), np.float32)
    for ray in fibonacci_sphere(_DIRECTIONS):
        right = normalized(np.cross(ray, (0, 0, 1)))
        basis = np.array([right, np.cross(ray, right), ray]) / pixel
        spans = box @ basis.T
        view = np.column_stack([basis, _MARGIN - spans.min(axis=0)]).astype(np.float32)
        width, height, _ = (np.ptp(spans, axis=0) + 2 * _MARGIN + 1).astype(int)
        tops = np.full((height, width), -np.inf, np.float32)
        in_parallel(_rasterize, len(tops), blockers, uvs, solid, view, tops)
        radiance = np.float32(_AMBIENT + ((_SOFTBOXES @ ray).clip(0) ** 2).sum())
        in_parallel(_gather, len(points), points, normals, view, np.float32(pixel), radiance, tops, totals)
    cosines = np.maximum(totals[..., 2], 1e-6)
    return Occlusion(totals[..., 0] / cosines, totals[..., 1] / cosines)


def shading(irradiance: Array, bounce: Array | float) -> Array:
    """What multiplies an albedo. `bounce` is the share of light that reaches even the deepest crease."""
    return (bounce + (1 - bounce) * _DAYLIGHT * irradiance) ** (1 / _GAMMA)


def fibonacci_sphere(count: int) -> Array:
    ramp = np.arange(count) + 0.5
    z = 1 - 2 * ramp / count
    radii = np.sqrt(1 - z * z)
    return np.stack([radii * np.cos(ramp * _GOLDEN_ANGLE), radii * np.sin(ramp * _GOLDEN_ANGLE), z], axis=1)


@inline
def _project(view: Array, point: Vector) -> Vector:
    return (
        dot(row3(view, 0), point) + view[0, 3],
        dot(row3(view, 1), point) + view[1, 3],
        dot(row3(view, 2), point) + view[2, 3],
    )


@kernel
def _rasterize(
    start: int,
    stop: int,
    blockers: Array,  # [F, 3, 3]
    uvs: Array,  # [at most F, 3, 2]
    solid: Array,  # [texture height, texture width] bool
    view: Array,  # [3, 4] from metres to pixels
    tops: Array,  # [height, width] out: the nearest blocker's height towards the sky, in pixels
) -> None:
    for f in range(len(blockers)):
        ax, ay, az = _project(view, (blockers[f, 0, 0], blockers[f, 0, 1], blockers[f, 0, 2]))
        bx, by, bz = _project(view, (blockers[f, 1, 0], blockers[f, 1, 1], blockers[f, 1, 2]))
        cx, cy, cz = _project(view, (blockers[f, 2, 0], blockers[f, 2, 1], blockers[f, 2, 2]))
        inverse = ONE / ((bx - ax) * (cy - ay) - (cx - ax) * (by - ay))
        for y in range(max(math.ceil(min(ay, by, cy)), start), min(int(max(ay, by, cy) + 1), stop)):
            for x in range(max(math.ceil(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx) + 1), tops.shape[1])):
                dx = np.float32(x) - ax
                dy = np.float32(y) - ay
                b = (dx * (cy - ay) - (cx - ax) * dy) * inverse
                c = ((bx - ax) * dy - dx * (by - ay)) * inverse
                a = ONE - b - c
                z = a * az + b * bz + c * cz
                if not (a >= 0 and b >= 0 and c >= 0 and z > tops[y, x]):
                    continue
                if f < len(uvs):
                    u = dot((a, b, c), row3(uvs[f].T, 0))
                    v = dot((a, b, c), row3(uvs[f].T, 1))
                    if not solid[math.floor(-v * len(solid)) % len(solid), math.floor(u * len(solid.T)) % len(solid.T)]:
                        continue
                tops[y, x] = z


@kernel
def _gather(
    start: int,
    stop: int,
    points: Array,  # [N, 3]
    normals: Array,  # [N, 3]
    view: Array,  # [3, 4]
    pixel: float,
    radiance: float,  # of the sky in this direction
    tops: Array,  # [height, width]
    totals: Array,  # [N, 2, 3] added to: for each side, the exposure, the irradiance and the cosine
) -> None:
    for i in range(start, stop):
        x, y, z = _project(view, row3(points, i))
        normal = row3(normals, i)
        cosine = pixel * dot(row3(view, 2), normal)
        side = 0 if cosine > 0 else 1
        # A pixel's step off the surface keeps it from shadowing itself.
        away = pixel if cosine > 0 else -pixel
        x += away * dot(row3(view, 0), normal)
        y += away * dot(row3(view, 1), normal)
        cosine = abs(cosine)
        blocked = (tops[int(y + HALF), int(x + HALF)] - z - cosine - HALF) * pixel
        totals[i, side, 0] += cosine if blocked <= 0 else np.float32(0)
        totals[i, side, 1] += cosine * radiance * (ONE if blocked <= 0 else HALF * min(blocked / _REACH, ONE))
        totals[i, side, 2] += cosine
