"""Fits pieces over one another, so that no layer pokes through the next, and finds what is covered.

Clothes go on from the inside out. What each covers is hidden, except near its openings, where one can look in. It is
lifted clear of that remainder, which is then sunk beneath it. docs/layering.md explains each step.

Lengths are in metres, and arrays are [V], for the proxy mesh's vertices.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.captures import capture_of, captured_together
from shellsplat.avatar.head_layering import head_fields
from shellsplat.avatar.height_field import HeightField, heights_of, is_skirted, penetration, widened
from shellsplat.avatar.layer_fields import LayerFields
from shellsplat.avatar.placement import place
from shellsplat.avatar.slots import CLOTHES, SLOT
from shellsplat.body import landmarks
from shellsplat.body.body import Body
from shellsplat.body.fields import dilated, distance_from
from shellsplat.body.joints import SIDES, Role
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.core.arrays import Array, smoothstep

_THICKEST_SKIN = 0.02  # a ray that meets the skin twice, farther apart than this, has crossed a fold

_HIPS = (0.92, 0.84)  # the heights between which the legs begin
_FOLD_RADIUS = 0.09  # of the armpits and the crotch
_FOLD_SPAN = 0.045  # half the widest gap that cloth bridges there
_SLEEVELESS_SHARE = 0.7  # of the upper arms, that is bare when no cloth spans the armpits
_FOLD_PENETRATION = 0.012  # the most that is believed there
_DEEPEST_INSIDE = 0.2  # up to which distances from an opening are measured

_MARGIN = 0.022  # inside an opening, that stays visible
_MARGIN_PER_GAP = 1.3  # more for each metre that the garment stands off, since one can look farther in
_FOLD_MARGIN = 0.014  # less in an armpit, where a raised arm may part the cloth
_STRAP_MARGIN = 0.02  # more on the upper back of a sleeveless garment, as its straps are finer than the mesh
_WIDEST_GAP = 0.09
_HIDDEN_FROM = 0.025  # beyond the margin, over which a hidden layer stops mattering
_HIDDEN_BULK = 0.006  # the most that a hidden layer lifts the next

_HEM_THICKNESS = 0.006  # that a garment is cleared by where it turns under
_CAPTURE_THICKNESS = 0.02  # that a captured garment is cleared by, down to its lining
_LINED_MARGIN = 0.008  # less for what was filled in under such a garment, whose lining stops the view
_HEM_WIDTH = 0.04
_STRIDE_ROOM = 0.065  # behind the ankles
_STRIDE_SPREAD = 0.25  # of a long skirt's Gaussians, which fan out where it bends round a shin
_LONG_SKIRT = (landmarks.KNEE + landmarks.SHIN_BOTTOM) / 2  # the height that its hem is below
_SKIRT_BACK = (0.0, 0.8)  # the normal's share backwards, over which a skirt's side turns into its back
_SLIT_HALF_WIDTH = 0.012  # of the strip down a skirt's front that tells whether it is open
_OPEN_SHARE = 0.5  # of that strip
_SEEN_THROUGH_SLIT = 0.12  # to either side of the middle
_LIFT_SLOPE = 0.22
_SINK_SLOPE = 0.6
# How far layers sink once out of sight, to stay there in motion, and over what distances from an opening.
_INSET = 0.005
_INSET_RAMP = (0.008, 0.03)
_SKIRT_INSET = 0.028  # a leg moves much more than the skirt around it
_SKIRT_INSET_RAMP = (0.01, 0.07)

_BOOT_TOLERANCE = 0.004  # by which boots may be narrower than the trousers that go into them
_LEAST_BOOT_VERTICES = 40
_TOE_CAP = (landmarks.BALL_OF_FOOT - 0.015, landmarks.SOLE + 0.005)  # in front of this Y, and above this Z
_LEAST_TOE_CAP_GAUSSIANS = 40
_ANKLE_HALF_HEIGHT = 0.015
_BOOTED_SHARE = 0.9  # of the ankle


class _Regions(NamedTuple):
    coverable: Array  # from 0 on the head and fingers, which no garment hides or presses, to 1
    folds: Array  # whether in an armpit or the crotch, where a ray along the normal meets the opposite side
    legs: Array  # from 0 above the hips to 1
    armpits: Array  # whether in those folds
    upper_arms: Array  # whether on an arm's skin there
    upper_back: Array  # whether behind the shoulder joints, and not far below the armpits


class _Layer(NamedTuple):
    """The skin or a garment, lifted over all that is under it."""

    slot: str
    capture: int
    heights: HeightField
    lift: Array
    hides: Array  # positive where it hides the layers under it
    inset: Array  # by which it sinks them at the least


def layer(body: Body, worn: Mapping[str, BoundGaussians]) -> LayerFields:
    """`worn` holds what shows in each slot, from the inside out."""
    if worn.keys() <= {"skin"}:
        return LayerFields()
    proxy = body.proxy
    regions = _regions(body)
    fields = {f"{slot}/stiffness": np.ones(len(proxy.vertices), np.float32) for slot in worn if SLOT[slot].stiff}
    unfitted = {slot: heights_of(slot, worn[slot], proxy, fields) for slot in worn if slot in CLOTHES}
    layers = [_skin(worn["skin"], proxy)]
    for slot in _in_order(unfitted, proxy):
        surface = _surface_under(capture_of(worn[slot]), layers)
        layers.append(_put_on(slot, worn[slot], unfitted[slot], surface, regions, proxy, fields))
    fields |= _garment_fields(layers, regions, proxy)
    for slot, heights in unfitted.items():
        if is_skirted(worn[slot], proxy) and not capture_of(worn[slot]):
            fields |= _skirt_fields(slot, heights, proxy, fields)
    return LayerFields(fields | head_fields(worn, layers[0].heights.top, proxy, fields))


def _regions(body: Body) -> _Regions:
    proxy = body.proxy
    exposed = proxy.skin_weights.share(body.skeleton.with_roles(Role.HEAD, Role.FINGER))
    armpit = body.skeleton.joint("left_shoulder") - (0, 0, landmarks.ARMPIT_DROP)
    crotch = body.skeleton.joint("left_hip") * (0, 1, 1) - (0, 0, landmarks.CROTCH_DROP)
    armpits = landmarks.near(proxy.vertices, armpit, _FOLD_RADIUS)
    folds = armpits | landmarks.near(proxy.vertices, crotch, _FOLD_RADIUS)
    skin = proxy.vertices_in(Part.SKIN)
    on_arm = proxy.skin_weights.share([body.skeleton.names.index(f"{side}_shoulder") for side in SIDES]) > 0.5
    x, _, z = proxy.template.T
    upper_back = (proxy.vertices[:, 1] > armpit[1]) & (proxy.vertices[:, 2] > armpit[2] - _FOLD_RADIUS)
    legs = smoothstep(*_HIPS, z) * (np.abs(x) < landmarks.HIPS_HALF_WIDTH)
    return _Regions(1 - exposed * skin, folds, legs, armpits, armpits & skin & on_arm, upper_back)


def _skin(bound: BoundGaussians, proxy: ProxyMesh) -> _Layer:
    top, bottom = heights_of("skin", bound, proxy, {})
    crossed = (top - bottom > _THICKEST_SKIN) & (np.abs(bottom) < np.abs(top))
    nothing = np.zeros(len(top), np.float32)
    heights = HeightField(np.where(crossed, bottom, top), bottom)
    return _Layer("skin", capture_of(bound), heights, nothing, nothing - 1, nothing)


def _surface_under(capture: int, layers: list[_Layer]) -> Array:
    """The height of all that is on already, but for what was captured with the next garment."""
    surface = np.full_like(layers[0].lift, np.nan)
    for each in layers:
        top = np.full_like(surface, np.nan) if captured_together(each.capture, capture) else each.heights.top
        surface = np.where(each.hides > 0, top, np.fmax(surface, top))
    return surface


def _in_order(garments: Mapping[str, HeightField], proxy: ProxyMesh) -> list[str]:
    """From the inside out. Trousers that are narrower than the boots go into them."""
    slots = list(garments)
    if "bottom" in slots and "shoes" in slots:
        shins = (proxy.template[:, 2] > landmarks.SHIN_BOTTOM) & proxy.vertices_in(Part.SKIN)
        room = (garments["shoes"].top - garments["bottom"].top)[shins] + _BOOT_TOLERANCE
        if (room > 0).sum() > max(_LEAST_BOOT_VERTICES, (room < 0).sum()):
            slots.insert(slots.index("bottom"), slots.pop(slots.index("shoes")))
    return slots


def _put_on(
    slot: str,
    bound: BoundGaussians,
    heights: HeightField,
    surface: Array,
    regions: _Regions,
    proxy: ProxyMesh,
    fields: Mapping[str, Array],
) -> _Layer:
    inside = _distance_inside(heights, regions, proxy)
    lift = np.zeros(len(inside), np.float32)
    if not SLOT[slot].keeps_shape and np.isfinite(surface).any():
        lift = _lift(heights, surface, inside, regions, proxy)
        heights = heights_of(slot, bound, proxy, {**fields, f"{slot}/lift": lift})
    hides = inside - _margin(heights, regions)
    if slot == "shoes":
        hides = np.maximum(hides, _in_toe_box(bound, heights, proxy))
    inset = _INSET * smoothstep(*_INSET_RAMP, inside)
    if is_skirted(bound, proxy):
        inset += _SKIRT_INSET * regions.legs * smoothstep(*_SKIRT_INSET_RAMP, inside)
        hides = np.where(_behind_slit(heights, regions, proxy), np.minimum(hides, -_MARGIN), hides)
    return _Layer(slot, capture_of(bound), heights, lift, hides, inset)


def _lift(garment: HeightField, surface: Array, inside: Array, regions: _Regions, proxy: ProxyMesh) -> Array:
    """What clears all that shows under a garment. What is hidden needs no room, so layers do not balloon."""
    depth = penetration(widened(surface, proxy), garment.underside(_HEM_THICKNESS)) * ~regions.folds
    # The skirt's tube is not where the legs are, so it cannot tell what of them is hidden.
    seen = np.maximum(_seen(inside - _margin(garment, regions)), regions.legs * proxy.vertices_in(Part.SKIRT))
    return dilated(np.maximum(depth * seen, depth.clip(None, _HIDDEN_BULK)), proxy, _LIFT_SLOPE)


def _skirt_fields(slot: str, skirt: HeightField, proxy: ProxyMesh, known: Mapping[str, Array]) -> dict[str, Array]:
    """A hem that stays crisp when the legs part, and room for a stride if the skirt is long."""
    hem = _hem_height(skirt, proxy)
    near_hem = proxy.vertices_in(Part.SKIRT) & (proxy.template[:, 2] < hem + _HEM_WIDTH)
    fields = {f"{slot}/aligned": near_hem.astype(np.float32)}
    if hem < _LONG_SKIRT:
        fields[f"{slot}/lift"] = known.get(f"{slot}/lift", 0) + _stride_room(proxy)
        spread = np.interp(proxy.template[:, 2], (landmarks.SHIN_BOTTOM, landmarks.KNEE), (_STRIDE_SPREAD, 0))
        fields[f"{slot}/spread"] = (spread * proxy.vertices_in(Part.SKIRT)).astype(np.float32)
    return fields


def _hem_height(skirt: HeightField, proxy: ProxyMesh) -> float:
    """On the default body."""
    return float(proxy.template[proxy.vertices_in(Part.SKIRT) & np.isfinite(skirt.top), 2].min(initial=np.inf))


def _stride_room(proxy: ProxyMesh) -> Array:
    """The lift of a long skirt's back. It follows a bending knee only in part, so the heel would kick through it."""
    z = proxy.template[:, 2]
    flare = np.interp(z, (landmarks.ANKLE, landmarks.CROTCH), (1, 0)) * proxy.vertices_in(Part.SKIRT)
    return (_STRIDE_ROOM * flare * smoothstep(*_SKIRT_BACK, proxy.template_normals[:, 1])).astype(np.float32)


def _behind_slit(garment: HeightField, regions: _Regions, proxy: ProxyMesh) -> Array:
    """Whether each vertex shows through the open front of a long coat, though its own ray meets the coat."""
    x, y, z = proxy.template.T
    tube = proxy.vertices_in(Part.SKIRT) & (regions.legs > 0)
    front = tube & (z > _hem_height(garment, proxy)) & (np.abs(x) < _SLIT_HALF_WIDTH) & (y < 0)
    is_open = np.isnan(garment.top[front]).sum() > _OPEN_SHARE * front.sum()
    return is_open & (regions.legs > 0) & (np.abs(x) < _SEEN_THROUGH_SLIT)


def _distance_inside(garment: HeightField, regions: _Regions, proxy: ProxyMesh) -> Array:
    """How far each vertex lies from the garment's nearest opening, along the surface. It is zero outside."""
    bare = np.isnan(garment.top)
    # Cloth spans a fold without lying over it. A morphological closing covers the fold if all around it is covered.
    far_outside = distance_from(~bare, proxy, 2 * _FOLD_SPAN) > _FOLD_SPAN
    spanned = regions.folds & ~(regions.armpits & _is_sleeveless(garment, regions))
    bare &= ~spanned | (distance_from(far_outside, proxy, 2 * _FOLD_SPAN) < _FOLD_SPAN + 0.01)
    return distance_from(bare | (regions.coverable < 0.5), proxy, _DEEPEST_INSIDE)


def _is_sleeveless(garment: HeightField, regions: _Regions) -> bool:
    return bool(np.isnan(garment.top[regions.upper_arms]).sum() > _SLEEVELESS_SHARE * regions.upper_arms.sum())


def _margin(garment: HeightField, regions: _Regions) -> Array:
    gap = np.nan_to_num(garment.bottom).clip(0, _WIDEST_GAP)
    straps = _STRAP_MARGIN * (regions.upper_back & _is_sleeveless(garment, regions))
    return np.where(regions.folds, _FOLD_MARGIN, _MARGIN + _MARGIN_PER_GAP * gap) + straps.astype(np.float32)


def _seen(cover: Array) -> Array:
    """1 where a layer with that cover shows, falling to 0 a little way into what is hidden."""
    return smoothstep(_HIDDEN_FROM, 0, cover)


def _in_toe_box(shoes: BoundGaussians, heights: HeightField, proxy: ProxyMesh) -> Array:
    """Positive over toes in closed shoes and over feet in boots. Toes are too thin to press into a shoe."""
    _, y, z = proxy.template.T
    means = place(shoes, replace(proxy, vertices=proxy.template)).means
    closed = ((means[:, 1] < _TOE_CAP[0]) & (means[:, 2] > _TOE_CAP[1])).sum() > _LEAST_TOE_CAP_GAUSSIANS
    ankles = (np.abs(z - landmarks.ANKLE) < _ANKLE_HALF_HEIGHT) & proxy.vertices_in(Part.SKIN)
    booted = np.isfinite(heights.top[ankles]).mean() > _BOOTED_SHARE
    return np.where(closed & (z < landmarks.INSTEP), 1 if booted else landmarks.BALL_OF_FOOT - y, -1)


def _garment_fields(layers: list[_Layer], regions: _Regions, proxy: ProxyMesh) -> dict[str, Array]:
    """Each layer's cover, and its lift less how far the layers over it sink it."""
    fields = {}
    for index, inner in enumerate(layers):
        own = [outer for outer in layers[index + 1 :] if captured_together(inner.capture, outer.capture)]
        others = [outer for outer in layers[index + 1 :] if not captured_together(inner.capture, outer.capture)]
        lift = inner.lift
        if others:
            cover, sink = _beneath(inner, others, _HEM_THICKNESS, regions, proxy)
            lift = lift - sink
            if cover.max() >= 0:
                fields[f"{inner.slot}/cover"] = cover
        if own:
            cover, sink = _beneath(inner, own, _CAPTURE_THICKNESS, regions, proxy)
            fields |= {f"{inner.slot}/fill_cover": cover + _LINED_MARGIN, f"{inner.slot}/fill_lift": -sink}
        if lift.any():
            fields[f"{inner.slot}/lift"] = lift
    bare = np.ones(len(proxy.vertices), bool)
    for garment in layers[1:]:
        bare &= np.isnan(garment.heights.top)
    return fields | {"under_cloth": distance_from(bare, proxy, _DEEPEST_INSIDE / 2)}


def _beneath(
    inner: _Layer, outers: list[_Layer], thickness: float, regions: _Regions, proxy: ProxyMesh
) -> tuple[Array, Array]:
    """A layer's cover under some others, and how far they sink it."""
    cover = np.max([outer.hides for outer in outers], axis=0)
    depths = [penetration(inner.heights.top, outer.heights.underside(thickness)) for outer in outers]
    depth = np.max(depths, axis=0)
    depth = np.where(regions.folds, depth.clip(None, _FOLD_PENETRATION), depth)
    depth *= _seen(cover) * (regions.coverable > 0.5)
    inset = np.sum([outer.inset for outer in outers], axis=0)
    return cover, np.max([dilated(depth, proxy, _SINK_SLOPE), depth, inset], axis=0) * regions.coverable
