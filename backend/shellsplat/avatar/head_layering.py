"""Fits hair among the clothes, glasses and a hat. Lengths are in metres, and arrays are [V], as in layering.py."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.height_field import CLEARANCE, SOLID, HeightField, heights_of, penetration, widened
from shellsplat.avatar.layer_fields import LayerFields
from shellsplat.avatar.placement import place
from shellsplat.avatar.slots import REGIONS
from shellsplat.body.fields import dilated, distance_from, smoothed
from shellsplat.body.landmarks import EYE_CENTER, HEAD_AXIS
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.core.arrays import Array, smoothstep

# Above these distances below the eyes, hair lies on the scalp and parts around the ears as it was made to.
_HANGS_FROM = (0.04, 0.1)
_ROOTED = (-0.08, 0.08)  # the same, between which it comes free to move with what hangs
_ON_SHOULDER = 0.025  # along Y from the middle of the body, within which hair lies on a shoulder
_SHIFT_SPILL = 0.04  # how far past the middle one side's shift reaches
_SHIFT_ROUNDS = 2  # since smoothing and a hat each take back a part of the shift
_MAP_CELL = 0.012
_MAP_CORNER = np.array([-0.6, 0], np.float32)  # X and Z
_MAP_SHAPE = (100, 200)
_SHIFT_SLOPE = 0.3
_MOST_SHIFT = 0.13  # which clears a hood
_LOCK_THICKNESS = 0.01
_GLASSES_FRONT = (0.1, 0.35)  # the normal's share forwards, over which the arms of glasses turn into their front
_FRINGE_SLOPE = 0.25
_MOST_FRINGE_LIFT = 0.02
_HAT_SLOPE = 0.08
_HAT_ROOM = 0.003  # for hair, between the scalp and a hat
_MOST_HAT_LIFT = 0.012
_THICKEST_HAIR = 0.004  # under a hat
_LOWEST_RIM = 0.05  # below the eyes. Rays from farther down meet a brim from the shoulders.
_SECTORS = 24  # around the head
_HAT_MARGIN = 0.014  # inside a hat's edge, where hair stays visible
_FARTHEST = 0.1  # up to which distances along the surface are measured

# The hairline's height above the eyes, at distances behind them.
_HAIRLINE = ((0.02, 0.06, 0.1, 0.14), (0.066, 0.04, 0.025, -0.04))
_HAIRLINE_SOFTNESS = 0.012
_HAIR_DENSITY = (0.45, 0.9)  # the shares of nearby vertices under hair, between which roots fade in
_DENSITY_ROUNDS = 3


def head_fields(
    worn: Mapping[str, BoundGaussians], skin: Array, proxy: ProxyMesh, known: Mapping[str, Array]
) -> dict[str, Array]:
    """`skin` holds the heights of the bare body, and `known` the fields so far."""
    heights = {slot: heights_of(slot, worn[slot], proxy, known) for slot in ("glasses", "hair", "hat") if slot in worn}
    fields = {}
    if "hat" in worn:
        fields["hat/lift"] = _hat_lift(heights["hat"], skin, proxy)
    if "hair" in worn:
        fields["scalp"] = _scalp(heights["hair"], proxy)
    if "hair" in worn and "glasses" in worn:
        fields["hair/lift"] = _fringe_lift(heights["hair"], heights["glasses"], proxy)
    if "hair" in worn and "hat" in worn:
        fields |= _under_hat(heights_of("hat", worn["hat"], proxy, {**known, **fields}), proxy)
    if "hair" in worn and worn.keys() & REGIONS["upper"]:
        fields["hair/shift"] = _hair_shift(worn, proxy, {**known, **fields})
    return fields


def _hair_shift(worn: Mapping[str, BoundGaussians], proxy: ProxyMesh, known: Mapping[str, Array]) -> Array:
    """Hanging hair moves forwards off the chest and backwards off the back. Along the normals, it would flare."""
    fitted = LayerFields(known)
    clothes = np.concatenate(
        [fitted.placed(slot, proxy, worn[slot]).means for slot in REGIONS["upper"] if slot in worn]
    )
    hair = worn["hair"]
    _, y, z = place(hair, replace(proxy, vertices=proxy.template)).means.T
    hanging = smoothstep(*_HANGS_FROM, EYE_CENTER[2] - z) * (hair.opacities > SOLID)
    free = smoothstep(*_ROOTED, EYE_CENTER[2] - proxy.template[:, 2])
    shift = np.zeros(len(proxy.vertices), np.float32)
    for _ in range(_SHIFT_ROUNDS):
        means = LayerFields({**known, "hair/shift": shift}).placed("hair", proxy, hair).means
        for direction in (-1, 1):
            share = hanging * smoothstep(0, _ON_SHOULDER, direction * y)
            rows = np.flatnonzero(share)
            flip = np.array([1, direction, 1], np.float32)
            needs = _overlap(means[rows] * flip, clothes * flip) * share[rows]
            at_vertices = np.zeros_like(shift)
            for corner in proxy.faces[hair.triangles[rows]].T:
                np.maximum.at(at_vertices, corner, needs)
            this_side = smoothstep(-_SHIFT_SPILL, 0, direction * proxy.template[:, 1])
            shift = shift + direction * free * this_side * dilated(at_vertices, proxy, _SHIFT_SLOPE)
    return shift.clip(-_MOST_SHIFT, _MOST_SHIFT)


def _overlap(hair: Array, clothes: Array) -> Array:
    """[N] how far along +Y the lock at each of the points `hair` must go to clear the points `clothes`."""
    cells = _map_cells(hair)
    outermost = _depth_map(cells, hair[:, 1])[cells]
    underside = np.maximum(hair[:, 1], outermost - _LOCK_THICKNESS)
    cloth = _depth_map(_map_cells(clothes), clothes[:, 1])[cells]
    return (cloth + CLEARANCE - underside).clip(0, _MOST_SHIFT)


def _map_cells(points: Array) -> Array:
    """[N] the cell of each point in a depth map that looks along Y."""
    columns_and_rows = ((points[:, ::2] - _MAP_CORNER) / _MAP_CELL).astype(int)
    return np.ravel_multi_index(tuple(columns_and_rows.T), _MAP_SHAPE, mode="clip")


def _depth_map(cells: Array, depths: Array) -> Array:
    greatest = np.full(math.prod(_MAP_SHAPE), -np.inf, np.float32)
    np.maximum.at(greatest, cells, depths)
    return greatest


def _fringe_lift(hair: HeightField, glasses: HeightField, proxy: ProxyMesh) -> Array:
    """Hair falls over the front of the glasses. Their arms may lie over it or under it."""
    depth = penetration(widened(glasses.top, proxy), hair.underside(_LOCK_THICKNESS)).clip(None, _MOST_FRINGE_LIFT)
    return dilated(depth * smoothstep(*_GLASSES_FRONT, -proxy.normals[:, 1]), proxy, _FRINGE_SLOPE)


def _hat_lift(hat: HeightField, skin: Array, proxy: ProxyMesh) -> Array:
    depth = penetration(skin + _HAT_ROOM, hat.top).clip(None, _MOST_HAT_LIFT)
    return dilated(depth, proxy, _HAT_SLOPE)


def _under_hat(hat: HeightField, proxy: ProxyMesh) -> dict[str, Array]:
    """Hair is hidden inside a hat, and hangs from its rim: the lowest vertices under it, all round the head."""
    hood = proxy.vertices_in(Part.HAIR)
    inside = np.isfinite(hat.bottom) & hood & (proxy.template[:, 2] > EYE_CENTER[2] - _LOWEST_RIM)
    if not inside.any():
        return {}
    outwards = proxy.vertices[:, :2] - HEAD_AXIS
    angles = np.arctan2(*outwards.T)
    sectors = np.round(angles * _SECTORS / math.tau) % _SECTORS
    rising = np.flatnonzero(inside)[np.argsort(proxy.vertices[inside, 2])]
    rim = rising[np.unique(sectors[rising], return_index=True)[1]]
    radii = np.linalg.norm(outwards[rim], axis=1) + (hat.bottom[rim] - CLEARANCE).clip(None, _THICKEST_HAIR)
    edge = proxy.vertices[rim, 2] + (hat.bottom[rim] * proxy.normals[rim, 2]).clip(0)  # where the rays met the hat
    levels = np.interp(angles, angles[rim], edge, period=math.tau)
    inside &= proxy.vertices[:, 2] > levels
    return {
        "hair/rim_height": (levels - proxy.vertices[:, 2]) * hood,
        "hair/rim_radius": np.interp(angles, angles[rim], radii, period=math.tau) * hood,
        "hair/cover": distance_from(~inside, proxy, _FARTHEST) - _HAT_MARGIN,
    }


def _scalp(hair: HeightField, proxy: ProxyMesh) -> Array:
    """From 0 to 1: whether a vertex is within the hairline and under hair."""
    _, y, z = (proxy.template - EYE_CENTER).T
    density = smoothed(np.isfinite(hair.top), proxy, _DENSITY_ROUNDS)
    return smoothstep(0, _HAIRLINE_SOFTNESS, z - np.interp(y, *_HAIRLINE)) * smoothstep(*_HAIR_DENSITY, density)
