"""Casts rays at triangles through a bounding volume hierarchy."""

from typing import NamedTuple

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import inline, kernel
from shellsplat.core.vectors import ONE, ZERO, Vector, cross, dot, plus

FAR = np.float32(1e30)
_LEAF = 4  # triangles
_NO_SLOPE = np.float32(1e-20)


class Tree(NamedTuple):
    """Each node is followed by its descendants."""

    boxes: Array  # [nodes, 6] the low corner, then the high
    spans: Array  # [nodes, 3] the start and stop of its triangles, and the node after its descendants
    triangles: Array  # [F, 3, 3] a corner and two sides of each
    numbers: Array  # [F] that the caller knows them by


def build_tree(corners: Array, numbers: Array) -> Tree:
    """Of those triangles of `corners` [F, 3, 3]. There must be one at least."""
    chosen = corners[numbers].astype(np.float32)
    first, second, third = np.moveaxis(chosen, 1, 0)
    bounds = np.hstack([np.minimum(np.minimum(first, second), third), np.maximum(np.maximum(first, second), third)])
    order = np.arange(len(chosen))
    boxes = np.empty((2 * len(chosen), 6), np.float32)
    spans = np.empty((2 * len(chosen), 3), np.uint32)
    count = _divide(bounds, order, boxes, spans)
    chosen[:, 1:] -= chosen[:, :1]
    starts = spans[:count, 0]
    spans[:count, 2] = np.searchsorted(starts, spans[:count, 1])
    return Tree(boxes[:count], spans[:count], chosen[order], numbers[order])


@kernel
def _divide(
    bounds: Array,  # [F, 6] of each triangle
    order: Array,  # [F] rearranged in place
    boxes: Array,  # [2 F, 6] out
    spans: Array,  # [2 F, 3] out: the first two columns
) -> int:
    """Halves each box along its longest side, and returns the number of nodes."""
    waiting = [(0, len(order))]
    node = 0
    while waiting:
        start, stop = waiting.pop()
        spans[node, 0] = start
        spans[node, 1] = stop
        longest = 0
        for axis in range(3):
            low = FAR
            high = -FAR
            for place in range(start, stop):
                low = min(low, bounds[order[place], axis])
                high = max(high, bounds[order[place], 3 + axis])
            boxes[node, axis] = low
            boxes[node, 3 + axis] = high
            if high - low > boxes[node, 3 + longest] - boxes[node, longest]:
                longest = axis
        if stop - start > _LEAF:
            twice_middle = boxes[node, longest] + boxes[node, 3 + longest]
            split = start
            for place in range(start, stop):
                f = order[place]
                if bounds[f, longest] + bounds[f, 3 + longest] < twice_middle:
                    order[place] = order[split]
                    order[split] = f
                    split += 1
            if split in (start, stop):
                split = (start + stop) // 2
            waiting.append((split, stop))
            waiting.append((start, split))
        node += 1
    return node


@inline
def _part(tree: Tree, f: int, row: int) -> Vector:
    return (tree.triangles[f, row, 0], tree.triangles[f, row, 1], tree.triangles[f, row, 2])


@inline
def area_normal(tree: Tree, f: int) -> Vector:
    return cross(_part(tree, f, 1), _part(tree, f, 2))


@inline
def distance_to(tree: Tree, f: int, origin: Vector, direction: Vector) -> float:
    """Along a ray to one of the tree's triangles, by Möller and Trumbore's method; negative for a miss."""
    first = _part(tree, f, 1)
    second = _part(tree, f, 2)
    offset = plus(origin, _part(tree, f, 0), -ONE)
    p = cross(direction, second)
    q = cross(offset, first)
    inverse = ONE / dot(first, p)
    b = dot(offset, p) * inverse
    c = dot(direction, q) * inverse
    return dot(second, q) * inverse if (b >= 0) & (c >= 0) & (b + c <= 1) else -ONE


@inline
def cast(tree: Tree, origin: Vector, direction: Vector, reach: float, own: int, nearest: bool) -> tuple[int, float]:
    """The nearest of the tree's triangles that a ray hits, or else any, and its distance; or -1 and the reach.

    It passes through the triangle whose number is `own`.
    """
    slopes = (ONE / (direction[0] + _NO_SLOPE), ONE / (direction[1] + _NO_SLOPE), ONE / (direction[2] + _NO_SLOPE))
    hit = -1
    node = np.uint64(0)
    while node < np.uint64(len(tree.boxes)):
        near = ZERO
        far = reach
        for axis in range(3):
            low = (tree.boxes[node, axis] - origin[axis]) * slopes[axis]
            high = (tree.boxes[node, 3 + axis] - origin[axis]) * slopes[axis]
            entry = low if low < high else high
            leaving = high if low < high else low
            near = entry if entry > near else near
            far = leaving if leaving < far else far
        if near > far:
            node = np.uint64(tree.spans[node, 2])
            continue
        if tree.spans[node, 1] - tree.spans[node, 0] <= _LEAF:
            for f in range(tree.spans[node, 0], tree.spans[node, 1]):
                distance = distance_to(tree, f, origin, direction)
                if 0 < distance < reach and tree.numbers[f] != own:
                    if not nearest:
                        return np.int64(f), distance  # type: ignore[return-value]
                    hit = np.int64(f)  # type: ignore[assignment]
                    reach = distance
        node += np.uint64(1)
    return hit, reach
