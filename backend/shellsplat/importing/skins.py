"""Corrections to a baked skin's albedo."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar import underwear
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.body.body import Body
from shellsplat.body.joints import Role
from shellsplat.body.landmarks import BUST_POINT, CROTCH, EYE_CENTER, HIPS_HALF_WIDTH, mirrored_left
from shellsplat.core.arrays import Array, smoothstep

# Metres on the default body.
_FACE_CENTER = EYE_CENTER + np.array([0, -0.02, -0.03])
_FACE_RADIUS = 0.075
_BAND_HEIGHTS = (0.06, 0.2, 0.34, 0.48, 0.62, 0.74, 0.96, 1.1, 1.24, 1.38)  # not the hips, which briefs cover
_BAND_HALF_HEIGHT = 0.06
_UNCORRECTED_FROM = 1.48  # height
_DARKEST_TONE = 0.02

_BRIEFS_TOP = (0.098, 0.092)  # above the crotch: the soft edge, from outside in
_BRIEFS_LEG = (-0.02, -0.014)
_LEG_SLOPE = 0.5
_CHEST_PATCH = (0.045, 0.028)  # from the bust point
_CHEST_RING = (0.035, 0.05)  # whose colour the patch takes


def corrected(skin: BoundGaussians, body: Body) -> BoundGaussians:
    points = mirrored_left(body.proxy.at(body.proxy.template, skin.triangles, skin.barys))
    arm_joints = body.skeleton.with_roles(Role.ARM, Role.WRIST, Role.FINGER)
    on_arm = body.proxy.skin_weights_at(skin.triangles, skin.barys).share(arm_joints)
    albedo = _evened(skin.albedo, points, skin.scales[:, 0] * skin.scales[:, 1], on_arm)
    return replace(skin, albedo=_modest(albedo, points))


def _evened(albedo: Array, points: Array, areas: Array, on_arm: Array) -> Array:
    """Source textures are pieced together from several photographs. Brings trunk, arms and legs to the face's tone."""

    def tone(region: Array) -> Array:
        medians = np.quantile(albedo[region], 0.5, axis=0, weights=areas[region], method="inverted_cdf")
        return np.maximum(medians, _DARKEST_TONE)

    heights = points[:, 2]
    is_arm = on_arm > 0.5
    face = tone(np.linalg.norm(points - _FACE_CENTER, axis=1) < _FACE_RADIUS)
    bands = [face / tone((np.abs(heights - height) < _BAND_HALF_HEIGHT) & ~is_arm) for height in _BAND_HEIGHTS]
    knots = (*_BAND_HEIGHTS, _UNCORRECTED_FROM)
    gains = np.column_stack([np.interp(heights, knots, (*channel, 1)) for channel in np.transpose(bands)])
    gains += on_arm[:, None] * (face / tone(is_arm) - gains)
    return (albedo * gains).clip(0, 1)


def _modest(albedo: Array, points: Array) -> Array:
    """Source skins are nude. Paints on briefs and smooths the chest, so that no file holds more."""
    x = points[:, 0]
    above_crotch = points[:, 2] - CROTCH
    briefs = smoothstep(*_BRIEFS_TOP, above_crotch) * smoothstep(*_BRIEFS_LEG, above_crotch - _LEG_SLOPE * x)
    briefs[x >= HIPS_HALF_WIDTH] = 0
    albedo = albedo + briefs[:, None] * (underwear.COLOR - albedo)
    distances = np.linalg.norm(points - BUST_POINT, axis=1)
    around = albedo[(distances > _CHEST_RING[0]) & (distances < _CHEST_RING[1])].mean(axis=0)
    return albedo + smoothstep(*_CHEST_PATCH, distances)[:, None] * (around - albedo)
