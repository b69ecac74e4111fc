"""What the splitting network sees of a scan: its nodes and three coarser graphs, each with shapes and with colours.

Nothing in it tells left from right. A change here needs new weights, which split_training.py makes.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from shellsplat.body import landmarks
from shellsplat.body.joints import Role
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import LIMBS, Footing
from shellsplat.importing.person.nodes import SPACING, Nodes, cell_numbers

SPACINGS = (SPACING, 0.025, 0.06, 0.14)  # metres, of each level's cells
_NEIGHBORS = (8, 10, 12, 14)
_ROLES = ((Role.HEAD,), (Role.NECK,), (Role.ARM,), (Role.WRIST, Role.FINGER), (Role.LEG,), (Role.FOOT,))
_, _, _ARM, _HAND, _LEG, _ = range(len(_ROLES))
_SITE_MIDDLE = np.array([0.15, -0.03, 1], np.float32)
_SITE_SPREAD = np.array([0.15, 0.08, 0.45], np.float32)
_WAVE_LENGTHS = (0.8, 0.3)  # metres, of waves up the body that sharpen the sense of height
_HEIGHT_SCALES = (0.015, 0.08)  # metres above the skin
_OPEN = 0.3  # the exposure of a node in plain view
_FAINT = 0.3  # the weight of a node that is not solid
_LEAST_WEIGHT = 0.03
_RING_COUNT = 80  # along a limb, each a level's spacing wide
RINGS = 3 * _RING_COUNT  # for the trunk, the arms and the legs

_BLACK_LEVEL = 0.04  # added to colours before their logarithm
_TO_TINT = np.array([[0.4, 0.4, 0.4], [3, -3, 0], [0, -3, 3]], np.float32).T  # lightness, redness and blueness
_SHADE_STEPS = np.array([0.5, 0.45, 0.45], np.float32)  # of tints, on the two grids that group them
_SHADE_COUNT = 12  # steps along each axis
SHADES = _SHADE_COUNT**3
_FACE_RADIUS = 0.06
_NOSE_DROP = 0.025  # below the eyes
_CROWN = 1.64  # height
_CHEST = (1.1, 1.35)
_THIGHS = (0.6, 0.75)


class Shapes(NamedTuple):
    """One level's M nodes."""

    points: Array  # [M, 3] in spacings
    normals: Array  # [M, 3]
    places: Array  # [M, 3] in spacings: out from the middle of the body, up it, and above its skin
    limbs: Array  # [M] places in LIMBS
    weights: Array  # [M] how much each counts in a mean
    features: Array  # [M, F]
    neighbors: Array  # [M, K]
    parents: Array  # [M] nodes of the next level. On the last they are all zero, which stands for the whole person.
    rings: Array  # [M] below RINGS. Nodes at one height of the trunk, or of either arm or leg, share one.


class Colors(NamedTuple):
    tints: Array  # [M, 3]
    features: Array  # [M, F]
    shades: Array  # [M, 2] below SHADES. Nodes of much the same tint share one, on each of two staggered grids.


class Levels(NamedTuple):
    shapes: list[Shapes]  # from fine to coarse
    regions: list[Array]  # the nodes of the face, the hands, the crown, the chest and the thighs

    @classmethod
    def of(cls, nodes: Nodes, footing: Footing, fitted: Fitted) -> "Levels":
        proxy = fitted.body.proxy
        roles = proxy.at(np.column_stack([fitted.share(*each) for each in _ROLES]), footing.triangles, footing.barys)
        sites = landmarks.mirrored_left(footing.sites)
        weights = (nodes.exposure / _OPEN).clip(_LEAST_WEIGHT, 1) * np.where(nodes.solid, 1, _FAINT)
        features = _shape_features(nodes, footing, fitted, sites, roles)
        places = np.column_stack([sites[:, ::2], footing.heights])
        columns = np.hstack([nodes.points, nodes.normals, places, features])
        limbs = footing.limbs
        shapes = []
        for level, (spacing, count) in enumerate(zip(SPACINGS, _NEIGHBORS)):
            points, normals, places, features = np.split(columns.astype(np.float32), [3, 6, 9], axis=1)
            nearest = _nearest_others(points, count) if level else nodes.neighbors[:, :count]
            parents: Array = np.zeros(len(points), np.int32)
            if spacing != SPACINGS[-1]:
                cells = cell_numbers(points, SPACINGS[level + 1])
                parents = np.unique(cells * len(LIMBS) + limbs, return_inverse=True)[1]
            rings = _rings(places, limbs, max(spacing, SPACINGS[1]))
            weights = weights.astype(np.float32)
            scaled = (points / spacing, normals, places / spacing)
            shapes.append(Shapes(*scaled, limbs, weights, features, nearest, parents, rings))
            columns = group_means(columns, parents, weights)
            limbs = limbs[np.unique(parents, return_index=True)[1]]
            weights = np.bincount(parents, weights) / np.bincount(parents).mean()
        return cls(shapes, _regions(nodes, sites, roles))

    def colored(self, colors: Array) -> list[Colors]:
        """With the nodes in those colours [M, 3]."""
        tints = np.log(colors + np.float32(_BLACK_LEVEL)) @ _TO_TINT
        tones = np.array([np.median(tints[rows] if len(rows) else tints, axis=0) for rows in self.regions])
        variety = np.tanh(4 * tints.std(axis=0))
        levels = []
        for shapes in self.shapes:
            levels.append(_colors(tints, tones, variety))
            tints = group_means(tints, shapes.parents, shapes.weights)
        return levels


def group_means(values: Array, groups: Array, weights: Array) -> Array:
    """[G, D] of values [M, D]. No group is empty."""
    sums = np.column_stack([np.bincount(groups, weights * column) for column in values.T])
    return (sums / np.bincount(groups, weights)[:, None]).astype(np.float32)


def _shape_features(nodes: Nodes, footing: Footing, fitted: Fitted, sites: Array, roles: Array) -> Array:
    proxy = fitted.body.proxy
    offsets = nodes.points - proxy.at(fitted.posed.vertices, footing.triangles, footing.barys)
    outwards = normalized(proxy.at(fitted.posed.normals, footing.triangles, footing.barys))
    unposed = proxy.at(proxy.template_normals, footing.triangles, footing.barys)
    return np.column_stack(
        [
            (sites - _SITE_MIDDLE) / _SITE_SPREAD,
            *(wave(2 * np.pi * sites[:, 2] / length) for length in _WAVE_LENGTHS for wave in (np.sin, np.cos)),
            2 * roles,
            unposed[:, 0] * np.sign(footing.sites[:, 0]),
            unposed[:, 1:],
            *(2 * np.tanh(footing.heights / scale) for scale in _HEIGHT_SCALES),
            np.log1p(np.linalg.norm(offsets, axis=1) / _HEIGHT_SCALES[1]),
            np.tanh(offsets[:, 2] / _HEIGHT_SCALES[1]),
            dot(nodes.normals, outwards),
            nodes.normals[:, 2],
            nodes.exposure / _OPEN - 1,
            ~nodes.solid,
        ]
    )


def _nearest_others(points: Array, count: int) -> Array:
    """[M, count]. Where there are too few, the last node stands in for the rest."""
    return KDTree(points).query(points, count + 1)[1][:, 1:].clip(None, len(points) - 1)


def _rings(places: Array, limbs: Array, width: float) -> Array:
    kinds = (limbs + 1) // 2
    along = np.where(kinds == 1, places[:, 1] - places[:, 0], places[:, 1])
    return kinds * _RING_COUNT + (along / width).astype(int).clip(0, _RING_COUNT - 1)


def _regions(nodes: Nodes, sites: Array, roles: Array) -> list[Array]:
    z = sites[:, 2]
    regions = [
        landmarks.near(sites, landmarks.EYE_CENTER - (0, _NOSE_DROP, _NOSE_DROP), _FACE_RADIUS),
        roles[:, _HAND] > 0.9,
        z > _CROWN,
        (z > _CHEST[0]) & (z < _CHEST[1]) & (roles[:, _ARM] + roles[:, _HAND] < 0.1),
        (z > _THIGHS[0]) & (z < _THIGHS[1]) & (roles[:, _LEG] > 0.5),
    ]
    return [np.flatnonzero(region & nodes.solid & (nodes.exposure > _OPEN / 2)) for region in regions]


def _colors(tints: Array, tones: Array, variety: Array) -> Colors:
    """`tones` [R, 3] are the regions' tints, and `variety` [3] is zero for a person who is all of one colour."""
    features = [tints[:, 0] + 1, tints[:, 1:], np.tanh(tints - tones[0]), np.broadcast_to(variety, tints.shape)]
    for tone in tones:
        lighter, redder, bluer = (tints - tone).T
        features += [2 / (1 + 4 * np.abs(lighter)), 2 / (1 + 4 * np.hypot(redder, bluer))]
    steps = (tints - tones[0] * (1, 0.5, 0.5)) / _SHADE_STEPS + _SHADE_COUNT / 2
    cells = [(steps + shift).astype(int).clip(0, _SHADE_COUNT - 1) for shift in (0, 0.5)]
    shades = np.column_stack([(each[:, 0] * _SHADE_COUNT + each[:, 1]) * _SHADE_COUNT + each[:, 2] for each in cells])
    return Colors(tints, np.column_stack(features).astype(np.float32), shades)
