"""A small U-Net on a scan's graphs, which scores each node for each slot.

Each block mixes a node with its neighbours, through gates that close at edges, and with the mean of a group: the
nodes of its colour, of its ring around the limb, or of the whole person. So every person gets a colour model of
their own.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from shellsplat.core.arrays import Array
from shellsplat.importing.person.nodes import graph
from shellsplat.importing.person.split_levels import Colors, Shapes

KINDS = ("skin", "hair", "hat", "top", "bottom", "dress", "shoes", "prop")
_WIDTHS = (32, 40, 64, 64)  # of each level
# The group of each block, if any, on the way down and on the way up.
_DOWN = ((), ("shade",), ("other shade", "ring"), ("person", "person"))
_UP = (("", ""), ("other shade", "ring"), ("shade", "ring"), ())
_HEADS = 4  # gates on each edge, each for its share of the channels
_EDGE_WIDTH = 12
_SMALL_GROUP = 0.5  # the weight at which a group's mean counts half


class Network:
    """In NumPy. Training replaces `library` and the first four methods with torch's."""

    library: Any = np

    def __init__(self, weights: Mapping[str, Any]) -> None:
        self.weights = weights

    def linear(self, name: str, values: Array, width: int) -> Array:
        """[..., width]. The last row of a weight is its bias."""
        flat = values.reshape(-1, values.shape[-1]) @ self.weights[name][:-1]
        flat += self.weights[name][-1]
        return flat.reshape(*values.shape[:-1], width)

    def take(self, values: Array, rows: Array) -> Array:
        return values.take(rows, axis=0)

    def sums(self, values: Array, groups: Array, weights: Array, count: int) -> Array:
        """[count, D] weighted, of values [M, D] in groups [M]."""
        return sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), (count, len(groups))) @ values

    def spread(self, values: Array, neighbors: Array, gates: Array) -> Array:
        """[M, D] sums over neighbours [M, K], with a gate [M, K, heads] for each share of the channels."""
        shares = np.split(values, _HEADS, axis=1)
        return np.hstack([graph(neighbors, gates[..., head]) @ share for head, share in enumerate(shares)])

    def __call__(self, shapes: list[Shapes], colors: list[Colors]) -> tuple[Array, Array]:
        """[M, KINDS] logits of the two finest levels. Nothing rises from the finest, so a part of it will do."""
        states: list[Array] = []
        edges = []
        for level, (shape, color) in enumerate(zip(shapes, colors)):
            edges.append(self._edges(level, shape, color))
            inputs = [
                shape.features,
                color.features,
                self.library.einsum("mkd->md", edges[level]) / edges[level].shape[1],
            ]
            if level > 1:
                finer = shapes[level - 1]
                inputs.append(self._means(self._normed(states[-1]), finer.parents, finer.weights, len(shape.limbs)))
            state = self.linear(f"in{level}", self.library.hstack(inputs), _WIDTHS[level])
            states.append(self._blocks(f"down{level}", _DOWN[level], state, edges[level], shape, color))
        for level in reversed(range(len(shapes) - 1)):
            coarser = self._normed(states[level + 1])
            state = states[level] + self.take(
                self.linear(f"from{level}", coarser, _WIDTHS[level]), shapes[level].parents
            )
            for grid in () if level else (0, 1):
                wanted = colors[0].shades[:, grid]
                means = self._means_for(wanted, coarser, colors[1].shades[:, grid], shapes[1].weights)
                state = state + self.linear(f"shade{grid}", means, _WIDTHS[0])
            states[level] = self._blocks(f"up{level}", _UP[level], state, edges[level], shapes[level], colors[level])
        fine, coarse = (self.linear(f"out{level}", self._normed(states[level]), len(KINDS)) for level in (0, 1))
        return fine, coarse

    def _edges(self, level: int, shapes: Shapes, colors: Colors) -> Array:
        """[M, K, _EDGE_WIDTH] what lies between each node and its neighbours."""
        library = self.library

        def change(values: Array) -> Array:
            return self.take(values, shapes.neighbors) - values[:, None]

        def length(vectors: Array) -> Array:
            return library.sqrt(library.einsum("mkd,mkd->mk", vectors, vectors))

        offsets = change(shapes.points)
        places = change(shapes.places)
        tints = change(colors.tints)
        features = [
            length(offsets) / 4,
            library.einsum("mkd,md->mk", offsets, shapes.normals),
            length(change(shapes.normals)),
            *(places[..., axis] / 2 for axis in range(3)),
            abs(places[..., 2]),
            3 * tints[..., 0],
            3 * abs(tints[..., 0]),
            3 * length(tints[..., 1:]),
            library.ones_like(places[..., 0]) * (change(shapes.limbs) != 0),
            self.take(shapes.weights, shapes.neighbors),
        ]
        return self.linear(f"edge{level}", library.stack(features, -1).clip(-1.5, 1.5), _EDGE_WIDTH).clip(0)

    def _blocks(
        self, name: str, kinds: tuple[str, ...], state: Array, edges: Array, shapes: Shapes, colors: Colors
    ) -> Array:
        if not kinds:
            return state
        gates = 1 + self.library.tanh(self.linear(f"{name}.gates", edges, _HEADS))
        gates = gates / (self.library.einsum("mkh->mh", gates)[:, None] + _SMALL_GROUP)
        groups = {
            "shade": colors.shades[:, 0],
            "other shade": colors.shades[:, 1],
            "ring": shapes.rings,
            "person": shapes.parents,
        }
        width = state.shape[1]
        for number, kind in enumerate(kinds):
            own = self._normed(state)
            group = [self._means_for(groups[kind], own, groups[kind], shapes.weights)] if kind else []
            mixed = self.library.hstack([own, self.spread(own, shapes.neighbors, gates), *group])
            hidden = self.linear(f"{name}.{number}.mix", mixed, 3 * width // 2).clip(0)
            state = state + self.linear(f"{name}.{number}.add", hidden, width)
        return state

    def _means(self, values: Array, groups: Array, weights: Array, count: int) -> Array:
        sizes = self.sums(self.library.ones_like(values[:, :1]), groups, weights, count)
        return self.sums(values, groups, weights / (self.take(sizes[:, 0], groups) + _SMALL_GROUP), count)

    def _means_for(self, wanted: Array, values: Array, groups: Array, weights: Array) -> Array:
        """[N, D] the means of the groups [N] that are wanted."""
        return self.take(self._means(values, groups, weights, int(max(wanted.max(), groups.max())) + 1), wanted)

    def _normed(self, values: Array) -> Array:
        return values * ((values * values).mean(1)[:, None] + 1e-4) ** -0.5
