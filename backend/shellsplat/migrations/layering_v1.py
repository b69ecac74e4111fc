"""Layering as it was for version 1 avatars, frozen.

Their data in a .blend file does not say which points the artist deleted or moved. That is found by dressing them again
by these rules, so the rules and their numbers must never change.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.height_field import HeightField, measure_heights
from shellsplat.avatar.layer_fields import LayerFields
from shellsplat.avatar.placement import place
from shellsplat.body.body import Body
from shellsplat.body.fields import dilated, distance_from, smoothed
from shellsplat.body.joints import Role
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.core.arrays import Array, smoothstep

_LAYERS = ("skin", "socks", "shoes", "bottom", "top", "dress", "coat")
_SOLID = 0.5  # opacity
# All the rest are metres, or metres for each metre.
_CLEARANCE = 0.005
_DEEPEST_PENETRATION = 0.07
_REACH = 0.14
_SKIRT_REACH = 0.45
_DRAPE_SLOPE = 0.22
_SINK_SLOPE = 0.6
_FOLD_RADIUS = 0.09
_FOLD_SPAN = 0.045
_ARMPIT_DROP = 0.09
_CROTCH_DROP = 0.07
_MARGIN = 0.022
_INSET = 0.005
_SKIRT_INSET = 0.028
_SHIN_HEIGHT = 0.17
_HAIRLINE = ((0.02, 0.06, 0.1, 0.14), (0.066, 0.04, 0.025, -0.04))


def layer_v1(body: Body, worn: Mapping[str, BoundGaussians]) -> LayerFields:
    """`worn` holds what shows in each slot, from the inside out."""
    proxy = body.proxy
    eye = proxy.template[proxy.vertices_in(Part.EYES)].mean(axis=0)
    heights = {slot: _measured(worn[slot], proxy) for slot in worn if slot in (*_LAYERS, "hair")}
    layers = _ordered(heights, proxy)
    lifts: dict[str, Array] = dict.fromkeys(heights, np.zeros(len(proxy.vertices), np.float32))
    floor = heights["skin"].top
    for slot in [*layers[1:], *heights.keys() - layers]:
        if slot not in ("socks", "shoes"):
            depth = _penetration(floor, heights[slot].top)
            if slot == "hair":
                depth *= smoothstep(0.04, 0.1, eye[2] - proxy.template[:, 2])
            lifts[slot] = dilated(depth, proxy, _DRAPE_SLOPE)
            heights[slot] = _measured(worn[slot], proxy, lifts[slot])
        floor = np.fmax(floor, heights[slot].top)

    coverable = 1 - proxy.skin_weights.share(body.skeleton.with_roles(Role.HEAD, Role.FINGER)) * proxy.vertices_in(
        Part.SKIN
    )
    folds = _folds(body)
    fields: dict[str, Array] = {}
    for index, outer in enumerate(layers[1:], 1):
        inside = _inside(heights[outer].top, coverable, folds, proxy)
        hidden = inside - (_MARGIN + 1.3 * np.nan_to_num(heights[outer].bottom).clip(0, 0.09))
        if outer == "shoes":
            hidden = np.maximum(hidden, _toe_box(worn[outer], heights[outer].top, proxy))
        inset = _INSET * smoothstep(0.008, 0.03, inside)
        if _is_skirted(worn[outer], proxy):
            legs = smoothstep(0.92, 0.84, proxy.template[:, 2]) * (np.abs(proxy.template[:, 0]) < 0.3)
            inset += _SKIRT_INSET * legs * smoothstep(0.01, 0.07, inside)
        for inner in layers[:index]:
            fields[f"{inner}/cover"] = np.maximum(fields.get(f"{inner}/cover", -1), hidden)
            depth = _penetration(heights[inner].top, heights[outer].top) * (coverable > 0.5)
            sunk = np.maximum(dilated(depth, proxy, _SINK_SLOPE), inset) if depth.any() else inset
            lifts[inner] = lifts[inner] - sunk * coverable
    fields |= {f"{slot}/lift": lift for slot, lift in lifts.items()}
    bare = np.all([np.isnan(heights[slot].top) for slot in layers[1:]], axis=0)
    fields["under_cloth"] = distance_from(bare, proxy, 0.1)
    if "hair" in worn:
        fields |= _hair_fields(heights["hair"].top, worn.get("hat"), eye, proxy)
    return LayerFields(fields)


def _is_skirted(bound: BoundGaussians, proxy: ProxyMesh) -> bool:
    return bool(proxy.faces_in(Part.SKIRT)[bound.triangles[bound.opacities > _SOLID]].any())


def _measured(bound: BoundGaussians, proxy: ProxyMesh, lift: Array | None = None) -> HeightField:
    solid = bound.opacities > _SOLID
    outwards = proxy.normals[proxy.faces[bound.triangles[solid], 0]]
    reach = _SKIRT_REACH if _is_skirted(bound, proxy) else _REACH
    return measure_heights(place(bound, proxy, lift).means[solid], outwards, proxy, reach)


def _penetration(inner: Array, outer: Array) -> Array:
    depth = inner + _CLEARANCE - outer
    return np.where((depth > 0) & (depth < _DEEPEST_PENETRATION), depth, np.float32(0))


def _ordered(heights: Mapping[str, HeightField], proxy: ProxyMesh) -> list[str]:
    layers = [slot for slot in _LAYERS if slot in heights]
    if "bottom" in layers and "shoes" in layers:
        shins = (proxy.template[:, 2] > _SHIN_HEIGHT) & proxy.vertices_in(Part.SKIN)
        gaps = (heights["shoes"].top - heights["bottom"].top)[shins]
        if (gaps > -0.004).sum() > max(40, (gaps < -0.004).sum()):
            layers.insert(layers.index("bottom"), layers.pop(layers.index("shoes")))
    return layers


def _folds(body: Body) -> Array:
    mirrored = np.column_stack([np.abs(body.proxy.vertices[:, 0]), body.proxy.vertices[:, 1:]])
    armpit = body.skeleton.joint("left_shoulder") - (0, 0, _ARMPIT_DROP)
    crotch = body.skeleton.joint("left_hip") * (0, 1, 1) - (0, 0, _CROTCH_DROP)
    return np.any([np.square(mirrored - crease).sum(axis=1) < _FOLD_RADIUS**2 for crease in (armpit, crotch)], axis=0)


def _inside(top: Array, coverable: Array, folds: Array, proxy: ProxyMesh) -> Array:
    bare = np.isnan(top)
    far = distance_from(~bare, proxy, 0.1) > _FOLD_SPAN
    bare &= ~folds | (distance_from(far, proxy, 0.1) < _FOLD_SPAN + 0.01)
    return distance_from(bare | (coverable < 0.5), proxy, 0.2)


def _toe_box(shoes: BoundGaussians, top: Array, proxy: ProxyMesh) -> Array:
    _, y, z = proxy.template.T
    skin = proxy.vertices_in(Part.SKIN)
    ball = y[(z < 0.1) & skin].min() + 0.05
    means = place(shoes, replace(proxy, vertices=proxy.template)).means
    closed = ((means[:, 1] < ball - 0.015) & (means[:, 2] > 0.017)).sum() > 40
    booted = np.isfinite(top[(np.abs(z - 0.11) < 0.015) & skin]).mean() > 0.9
    return np.where(closed & (z < 0.09), 1 if booted else ball - y, -1)


def _hair_fields(top: Array, hat: BoundGaussians | None, eye: Array, proxy: ProxyMesh) -> dict[str, Array]:
    _, y, z = (proxy.template - eye).T
    under_hair = smoothstep(0.45, 0.9, smoothed(np.isfinite(top), proxy, 3))
    fields = {"scalp": smoothstep(0, 0.012, z - np.interp(y, *_HAIRLINE)) * under_hair}
    if hat is not None:
        lining = _measured(hat, proxy).bottom
        depth = np.where(np.isnan(lining), -0.3, 0.006 - lining.clip(None, 0.01))
        fields["hair/ceiling"] = -dilated(depth, proxy, 0.35)
        fields["hair/cover"] = distance_from(np.isnan(lining), proxy, 0.1) - _MARGIN
    return fields
