"""Cuts a textured surface into small cells of even size, and measures each.

Each triangle is projected along the axis that it faces most, on to a lattice of bricks whose centres are hexagonally
packed. The lattice is shared, so cells run across edges, whatever the triangles' sizes. Twelve samples fill a brick.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shellsplat.body.build.scattering import CELL_AREA
from shellsplat.core.arrays import Array, Table, normalized
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.vectors import Vector, combine, cross, dot, plus, put3, row3, unit
from shellsplat.importing.texture_pyramid import Pyramid, look_up

# The columns of a triangle's corners.
POINT = 0
NORMAL = 3
UV = 6
BARY = 8  # in the mesh's own face, of which the triangle may be a part
TINT = 10  # linear RGBA
CORNER_WIDTH = 14

_ACROSS = 4  # samples in a brick
_DOWN = 3
_SAMPLES = _ACROSS * _DOWN
_MEAN_COSINE = 0.83  # between a direction and its nearest axis
_LEAST_COSINE = 0.45  # between a triangle and the axis of its smooth normal, under which its own normal chooses
_PHASE = (0.3819660113, 0.2360679775)  # of the lattice, so that no sample lies on the edge of a regular mesh
_SAME_SHEET = 0.35  # spacings off a cell's plane
_NEIGHBOR_SHEET = 0.6  # likewise, for the cells beside it
_LEAST_ALPHA = 0.02

# The columns of a cell's sums.
_ORIGIN = 0  # its first sample, from which the moments are taken
_PLANE = 3  # that sample's normal
_FIRST = 6
_SECOND = 9
_NORMAL = 18
_TEXEL = 21
_TINT = 24
_AREA = 27
_COVERED = 28
_NEAREST = 29  # how near the middle its most central sample is, and that sample's barycentric weights
_FACET = 32
_WIDTH = 35
_KEY = 0  # and of its tags
_TAKEN = 1  # a bit for each of the brick's samples
_TRIANGLE = 2
_ROW = 3
_ROW_KEY = 1 << 24  # between the keys of one row and the next


class Triangles(NamedTuple):
    corners: Array  # [F, 3, CORNER_WIDTH] float32
    spacings: Array  # [F]; those that are equal share a lattice


@dataclass(frozen=True, eq=False)
class Cells(Table):
    """Means are weighted by alpha."""

    means: Array  # [N, 3]
    spreads: Array  # [N, 3, 3] the covariance of its samples
    normals: Array  # [N, 3] smooth, for shading
    facets: Array  # [N, 3] the triangles' own normal
    texels: Array  # [N, 3] sRGB
    contrasts: Array  # [N, 3] its texel less the mean of its six neighbours'
    tints: Array  # [N, 3] linear
    areas: Array  # [N]
    covers: Array  # [N] its mean alpha
    sample_areas: Array  # [N] that each of its samples stands for
    triangles: Array  # [N] of its most central sample
    barys: Array  # [N, 2] likewise


def cut_cells(triangles: Triangles, pyramid: Pyramid, cutoff: float | None, expected: int) -> tuple[Cells, Array]:
    """The cells that show anything, and each triangle's mean alpha [F], which is NaN where no sample fell."""
    capacity = expected + expected // 2 + _SAMPLES
    while True:
        sums = np.zeros((capacity, _WIDTH), np.float32)
        tags = np.zeros((capacity, 4), np.int64)
        slots = np.full(2 << capacity.bit_length(), -1, np.int32)
        alphas = np.empty(len(triangles.spacings), np.float32)
        count = _fill(triangles, pyramid, -1.0 if cutoff is None else float(cutoff), slots, tags, sums, alphas)
        if count >= 0:
            break
        capacity *= 2

    contrasts = np.zeros((count, 3), np.float32)
    _contrast(triangles.spacings, slots, tags, sums, contrasts)
    shows = np.flatnonzero(sums[:count, _COVERED] > 0)
    sums = sums[shows]
    means = sums / sums[:, _COVERED, None]
    offsets = means[:, _FIRST : _FIRST + 3]
    cells = Cells(
        means=sums[:, _ORIGIN : _ORIGIN + 3] + offsets,
        spreads=means[:, _SECOND : _SECOND + 9].reshape(-1, 3, 3) - offsets[:, :, None] * offsets[:, None],
        normals=normalized(means[:, _NORMAL : _NORMAL + 3]),
        facets=normalized(means[:, _FACET : _FACET + 3]),
        texels=means[:, _TEXEL : _TEXEL + 3],
        contrasts=contrasts[shows],
        tints=means[:, _TINT : _TINT + 3],
        areas=sums[:, _AREA],
        covers=sums[:, _COVERED] / sums[:, _AREA],
        sample_areas=sums[:, _AREA] / np.bitwise_count(tags[shows, _TAKEN]),
        triangles=tags[shows, _TRIANGLE],
        barys=sums[:, _NEAREST + 1 : _NEAREST + 3],
    )
    return cells, alphas


@inline
def _at(corners: Array, f: int, corner: int, column: int) -> Vector:
    return (corners[f, corner, column], corners[f, corner, column + 1], corners[f, corner, column + 2])


@inline
def _mixed(corners: Array, f: int, column: int, weights: Vector) -> Vector:
    return combine(_at(corners, f, 0, column), _at(corners, f, 1, column), _at(corners, f, 2, column), weights)


@inline
def _add(sums: Array, cell: int, column: int, vector: Vector, weight: float) -> None:
    sums[cell, column] += weight * vector[0]
    sums[cell, column + 1] += weight * vector[1]
    sums[cell, column + 2] += weight * vector[2]


@inline
def _main_axis(v: Vector) -> int:
    if abs(v[0]) > max(abs(v[1]), abs(v[2])):
        return 0
    return 1 if abs(v[1]) > abs(v[2]) else 2


@inline
def _level(corners: Array, f: int, pyramid: Pyramid, samples: float) -> int:
    """The coarsest whose texels are no larger than the samples."""
    first = plus(_at(corners, f, 1, UV), _at(corners, f, 0, UV), -1.0)
    second = plus(_at(corners, f, 2, UV), _at(corners, f, 0, UV), -1.0)
    texels = abs(cross(first, second)[2]) / 2 * pyramid.levels[0, 1] * pyramid.levels[0, 2]
    level = 0
    while texels > 4 * samples and level < len(pyramid.levels) - 1:
        texels /= 4
        level += 1
    return level


@inline
def _slot(slots: Array, tags: Array, sums: Array, key: int, bit: int, point: Vector, tolerance: float) -> int:
    """In a hash table with linear probing, that of the brick's cell that is on the same sheet, or else an empty one."""
    slot = (key * 0x2545F4914F6CDD1D >> 32) & (len(slots) - 1)
    while slots[slot] >= 0:
        cell = slots[slot]
        if tags[cell, _KEY] == key and not tags[cell, _TAKEN] & bit:
            offset = plus(point, row3(sums, cell), -1.0)
            if abs(dot(offset, (sums[cell, _PLANE], sums[cell, _PLANE + 1], sums[cell, _PLANE + 2]))) < tolerance:
                break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _fill(
    triangles: Triangles,
    pyramid: Pyramid,
    cutoff: float,  # negative for none
    slots: Array,  # [a power of two over the capacity] -1 on entry
    tags: Array,  # [capacity, 4] out, zero on entry
    sums: Array,  # [capacity, _WIDTH] likewise
    alphas: Array,  # [F] out
) -> int:
    """The number of cells, or -1 if there is no room for them."""
    corners, spacings = triangles
    lattices = spacings.view(np.int32)
    count = 0
    for f in range(len(corners)):
        origin = _at(corners, f, 0, POINT)
        first = plus(_at(corners, f, 1, POINT), origin, -1.0)
        second = plus(_at(corners, f, 2, POINT), origin, -1.0)
        doubled = cross(first, second)
        flat = unit(doubled)
        axis = _main_axis(_mixed(corners, f, NORMAL, (1.0, 1.0, 1.0)))
        if abs(flat[axis]) < _LEAST_COSINE:
            axis = _main_axis(flat)
        chart = 6 * np.int64(lattices[f]) + 2 * axis + (flat[axis] > 0)
        across = 1 if axis == 0 else 0
        down = 1 if axis == 2 else 2
        width = spacings[f] * _MEAN_COSINE**0.5 / _ACROSS
        height = width * CELL_AREA * _ACROSS / _DOWN
        ax = origin[across] / width + _PHASE[0]
        ay = origin[down] / height + _PHASE[1]
        bx = first[across] / width
        by = first[down] / height
        cx = second[across] / width
        cy = second[down] / height
        spanned = bx * cy - cx * by
        alphas[f] = np.nan
        if not abs(spanned) > 0:
            continue
        area = math.sqrt(dot(doubled, doubled)) / abs(spanned)
        level = _level(corners, f, pyramid, abs(spanned) / 2)

        hits = 0
        total = 0.0
        for y in range(math.ceil(ay + min(0, by, cy)), math.floor(ay + max(0, by, cy)) + 1):
            row = y // _DOWN
            low = math.ceil(ax + min(0, bx, cx))
            for x in range(low, math.floor(ax + max(0, bx, cx)) + 1):
                b = ((x - ax) * cy - cx * (y - ay)) / spanned
                c = (bx * (y - ay) - (x - ax) * by) / spanned
                if b < 0 or c < 0 or b + c > 1:
                    continue
                weights = (1 - b - c, b, c)
                point = _mixed(corners, f, POINT, weights)
                shifted = x + row % 2 * (_ACROSS // 2)
                key = (chart * 0x9E3779B1 << 30) + row * _ROW_KEY + shifted // _ACROSS
                bit = 1 << (y % _DOWN * _ACROSS + shifted % _ACROSS)
                slot = _slot(slots, tags, sums, key, bit, point, _SAME_SHEET * spacings[f])
                if slots[slot] < 0:
                    if count == len(sums):
                        return -1
                    slots[slot] = count
                    tags[count, _KEY] = key
                    tags[count, _ROW] = row
                    put3(sums, count, point)
                    _add(sums, count, _PLANE, flat, 1.0)
                    count += 1
                cell = slots[slot]
                tags[cell, _TAKEN] |= bit

                u, v, _ = _mixed(corners, f, UV, weights)
                red, green, blue, texel_alpha = look_up(pyramid, level, u, v)
                alpha = 1.0 if pyramid.is_opaque else texel_alpha * _mixed(corners, f, TINT + 1, weights)[2]
                if cutoff >= 0:
                    alpha = 1.0 if alpha >= cutoff else 0.0
                hits += 1
                total += alpha
                sums[cell, _AREA] += area
                if alpha < _LEAST_ALPHA or texel_alpha <= 0:
                    continue
                weight = alpha * area
                offset = plus(point, row3(sums, cell), -1.0)
                sums[cell, _COVERED] += weight
                _add(sums, cell, _FIRST, offset, weight)
                _add(sums, cell, _SECOND, offset, weight * offset[0])
                _add(sums, cell, _SECOND + 3, offset, weight * offset[1])
                _add(sums, cell, _SECOND + 6, offset, weight * offset[2])
                _add(sums, cell, _NORMAL, _mixed(corners, f, NORMAL, weights), weight)
                _add(sums, cell, _FACET, flat, weight)
                _add(sums, cell, _TEXEL, (red, green, blue), weight / texel_alpha)
                _add(sums, cell, _TINT, _mixed(corners, f, TINT, weights), weight)
                nearness = _SAMPLES - abs(shifted % _ACROSS - (_ACROSS - 1) / 2) - abs(y % _DOWN - (_DOWN - 1) / 2)
                if nearness > sums[cell, _NEAREST]:
                    sums[cell, _NEAREST] = nearness
                    sums[cell, _NEAREST + 1] = b
                    sums[cell, _NEAREST + 2] = c
                    tags[cell, _TRIANGLE] = f
        if hits:
            alphas[f] = total / hits
    return count


@kernel
def _contrast(
    spacings: Array,  # [F]
    slots: Array,
    tags: Array,  # [capacity, 4]
    sums: Array,  # [capacity, _WIDTH]
    contrasts: Array,  # [N, 3] added to
) -> None:
    for cell in range(len(contrasts)):
        if sums[cell, _COVERED] == 0:
            continue
        above = _ROW_KEY - tags[cell, _ROW] % 2
        tolerance = _NEIGHBOR_SHEET * spacings[tags[cell, _TRIANGLE]]
        for step in (1, above, above + 1):  # the other three find this cell themselves
            other = slots[_slot(slots, tags, sums, tags[cell, _KEY] + step, 0, row3(sums, cell), tolerance)]
            if other >= 0 and sums[other, _COVERED] > 0:
                for channel in range(3):
                    difference = sums[cell, _TEXEL + channel] / sums[cell, _COVERED]
                    difference -= sums[other, _TEXEL + channel] / sums[other, _COVERED]
                    contrasts[cell, channel] += difference / 6
                    contrasts[other, channel] -= difference / 6
