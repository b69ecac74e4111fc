"""Bakes a textured mesh, fitted to the default body, into Gaussians on the anchors.

The mesh is sampled densely, and what cannot be seen is dropped. Each sample goes to its nearest site, and a site's
samples are split among its depth ranks. Every share becomes one flat Gaussian, so all of the surface is covered once.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.placement import surface_frames
from shellsplat.avatar.slots import SLOT, Material, Slot
from shellsplat.body.body import BodyModel
from shellsplat.body.build.proxy_parts import skin_texture_uvs
from shellsplat.body.build.scattering import CELL_AREA, SAMPLES_PER_CELL
from shellsplat.body.landmarks import ANKLE
from shellsplat.body.proxy import Part
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.formats.makehuman import Mesh, read_texture
from shellsplat.importing import covariances, skins
from shellsplat.importing.clusters import Clusters, cluster, depth_ranks
from shellsplat.importing.materials import TREATMENTS
from shellsplat.importing.occlusion import bake_occlusion, shading
from shellsplat.importing.preparation import prepare_asset
from shellsplat.importing.seating import usable_sites
from shellsplat.importing.sites import metric, outer_faces
from shellsplat.importing.surface import Samples, look_up, sample
from shellsplat.wardrobe.anchors import Anchors
from shellsplat.wardrobe.encoder import THICKNESS

_UP = np.array([0.0, 0, 1])  # the normal, in a surface frame
_FARTHEST = 0.6  # metres from the body
_LEAST_SAMPLES = 100
_CROWDING_POWER = 0.6  # by which spacings grow with a mesh's excess of cells

# Light.
_CLOTH_CLEARANCE = 0.008  # metres; clothes are often modelled a little inside the skin, which they expect to be deleted
_WRIST_REACH = 0.47  # metres from the middle; hands, like feet, do not shadow clothes
_SHADOW_PIXELS = 500  # across a mesh
_FINEST_SHADOW = 0.0004  # metres
_LEAST_EXPOSURE = 0.025  # share of the sky
_EYE_FRONT = -0.15  # the greatest y of a normal on the part of an eye that the widest lids show

# Shapes.
_FACING_IN = -0.1  # a cosine with the surface's normal
_COHERENT = 0.2  # the squared length of a cluster's mean normal, under which its shape gives the normal instead
_INSET = 0.42  # spacings that Gaussians lie below the surface, since their overlapping rims swell its outline
_OVERLAP = 2.0  # the optical depth of a sheet of Gaussians, for each unit of their opacity
_MOST_COVER = 0.999
_HEM_SAMPLE_STRIDE = 3


class _Baked(NamedTuple):
    gaussians: BoundGaussians
    samples: Samples
    clusters: Clusters
    sources: Array  # [N] the cluster of each Gaussian


class Baker:
    def __init__(self, body: BodyModel, anchors: Anchors) -> None:
        self.body = body
        self.anchors = anchors
        self.proxy = body.default.proxy
        self.origins, self.frames = surface_frames(self.proxy, anchors.triangles, anchors.barys)

    def bake_asset(self, path: Path, slot: str, tags: Collection[str] = ()) -> BoundGaussians:
        """From a MakeHuman asset's .mhclo file, or a skin's .mhmat."""
        if SLOT[slot].material is Material.SKIN:
            return self._bake_skin(read_texture(path))
        mesh, texture = prepare_asset(path, slot, self.body, tags)
        try:
            return self._bake(mesh, texture, SLOT[slot]).gaussians
        except ShellsplatError as error:
            raise ShellsplatError(f"cannot bake {path}: {error}") from error

    @cached_property
    def skin_mesh(self) -> Mesh:
        faces = np.flatnonzero(self.proxy.faces_in(Part.SKIN))
        uvs = skin_texture_uvs(self.anchors.face_uvs[faces])
        return Mesh(self.proxy.vertices, self.proxy.faces[faces], uvs, faces)

    @cached_property
    def _white_skin(self) -> _Baked:
        outside = self.skin_mesh.only(outer_faces(self.skin_mesh.vertices, self.skin_mesh.faces))
        return self._bake(outside, np.ones((1, 1, 4), np.float32), SLOT["skin"])

    def _bake_skin(self, texture: Array) -> BoundGaussians:
        """Skins differ in albedo alone, so their geometry is baked once."""
        white = self._white_skin
        albedo = white.clusters.mean(look_up(texture, white.samples.uvs)[:, :3])[white.sources]
        return skins.corrected(replace(white.gaussians, albedo=albedo), self.body.default)

    def _bake(self, mesh: Mesh, texture: Array, slot: Slot) -> _Baked:
        treatment = TREATMENTS[slot.material]
        scale = metric(slot.part)
        usable = usable_sites(slot, mesh, self.body.default, self.anchors)
        tree = KDTree(self.origins[usable] * scale, balanced_tree=False, compact_nodes=False, leafsize=24)
        distances, nearest = tree.query(mesh.vertices * scale)
        if distances[mesh.faces].max() > _FARTHEST:
            raise ShellsplatError(
                f"it reaches more than {_FARTHEST} m from where a {slot.name} is worn; is that its slot?"
            )
        cell_areas = CELL_AREA * self.anchors.spacings[usable[nearest]][mesh.faces].mean(axis=1) ** 2
        samples = sample(mesh, texture, cell_areas / SAMPLES_PER_CELL, scale)
        samples = samples[samples.rgba[:, 3] > treatment.least_alpha]
        if len(samples) < _LEAST_SAMPLES:
            raise ShellsplatError("its surface is too small or too transparent to bake")
        samples, occlusion = self._visible(samples, mesh, texture, slot)

        sites = usable[tree.query(samples.points * scale, workers=-1)[1]]
        weights = samples.areas * samples.rgba[:, 3] if treatment.translucent else samples.areas
        capacity = 1 if _is_skin_deep(slot) else len(self.anchors.heights)
        cell_count = (samples.areas / (CELL_AREA * self.anchors.spacings[sites] ** 2)).sum()
        spacings = self.anchors.spacings * max(1, cell_count / slot.most_cells) ** _CROWDING_POWER
        clusters = cluster(samples.points * scale, weights, sites, spacings, capacity)
        return self._fitted(samples, occlusion, clusters, slot)

    def _visible(self, samples: Samples, mesh: Mesh, texture: Array, slot: Slot) -> tuple[Samples, Array]:
        """The samples that can be seen, with normals turned to their open side, and their occlusion."""
        treatment = TREATMENTS[slot.material]
        blockers = np.vstack([mesh.vertices[mesh.faces], self._skin_under(slot)])
        extent = np.ptp(samples.points, axis=0).max()
        pixel = np.clip(extent / _SHADOW_PIXELS, _FINEST_SHADOW, treatment.coarsest_shadow)
        sides = bake_occlusion(samples.points, samples.normals, blockers, pixel, mesh.uvs, texture[..., 3])
        flipped = (sides.exposure[:, 1] > sides.exposure[:, 0]) & treatment.two_sided
        exposure, irradiance = (np.where(flipped, values[:, 1], values[:, 0]) for values in sides)
        samples = replace(samples, normals=np.where(flipped[:, None], -samples.normals, samples.normals))

        if _is_skin_deep(slot):
            kept = np.ones(len(samples), bool)
        elif slot.material is Material.EYE:
            kept = samples.normals[:, 1] < _EYE_FRONT
        else:
            kept = exposure > _LEAST_EXPOSURE
        if not kept.any():
            raise ShellsplatError("all of it lies inside the body")
        return samples[kept], shading(irradiance[kept], treatment.bounce)

    def _skin_under(self, slot: Slot) -> Array:
        """[F, 3, 3] the skin's triangles that shadow a slot's pieces."""
        if slot.part != Part.CLOTH:
            return self.proxy.vertices[self.skin_mesh.faces]
        corners = (self.proxy.vertices - _CLOTH_CLEARANCE * self.proxy.normals)[self.skin_mesh.faces]
        return corners[(corners[..., 2].min(axis=1) > ANKLE) & (np.abs(corners[..., 0]).max(axis=1) < _WRIST_REACH)]

    def _fitted(self, samples: Samples, occlusion: Array, clusters: Clusters, slot: Slot) -> _Baked:
        """One Gaussian for each cluster that amounts to anything, in the order of their anchors."""
        covered = clusters.total(clusters.weights)
        shares = covered / (CELL_AREA * self.anchors.spacings[clusters.sites] ** 2)
        kept = np.flatnonzero(shares > TREATMENTS[slot.material].least_share)
        if not len(kept):
            raise ShellsplatError("its surface is too small or too transparent to bake")
        sites = clusters.sites[kept]
        areas = clusters.total(samples.areas)[kept]
        means, spreads = (moment[kept] for moment in clusters.moments(samples.points))
        tilts = self._tilts(samples, clusters, kept, spreads)
        planes = rotations.to_matrices(rotations.multiply(self.frames[sites], tilts))

        in_plane, metric_areas = _in_plane(spreads, planes, areas, metric(slot.part))
        opacities = np.ones(len(kept))
        if slot.painted_on:
            opacities = shares[kept].clip(0, 1)
        elif TREATMENTS[slot.material].translucent:
            cover = (covered[kept] / np.maximum(metric_areas, areas)).clip(0, _MOST_COVER)
            opacities = np.minimum(-np.log1p(-cover) / _OVERLAP, 1)
        if slot.material is Material.FABRIC:
            in_plane = covariances.trimmed(in_plane, means, planes, samples.points[::_HEM_SAMPLE_STRIDE])
        if slot.material is Material.SKIN or slot.part == Part.CLOTH:
            skin_weights = self.proxy.skin_weights_at(self.anchors.triangles[sites], self.anchors.barys[sites])
            in_plane += covariances.stretch_margin(means, planes, skin_weights, self.body.default)
        widths, twists = covariances.decompose(in_plane)

        offsets = rotations.rotate(rotations.inverse(self.frames[sites]), means - self.origins[sites])
        offsets -= _INSET * self.anchors.spacings[sites, None] * rotations.rotate(tilts, _UP)
        heights = np.zeros(len(sites)) if _is_skin_deep(slot) else offsets[:, 2]
        numbers = depth_ranks(sites, heights, self.anchors.heights) * len(self.origins) + sites
        columns = {
            "offsets": offsets,
            "quats": rotations.multiply(tilts, rotations.from_rotvecs(twists[:, None] * _UP)),
            "scales": np.column_stack([widths, THICKNESS * widths.min(axis=1)]),
            "opacities": opacities,
            "albedo": clusters.mean(samples.rgba[:, :3])[kept],
            "occlusion": clusters.mean(occlusion[:, None])[kept, 0],
        }
        order = np.argsort(numbers)
        gaussians = BoundGaussians.from_columns(self.anchors.binding(numbers) | columns)
        return _Baked(gaussians[order], samples, clusters, kept[order])

    def _tilts(self, samples: Samples, clusters: Clusters, kept: Array, spreads: Array) -> Array:
        """[N, 4] from the surface's normal to each kept cluster's, on the side that faces away from the body."""
        outwards = rotations.rotate(self.frames[clusters.sites], _UP.astype(np.float32))
        facing_in = dot(samples.normals, outwards[clusters.labels]) < _FACING_IN
        means = clusters.mean(np.where(facing_in[:, None], -samples.normals, samples.normals))[kept]
        thinnest = np.linalg.eigh(spreads)[1][..., 0]
        normals = normalized(np.where(dot(means, means)[:, None] > _COHERENT, means, thinnest))
        local = rotations.rotate(rotations.inverse(self.frames[clusters.sites[kept]]), normals)
        return rotations.between(_UP, np.where(local[:, 2:] < 0, -local, local))


def _is_skin_deep(slot: Slot) -> bool:
    """Whether it has one Gaussian at each site, on the skin itself."""
    return slot.material is Material.SKIN or bool(slot.painted_on)


def _in_plane(spreads: Array, planes: Array, areas: Array, scale: Array) -> tuple[Array, Array]:
    """Gaussians' covariances [N, 2, 2] in their planes, and the area [N] that each would close in the part's metric.

    Cells are round in that metric, so that is where the clusters' `spreads` [N, 3, 3] are judged.
    """
    flat = planes[..., :2]
    eigenvalues, axes = np.linalg.eigh(flat.mT * scale**2 @ flat)
    to_metric = covariances.compose(axes, eigenvalues**0.5)
    to_metres = covariances.compose(axes, eigenvalues**-0.5)
    in_metric = covariances.from_cells(to_metric @ flat.mT @ spreads @ flat @ to_metric, areas)
    closed = CELL_AREA * np.sqrt(np.linalg.det(in_metric)) / covariances.SPREAD**2
    return to_metres @ in_metric @ to_metres, closed
