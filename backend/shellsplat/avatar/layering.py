"""Fits pieces over one another, so that no layer pokes through the next, and finds what is covered.

Clothes are dressed from the inside out. Each drapes over all that is already on, by raising the scaffold beneath it.
What it covers is hidden, except near its openings, where one can look in; that remainder is pressed under it.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shellsplat.arrays import Array, smoothstep
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import CLOTHES
from shellsplat.avatar.sounding import Sounding, sound
from shellsplat.gaussians import Gaussians
from shellsplat.shells.anchors import Anchored
from shellsplat.shells.fields import distance_from, draped
from shellsplat.shells.placement import place
from shellsplat.shells.scaffold import Part, Scaffold

# Gaussians are sorted by their centres, so layers closer than about their own width bleed through each other.
_CLEARANCE = 0.005
_DEEPEST_CLASH = 0.07  # anything farther out is another part of the body, not a layer beneath
_UNDER_SKIRT = 0.45  # how far a ray from an inner thigh may go to meet the skirt


class Fitted(NamedTuple):
    gaussians: Gaussians  # in the bind pose
    visible: Array  # [N] bool


def fit(pieces: Mapping[str, Piece], scaffold: Scaffold) -> dict[str, Fitted]:
    """`pieces` are the ones worn, from the inside out."""
    naught = np.zeros(len(scaffold.vertices), np.float32)
    lifts = dict.fromkeys(pieces, naught)
    soundings: dict[str, Sounding] = {}

    def measure(slot: str) -> Sounding:
        own = pieces[slot].gaussians
        solid = own.opacities > 0.5
        means = place(own, scaffold, lifts[slot]).means[solid]
        under = scaffold.faces[own.triangles[solid], 0]
        if (scaffold.parts[under] == Part.SKIRT).any():
            return sound(means, scaffold.normals[under], scaffold, _UNDER_SKIRT)
        return sound(means, scaffold.normals[under], scaffold)

    floor = naught + np.nan
    for slot in (slot for slot in pieces if slot in ("skin", *CLOTHES, "hair")):
        soundings[slot] = measure(slot)
        if slot not in ("skin", "socks", "shoes"):  # footwear keeps its shape, and the foot gives way
            lifts[slot] = draped(_clash(floor, soundings[slot].top), scaffold, 0.22)
            if slot == "hair":  # which lies on the scalp and parts around the ears as it was made to
                lifts[slot] *= smoothstep(0.02, 0.08, _eye_level(scaffold) - scaffold.vertices[:, 2])
            soundings[slot] = measure(slot)
        floor = np.fmax(floor, soundings[slot].top)

    cover = dict.fromkeys(pieces, naught - 1)
    layers = [slot for slot in soundings if slot != "hair"]
    for index, outer in enumerate(layers[1:], 1):
        top, bottom = soundings[outer]
        inside = distance_from(np.isnan(top), scaffold, 0.2) - (0.022 + 1.3 * np.nan_to_num(bottom).clip(0, 0.09))
        for inner in layers[:index]:
            cover[inner] = np.maximum(cover[inner], inside)
            pressed = _clash(soundings[inner].top, top)
            lifts[inner] = (
                np.minimum(lifts[inner], lifts[inner] - draped(pressed, scaffold, 0.6))
                if pressed.any()
                else lifts[inner]
            )

    if "hair" in pieces:
        gaps = np.isnan(soundings["hair"].top) | (scaffold.vertices[:, 2] < _eye_level(scaffold) + 0.03)
        cover["skin"] = np.maximum(cover["skin"], distance_from(gaps, scaffold, 0.2) - 0.2)

    fitted = {}
    for slot, piece in pieces.items():
        own = piece.gaussians
        visible = scaffold.at(cover[slot], own.triangles, own.barys) < 0
        if slot == "hair" and "hat" in pieces:
            own, visible = _under_hat(piece, measure("hat"), scaffold)
        fitted[slot] = Fitted(place(own, scaffold, lifts[slot]), visible)
    return fitted


def _clash(inner: Array, outer: Array) -> Array:
    """How far two surfaces must part at each vertex."""
    depth = np.nan_to_num(inner + _CLEARANCE - outer)
    return np.where(depth < _DEEPEST_CLASH, depth.clip(0), 0)


def _eye_level(scaffold: Scaffold) -> float:
    return float(scaffold.vertices[scaffold.parts == Part.EYES, 2].mean())


def _under_hat(hair: Piece, hat: Sounding, scaffold: Scaffold) -> tuple[Anchored, Array]:
    """Hair pressed flat inside a hat and easing out below it, and which of it shows."""
    own, bare = hair.gaussians, np.isnan(hat.bottom)
    ceiling = -draped(np.where(bare, -0.3, 0.004 - hat.bottom.clip(None, 0.012)), scaffold, 0.55)
    offsets = own.offsets.copy()
    offsets[:, 2] = np.minimum(offsets[:, 2], scaffold.at(ceiling, own.triangles, own.barys))
    visible = scaffold.at(distance_from(bare, scaffold, 0.1), own.triangles, own.barys) < 0.04
    return replace(own, offsets=offsets), visible
