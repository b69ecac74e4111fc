"""Measures where a piece lies above each vertex of the proxy mesh, by marching the vertex's normal through a grid.

Migrations rely on the exact results of `measure_heights`. `heights_reference` states what they approximate.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.captures import capture_of, is_filled
from shellsplat.avatar.layer_fields import LayerFields
from shellsplat.avatar.slots import CLOTHES
from shellsplat.body.fields import dilated
from shellsplat.body.joints import ROLES, SMPL_H, Role
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.core.arrays import Array
from shellsplat.core.kernels import in_parallel, kernel
from shellsplat.core.vectors import HALF, ONE, dot, plus, row3, scaled

# Gaussians are sorted by their centres, so layers closer than about their own width bleed through each other.
CLEARANCE = 0.005
_DEEPEST_PENETRATION = 0.07  # anything farther out is another part of the body, not a layer beneath
_WIDENING_SLOPE = 0.5
_MOST_WIDENING = 0.004  # so that a false height does not spread
SOLID = 0.5  # the opacity over which a Gaussian counts

_VOXEL = np.float32(0.006)
_SPILL = 0.4  # voxels, within which a Gaussian also marks an empty neighbour
_STEP = np.float32(0.8)  # voxels
_BELOW = np.float32(0.06)  # how far beneath the proxy mesh a piece is looked for
_REACH = 0.14  # and how far above it
_SKIRT_REACH = 0.45  # from an inner thigh
_ALIGNED = 0.25  # the cosine between a ray and a Gaussian's outward direction, over which the ray counts it
_DENSE_BARYS = np.array([(u, v) for u in range(4) for v in range(4 - u)]) / 4 + 1 / 12
_LEAST_SLOPE = 1e-6
_ARM_JOINTS = [joint for joint, name in enumerate(SMPL_H) if ROLES[name] in (Role.ARM, Role.WRIST, Role.FINGER)]


class HeightField(NamedTuple):
    """[V] heights along each vertex's normal, NaN where the piece is not met."""

    top: Array  # of the piece's outermost surface
    bottom: Array  # of its innermost

    def underside(self, thickness: float) -> Array:
        """The innermost surface, if it is within that thickness. What lies deeper may pass through things unseen."""
        return np.maximum(self.bottom, self.top - thickness)


def heights_of(slot: str, bound: BoundGaussians, proxy: ProxyMesh, fields: Mapping[str, Array]) -> HeightField:
    """Of a slot's Gaussians, placed with the layer fields so far."""
    if slot in CLOTHES and capture_of(bound):
        bound = _with_dense_lining(bound)
    solid = np.flatnonzero(bound.opacities > SOLID)
    means = LayerFields(fields).placed(slot, proxy, bound).means.take(solid, axis=0)
    outwards = proxy.normals.take(proxy.faces[:, 0].take(bound.triangles.take(solid)), axis=0)
    heights = measure_heights(means, outwards, proxy, _SKIRT_REACH if is_skirted(bound, proxy) else _REACH)
    if "draped" not in bound.attributes:
        return heights
    on_arm = proxy.skin_weights.share(_ARM_JOINTS) > HALF  # which passes through such cloth in the bind pose
    return HeightField(*(np.where(on_arm, np.float32(np.nan), each) for each in heights))


def _with_dense_lining(bound: BoundGaussians) -> BoundGaussians:
    """With solid Gaussians all over each triangle that has lining. A scan's own may be too faint or few for a ray."""
    bare = replace(bound, attributes={"capture": bound.attributes["capture"]})
    lined = np.flatnonzero(is_filled(bound))
    lining = bare[lined[np.unique(bound.triangles[lined], return_index=True)[1]].repeat(len(_DENSE_BARYS))]
    barys = np.resize(_DENSE_BARYS, (len(lining), 2))
    return BoundGaussians.concatenate([bare, replace(lining, barys=barys, opacities=np.ones(len(lining)))])


def is_skirted(bound: BoundGaussians, proxy: ProxyMesh) -> bool:
    return bool(proxy.faces_in(Part.SKIRT).take(bound.triangles).any())


def penetration(inner: Array, outer: Array) -> Array:
    """How far two surfaces must part at each vertex, from their heights. It is zero where either is missing."""
    depth = inner + CLEARANCE - outer
    return np.where((depth > 0) & (depth < _DEEPEST_PENETRATION), depth, np.float32(0))


def widened(heights: Array, proxy: ProxyMesh) -> Array:
    """With steep slopes around every rise, since belt loops and the frames of glasses can lie between rays."""
    slopes = dilated(np.nan_to_num(heights, nan=-float(_BELOW)), proxy, _WIDENING_SLOPE)
    return np.fmax(heights, np.fmin(slopes, heights + _MOST_WIDENING))


def measure_heights(means: Array, outwards: Array, proxy: ProxyMesh, reach: float = _REACH) -> HeightField:
    """`outwards` [N, 3] is the proxy's normal under each Gaussian, which tells this limb's sleeve from the next one's.

    A ray counts the Gaussians that face its own way, and ends at the first above the mesh that faces it.
    """
    heights = HeightField(*np.full((2, len(proxy.vertices)), np.nan, np.float32))
    if len(means):
        corner, grid = _voxelize(means)
        rays = (proxy.vertices, proxy.normals, np.float32(reach))
        in_parallel(_march, len(proxy.vertices), *rays, corner, grid, means, outwards, *heights)
    return heights


def heights_reference(means: Array, outwards: Array, origins: Array, normals: Array) -> HeightField:
    """`measure_heights` without a grid, for rays [R, 3]: each meets the Gaussians within most of a voxel of it."""
    heights = HeightField(*np.full((2, len(origins)), np.nan))
    for ray, (origin, normal) in enumerate(zip(origins, normals)):
        along = (means - origin) @ normal
        aside = np.linalg.norm(means - origin - along[:, None] * normal, axis=1)
        alignment = outwards @ normal
        met = (aside < _STEP * _VOXEL) & (along > -_BELOW) & (along < _REACH)
        end = along[met & (alignment < -_ALIGNED) & (along > 0)].min(initial=np.inf)
        counted = along[met & (alignment > _ALIGNED) & (along < end)]
        if len(counted):
            heights.top[ray] = counted.max()
            heights.bottom[ray] = counted.min()
    return heights


@kernel
def _voxelize(
    means: Array,  # [N, 3]
) -> tuple[Array, Array]:
    """A grid's corner [3] and its voxels [X, Y, Z].

    Each holds the number, from 1, of a Gaussian in it or else of one beside it, so that rays meet no gaps.
    """
    corner = np.array([means[:, axis].min() - _VOXEL for axis in range(3)])
    nx, ny, nz = [int((means[:, axis].max() - corner[axis]) / _VOXEL) + 2 for axis in range(3)]
    grid = np.zeros((nx, ny, nz), np.int32)
    for i in range(len(means)):
        x, y, z = scaled(plus(row3(means, i), (corner[0], corner[1], corner[2]), -ONE), ONE / _VOXEL)
        for a in (int(x - _SPILL), int(x + _SPILL)):
            for b in (int(y - _SPILL), int(y + _SPILL)):
                for c in (int(z - _SPILL), int(z + _SPILL)):
                    if grid[a, b, c] == 0:
                        grid[a, b, c] = i + 1
        grid[int(x), int(y), int(z)] = i + 1
    return corner, grid


@kernel
def _march(
    start: int,
    stop: int,
    vertices: Array,  # [V, 3]
    normals: Array,  # [V, 3]
    reach: float,
    corner: Array,  # [3]
    grid: Array,  # [X, Y, Z]
    means: Array,  # [N, 3]
    outwards: Array,  # [N, 3]
    tops: Array,  # [V] out, NaN on entry
    bottoms: Array,  # [V] out, NaN on entry
) -> None:
    for v in range(start, stop):
        vertex = row3(vertices, v)
        normal = row3(normals, v)
        origin = scaled(plus(vertex, (corner[0], corner[1], corner[2]), -ONE), ONE / _VOXEL)
        enter = -_BELOW / _VOXEL
        leave = reach / _VOXEL
        for axis in range(3):
            slope = normal[axis] if abs(normal[axis]) > _LEAST_SLOPE else np.float32(_LEAST_SLOPE)
            low_side = (HALF - origin[axis]) / slope
            high_side = (np.float32(grid.shape[axis]) - HALF - origin[axis]) / slope
            enter = max(enter, min(low_side, high_side))
            leave = min(leave, max(low_side, high_side))
        while enter < leave:
            x, y, z = plus(origin, normal, enter)
            enter += _STEP
            i = grid[int(x), int(y), int(z)] - 1
            if i < 0:
                continue
            height = dot(plus(row3(means, i), vertex, -ONE), normal)
            alignment = dot(row3(outwards, i), normal)
            if alignment > _ALIGNED:
                if math.isnan(tops[v]):
                    tops[v] = height
                    bottoms[v] = height
                tops[v] = max(tops[v], height)
                bottoms[v] = min(bottoms[v], height)
            elif alignment < -_ALIGNED and height > 0:
                break
