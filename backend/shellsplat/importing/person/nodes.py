"""A scan boiled down to a graph of surface patches, so that the work on it does not grow with its Gaussians."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import in_parallel, kernel
from shellsplat.core.vectors import ONE, plus, row3
from shellsplat.core.vectors import dot as dot3
from shellsplat.importing.occlusion import fibonacci_sphere

SPACING = 0.01  # metres. It is half that around the hands.
_HAND_REACH = 0.13  # metres from the middle of a hand
_NEIGHBORS = 12
_KEY_BITS = 20  # for each axis of a cell
_AREA_PER_VARIANCE = 2 * np.pi  # the integral of a flat Gaussian
_SOLID = 0.3  # the optical depth from which a node counts as surface
_DIRECTIONS = 40
_DEPTH_TOLERANCE = 1.2  # pixels behind the nearest node, within which another is still seen
_ORIENTING_ROUNDS = 12
_SURE_EVIDENCE = 0.05  # the share of the sky, seen from one side only, that settles which side is out
_COLOR_CONTRAST = 0.1  # the difference between neighbours at which their bond has fallen to 0.6
_COLOR_LENGTH = np.float32(0.06)  # metres that a unit of difference in colour counts as
_BLACK_LEVEL = np.float32(0.08)
_LIGHTNESS_WEIGHT = 0.12
_CREASE_BOND = 0.05  # between neighbours that face each other


@dataclass(frozen=True, eq=False)
class Nodes:
    """M patches, each made of the Gaussians in one cell of a grid."""

    points: Array  # [M, 3]
    normals: Array  # [M, 3] outwards. Their length, up to 1, says how sure that side is.
    colors: Array  # [M, 3] unlit, where that is known
    solid: Array  # [M] whether it blocks much light
    exposure: Array  # [M] the share of all directions that it is seen from
    neighbors: Array  # [M, K] the nearest others
    members: Array  # [N] the node of each Gaussian

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def bonds(self) -> Array:
        """[M, K] from 0 to 1: how likely a node and its neighbour are to be the same thing."""
        differences = self.colors[self.neighbors] - self.colors[:, None]
        gaps = np.linalg.norm(self.points[self.neighbors] - self.points[:, None], axis=2)
        facing = dot(self.normals[self.neighbors], self.normals[:, None])
        alike = np.exp(-dot(differences, differences) / (2 * _COLOR_CONTRAST**2) - (gaps / (2 * SPACING)) ** 2 / 2)
        return alike * np.interp(facing, (-0.2, 0.5), (_CREASE_BOND, 1))

    def diffused(self, values: Array, rounds: int, inertia: float = 0.5) -> Array:
        """Values [M, D] averaged among bonded neighbours, so that they stop at edges of colour and at creases."""
        bonds = graph(self.neighbors, self.bonds)
        bonds = (bonds + bonds.T) / 2 + inertia * sparse.eye_array(len(self))
        mean = (sparse.diags_array(1 / bonds.sum(axis=1)) @ bonds).astype(np.float32)
        values = values.astype(np.float32)
        for _ in range(rounds):
            values = mean @ values
        return values

    def owners(self, gaussians: Gaussians) -> Array:
        """[N] the node that each Gaussian is most like, of its own and those around it. This sharpens any outline."""
        owners = self.members.copy()
        arguments = (gaussians.means, unlit_colors(gaussians), self.points, self.colors, self.neighbors, owners)
        in_parallel(_most_alike, len(owners), *arguments)
        return owners


def graph(neighbors: Array, weights: Array) -> sparse.csr_array:
    """[M, M] from each node's neighbours [M, K] and a weight for each."""
    count, width = neighbors.shape
    return sparse.csr_array((weights.ravel(), neighbors.ravel(), np.arange(count + 1) * width), (count, count))


def unlit_colors(gaussians: Gaussians) -> Array:
    return gaussians.attributes.get("albedo", gaussians.colors).clip(0, 1)


def longest_scales(gaussians: Gaussians) -> Array:
    """[N] each one's greatest standard deviation."""
    x, y, z = gaussians.scales.T
    return np.maximum(x, np.maximum(y, z))


def tints(colors: Array) -> Array:
    """[N, 3] coordinates in which a colour and its shadows are close, and other hues are not."""
    logs = np.log(colors + _BLACK_LEVEL)
    return logs - (1 - _LIGHTNESS_WEIGHT) * logs.mean(axis=1, keepdims=True)


def cell_numbers(points: Array, spacings: Array | float) -> Array:
    """[N] numbers from 0 up, which points share if they lie in one cell of the grid of their spacing, [N] or one."""
    sizes = np.broadcast_to(np.float32(spacings), len(points))
    x, y, z = (np.floor(points / sizes[:, None]).astype(np.int64) % 2**_KEY_BITS).T
    keys = (((sizes < sizes.max()).astype(np.int64) << _KEY_BITS | z) << _KEY_BITS | y) << _KEY_BITS | x
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)


def nodes_of(gaussians: Gaussians, hands: list[Array]) -> Nodes:
    """`hands` are the middles of those that were found."""
    spacings = np.full(len(gaussians), SPACING, np.float32)
    for hand in hands:
        offsets = gaussians.means - hand.astype(np.float32)
        spacings[dot(offsets, offsets) < _HAND_REACH**2] = SPACING / 2
    members = cell_numbers(gaussians.means, spacings)
    x, y, z = gaussians.scales.T.clip(None, SPACING)
    cover = _AREA_PER_VARIANCE * gaussians.opacities * np.maximum(x * y, z * np.maximum(x, y)) / spacings**2 + 1e-9
    depths = np.bincount(members, cover)
    points, colors = (
        np.column_stack([np.bincount(members, cover * column) / depths for column in values.T]).astype(np.float32)
        for values in (gaussians.means, unlit_colors(gaussians))
    )
    solid = depths > min(_SOLID, float(np.median(depths)))
    neighbors = KDTree(points).query(points, _NEIGHBORS + 1, workers=-1)[1][:, 1:]
    rays = fibonacci_sphere(_DIRECTIONS).astype(np.float32)
    seen = np.column_stack([_seen_along(ray, points, solid) for ray in rays])
    normals = _oriented(points, depths, neighbors, seen @ rays / _DIRECTIONS)
    return Nodes(points, normals, colors, solid, seen.mean(axis=1), neighbors, members)


def _seen_along(ray: Array, points: Array, solid: Array) -> Array:
    right = normalized(np.cross(ray, (0, 0, 1)))
    pixels = points @ (np.array([right, np.cross(ray, right), ray], np.float32).T / SPACING)
    return _seen(pixels - pixels.min(axis=0), solid)


def _oriented(points: Array, depths: Array, neighbors: Array, openness: Array) -> Array:
    """Normals from each neighbourhood's shape, turned to the side that is seen, or that their neighbours' are."""
    offsets = points[neighbors] - points[:, None]
    weights = depths[neighbors].clip(None, 1).astype(np.float32)[..., None]
    centered = offsets - (weights * offsets).sum(axis=1, keepdims=True) / (weights.sum(axis=1, keepdims=True) + 1)
    normals = np.linalg.eigh((weights * centered).mT @ centered)[1][..., 0]
    in_plane = 1 - dot(normalized(offsets), normals[:, None]) ** 2
    agreement = graph(neighbors, dot(normals[neighbors], normals[:, None]) * in_plane**2 * weights[..., 0] / _NEIGHBORS)
    evidence = dot(normals, openness) / _SURE_EVIDENCE
    sides = evidence.clip(-1, 1)
    for _ in range(_ORIENTING_ROUNDS):
        sides = (evidence + 2 * (agreement @ sides)).clip(-1, 1)
    return (normals * sides[:, None]).astype(np.float32)


@kernel
def _seen(
    pixels: Array,  # [M, 3] across, up and towards the viewer, from zero
    solid: Array,  # [M]
) -> Array:
    """[M] whether no solid node hides each."""
    nearest = np.zeros((int(pixels[:, 0].max()) + 2, int(pixels[:, 1].max()) + 2), np.float32)
    for i in range(len(pixels)):
        if not solid[i]:
            continue
        for x in range(int(pixels[i, 0]), int(pixels[i, 0]) + 2):
            for y in range(int(pixels[i, 1]), int(pixels[i, 1]) + 2):
                nearest[x, y] = max(nearest[x, y], pixels[i, 2])
    seen = np.empty(len(pixels), np.bool_)
    for i in range(len(pixels)):
        x = int(pixels[i, 0])
        y = int(pixels[i, 1])
        seen[i] = pixels[i, 2] + _DEPTH_TOLERANCE > nearest[x : x + 2, y : y + 2].min()
    return seen


@kernel
def _most_alike(
    start: int,
    stop: int,
    means: Array,  # [N, 3]
    colors: Array,  # [N, 3]
    node_points: Array,  # [M, 3]
    node_colors: Array,  # [M, 3]
    neighbors: Array,  # [M, K]
    owners: Array,  # [N] each Gaussian's own node on entry
) -> None:
    for i in range(start, stop):
        own = owners[i]
        least = np.inf
        for k in range(-1, neighbors.shape[1]):
            node = own if k < 0 else neighbors[own, k]
            offset = plus(row3(means, i), row3(node_points, node), -ONE)
            difference = plus(row3(colors, i), row3(node_colors, node), -ONE)
            square = dot3(offset, offset) + _COLOR_LENGTH**2 * dot3(difference, difference)
            if square < least:
                least = square
                owners[i] = node
