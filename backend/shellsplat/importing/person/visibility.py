"""How much light reaches places in and around a scan, from the directions that people are photographed from."""

import math

import numpy as np

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import THREADS, each_in_parallel, kernel
from shellsplat.core.vectors import axes, dot, row3, row4
from shellsplat.importing.person.nodes import longest_scales

_PIXEL = 0.005  # metres
_VIEWS = 14
_ELEVATIONS = (0, 30, -15)  # degrees, in turn
_MOST_BLOCKERS = 300_000  # Gaussians. Of more than that, the small ones are thinned and the rest block for them.
_SLICES = 4  # in each pixel's width, by which depths are sorted
_BLUR = np.float32(0.25)  # square pixels
_REACH = np.float32(2.4)  # standard deviations
_RUNGS = np.array([0, 0.003, 0.006, 0.01, 0.016, 0.026], np.float32)  # metres
_HIDDEN = 0.03  # the share of light that makes no difference
_EXPOSED = 0.1  # the share from which a place is in sight
_DARK = np.float32(0.004)


def shown_shares(gaussians: Gaussians) -> Array:
    """[N] the greatest share of each Gaussian that shows in any view. Small ones that were thinned out get 1."""
    shares = np.ones(len(gaussians), np.float32)
    rows, light = _lit(gaussians, np.empty((0, 3)))
    shares[rows] = light
    return shares


def hiding_depths(gaussians: Gaussians, points: Array, normals: Array) -> Array:
    """How far points [P, 3] must sink along their normals for the Gaussians to hide them; NaN if they never do."""
    rows, light = _lit(gaussians, (points - _RUNGS[:, None, None] * normals).reshape(-1, 3))
    light = light[len(rows) :].reshape(len(_RUNGS), -1)
    least = light.min(axis=0)
    return np.where(least < _EXPOSED, _RUNGS[(light < least + _HIDDEN).argmax(axis=0)], np.nan)


def _lit(gaussians: Gaussians, probes: Array) -> tuple[Array, Array]:
    """The rows of the Gaussians that were drawn, and the most light that reaches those, and then the probes [P, 3]."""
    stride = len(gaussians) // _MOST_BLOCKERS + 1
    large = longest_scales(gaussians) > _PIXEL
    rows = np.flatnonzero(large | (np.arange(len(large)) % stride == 0))
    points = np.vstack([gaussians.means[rows], probes], dtype=np.float32) / np.float32(_PIXEL)
    copies = np.where(large[rows], 1, stride).astype(np.float32)
    shapes = (gaussians.quats[rows], gaussians.scales[rows] / np.float32(_PIXEL), gaussians.opacities[rows], copies)

    def brightest(views: Array) -> Array:
        light = np.zeros(len(points), np.float32)
        for view in views:
            basis = _basis(view)
            pixels = np.array([points @ axis for axis in basis])
            pixels -= pixels.min(axis=1, keepdims=True)
            order = np.argsort((pixels[2] * _SLICES).astype(np.uint16), kind="stable")
            _shine(pixels, order, basis, *shapes, light)
        return light

    return rows, np.max(each_in_parallel(brightest, np.array_split(np.arange(_VIEWS), min(THREADS, _VIEWS))), axis=0)


def _basis(view: int) -> Array:
    """Rows across, up and away from the viewer."""
    azimuth = math.tau * view / _VIEWS
    slope = math.tan(math.radians(_ELEVATIONS[view % len(_ELEVATIONS)]))
    away = normalized(np.array([-math.sin(azimuth), math.cos(azimuth), -slope]))
    across = normalized(np.cross(away, (0, 0, 1)))
    return np.array([across, np.cross(across, away), away], np.float32)


@kernel
def _shine(
    pixels: Array,  # [3, N + P] of the Gaussians and then the probes, from zero
    order: Array,  # [N + P] from front to back
    basis: Array,  # [3, 3]
    quats: Array,  # [N, 4]
    scales: Array,  # [N, 3] pixels
    opacities: Array,  # [N]
    copies: Array,  # [N] how many Gaussians each stands for
    light: Array,  # [N + P] raised to the share that reaches each
) -> None:
    width = int(pixels[0].max()) + 2
    height = int(pixels[1].max()) + 2
    passing = np.ones((height, width), np.float32)
    for i in order:
        u = pixels[0, i]
        v = pixels[1, i]
        if i >= len(quats):
            light[i] = max(light[i], passing[int(v + 0.5), int(u + 0.5)])
            continue
        uu = uv = vv = np.float32(0)
        for k, axis in enumerate(axes(row4(quats, i))):
            across = dot(axis, row3(basis, 0)) * scales[i, k]
            up = dot(axis, row3(basis, 1)) * scales[i, k]
            uu += across * across
            uv += across * up
            vv += up * up
        sharp = max(uu * vv - uv * uv, np.float32(0))
        uu += _BLUR
        vv += _BLUR
        determinant = uu * vv - uv * uv
        peak = copies[i] * opacities[i] * math.sqrt(sharp / determinant)
        shown = np.float32(0)
        half_width = _REACH * math.sqrt(uu)
        half_height = _REACH * math.sqrt(vv)
        for y in range(max(int(v - half_height + 1), 0), min(int(v + half_height) + 1, height)):
            for x in range(max(int(u - half_width + 1), 0), min(int(u + half_width) + 1, width)):
                if passing[y, x] > _DARK:
                    square = (vv * (x - u) ** 2 - 2 * uv * (x - u) * (y - v) + uu * (y - v) ** 2) / determinant
                    if square < _REACH * _REACH:
                        falloff = math.exp(-square / 2)
                        shown += falloff * passing[y, x]
                        passing[y, x] *= max(1 - peak * falloff, 0)
        light[i] = max(light[i], shown / (math.tau * math.sqrt(determinant)))
