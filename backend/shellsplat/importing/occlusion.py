"""How much of the sky each point of a surface sees, from a depth map per direction."""

import math

import numpy as np

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.kernels import in_parallel, inline, kernel
from shellsplat.core.vectors import HALF, ONE, dot, row3

_DIRECTIONS = 96
_SOFTBOXES = np.array([[0, -1.05, 1.05], [0, 0.95, 0.95]])  # high in front and behind, to model form from any side
_REACH = np.float32(0.25)  # shadows fade over this distance, since far parts of the body do not stay put


def bake_occlusion(
    points: Array, normals: Array, blockers: Array, pixel: float, uvs: Array | None = None, alpha: Array | None = None
) -> Array:
    """[N, side, 2]: the share of the sky seen and the light received, on the normal's side and the other.

    `blockers` [F, 3, 3] are triangles. The first of them may have `uvs` into an `alpha` texture that cuts them out.
    """
    ramp = np.arange(_DIRECTIONS) + 0.5
    z, angle = 1 - 2 * ramp / _DIRECTIONS, ramp * np.pi * (3 - 5**0.5)
    rays = np.stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z], axis=1)
    points, normals, blockers = (np.ascontiguousarray(array, np.float32) for array in (points, normals, blockers))
    uvs = np.zeros((0, 3, 2), np.float32) if uvs is None else uvs.astype(np.float32)
    solid = np.ones((1, 1), bool) if alpha is None else alpha > 0.5
    box = np.array(np.meshgrid(*zip(points.min(axis=0), points.max(axis=0)))).reshape(3, -1).T
    totals = np.zeros((len(points), 2, 3), np.float32)
    for ray in rays:
        right = normalized(np.cross(ray, (0, 0, 1)))
        basis = np.array([right, np.cross(ray, right), ray]) / pixel
        spans = box @ basis.T
        view = np.column_stack([basis, 4 - spans.min(axis=0)]).astype(np.float32)
        tops = np.full((np.ptp(spans, axis=0)[1::-1] + 9).astype(int), -np.inf, np.float32)
        in_parallel(_rasterize, len(tops), blockers, uvs, solid, view, tops)
        sky = np.float32(0.3 + ((_SOFTBOXES @ ray).clip(0) ** 2).sum())
        in_parallel(_gather, len(points), points, normals, view, np.float32(pixel), sky, tops, totals)
    return totals[..., :2] / np.maximum(totals[..., 2:], 1e-6)


@inline
def _project(view: Array, point: tuple[float, float, float]) -> tuple[float, float, float]:
    return (
        dot(row3(view, 0), point) + view[0, 3],
        dot(row3(view, 1), point) + view[1, 3],
        dot(row3(view, 2), point) + view[2, 3],
    )


@kernel
def _rasterize(start: int, stop: int, blockers: Array, uvs: Array, solid: Array, view: Array, tops: Array) -> None:
    for f in range(len(blockers)):
        ax, ay, az = _project(view, (blockers[f, 0, 0], blockers[f, 0, 1], blockers[f, 0, 2]))
        bx, by, bz = _project(view, (blockers[f, 1, 0], blockers[f, 1, 1], blockers[f, 1, 2]))
        cx, cy, cz = _project(view, (blockers[f, 2, 0], blockers[f, 2, 1], blockers[f, 2, 2]))
        inverse = ONE / ((bx - ax) * (cy - ay) - (cx - ax) * (by - ay))
        for y in range(max(math.ceil(min(ay, by, cy)), start), min(int(max(ay, by, cy) + 1), stop)):
            for x in range(max(math.ceil(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx) + 1), tops.shape[1])):
                dx, dy = np.float32(x) - ax, np.float32(y) - ay
                b, c = (dx * (cy - ay) - (cx - ax) * dy) * inverse, ((bx - ax) * dy - dx * (by - ay)) * inverse
                a = ONE - b - c
                z = a * az + b * bz + c * cz
                if not (a >= 0 and b >= 0 and c >= 0 and z > tops[y, x]):
                    continue
                if f < len(uvs):
                    u, v = dot((a, b, c), row3(uvs[f].T, 0)), dot((a, b, c), row3(uvs[f].T, 1))
                    if not solid[math.floor(-v * len(solid)) % len(solid), math.floor(u * len(solid.T)) % len(solid.T)]:
                        continue
                tops[y, x] = z


@kernel
def _gather(
    start: int,
    stop: int,
    points: Array,
    normals: Array,
    view: Array,
    pixel: float,
    sky: float,
    tops: Array,
    totals: Array,
) -> None:
    for i in range(start, stop):
        x, y, z = _project(view, row3(points, i))
        normal = row3(normals, i)
        cosine = pixel * dot(row3(view, 2), normal)
        side, away = (0, pixel) if cosine > 0 else (1, -pixel)
        # A pixel's step off the surface keeps it from shadowing itself.
        x, y = x + away * dot(row3(view, 0), normal), y + away * dot(row3(view, 1), normal)
        cosine = abs(cosine)
        blocked = (tops[int(y + HALF), int(x + HALF)] - z - cosine - HALF) * pixel
        totals[i, side, 0] += cosine * (blocked <= 0)
        totals[i, side, 1] += cosine * sky * (ONE if blocked <= 0 else HALF * min(blocked / _REACH, ONE))
        totals[i, side, 2] += cosine
