"""Fits hair among the clothes, glasses and a hat. Lengths are in metres, and arrays are [V], as in layering.py."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.captures import capture_of, captured_together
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
_EYE_BOX = (0.06, 0.05, 0.025)  # half the extent of the face behind glasses
_FACING_FORWARDS = 0.6
_FACE_QUANTILE = 0.9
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
    captures = {slot: capture_of(bound) for slot, bound in worn.items()}

    def meet(first: str, second: str) -> bool:
        """Whether two slots have to be fitted to each other."""
        return first in worn and second in worn and not captured_together(captures[first], captures[second])

    fields = {}
    if meet("hat", "skin"):
        fields["hat/lift"] = _hat_lift(heights["hat"], skin, proxy)
    if meet("glasses", "skin") and captures["skin"]:
        fields["glasses/shift"] = _glasses_shift(skin, proxy)
    if "hair" in worn:
        fields["scalp"] = _scalp(heights["hair"], proxy)
    if meet("hair", "glasses"):
        fields["hair/lift"] = _fringe_lift(heights["hair"], heights["glasses"], proxy)
    if meet("hair", "hat"):
        fields |= _under_hat(heights_of("hat", worn["hat"], proxy, {**known, **fields}), proxy)
    if garments := {slot: worn[slot] for slot in REGIONS["upper"] if meet("hair", slot)}:
        fields["hair/shift"] = _hair_shift({"hair": worn["hair"], **garments}, proxy, {**known, **fields})
    return fields


def _hair_shift(worn: Mapping[str, BoundGaussians], proxy: ProxyMesh, known: Mapping[str, Array]) -> Array:
    """Hanging hair moves forwards off the chest and backwards off the back. Along the normals, it would flare."""
    _, y, z = place(worn["hair"], replace(proxy, vertices=proxy.template)).means.T
    hanging = smoothstep(*_HANGS_FROM, EYE_CENTER[2] - z) * (worn["hair"].opacities > SOLID)
    # How far each Gaussian hangs behind the body, from -1 before it to 1.
    sides = hanging * np.sign(y) * smoothstep(0, _ON_SHOULDER, np.abs(y))
    hair = worn["hair"][sides != 0]
    sides = sides[sides != 0]
    garments = [LayerFields(known).placed(slot, proxy, worn[slot]) for slot in REGIONS["upper"] if slot in worn]
    clothes = np.concatenate([garment.means for garment in garments])
    cloth_depths = {direction: _depth_map(clothes, direction) for direction in (-1, 1)}
    free = smoothstep(*_ROOTED, EYE_CENTER[2] - proxy.template[:, 2])
    shift = np.zeros(len(proxy.vertices), np.float32)
    for _ in range(_SHIFT_ROUNDS):
        means = LayerFields({**known, "hair/shift": shift}).placed("hair", proxy, hair).means
        for direction, cloth_depth in cloth_depths.items():
            rows = np.flatnonzero(direction * sides > 0)
            needs = _overlap(means[rows], cloth_depth, direction) * np.abs(sides[rows])
            if needs.any():
                this_side = smoothstep(-_SHIFT_SPILL, 0, direction * proxy.template[:, 1])
                spread = dilated(_greatest_at_corners(needs, hair.triangles[rows], proxy), proxy, _SHIFT_SLOPE)
                shift = shift + direction * free * this_side * spread
    return shift.clip(-_MOST_SHIFT, _MOST_SHIFT)


def _overlap(hair: Array, cloth_depth: Array, direction: int) -> Array:
    """[N] how far the lock at each of the points `hair` must go in that direction along Y to clear a depth map."""
    cells = _map_cells(hair)
    underside = np.maximum(direction * hair[:, 1], _depth_map(hair, direction)[cells] - _LOCK_THICKNESS)
    return (cloth_depth[cells] + CLEARANCE - underside).clip(0, _MOST_SHIFT)


def _depth_map(points: Array, direction: int) -> Array:
    """For each cell of a flattened grid over X and Z, how far the points in it reach in that direction along Y."""
    depths = np.full(math.prod(_MAP_SHAPE), -np.inf, np.float32)
    np.maximum.at(depths, _map_cells(points), direction * points[:, 1])
    return depths


def _map_cells(points: Array) -> Array:
    columns_and_rows = ((points[:, ::2] - _MAP_CORNER) / _MAP_CELL).astype(int)
    return np.ravel_multi_index(tuple(columns_and_rows.T), _MAP_SHAPE, mode="clip")


def _greatest_at_corners(values: Array, triangles: Array, proxy: ProxyMesh) -> Array:
    """[V] the greatest of the values [N] on the triangles around each vertex, or zero."""
    greatest = np.zeros(len(proxy.vertices), values.dtype)
    for corners in proxy.faces[triangles].T:
        np.maximum.at(greatest, corners, values)
    return greatest


def _fringe_lift(hair: HeightField, glasses: HeightField, proxy: ProxyMesh) -> Array:
    """Hair falls over the front of the glasses. Their arms may lie over it or under it."""
    depth = penetration(widened(glasses.top, proxy), hair.underside(_LOCK_THICKNESS)).clip(None, _MOST_FRINGE_LIFT)
    return dilated(depth * smoothstep(*_GLASSES_FRONT, -proxy.normals[:, 1]), proxy, _FRINGE_SLOPE)


def _glasses_shift(skin: Array, proxy: ProxyMesh) -> Array:
    """Glasses go forwards by as much as a scanned face stands before the body's."""
    offsets = proxy.template - EYE_CENTER
    around_eyes = (np.abs(offsets) < _EYE_BOX).all(axis=1) & proxy.vertices_in(Part.SKIN) & np.isfinite(skin)
    heights = skin[around_eyes & (proxy.template_normals[:, 1] < -_FACING_FORWARDS)]
    depth = np.quantile(heights, _FACE_QUANTILE).clip(0, _MOST_FRINGE_LIFT) if len(heights) else 0
    return np.full(len(skin), -depth, np.float32)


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
