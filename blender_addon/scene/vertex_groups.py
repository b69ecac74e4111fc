"""Skin weights, to and from a mesh's vertex groups."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from bpy.types import Mesh, Object

from .clouds import Array


def read(owner: Object, names: Sequence[str]) -> tuple[Array, Array]:
    """Joints, as indices into `names`, and weights, both [V, K] and strongest first. Other groups are left out."""
    vertices = cast(Mesh, owner.data).vertices
    joint_of = {group.index: names.index(group.name) for group in owner.vertex_groups if group.name in names}
    entries = [
        (row, joint_of[member.group], member.weight)
        for row, vertex in enumerate(vertices)
        for member in vertex.groups
        if member.group in joint_of
    ]
    table = np.reshape(entries, (-1, 3))
    return _by_vertex(len(vertices), table[:, 0].astype(int), table[:, 1], table[:, 2])


def as_read(joints: Array, weights: Array) -> tuple[Array, Array]:
    """What `read` gives after these [V, K] were written."""
    rows = np.repeat(np.arange(len(joints)), joints.shape[1])
    return _by_vertex(len(joints), rows, joints.ravel(), weights.ravel())


def _by_vertex(count: int, rows: Array, joints: Array, weights: Array) -> tuple[Array, Array]:
    order = np.lexsort((joints, -weights, rows))
    order = order[weights[order] > 0]
    rows = rows[order]
    columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
    shape = (count, columns.max(initial=0) + 1)
    joint_table = np.zeros(shape, np.int32)
    weight_table = np.zeros(shape, np.float32)
    joint_table[rows, columns] = joints[order]
    weight_table[rows, columns] = weights[order]
    return joint_table, weight_table


def write(owner: Object, names: Sequence[str], joints: Array, weights: Array) -> None:
    """Replaces the weights in the groups of those `names`."""
    everything = range(len(joints))
    for joint, name in enumerate(names):
        if group := owner.vertex_groups.get(name):
            group.remove(everything)
        else:
            group = owner.vertex_groups.new(name=name)
        rows, columns = np.nonzero((joints == joint) & (weights > 0))
        add = group.add
        for row, weight in zip(rows.tolist(), weights[rows, columns].tolist()):
            add((row,), weight, "REPLACE")
