"""Fits hair among the clothes, glasses and a hat. Lengths are in metres, and arrays are [V], as in layering.py."""

import math
from collections.abc import Mapping

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.height_field import CLEARANCE, HeightField, heights_of, penetration, widened
from shellsplat.body.fields import dilated, distance_from, smoothed
from shellsplat.body.landmarks import EYE_CENTER, HEAD_AXIS
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.core.arrays import Array, smoothstep

# Above these distances below the eyes, hair lies on the scalp and parts around the ears as it was made to.
_HANGS_FROM = (0.04, 0.1)
_ROOTED = (-0.08, 0.08)  # the same, between which it comes free to move with what hangs
_FRONT_OR_BACK = (0.35, 0.7)  # the normal's share along Y, over which hair goes from beside the body to before it
_SHIFT_SLOPE = 0.3
_MOST_SHIFT = 0.1  # which clears a hood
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
_RIM_DROP = 0.008  # half the way to the next vertex down
_HAT_MARGIN = 0.014  # inside a hat's edge, where hair stays visible
_FARTHEST = 0.1  # up to which distances along the surface are measured

# The hairline's height above the eyes, at distances behind them.
_HAIRLINE = ((0.02, 0.06, 0.1, 0.14), (0.066, 0.04, 0.025, -0.04))
_HAIRLINE_SOFTNESS = 0.012
_HAIR_DENSITY = (0.45, 0.9)  # the shares of nearby vertices under hair, between which roots fade in
_DENSITY_ROUNDS = 3


def head_fields(
    worn: Mapping[str, BoundGaussians], skin: Array, clothes: Array, proxy: ProxyMesh, known: Mapping[str, Array]
) -> dict[str, Array]:
    """`skin` and `clothes` are the heights of the bare and the dressed body, and `known` the fields so far."""
    heights = {slot: heights_of(slot, worn[slot], proxy, known) for slot in ("glasses", "hair", "hat") if slot in worn}
    fields = {}
    if "hat" in worn:
        fields["hat/lift"] = _hat_lift(heights["hat"], skin, proxy)
    if "hair" in worn:
        fields["scalp"] = _scalp(heights["hair"], proxy)
        fields["hair/shift"] = _hair_shift(heights["hair"], clothes, proxy)
    if "hair" in worn and "glasses" in worn:
        fields["hair/lift"] = _fringe_lift(heights["hair"], heights["glasses"], proxy)
    if "hair" in worn and "hat" in worn:
        fields |= _under_hat(heights_of("hat", worn["hat"], proxy, {**known, **fields}), proxy)
    return fields


def _hair_shift(hair: HeightField, clothes: Array, proxy: ProxyMesh) -> Array:
    """Hanging hair moves forwards off the chest and backwards off the back. Along the normals, it would flare."""
    x, y, _ = proxy.normals.T
    backwards = y / np.hypot(x, y).clip(1e-3)
    hanging = smoothstep(*_HANGS_FROM, EYE_CENTER[2] - proxy.template[:, 2]) * proxy.vertices_in(Part.HAIR)
    depth = np.nan_to_num(clothes + CLEARANCE - hair.underside(_LOCK_THICKNESS)) / np.abs(y).clip(_FRONT_OR_BACK[1])
    depth = depth.clip(0, _MOST_SHIFT) * hanging * smoothstep(*_FRONT_OR_BACK, np.abs(backwards))
    behind, before = (dilated(depth * side, proxy, _SHIFT_SLOPE) for side in (backwards > 0, backwards < 0))
    return (behind - before) * smoothstep(*_ROOTED, EYE_CENTER[2] - proxy.template[:, 2])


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
    levels = np.interp(angles, angles[rim], proxy.vertices[rim, 2] - _RIM_DROP, period=math.tau)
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
