"""Corrections to a baked skin's albedo."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar import underwear
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.body.body import Body
from shellsplat.body.landmarks import BUST_POINT, CROTCH, EYE_CENTER, HIPS_HALF_WIDTH, mirrored_left
from shellsplat.core.arrays import Array, smoothstep

_PROBE_STRIDE = 8  # one Gaussian in so many probes the local tone
_PROBES = 32  # that are averaged, which reach about 4 cm on a leg
_HUE_DETAIL = 0.4  # the share of their blotches' hue that legs keep
_DARKEST = 0.02

# Metres on the default body.
_FACE_CENTER = EYE_CENTER + np.array([0, -0.02, -0.03])
_FACE_RADIUS = 0.09
_NECK = (1.46, 1.36)  # heights between which the correction of the body fades in
_HIPS = (CROTCH + 0.15, CROTCH + 0.05)  # and that of the legs
_BRIEFS_TOP = (0.098, 0.092)  # above the crotch: the soft edge, from outside in
_BRIEFS_LEG = (-0.02, -0.014)
_LEG_SLOPE = 0.5
_CHEST_PATCH = (0.045, 0.028)  # from the bust point
_CHEST_RING = (0.035, 0.05)  # whose colour the patch takes


def corrected(skin: BoundGaussians, body: Body) -> BoundGaussians:
    points = body.proxy.at(body.proxy.template, skin.triangles, skin.barys)
    areas = skin.scales[:, 0] * skin.scales[:, 1]
    return replace(skin, albedo=_modest(_evened(skin.albedo, points, areas), mirrored_left(points)))


def _evened(albedo: Array, points: Array, areas: Array) -> Array:
    """Source textures are pieced together from photographs in different light.

    Brings the upper body to the face's brightness as a whole, which spares tattoos, and the legs to the same tone
    patch by patch.
    """
    logarithms = np.log(np.maximum(albedo, _DARKEST))

    def tone(region: Array) -> Array:
        return np.quantile(logarithms[region], 0.5, axis=0, weights=areas[region], method="inverted_cdf")

    x, _, heights = points.T
    on_body = smoothstep(*_NECK, heights)
    on_legs = smoothstep(*_HIPS, heights) * (np.abs(x) < HIPS_HALF_WIDTH)
    upper = tone((on_body == 1) & (on_legs == 0))
    face = tone(np.linalg.norm(points - _FACE_CENTER, axis=1) < _FACE_RADIUS)
    exposure = (face - upper).mean()
    evened = logarithms + on_body[:, None] * exposure

    legs = on_legs > 0
    distances, nearest = KDTree(points[::_PROBE_STRIDE]).query(points[legs], _PROBES)
    weights = (1 - distances / distances[:, -1:])[..., None]
    detail = logarithms[legs] - (weights * logarithms[::_PROBE_STRIDE][nearest]).sum(axis=1) / weights.sum(axis=1)
    lightness = detail.mean(axis=1, keepdims=True)
    leg_tone = (face + upper + exposure) / 2
    evened[legs] += on_legs[legs, None] * (leg_tone + lightness + _HUE_DETAIL * (detail - lightness) - evened[legs])
    return (albedo * np.exp(evened - logarithms)).clip(0, 1)


def _modest(albedo: Array, points: Array) -> Array:
    """Source skins are nude. Paints on briefs and smooths the chest, so that no file holds more."""
    x = points[:, 0]
    above_crotch = points[:, 2] - CROTCH
    briefs = smoothstep(*_BRIEFS_TOP, above_crotch) * smoothstep(*_BRIEFS_LEG, above_crotch - _LEG_SLOPE * x)
    briefs[x >= HIPS_HALF_WIDTH] = 0
    albedo = albedo + briefs[:, None] * (underwear.COLOR - albedo)
    distances = np.linalg.norm(points - BUST_POINT, axis=1)
    around = np.median(albedo[(distances > _CHEST_RING[0]) & (distances < _CHEST_RING[1])], axis=0)
    return albedo + smoothstep(*_CHEST_PATCH, distances)[:, None] * (around - albedo)
