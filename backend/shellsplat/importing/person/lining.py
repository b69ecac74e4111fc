"""Lines each garment of a scan with cloth of its own colours, just beneath what was seen.

The lining closes what the scan never saw, such as the armpits and the crotch, and any gap that a pose opens. It runs
on under the next garment, so trousers have a waist when the shirt over them is swapped. Where nothing needs closing
it has no opacity, and only tells layering where the garment is.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dye import main_color
from shellsplat.avatar.placement import bind
from shellsplat.avatar.slots import CLOTHES, SLOTS
from shellsplat.body import mesh
from shellsplat.body.landmarks import CROTCH, HIPS_HALF_WIDTH
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import Footing
from shellsplat.importing.person.nodes import Nodes
from shellsplat.importing.person.seats import cloth_faces, is_beyond_cloth, skirt_top
from shellsplat.importing.person.vertex_fields import Seen, corner_shares, inpainted, least_around, nearest_along

# Metres.
_GAP = 0.003  # under the surface that was seen
_SKIRT_OVERLAP = 0.015  # of the cloth part's lining and the skirt part's
_USUAL_HEIGHT = 0.002
_WAIST = CROTCH + 0.185  # up to which trousers and skirts run on under a top
_SHIRT_TAIL = CROTCH + 0.12  # down to which a top runs on under them
_PAST_END = 0.02  # that lining is made beyond those, to be cut straight
_ENDS = {"top": (_SHIRT_TAIL, np.inf), "bottom": (0, _WAIST)}
_STRAYS = 0.01  # the share of a garment that does not count for its length
_FADING = 5.0  # edges, over which the colours of the unseen fade to the garment's main one
_PATTERN = 0.8  # the share of mirrored cloth in its colour
_MOST_SAMPLES = 40_000
_BLENDED = 3  # Gaussians that each such colour is the mean of
_SKIRT_SECTORS = 32
_LEAST_EXPOSURE = 0.04
_SPREAD = 2.3  # times the standard deviation of a triangle, at which its neighbours leave no gap
_THICKNESS = 0.1  # of a Gaussian's width
_MIDDLE = np.full((1, 2), 1 / 3)
_FINE_BARYS = np.array([(1, 1), (4, 1), (1, 4), (2, 2)]) / 6  # the middles of a triangle's quarters
_RUNS_UNDER = {"bottom": ("top", "coat", "dress"), "top": ("bottom", "coat"), "dress": ("coat",)}


def cloth_owners(nodes: Nodes, footing: Footing, slots: Array, fitted: Fitted) -> Array:
    """[V] for each vertex of the cloth part, the place in SLOTS of what was seen over it, or nearest to it."""
    proxy = fitted.body.proxy
    rows = np.isin(slots, [SLOTS.index(slot) for slot in ("skin", *CLOTHES)]) & (nodes.exposure > _LEAST_EXPOSURE)
    rows &= nodes.solid & ~is_beyond_cloth(footing, fitted)
    points = nodes.points[rows]
    shares = corner_shares(proxy, *fitted.posed.beneath(points, cloth_faces(points, footing[rows], fitted)))
    votes = shares @ (np.eye(len(SLOTS))[slots[rows]] * nodes.exposure[rows, None])
    nearest = nearest_along(proxy, votes.any(axis=1))[1]
    return np.where(nearest >= 0, votes.argmax(axis=1)[nearest], -1)


@dataclass(frozen=True, eq=False)
class Lining:
    """A garment's, before it is sunk out of sight. All are [V] or [V, D]."""

    wanted: Array
    seen: Array
    heights: Array
    looks: Array  # albedo and occlusion
    garment: BoundGaussians  # what was seen of it
    ends: tuple[float, float]  # the heights on the default body between which it may run on unseen

    def sunk(self, depths: Array, holes: Array, fitted: Fitted) -> BoundGaussians:
        """`depths` [V] are NaN where nothing hides it. There it is drawn only in the `holes` [V] of the scan."""
        proxy = fitted.body.proxy
        faces = np.flatnonzero(self.wanted[proxy.faces].all(axis=1))
        corners = proxy.faces[faces]
        needed = (least_around(self.seen * 1.0, proxy)[corners] == 0).any(axis=1) | fitted.opening[faces]
        drawn = needed & (holes & ~proxy.vertices_in(Part.SKIRT) | ~np.isnan(depths))[corners].all(axis=1)
        sunk = self.heights - np.nan_to_num(depths)
        shown = _cloth(faces[drawn], _FINE_BARYS, sunk, self.looks, proxy)
        levels = proxy.at(proxy.template[:, 2], shown.triangles, shown.barys)
        past_end = (levels < self.ends[0]) | (levels > self.ends[1])
        shown = shown[~past_end | (proxy.at(self.seen, shown.triangles, shown.barys) > 0)]
        shown = self._patterned(shown, proxy)
        hidden = _cloth(faces[~drawn], _MIDDLE, self.heights, self.looks, proxy)
        return BoundGaussians.concatenate([shown, replace(hidden, opacities=np.zeros(len(hidden)))])

    def _patterned(self, lining: BoundGaussians, proxy: ProxyMesh) -> BoundGaussians:
        """With the cloth that was seen mirrored into it, about the nearest edge of what was seen."""
        enclosed = least_around(self.seen * 1.0, proxy) > 0
        if not enclosed.any():
            return lining
        corners = nearest_along(proxy, enclosed)[1][proxy.faces[lining.triangles, 0]]
        mirrored = 2 * proxy.template[corners] - proxy.at(proxy.template, lining.triangles, lining.barys)
        stride = len(self.garment) // _MOST_SAMPLES + 1
        sites = proxy.at(proxy.template, self.garment.triangles[::stride], self.garment.barys[::stride])
        nearest = KDTree(sites).query(mirrored, _BLENDED, eps=1, workers=-1)[1] * stride
        weights = self.garment.opacities[nearest][..., None] + 1e-6
        colors = (weights * self.garment.albedo[nearest].clip(0, 1)).sum(axis=1) / weights.sum(axis=1)
        shares = _PATTERN * (corners[:, None] >= 0)
        return replace(lining, albedo=lining.albedo + shares * (colors - lining.albedo))


def linings(
    garments: Mapping[str, BoundGaussians], skirted: Collection[str], owners: Array, proxy: ProxyMesh
) -> dict[str, Lining]:
    """One for each garment, from its Gaussians that were seen."""
    seen = {slot: Seen.of(bound, proxy) for slot, bound in garments.items()}
    ceiling = np.min([np.where(each.covered, each.heights - _GAP, np.inf) for each in seen.values()], 0, initial=np.inf)
    results = {}
    for slot, bound in garments.items():
        own = _own_vertices(slot, slot in skirted, seen[slot], owners, proxy)
        tucked = _tucked_vertices(slot, slot in skirted, own, owners, proxy)
        wanted = own | tucked
        levels = proxy.template[own, 2]
        ends = _ENDS.get(slot, (0, np.inf))
        ends = (min(ends[0], np.quantile(levels, _STRAYS)), ends[1]) if len(levels) else ends
        known = seen[slot].covered & own
        values = np.column_stack([seen[slot].albedo, seen[slot].occlusion, seen[slot].heights - _GAP])
        usual = np.array([*main_color(bound.albedo), np.median(bound.occlusion), _USUAL_HEIGHT])
        values = inpainted(values, known, wanted, usual, _FADING, proxy)
        results[slot] = Lining(wanted, known, np.minimum(values[:, -1], ceiling), values[:, :-1], bound, ends)
    return results


def _own_vertices(slot: str, skirted: bool, seen: Seen, owners: Array, proxy: ProxyMesh) -> Array:
    """[V] where the garment is the outermost thing, whether it was seen there or not."""
    own = owners == SLOTS.index(slot)
    if not skirted:
        return own
    x, y, z = proxy.template.T
    tube = proxy.vertices_in(Part.SKIRT)
    sectors = (np.arctan2(x, y) * _SKIRT_SECTORS / (2 * np.pi)).round().astype(int) % _SKIRT_SECTORS
    hems = np.full(_SKIRT_SECTORS, np.inf)
    np.minimum.at(hems, sectors[tube & seen.covered], z[tube & seen.covered])
    hems = np.median([np.roll(hems, shift) for shift in (-1, 0, 1)], axis=0)
    top = z[tube & seen.covered].max(initial=0)
    return own & ~_under_skirt(proxy) | tube & (z >= hems[sectors]) & (z <= top)


def _under_skirt(proxy: ProxyMesh) -> Array:
    x, _, z = proxy.template.T
    return (z < skirt_top(proxy) - _SKIRT_OVERLAP) & (np.abs(x) < HIPS_HALF_WIDTH)


def _tucked_vertices(slot: str, skirted: bool, own: Array, owners: Array, proxy: ProxyMesh) -> Array:
    """[V] where the garment must run on under another."""
    x, _, z = proxy.template.T
    under = np.isin(owners, [SLOTS.index(other) for other in _RUNS_UNDER.get(slot, ())])
    if slot != "bottom":
        return under & (z > _SHIRT_TAIL - _PAST_END)
    if not skirted:
        return under & (z < _WAIST + _PAST_END) & (np.abs(x) < HIPS_HALF_WIDTH)
    tube = proxy.vertices_in(Part.SKIRT)
    return tube & (z > z[tube & own].max(initial=0)) & (z < _WAIST) & under.any()


def _cloth(faces: Array, pattern: Array, heights: Array, looks: Array, proxy: ProxyMesh) -> BoundGaussians:
    """Gaussians at the barys `pattern` of each face. `looks` [V, 4] are albedo and occlusion."""
    vertices = (proxy.vertices + heights[:, None] * proxy.template_normals).astype(np.float32)
    triangles = faces.repeat(len(pattern))
    barys = np.tile(pattern, (len(faces), 1))
    corners = vertices[proxy.faces[triangles]]
    spokes = corners - corners.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(spokes.mT @ spokes / 12)
    widths = _SPREAD * np.sqrt(variances[:, :0:-1].clip(1e-10) / len(pattern))
    normals = normalized(mesh.face_normals(vertices, proxy.faces[triangles]))
    frames = np.stack([axes[..., 2], np.cross(normals, axes[..., 2]), normals], axis=2)
    looks = proxy.at(looks, triangles, barys)
    gaussians = Gaussians(
        mesh.interpolate(corners, barys.astype(np.float32)),
        rotations.from_matrices(frames),
        np.column_stack([widths, _THICKNESS * widths[:, 1]]).astype(np.float32),
        np.ones(len(triangles), np.float32),
        looks[:, :3],
    )
    return replace(bind(gaussians, proxy, triangles, barys, proxy.template_normals), occlusion=looks[:, 3])
