"""From an avatar's body and pieces to the Gaussians that are drawn."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from shellsplat.avatar.captures import capture_of, captured_together, is_filled
from shellsplat.avatar.contact_occlusion import ContactOcclusion
from shellsplat.avatar.deforming import Binding, Deformer
from shellsplat.avatar.overrides import overridden
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.rig_edits import Rig
from shellsplat.avatar.slots import SLOT, SLOTS
from shellsplat.avatar.state import AvatarState
from shellsplat.avatar.underwear import with_underwear
from shellsplat.body.pose import Pose
from shellsplat.body.proxy import ProxyMesh
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import skin_points
from shellsplat.core.arrays import Array, Table
from shellsplat.core.gaussians import Gaussians, for_drawing
from shellsplat.core.harmonics import degree
from shellsplat.core.kernels import in_background

_ROOTS_COVER = 0.85  # of the scalp, so that partings and thin hair show roots and not a bald head
_ROOTS_SHADE = 0.8  # of the hair's colour
_MODEL_ATTRIBUTES = ("anchors", "shells")  # which say where a Gaussian came from, and are not drawn


@dataclass(frozen=True, eq=False)
class Labels(Table):
    """Where each drawn Gaussian comes from."""

    pieces: Array  # [N] uint8, places among the avatar's pieces
    rows: Array  # [N] int32, in that piece
    layers: Array  # [N] uint8, places in SLOTS
    shells: Array  # [N] uint8


@dataclass(frozen=True, eq=False)
class Dressed:
    """The visible Gaussians in the bind pose, and what moves them.

    Their colours are shaded. `albedo` and `occlusion` stay apart among their attributes.
    """

    gaussians: Gaussians
    binding: Binding
    labels: Labels
    proxy: ProxyMesh
    rig: Rig

    @property
    def skeleton(self) -> Skeleton:
        return self.rig.skeleton

    @cached_property
    def deformer(self) -> Deformer:
        return Deformer(self.gaussians, self.binding, self.proxy.faces, self.proxy.vertices)

    @cached_property
    def _drawing_deformer(self) -> Deformer:
        order = np.argsort(self.binding.triangles, kind="stable")
        gaussians = for_drawing(self.gaussians)[order]
        return Deformer(gaussians, self.binding[order], self.proxy.faces, self.proxy.vertices)

    def vertices(self, pose: Pose) -> Array:
        """[V, 3] the proxy mesh in a pose."""
        return skin_points(self.rig.vertices, self.rig.skin_weights, self.skeleton.transforms(pose))

    def posed(self, pose: Pose) -> Gaussians:
        """Arrays that a pose does not change are shared with `gaussians`."""
        return self.deformer(self.vertices(pose))

    def posed_for_drawing(self, pose: Pose) -> Gaussians:
        """With only what is drawn, and in the order of their triangles, which is quicker to pose and to rasterise."""
        return self._drawing_deformer(self.vertices(pose))

    def resized(self, size: float) -> "Dressed":
        if size == 1:
            return self
        factor = np.float32(size)
        gaussians = replace(self.gaussians, means=self.gaussians.means * factor, scales=self.gaussians.scales * factor)
        binding = replace(self.binding, heights=self.binding.heights * factor)
        skeleton = replace(self.skeleton, joints=self.skeleton.joints * size)
        rig = Rig(skeleton, self.rig.vertices * factor, self.rig.skin_weights)
        return Dressed(gaussians, binding, self.labels, replace(self.proxy, vertices=self.proxy.vertices * factor), rig)


def dress(avatar: AvatarState, underwear: bool = True) -> Dressed:
    """At life size and full detail. Only a migration leaves out `underwear`, to learn what an old file drew."""
    proxy = avatar.body.proxy
    dyeing = in_background(lambda: {piece: piece.albedo(proxy) for piece in avatar.pieces if not piece.inactive})
    layers = avatar.layers
    albedos = dyeing.result()
    captures = {piece: capture_of(piece.gaussians) for piece in albedos}
    contacts = {capture: ContactOcclusion(proxy.vertices) for capture in set(captures.values())}
    drawn: list[tuple[Gaussians, Binding, Labels]] = []
    for slot in reversed(SLOTS):
        casters = []
        for piece in () if SLOT[slot].painted_on else reversed(avatar.worn(slot)):
            rows = np.flatnonzero(layers.uncovered(slot, proxy, piece.gaussians) & piece.present).astype(np.int32)
            albedo = albedos[piece]
            if slot == "skin" and not piece.clothed:
                albedo = _skin_albedo(avatar, piece, albedos, underwear)
            bound = replace(piece.gaussians, albedo=albedo)[rows]
            placed = layers.placed(slot, proxy, bound)
            outwards = proxy.at(proxy.normals, bound.triangles, bound.barys)
            occlusion = bound.occlusion * contacts[captures[piece]].shade(placed.means, outwards)
            attributes = {name: values for name, values in placed.attributes.items() if name not in _MODEL_ATTRIBUTES}
            unlit = replace(placed, attributes=attributes | {"albedo": bound.albedo, "occlusion": occlusion})
            binding = Binding.of(placed.means, proxy.vertices, proxy.normals, proxy.faces, bound.triangles, bound.barys)
            labels = _labels(avatar, piece, rows, bound.attributes.get("shells", bound.default("shells")))
            drawn.append((_shaded(overridden(unlit, piece, rows)), binding, labels))
            casters.append((captures[piece], placed))
        for (own, caster), capture in product(casters if SLOT[slot].casts_shadow else (), contacts):
            if not captured_together(own, capture):
                contacts[capture].cast(caster)
    gaussians, bindings, labelled = zip(*reversed(drawn))
    tables = (Gaussians.concatenate(gaussians), Binding.concatenate(bindings), Labels.concatenate(labelled))
    return Dressed(*_in_row_order(*tables), proxy, avatar.rig_edits.rig(avatar.body))


def painted(albedo: Array, skin: Piece, decal: Piece, paint: Array) -> Array:
    """A skin's albedo under a decal that shares its anchors."""
    if not all("anchors" in piece.gaussians.attributes for piece in (skin, decal)):
        return albedo
    anchors = skin.gaussians.attributes["anchors"]
    wanted = decal.gaussians.attributes["anchors"]
    order = np.argsort(anchors, kind="stable")
    rows = order[np.searchsorted(anchors, wanted, sorter=order).clip(None, len(anchors) - 1)]
    alpha = decal.gaussians.opacities * (anchors[rows] == wanted) * decal.present
    albedo = albedo.copy()
    albedo[rows] += alpha[:, None] * (paint - albedo[rows])
    return albedo


def _skin_albedo(avatar: AvatarState, skin: Piece, albedos: dict[Piece, Array], underwear: bool) -> Array:
    proxy = avatar.body.proxy
    albedo = albedos[skin]
    for decal in (piece for piece in albedos if SLOT[piece.slot].painted_on == skin.slot):
        albedo = painted(albedo, skin, decal, albedos[decal])
    if hair := avatar.piece("hair"):
        roots = _ROOTS_COVER * avatar.layers.at("scalp", proxy, skin.gaussians)[:, None]
        if captured_together(capture_of(hair.gaussians), capture_of(skin.gaussians)):
            roots *= is_filled(skin.gaussians)[:, None]
        albedo = albedo + roots * (_ROOTS_SHADE * hair.main_color - albedo)
    if underwear:
        albedo = with_underwear(albedo, skin.sites(proxy), avatar.layers.at("under_cloth", proxy, skin.gaussians))
    return albedo


def _shaded(unlit: Gaussians) -> Gaussians:
    colors = unlit.attributes["albedo"] * unlit.attributes["occlusion"][:, None]
    if "uncompensated" in unlit.attributes or degree(unlit.attributes):  # trained colours run past black and white
        return replace(unlit, colors=colors)
    return replace(unlit, colors=colors.clip(0, 1))


def _labels(avatar: AvatarState, piece: Piece, rows: Array, shells: Array) -> Labels:
    pieces = np.full(len(rows), avatar.pieces.index(piece), np.uint8)
    return Labels(pieces, rows, np.full(len(rows), SLOTS.index(piece.slot), np.uint8), shells)


def _in_row_order(gaussians: Gaussians, binding: Binding, labels: Labels) -> tuple[Gaussians, Binding, Labels]:
    """Cutting between two people of one GSM model then leaves each Gaussian its number."""
    keys = labels.layers.astype(np.int64) << 32 | labels.rows
    if (keys[1:] >= keys[:-1]).all():
        return gaussians, binding, labels
    order = np.argsort(keys, kind="stable")
    return gaussians[order], binding[order], labels[order]
