"""Puts a projector's ink on a garment.

Gaussians are sorted by their centres, so a fine decal would flicker through the coarse cloth under it. The cloth near
ink is therefore masked out, and a sheet of fine Gaussians that look like it takes its place. All of them carry ink.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.deforming import Binding, Deformer
from shellsplat.avatar.overrides import overridden
from shellsplat.avatar.piece import Piece
from shellsplat.body.pose import Pose
from shellsplat.core import harmonics, rotations
from shellsplat.core.arrays import Array, normalized, smoothstep
from shellsplat.core.attributes import attribute
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.fitting_in import posed_proxy, under_layers
from shellsplat.importing.projector import MARGIN, Projection, looked_up
from shellsplat.importing.sheet import STEEPEST, WIDTH, Sheet, blurred, seen_sheet
from shellsplat.importing.unposing import PosedProxy

# Metres.
_LAYER_DEPTH = 0.012  # within which Gaussians are one layer of cloth
_SAME_SURFACE = 0.002  # behind the sheet, within which they are replaced even where it is sharp
_COARSE_BLUR = 0.002  # of the ink on Gaussians that are not replaced
_SHADING_BLUR = 0.002
_FEATHER = 0.012  # over which the sheet fades out, where it reaches its farthest

_SPREADS_BEHIND = 3.0  # of the sheet's own, that add to that
_SPILL = 2.5  # standard deviations, within which a Gaussian would cover ink
_FINE_ENOUGH = 1.5  # times the width of a texel's Gaussian, up to which an earlier print's is kept
_LEAST_REPLACED = 0.05  # of a texel, for it to get a Gaussian
_FACING = (-0.1, 0.2)  # the cosine between the body's normal and the way to the projector, over which ink fades in
_SHADING_BLACK_LEVEL = 0.1
_SHADING_RANGE = (0.45, 1.1)
_LIT_QUANTILE = 0.7
_INHERITED = ("capture", "anchors", "shells", "draped")


class Cloth(NamedTuple):
    """All that a slot holds, even under other clothes, in a pose and at life size."""

    gaussians: Gaussians  # with their undyed albedo as their colour, and `occlusion`, `ink` and `added_by_print`
    bound: BoundGaussians
    pieces: Array  # [N] places among those that the slot wears
    rows: Array  # [N] in that piece
    body: PosedProxy


def worn_cloth(avatar: Avatar, slot: str, pose: Pose) -> Cloth:
    proxy = avatar.body.proxy
    body = posed_proxy(avatar, pose)
    parts = []
    for index, piece in enumerate(avatar.worn(slot)):
        rows = np.flatnonzero(piece.present)
        bound = piece.gaussians[rows]
        placed = avatar.layers.placed(slot, proxy, bound)
        binding = Binding.of(placed.means, proxy.vertices, proxy.normals, proxy.faces, bound.triangles, bound.barys)
        looks = {"albedo": bound.albedo, "occlusion": bound.occlusion}
        edited = overridden(replace(placed, attributes={**placed.attributes, **looks}), piece, rows)
        paint = np.column_stack([edited.attributes["albedo"], np.ones(len(rows))])
        ink = np.where(piece.override("painted")[rows, None], paint, piece.override("ink")[rows])
        marks = {"ink": ink, "added_by_print": piece.override("added_by_print")[rows]}
        posed = Deformer(edited, binding, proxy.faces, proxy.vertices)(body.vertices)
        parts.append((replace(posed, attributes={**posed.attributes, **marks}), bound, np.full(len(rows), index), rows))
    gaussians, bounds, pieces, numbers = zip(*parts)
    tables = (Gaussians.concatenate(gaussians), BoundGaussians.concatenate(bounds))
    return Cloth(*tables, np.concatenate(pieces), np.concatenate(numbers), body)


def inked(avatar: Avatar, slot: str, projection: Projection, pose: Pose) -> dict[Piece, Piece]:
    """Each piece that the slot wears, and what it becomes."""
    cloth = worn_cloth(avatar, slot, pose)
    spacing = projection.spacing
    points = projection.to_texels(cloth.gaussians.means)
    axes = projection.axes.T @ rotations.to_matrices(cloth.gaussians.quats) * cloth.gaussians.scales[:, None] / spacing
    distances = projection.distances_from_ink()
    wanted = distances < MARGIN / spacing
    sheet = seen_sheet(points, axes @ axes.mT, cloth.gaussians.opacities, wanted, _LAYER_DEPTH / spacing)
    outwards = cloth.body.proxy.at(cloth.body.normals, cloth.bound.triangles, cloth.bound.barys)
    facing = smoothstep(*_FACING, outwards @ projection.axes[:, 2])
    on_sheet = sheet.numbers >= 0
    ink = projection.ink.copy()
    ink[on_sheet] *= (sheet.shares @ facing)[:, None]
    if not (ink[on_sheet, 3] > _LEAST_REPLACED).any():
        raise ShellsplatError(f"the image misses the {slot}; move it, or print from another side")
    ink[on_sheet, :3] *= _baked_shading(cloth, sheet, spacing)[:, None]

    texels = sheet.at(points)
    depths = (sheet.heights[texels] - points[:, 2]) * spacing
    reached = (texels >= 0) & (depths < _LAYER_DEPTH) & (facing > 0)
    fine = (cloth.gaussians.attributes["added_by_print"] > 0) & (
        cloth.gaussians.scales[:, 1] < _FINE_ENOUGH * WIDTH * spacing
    )
    widths = np.linalg.norm(axes[:, :2], axis=2).max(axis=1)
    replaced = reached & ~fine & (distances[on_sheet][texels] < _SPILL * widths + 1)
    replaced &= depths < _SAME_SURFACE + _SPREADS_BEHIND * spacing * sheet.spreads[texels]
    replaced &= np.linalg.norm(sheet.slopes[texels], axis=1) < STEEPEST
    coarse = ndimage.gaussian_filter(ink, _COARSE_BLUR / spacing, axes=(0, 1))
    own_ink = np.where(fine[:, None], looked_up(ink, points), looked_up(coarse, points)) * reached[:, None]

    lacks_detail = (ink[on_sheet, 3] > 0) & (sheet.shares @ fine < _LEAST_REPLACED)
    added = np.flatnonzero((sheet.shares @ replaced > _LEAST_REPLACED) | lacks_detail)
    shares = sheet.shares[added]
    parents = shares.argmax(axis=1) if len(added) else added
    added_ink = _over(ink[on_sheet][added], shares @ cloth.gaussians.attributes["ink"])
    finer = _texel_gaussians(cloth, projection, sheet, added, added_ink[:, 3])
    finer = replace(finer, opacities=smoothstep(MARGIN, MARGIN - _FEATHER, spacing * distances[on_sheet][added]) ** 2)
    bound = under_layers(avatar, slot, _bound(finer, slot, cloth, shares, parents)).rounded()

    changed = {}
    for index, piece in enumerate(avatar.worn(slot)):
        mine = cloth.pieces == index
        marked = _marked(piece, cloth.rows[mine], own_ink[mine], replaced[mine])
        new = cloth.pieces[parents] == index
        changed[piece] = _extended(marked, bound[new], cloth.rows[parents[new]], added_ink[new])
    return changed


def _over(top: Array, bottom: Array) -> Array:
    """Two layers of ink [N, 4] as one, as a file keeps it."""
    return attribute("ink").decode(attribute("ink").encode(top + (1 - top[:, 3:]) * bottom))


def _baked_shading(cloth: Cloth, sheet: Sheet, spacing: float) -> Array:
    """[T] the light on cloth that has no occlusion of its own. A scan's light is a part of its colours."""
    if np.median(cloth.bound.occlusion) < 1:
        return np.ones(len(sheet.heights))
    greys = sheet.shares @ cloth.bound.albedo.mean(axis=1)
    lightness = blurred(sheet.numbers, greys, _SHADING_BLUR / spacing) + _SHADING_BLACK_LEVEL
    return (lightness / np.quantile(lightness, _LIT_QUANTILE)).clip(*_SHADING_RANGE)


def _texel_gaussians(cloth: Cloth, projection: Projection, sheet: Sheet, texels: Array, alpha: Array) -> Gaussians:
    """In the pose. Ink hides the cloth's harmonics as it hides its colour."""
    shares = sheet.shares[texels]
    tilts, scales = sheet.shapes(texels)
    quats = rotations.multiply(rotations.from_matrices(projection.axes), tilts).astype(np.float32)
    attributes = {"occlusion": shares @ cloth.gaussians.attributes["occlusion"]}
    if "normal" in cloth.gaussians.attributes:
        attributes["normal"] = normalized(shares @ cloth.gaussians.attributes["normal"])
    if harmonics.degree(cloth.gaussians.attributes):
        coefficients = harmonics.world_coefficients(cloth.gaussians.attributes, cloth.gaussians.quats)
        blended = (shares @ coefficients.reshape(len(coefficients), -1)) * (1 - alpha[:, None])
        attributes |= harmonics.own_frame_attributes(blended.reshape(len(texels), *coefficients.shape[1:]), quats)
    means = projection.from_texels(sheet.points[texels])
    scales = (scales * projection.spacing).astype(np.float32)
    opacities = np.ones(len(texels), np.float32)
    return Gaussians(means.astype(np.float32), quats, scales, opacities, shares @ cloth.bound.albedo, attributes)


def _bound(finer: Gaussians, slot: str, cloth: Cloth, shares: sparse.csr_array, parents: Array) -> BoundGaussians:
    """Each stands over the body as the cloth around it does, so that the two stay together on any body."""
    body = cloth.body
    to_sites = body.proxy.at(body.vertices, cloth.bound.triangles, cloth.bound.barys) - cloth.gaussians.means
    bound = body.bound(finer, slot, *body.beneath(finer.means + shares @ to_sites, cloth.bound.triangles[parents]))
    inherited = {name: values[parents] for name, values in cloth.bound.attributes.items() if name in _INHERITED}
    return replace(bound, attributes={**bound.attributes, **inherited})


def _marked(piece: Piece, rows: Array, ink: Array, replaced: Array) -> Piece:
    overrides = {name: piece.override(name).copy() for name in ("ink", "replaced_by_print", "added_by_print")}
    overrides["ink"][rows] = _over(ink, overrides["ink"][rows])
    overrides["replaced_by_print"][rows] = replaced
    return replace(piece, overrides={**piece.overrides, **overrides})


def _extended(piece: Piece, added: BoundGaussians, parents: Array, ink: Array) -> Piece:
    """The artist's edits have shaped the added Gaussians already, so they inherit only the artist's own attributes."""
    given = {"ink": ink, "added_by_print": np.ones(len(added))}
    overrides = {}
    for name, values in piece.overrides.items():
        inherited = values[parents] if attribute(name).blender else attribute(name).filled(len(added))
        overrides[name] = np.concatenate([values, given.get(name, inherited)])
    return replace(piece, gaussians=BoundGaussians.concatenate([piece.gaussians, added]), overrides=overrides)
