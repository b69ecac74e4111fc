"""Turns textured meshes into flat Gaussians: one for each cell of the surface that can be seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.slots import Material
from shellsplat.body.mesh import interpolate
from shellsplat.body.skinning import SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.colors import to_linear, to_srgb
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.formats.textured_mesh import TexturedMesh
from shellsplat.importing import covariances
from shellsplat.importing.hidden_surface import Visibility, find_visible
from shellsplat.importing.materials import TREATMENTS
from shellsplat.importing.mesh_cells import BARY, Cells, Triangles, cut_cells
from shellsplat.importing.mesh_surface import Surface, hems_beside, joined_surface
from shellsplat.importing.occlusion import bake_occlusion, shading
from shellsplat.importing.own_rig import merged_weights
from shellsplat.importing.texture_pyramid import WHITE, Pyramid, pyramid_levels
from shellsplat.wardrobe.encoder import THICKNESS

# Shapes.
_WIDENING = 5.5  # from a brick's variance to that of Gaussians that let almost no light between them
_CRUMB = 1.5  # samples' areas: an opaque cell that is smaller is covered by its neighbours
_INSET = 0.3  # spacings that Gaussians lie below the surface, since their overlapping rims swell its outline
_DEEPEST = 0.3  # of the way to the next surface
_WALL = 0.9  # spacings between the two faces of a thin wall, so that neither shows through the other
_HEM_DISTANCE = 1.4  # standard deviations from a Gaussian's centre to a hem
_NARROWEST = 0.3  # of its width, that a hem leaves it
_SOLID = 0.95  # the least alpha that hides what is behind it
_SHARPENING = 0.8  # undoes the blur of Gaussians that overlap
_FAINTEST = 0.02  # opacity

# Light.
_SHADOWING = 0.5  # the least alpha that casts a shadow
_SHADOW_PIXELS = 500  # across the meshes


class Sampled(NamedTuple):
    gaussians: Gaussians  # with `albedo` and `occlusion`, to be drawn antialiased. The third axis points outwards.
    skin_weights: SkinWeights | None  # if every mesh has them
    mesh_numbers: Array  # [N] which mesh each is from


def sample_meshes(
    meshes: Sequence[TexturedMesh], spacing: float | Callable[[Array], Array], lit: bool = True
) -> Sampled:
    """`spacing` is the distance between Gaussians, or a function that gives it at points [N, 3].

    With `lit`, daylight is baked on the meshes that hold no light. That expects metres, with Z up and the front at -Y.
    """
    surface = joined_surface(meshes, spacing)
    cells, alphas = _cells(meshes, surface)
    points = surface.triangles.corners[..., :3]
    own = cells.triangles
    spacings = surface.triangles.spacings[own]
    places = interpolate(points[own], cells.barys)
    visibility = find_visible(places, surface.normals[own], spacings, own, points, alphas > _SOLID)
    sides = visibility.sides
    is_solid = cells.covers > _SOLID
    is_crumb = is_solid & (cells.areas < _CRUMB * cells.sample_areas)
    kept = np.flatnonzero((sides != 0) & ~is_crumb & (cells.covers > _FAINTEST))
    if not len(kept):
        raise ShellsplatError("the surface is too small or too transparent to turn into Gaussians")

    cells = replace(cells, normals=cells.normals * sides[:, None], facets=cells.facets * sides[:, None])[kept]
    numbers = surface.mesh_numbers[cells.triangles]
    quats, scales = _shapes(cells, surface)
    insets = (_insets(visibility, surface, own) * is_solid)[kept]
    means = cells.means - insets[:, None] * cells.normals + surface.origin
    albedo = (cells.texels + _SHARPENING * cells.contrasts).clip(0, 1)
    tinted = np.flatnonzero(dot(1 - cells.tints, 1 - cells.tints) > 1e-8)
    albedo[tinted] = to_srgb(to_linear(albedo[tinted]) * cells.tints[tinted])
    occlusion = np.ones(len(cells), np.float32)
    shaded = np.flatnonzero(np.array([lit and not mesh.holds_light for mesh in meshes])[numbers])
    if len(shaded):
        is_buried = np.zeros(len(points), bool)
        is_buried[own] = True
        is_buried[own[sides != 0]] = False
        occlusion[shaded] = _daylight(cells[shaded], points[(alphas > _SHADOWING) & ~is_buried])

    columns = {"means": means, "quats": quats, "scales": scales, "opacities": _opacities(cells, scales)}
    columns |= {"colors": albedo * occlusion[:, None], "albedo": albedo, "occlusion": occlusion}
    gaussians = Gaussians.from_columns({name: values.astype(np.float32) for name, values in columns.items()})
    return Sampled(gaussians, _skin_weights(meshes, surface, cells), numbers)


def _cells(meshes: Sequence[TexturedMesh], surface: Surface) -> tuple[Cells, Array]:
    """Also each triangle's alpha."""
    bounds = np.searchsorted(surface.mesh_numbers, np.arange(len(meshes) + 1))
    pyramids: dict[tuple[int, bool], tuple[Array, Array]] = {}
    parts = []
    alphas = []
    for mesh, start, stop in zip(meshes, bounds, bounds[1:]):
        material = mesh.material
        texture = material.texture or WHITE
        key = (id(texture.pixels), material.is_opaque)
        if key not in pyramids:
            pyramids[key] = pyramid_levels(texture.pixels, material.is_opaque)
        pyramid = Pyramid(*pyramids[key], np.array(texture.wraps), texture.is_blocky, material.is_opaque)
        triangles = Triangles(*(each[start:stop] for each in surface.triangles))
        cells, alpha = cut_cells(triangles, pyramid, material.cutoff, int(surface.cell_counts[start:stop].sum()))
        parts.append(replace(cells, triangles=cells.triangles + start))
        usual = float(cells.covers.mean()) if len(cells) else float(material.is_opaque)
        alphas.append(np.nan_to_num(alpha, nan=usual))
    return Cells.concatenate(parts), np.concatenate(alphas)


def _insets(visibility: Visibility, surface: Surface, own: Array) -> Array:
    """[N] how far each cell, which is on the triangle `own`, sinks. The faces of a thin wall move apart instead."""
    sides, depths, behind = visibility
    spacings = surface.triangles.spacings[own]
    outwards = surface.normals * np.sign(np.bincount(own, sides, len(surface.normals)))[:, None]
    is_wall = (behind >= 0) & (sides * dot(surface.normals[own], outwards[behind]) < 0)
    return np.minimum(_INSET * spacings, np.where(is_wall, (depths - _WALL * spacings) / 2, _DEEPEST * depths))


def _shapes(cells: Cells, surface: Surface) -> tuple[Array, Array]:
    """Orientations and scales, narrowed where they would spill past a hem."""
    normals = cells.facets  # smooth normals would open like louvres at a grazing angle
    across = normalized(np.cross(normals, np.eye(3, dtype=np.float32)[np.abs(normals).argmin(axis=1)]))
    plane = np.stack([across, np.cross(normals, across)], axis=1)
    flat = plane @ cells.spreads @ plane.mT
    flat += (cells.sample_areas / 12)[:, None, None] * np.eye(2, dtype=np.float32)  # each sample is a small square
    flat *= _WIDENING

    near, outwards, distances = hems_beside(surface, cells.means, cells.triangles)
    directions = normalized(np.einsum("nij,nj->ni", plane[near], outwards))
    reaches = np.sqrt(np.einsum("ni,nij,nj->n", directions, flat[near], directions))
    excess = 1 - (distances / (_HEM_DISTANCE * np.maximum(reaches, 1e-20))).clip(_NARROWEST, 1)
    squeeze = np.eye(2) - excess[:, None, None] * directions[:, :, None] * directions[:, None]
    flat[near] = squeeze @ flat[near] @ squeeze

    widths, twists = covariances.decompose(flat / cells.sample_areas[:, None, None])
    widths *= np.sqrt(cells.sample_areas)[:, None]
    first = np.cos(twists)[:, None] * plane[:, 0] + np.sin(twists)[:, None] * plane[:, 1]
    quats = rotations.from_matrices(np.stack([first, np.cross(normals, first), normals], axis=2))
    return quats, np.column_stack([widths, THICKNESS * np.minimum(*widths.T)])


def _opacities(cells: Cells, scales: Array) -> Array:
    """Such that a sheet of overlapping Gaussians stops as much light as its cells do."""
    depths = -np.log1p(-cells.covers.clip(0, _SOLID))
    opacities = depths * cells.areas / (2 * np.pi * scales[:, 0] * scales[:, 1])
    return np.where(cells.covers > _SOLID, 1, opacities.clip(0, 1))


def _daylight(cells: Cells, blockers: Array) -> Array:
    pixel = float(np.ptp(cells.means, axis=0).max() + np.sqrt(cells.areas.max())) / _SHADOW_PIXELS
    exposure, irradiance = bake_occlusion(cells.means, cells.normals, blockers, pixel)
    light = np.where(exposure[:, 1] > exposure[:, 0], irradiance[:, 1], irradiance[:, 0])
    bounce = TREATMENTS[Material.FABRIC].bounce
    return shading(light, bounce)


def _skin_weights(meshes: Sequence[TexturedMesh], surface: Surface, cells: Cells) -> SkinWeights | None:
    tables = [mesh.skin_weights for mesh in meshes if mesh.skin_weights is not None]
    if len(tables) < len(meshes):
        return None
    at_corners = SkinWeights.concatenate(tables)[surface.faces[cells.triangles].ravel()]
    barys = interpolate(surface.triangles.corners[cells.triangles, :, BARY : BARY + 2], cells.barys)
    shares = np.column_stack([1 - barys[:, 0] - barys[:, 1], barys]).clip(0).reshape(-1, 1)
    weights = at_corners.weights * shares
    return merged_weights(at_corners.joints.reshape(len(cells), -1), weights.reshape(len(cells), -1))
