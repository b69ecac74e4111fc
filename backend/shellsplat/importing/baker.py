"""Bakes a textured mesh, fitted to the default body, into Gaussians on the anchors.

The mesh is sampled densely, and what cannot be seen is dropped. Each sample goes to its nearest column, and a column's
samples are split among its shells. Every share becomes one flat Gaussian, so all of the surface is covered once.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.wardrobe.anchors import Anchors
from shellsplat.avatar.placement import frames
from shellsplat.avatar.slots import CLOTHES, HAIRS
from shellsplat.body.body import BodyModel
from shellsplat.body.build.proxy_parts import SKIRT_TOP, skin_texture_uvs
from shellsplat.body.proxy import Part
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.formats.makehuman import Mesh
from shellsplat.importing import covariances as footprints
from shellsplat.importing.anchor_spreading import CELL_AREA, metric, outer_faces
from shellsplat.importing.clusters import Clusters, assign_shells, cluster
from shellsplat.importing.occlusion import bake_occlusion
from shellsplat.importing.surface import Samples, look_up, sample

_THICKNESS = 0.12  # of a Gaussian, as a share of its narrower side
_INSET = 0.42  # column spacings that Gaussians lie below the surface, since their overlapping rims swell its outline
TRANSLUCENT = (*HAIRS, "glasses")  # elsewhere alpha only cuts out
_SAMPLES_PER_CELL = 14
_FARTHEST = 0.6  # metres from the body
_MOST_CELLS = {"hair": 34_000, "dress": 66_000}  # beyond that much surface, Gaussians get larger instead of more
_PARTS = {
    **dict.fromkeys(CLOTHES, Part.CLOTH),
    **dict.fromkeys(("skin", "brows", "lashes", "beard", "hat"), Part.SKIN),
    **dict.fromkeys(("hair", "glasses"), Part.HAIR),
    "eyes": Part.EYES,
}


class Baker:
    def __init__(self, body: BodyModel, anchors: Anchors) -> None:
        self.figure, self.anchors = body.default, anchors
        self.proxy = body.default.proxy
        self.origins, self.frames = frames(self.proxy, anchors.triangles, anchors.barys)
        self.column_parts = self.proxy.parts[self.proxy.faces[anchors.triangles, 0]]
        self.skin_weights = self.proxy.skin_weights_at(anchors.triangles, anchors.barys)

    @cached_property
    def skin_mesh(self) -> Mesh:
        faces = np.flatnonzero(self.proxy.parts[self.proxy.faces[:, 0]] == Part.SKIN)
        uvs = skin_texture_uvs(self.anchors.face_uvs[faces])
        return Mesh(self.proxy.vertices, self.proxy.faces[faces], uvs, faces)

    @cached_property
    def _bare_skin(self) -> tuple[BoundGaussians, Samples, Clusters, Array]:
        whole = self.skin_mesh
        return self._bake(whole.only(outer_faces(whole.vertices, whole.faces)), np.ones((1, 1, 4), np.float32), "skin")

    def bake_skin(self, texture: Array) -> BoundGaussians:
        """Skins differ in colour alone, so their geometry is baked once."""
        bare, samples, clusters, order = self._bare_skin
        return replace(bare, colors=clusters.mean(look_up(texture, samples.uvs)[:, :3])[order].astype(np.float32))

    def bake(self, mesh: Mesh, texture: Array, slot: str) -> BoundGaussians:
        return self._bake(mesh, texture, slot)[0]

    def _bake(self, mesh: Mesh, texture: Array, slot: str) -> tuple[BoundGaussians, Samples, Clusters, Array]:
        scale = metric(_PARTS[slot])
        usable = self._usable_columns(slot, mesh)
        tree = KDTree(self.origins[usable] * scale, balanced_tree=False, compact_nodes=False, leafsize=24)
        distances, nearest = tree.query(mesh.vertices * scale)
        if distances[mesh.faces].max() > _FARTHEST:
            raise ShellsplatError(f"it reaches more than {_FARTHEST} m from where a {slot} is worn; is that its slot?")
        cells = CELL_AREA * self.anchors.spacings[usable[nearest]][mesh.faces].mean(axis=1) ** 2
        samples = sample(mesh, texture, cells / _SAMPLES_PER_CELL, scale)
        samples = samples[samples.rgba[:, 3] > (0.04 if slot in TRANSLUCENT else 0.4)]
        if len(samples) < 100:
            raise ShellsplatError("its surface is too small or too transparent to bake")
        samples, shades = self._lit(samples, mesh, texture, slot)

        columns = usable[tree.query(samples.points * scale, workers=-1)[1]]
        alphas = samples.rgba[:, 3] if slot in TRANSLUCENT else np.ones(len(samples), np.float32)
        capacity = 1 if slot in ("skin", "brows") else len(self.anchors.heights)
        cell_count = (samples.areas / (CELL_AREA * self.anchors.spacings[columns] ** 2)).sum()
        spacings = self.anchors.spacings * max(1, cell_count / _MOST_CELLS.get(slot, np.inf)) ** 0.6
        clusters = cluster(samples.points * scale, samples.areas * alphas, columns, spacings, capacity)
        anchored, order = self._gaussians(samples, shades, clusters, slot)
        return anchored, samples, clusters, order

    def _usable_columns(self, slot: str, mesh: Mesh) -> Array:
        usable = self.column_parts == _PARTS[slot]
        if slot == "beard":
            usable &= self.skin_weights.share([self.figure.skeleton.names.index("head")]) > 0.8
        if slot == "hat":
            usable &= self.origins[:, 2] > self.origins[self.column_parts == Part.EYES, 2].mean() + 0.03
        if slot in ("bottom", "top", "dress", "coat") and self._is_skirted(mesh):
            x, _, z = self.origins.T
            low = z < self.figure.skeleton.joint("pelvis")[2] + SKIRT_TOP
            usable = usable & (~low | (np.abs(x) > 0.3) & (z > 0.8)) | (self.column_parts == Part.SKIRT) & low
        return np.flatnonzero(usable)

    def _is_skirted(self, mesh: Mesh) -> bool:
        """Whether cloth hangs across the gap between the legs, down to near its hem."""
        skin = self.proxy.vertices[self.proxy.parts == Part.SKIN]
        crotch = skin[np.abs(skin[:, 0]) < 0.004, 2].min()
        corners = mesh.vertices[mesh.faces]
        middle = corners[(corners[..., 0].min(axis=1) <= 0.002) & (corners[..., 0].max(axis=1) >= -0.002)]
        lowest = middle[..., 2].min(initial=np.inf)
        low = middle[middle[..., 2].min(axis=1) < lowest + 0.02].reshape(-1, 3)
        # The fork of a pair of trousers also crosses, but runs on from front to back between the thighs.
        forked = np.abs(low[:, 1] - self.figure.skeleton.joint("pelvis")[1]) < 0.025
        return bool(lowest < min(crotch + 0.045, corners[..., 2].min() + 0.25) and not forked.any())

    def _lit(self, samples: Samples, mesh: Mesh, texture: Array, slot: str) -> tuple[Samples, Array]:
        """The samples that can be seen, with normals turned to their open side, and their shades."""
        body = self.skin_mesh.vertices
        if slot in CLOTHES:  # they are often modelled a little inside the skin, which they expect to be deleted
            body = body - 0.008 * self.proxy.normals
        blockers = body[self.skin_mesh.faces]
        if slot in CLOTHES:
            blockers = blockers[(blockers[..., 2].min(axis=1) > 0.11) & (np.abs(blockers[..., 0]).max(axis=1) < 0.47)]
        blockers = np.vstack([mesh.vertices[mesh.faces], blockers])
        pixel = np.clip(np.ptp(samples.points, axis=0).max() / 500, 0.0004, 0.0012 if slot == "skin" else 0.002)
        seen = bake_occlusion(samples.points, samples.normals, blockers, pixel, mesh.uvs, texture[..., 3])
        flipped = (seen[:, 1, 0] > seen[:, 0, 0]) & (slot not in ("skin", "eyes"))
        exposure, light = np.where(flipped[:, None], seen[:, 1], seen[:, 0]).T
        samples = replace(samples, normals=np.where(flipped[:, None], -samples.normals, samples.normals))

        if slot in ("skin", "brows"):
            kept = np.ones(len(samples), bool)
        elif slot == "eyes":  # lids open wider on some faces
            kept = samples.normals[:, 1] < -0.15
        else:
            kept = exposure > 0.025
        if not kept.any():
            raise ShellsplatError("all of it lies inside the body")
        bounce = {"eyes": 0.22, "skin": 0.1}.get(slot, 0.13)
        return samples[kept], (bounce + (1 - bounce) * 0.76 * light[kept]) ** (1 / 1.8)

    def _gaussians(
        self, samples: Samples, shades: Array, clusters: Clusters, slot: str
    ) -> tuple[BoundGaussians, Array]:
        """One Gaussian for each cluster that amounts to anything, in the order of their anchors, and their clusters."""
        scale, spacings = metric(_PARTS[slot]), self.anchors.spacings[clusters.columns]
        areas, covered = clusters.total(samples.areas), clusters.total(clusters.weights)
        share = covered / (CELL_AREA * spacings**2)
        kept = np.flatnonzero(share > (0.05 if slot in (*TRANSLUCENT, "skin") else 0.1))
        means, covariances = (moment[kept] for moment in clusters.moments(samples.points))
        columns, areas, covered = clusters.columns[kept], areas[kept], covered[kept]

        outwards = rotations.rotate(self.frames[clusters.columns], np.array([0, 0, 1], np.float32))
        sides = np.where(dot(samples.normals, outwards[clusters.owners]) < -0.1, -1, 1).astype(np.float32)
        aligned = clusters.mean(np.column_stack([samples.normals * sides[:, None], samples.rgba[:, :3], shades]))[kept]
        normals = np.where(
            dot(aligned[:, :3], aligned[:, :3])[:, None] > 0.2, aligned[:, :3], np.linalg.eigh(covariances)[1][..., 0]
        )
        to_local = rotations.inverse(self.frames[columns])
        local_normals = rotations.rotate(to_local, normalized(normals))
        tilts = rotations.between(np.array([0.0, 0, 1]), local_normals * np.where(local_normals[:, 2:] < 0, -1, 1))
        planes = rotations.to_matrices(rotations.multiply(self.frames[columns], tilts))

        # Cells are round in the part's metric, so that is where they are judged.
        flat = planes[..., :2]
        values, axes = np.linalg.eigh(flat.mT * scale**2 @ flat)
        to_metric, to_metres = (axes * values[:, None] ** power @ axes.mT for power in (0.5, -0.5))
        cells = to_metric @ flat.mT @ covariances @ flat @ to_metric
        in_plane = to_metres @ footprints.from_cells(cells, areas) @ to_metres
        opacities = np.ones(len(kept))
        if slot in TRANSLUCENT:
            filled = (
                covered * footprints.SPREAD**2 / CELL_AREA / np.sqrt(np.linalg.det(to_metric @ in_plane @ to_metric))
            )
            opacities = np.minimum(-np.log1p(-np.minimum(filled, covered / areas).clip(0, 0.999)) / 2.0, 1)
            if slot == "brows":
                opacities = share[kept].clip(0, 1)
        elif slot != "eyes":
            if slot != "skin":
                in_plane = footprints.trimmed(in_plane, means, planes, samples.points[::3])
            if slot != "hat":
                in_plane += footprints.slack(means, planes, self.skin_weights[columns], self.figure)
        widths, twists = footprints.decompose(in_plane)

        offsets = rotations.rotate(to_local, means - self.origins[columns])
        offsets -= _INSET * spacings[kept, None] * rotations.rotate(tilts, np.array([0.0, 0, 1]))
        heights = offsets[:, 2] * (slot not in ("skin", "brows"))
        anchors = assign_shells(columns, heights, self.anchors.heights) * len(self.origins) + columns
        floats = (
            self.anchors.barys[columns],
            offsets,
            rotations.multiply(tilts, rotations.from_rotvecs(twists[:, None] * (0, 0, 1))),
            np.column_stack([widths, _THICKNESS * widths.min(axis=1)]),
            opacities,
            aligned[:, 3:6],
            aligned[:, 6],
        )
        baked = BoundGaussians(
            anchors.astype(np.int32), self.anchors.triangles[columns], *(a.astype("f") for a in floats)
        )
        order = np.argsort(anchors)
        return baked[order], kept[order]
