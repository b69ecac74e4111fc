"""Fits pieces over one another, so that no layer pokes through the next, and finds what is covered.

Clothes are dressed from the inside out. Each drapes over all that is already on, by raising the proxy mesh beneath it.
What it covers is hidden, except near its openings, where one can look in; that remainder is pressed under it.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.height_field import HeightField, measure_heights
from shellsplat.avatar.layer_fields import LayerFields
from shellsplat.avatar.placement import place
from shellsplat.avatar.slots import CLOTHES
from shellsplat.body.body import Body
from shellsplat.body.fields import distance_from, draped, smoothed
from shellsplat.body.joints import Role
from shellsplat.body.proxy import Part
from shellsplat.core.arrays import Array, smoothstep

# Gaussians are sorted by their centres, so layers closer than about their own width bleed through each other.
_CLEARANCE = 0.005
_DEEPEST_CLASH = 0.07  # anything farther out is another part of the body, not a layer beneath
_FOLD = 0.045  # half the widest such span
_UNDER_SKIRT = 0.45  # how far a ray from an inner thigh may go to meet the skirt
# How far layers sink once out of sight, to stay there in motion. A leg moves much more than the skirt around it.
_TUCK, _SKIRT_TUCK = 0.005, 0.028


def layer(body: Body, worn: Mapping[str, BoundGaussians]) -> LayerFields:
    """`worn` holds what shows in each slot, from the inside out."""
    if worn.keys() <= {"skin"}:
        return LayerFields()
    return LayerFields(_Layering(body, worn).fields())


class _Layering:
    def __init__(self, body: Body, worn: Mapping[str, BoundGaussians]) -> None:
        self.worn, self.proxy = worn, body.proxy
        self._skin = self.proxy.vertices_in(Part.SKIN)
        self._eye = self.proxy.template[self.proxy.vertices_in(Part.EYES)].mean(axis=0)
        exposed = body.skeleton.with_roles(Role.HEAD, Role.FINGER)
        self._coverable = 1 - self.proxy.skin_weights.share(exposed) * self._skin
        sideless = np.abs(self.proxy.vertices[:, :1]), self.proxy.vertices[:, 1:]
        creases = (
            body.skeleton.joint("left_shoulder") - (0, 0, 0.09),
            body.skeleton.joint("left_hip") * (0, 1, 1) - (0, 0, 0.07),
        )
        self._folds = np.any(
            [np.square(np.hstack(sideless) - crease).sum(axis=1) < 0.09**2 for crease in creases], axis=0
        )
        naught: Array = np.zeros(len(self.proxy.vertices), np.float32)
        self._lifts, self._covers = dict.fromkeys(worn, naught), dict.fromkeys(worn, naught - 1)
        self._skirted: set[str] = set()
        self._heights = {slot: self._measure(slot) for slot in worn if slot in ("skin", *CLOTHES, "hair")}

    def fields(self) -> dict[str, Array]:
        layers = self._order()
        floor = self._heights["skin"].top
        for slot in layers[1:] + ["hair"] * ("hair" in self.worn):
            if slot not in ("socks", "shoes"):  # footwear keeps its shape, and the foot gives way
                self._drape(slot, floor)
            floor = np.fmax(floor, self._heights[slot].top)
        for index in range(1, len(layers)):
            self._cover(layers[index], layers[:index])
        fields = {f"{slot}/lift": lift for slot, lift in self._lifts.items() if lift.any()}
        fields |= {f"{slot}/cover": cover for slot, cover in self._covers.items() if cover.max() >= 0}
        bare = np.all([np.isnan(self._heights[slot].top) for slot in layers[1:]] or [self._skin], axis=0)
        fields["under_cloth"] = distance_from(bare, self.proxy, 0.1)
        if "hair" in self.worn:
            fields["scalp"] = self._scalp()
        if "hair" in self.worn and "hat" in self.worn:  # pressed flat inside it, and easing out below
            hat = self._measure("hat").bottom
            fields["hair/ceiling"] = -draped(
                np.where(np.isnan(hat), -0.3, 0.006 - hat.clip(None, 0.01)), self.proxy, 0.35
            )
            fields["hair/cover"] = distance_from(np.isnan(hat), self.proxy, 0.1) - 0.022
        return fields

    def _scalp(self) -> Array:
        """At each vertex, from 0 to 1: whether it is within the hairline and under hair."""
        _, y, z = (self.proxy.template - self._eye).T
        hairline = np.interp(y, (0.02, 0.06, 0.1, 0.14), (0.066, 0.04, 0.025, -0.04))
        under = smoothed(np.isfinite(self._heights["hair"].top), self.proxy, 3)
        return smoothstep(0, 0.012, z - hairline) * smoothstep(0.45, 0.9, under)

    def _measure(self, slot: str) -> HeightField:
        bound = self.worn[slot]
        solid = np.flatnonzero(bound.opacities > 0.5)
        means = place(bound, self.proxy, self._lifts[slot]).means.take(solid, axis=0)
        triangles = bound.triangles.take(solid)
        outwards = self.proxy.normals.take(self.proxy.faces[:, 0].take(triangles), axis=0)
        if self.proxy.faces_in(Part.SKIRT).take(triangles).any():
            self._skirted.add(slot)
            return measure_heights(means, outwards, self.proxy, _UNDER_SKIRT)
        return measure_heights(means, outwards, self.proxy)

    def _order(self) -> list[str]:
        """The skin and clothes from the inside out. Trousers that are narrower than the boots go into them."""
        layers = [slot for slot in self.worn if slot in ("skin", *CLOTHES)]
        if "bottom" in layers and "shoes" in layers:
            shins = (self.proxy.template[:, 2] > 0.17) & self._skin
            gaps = (self._heights["shoes"].top - self._heights["bottom"].top)[shins]
            if (gaps > -0.004).sum() > max(40, (gaps < -0.004).sum()):
                layers.insert(layers.index("bottom"), layers.pop(layers.index("shoes")))
        return layers

    def _drape(self, slot: str, floor: Array) -> None:
        clash = _clash(floor, self._heights[slot].top)
        if slot == "hair":  # which lies on the scalp and parts around the ears as it was made to
            clash *= smoothstep(0.04, 0.1, self._eye[2] - self.proxy.template[:, 2])
        self._lifts[slot] = draped(clash, self.proxy, 0.22)
        self._heights[slot] = self._measure(slot)

    def _cover(self, outer: str, inners: list[str]) -> None:
        top, bottom = self._heights[outer]
        bare = np.isnan(top)
        # Cloth spans the armpits and the crotch without lying over them. They are covered if all around them is.
        far = distance_from(~bare, self.proxy, 0.1) > _FOLD
        bare &= ~self._folds | (distance_from(far, self.proxy, 0.1) < _FOLD + 0.01)
        inside = distance_from(bare | (self._coverable < 0.5), self.proxy, 0.2)
        hidden = inside - (0.022 + 1.3 * np.nan_to_num(bottom).clip(0, 0.09))
        if outer == "shoes":
            hidden = np.maximum(hidden, self._in_toe_box())
        tuck = _TUCK * smoothstep(0.008, 0.03, inside)
        if outer in self._skirted:
            x, _, z = self.proxy.template.T
            legs = smoothstep(0.92, 0.84, z) * (np.abs(x) < 0.3)
            tuck += _SKIRT_TUCK * legs * smoothstep(0.01, 0.07, inside)
        for inner in inners:
            self._covers[inner] = np.maximum(self._covers[inner], hidden)
            clash = _clash(self._heights[inner].top, top) * (self._coverable > 0.5)
            sunk = np.maximum(draped(clash, self.proxy, 0.6), tuck) if clash.any() else tuck
            self._lifts[inner] = self._lifts[inner] - sunk * self._coverable

    def _in_toe_box(self) -> Array:
        """Positive over toes in closed shoes and over feet in boots. Toes are too thin to press into a shoe."""
        _, y, z = self.proxy.template.T
        ball = y[(z < 0.1) & self._skin].min() + 0.05
        means = place(self.worn["shoes"], replace(self.proxy, vertices=self.proxy.template)).means
        closed = ((means[:, 1] < ball - 0.015) & (means[:, 2] > 0.017)).sum() > 40
        ankles = (np.abs(z - 0.11) < 0.015) & self._skin
        booted = np.isfinite(self._heights["shoes"].top[ankles]).mean() > 0.9
        return np.where(closed & (z < 0.09), 1 if booted else ball - y, -1)


def _clash(inner: Array, outer: Array) -> Array:
    """How far two surfaces must part at each vertex."""
    depth = inner + _CLEARANCE - outer
    return np.where((depth > 0) & (depth < _DEEPEST_CLASH), depth, np.float32(0))
