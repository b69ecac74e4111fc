"""Splits a scan into an avatar's slots: a network scores each node, and rules make an outfit of the scores."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from shellsplat.avatar.slots import SLOTS
from shellsplat.body import landmarks
from shellsplat.core.arrays import Array, nearest_points
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.limbs import ARMS, Footing
from shellsplat.importing.person.nodes import Nodes, graph
from shellsplat.importing.person.skirts import is_skirted
from shellsplat.importing.person.split_coats import with_coat_whole
from shellsplat.importing.person.split_hems import sides_of_hem
from shellsplat.importing.person.split_levels import Levels
from shellsplat.importing.person.split_network import KINDS, Network

__all__ = ["is_skirted", "split_slots"]

_WEIGHTS = Path(__file__).parents[2] / "data" / "split.safetensors"
_SKIN, _TOP, _BOTTOM, _DRESS, _PROP = map(KINDS.index, ("skin", "top", "bottom", "dress", "prop"))
_SHOES, _HAIR = map(KINDS.index, ("shoes", "hair"))
_GARMENTS = [_TOP, _BOTTOM, _DRESS]
_UNTEXTURED = 0.02  # the deviation of colours, below which a person has none
# The odds of skin on such a person's legs and trunk, at each height.
_BARE_ODDS = {landmarks.KNEE: 0.03, landmarks.CROTCH - 0.15: 1e-9, 1.33: 1e-9, 1.36: 0.1, 1.45: 1}
_BOOT_TOP = 0.25  # the height up to which such a person may have shoes
_OFF_BODY = 0.045  # metres from the skin
_PROP_SHARE = 0.25  # the mean chance from which all of a lump that stands off the body leans to being a prop
_PROP_ODDS = 30
_HEM_ODDS = 1e4  # of the top, above a jacket's hem
# Sizes count nodes in plain view, which are about a square centimetre each.
_LEAST_SIZES = {"hair": 150, "hat": 550, "top": 300, "bottom": 300, "shoes": 100, "prop": 120}  # of all of a kind
_LEAST_ISLANDS = {"skin": 10, "hair": 30, "shoes": 60}  # of a patch that is joined to no more of its kind
_LEAST_ISLAND = 150  # for other kinds
_SURE = 0.99  # the mean chance from which an island counts as larger
_SURE_GAIN = 8
_SMOOTHING_ROUNDS = 30
_SMOOTHING_POWER = 3  # of the smoothed chances, against 1 for a node's own
_LEAST_CHANCE = 1e-6
_DRESS_ODDS = 0.7  # against a top and a bottom, from which the whole is a dress


def split_slots(nodes: Nodes, footing: Footing, fitted: Fitted) -> Array:
    """[M] each node's place in SLOTS."""
    levels = Levels.of(nodes, footing, fitted)
    weights = levels.shapes[0].weights
    chances = softmax(network()(levels.shapes, levels.colored(nodes.colors))[0], axis=1) + _LEAST_CHANCE
    if nodes.colors.std(axis=0).max() < _UNTEXTURED:
        odds = np.interp(footing.sites[:, 2], list(_BARE_ODDS), list(_BARE_ODDS.values()))
        chances[:, _SKIN] *= np.where(np.isin(footing.limbs, ARMS), 1, odds)
        chances[:, _SHOES] *= footing.sites[:, 2] < _BOOT_TOP
        chances[:, _HAIR] *= np.where(footing.heights < _OFF_BODY / 3, footing.sites[:, 2] > landmarks.EYE_CENTER[2], 1)
    chances[_prop_lumps(chances[:, _PROP], nodes, footing, fitted), _PROP] *= _PROP_ODDS
    chances = chances.astype(float) / chances.sum(axis=1, keepdims=True)
    garment = chances[:, _GARMENTS].sum(axis=1) > 0.5
    skirted = is_skirted(garment, nodes, footing, fitted)
    if not skirted:
        chances[:, _TOP] *= _HEM_ODDS ** sides_of_hem(garment, nodes, footing)
        chances /= chances.sum(axis=1, keepdims=True)
    chances = _one_outfit(chances, weights, skirted)
    chances *= nodes.diffused(chances * weights[:, None], _SMOOTHING_ROUNDS).astype(float) ** _SMOOTHING_POWER
    chances /= chances.sum(axis=1, keepdims=True)
    slots = np.array([SLOTS.index(kind) for kind in KINDS])[_without_islands(chances, nodes, weights)]
    return with_coat_whole(slots, nodes, footing) if skirted else slots


@cache
def network() -> Network:
    return Network({name: weight.astype(np.float32) for name, weight in load_file(_WEIGHTS).items()})


def _one_outfit(chances: Array, weights: Array, skirted: bool) -> Array:
    """Chances [M, KINDS] of either a dress or a top and a bottom, and of nothing that there is only a scrap of.

    What hangs across the legs with no bottom to be seen is a dress, and nothing else can be one.
    """
    separates = chances[:, [_TOP, _BOTTOM]]
    apart = chances.copy()
    apart[:, [_TOP, _BOTTOM]] += chances[:, [_DRESS]] * separates / separates.sum(axis=1, keepdims=True)
    apart[:, _DRESS] = 0
    joined = chances.copy()
    joined[:, _DRESS] += separates.sum(axis=1)
    joined[:, [_TOP, _BOTTOM]] = 0
    least = np.array([_LEAST_SIZES.get(kind, 0) for kind in KINDS])
    top, bottom, dress = weights @ chances[:, _GARMENTS]
    has_bottom = weights @ (chances.argmax(axis=1) == _BOTTOM) >= least[_BOTTOM]
    chances = joined if skirted and (dress > _DRESS_ODDS * (top + bottom) or not has_bottom) else apart
    return chances * (np.bincount(chances.argmax(axis=1), weights * chances.max(axis=1), len(KINDS)) >= least)


def _prop_lumps(chances: Array, nodes: Nodes, footing: Footing, fitted: Fitted) -> Array:
    """[M] whether each node is in a lump off the body, a fair part of which has those chances [M] of being a prop."""
    beneath = fitted.body.proxy.at(fitted.posed.vertices, footing.triangles, footing.barys)
    off_body = np.linalg.norm(nodes.points - beneath, axis=1) > _OFF_BODY
    lumps = _patches(off_body, nodes)
    return off_body & (np.bincount(lumps, chances) > _PROP_SHARE * np.bincount(lumps))[lumps]


def _patches(labels: Array, nodes: Nodes) -> Array:
    """[M] numbers, which nodes share if neighbours with one label [M] join them."""
    links = graph(nodes.neighbors, labels[nodes.neighbors] == labels[:, None]).copy()
    links.eliminate_zeros()
    return connected_components(links, directed=False)[1]


def _without_islands(chances: Array, nodes: Nodes, weights: Array) -> Array:
    """[M] the likeliest kinds, but that each node of a small patch takes that of the nearest large one."""
    kinds = chances.argmax(axis=1)
    patches = _patches(kinds, nodes)
    sizes = np.bincount(patches, weights)
    sizes *= np.where(np.bincount(patches, weights * chances.max(axis=1)) > _SURE * sizes, _SURE_GAIN, 1)
    kept = sizes[patches] >= np.array([_LEAST_ISLANDS.get(kind, _LEAST_ISLAND) for kind in KINDS])[kinds]
    if kept.any():
        kinds[~kept] = kinds[kept][nearest_points(nodes.points[kept], nodes.points[~kept])]
    return kinds
