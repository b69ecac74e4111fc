"""Meshes as a graph of small patches, which are joined only where the surface is, however close its folds lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from shellsplat.body.mesh import edges, vertex_normals
from shellsplat.core.arrays import Array, dot, nearest_points, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.formats.textured_mesh import TexturedMesh
from shellsplat.importing.person.nodes import cell_numbers

MAX_TRIANGLES = 2_000_000  # once none is longer than _LONGEST_SIDE
# Metres.
_LONGEST_SIDE = 0.025
_PATCH = 0.015
_WELD = 1e-4
_SMALL_PART = 60  # patches: a button or a pocket, which is joined to what it lies on
_NORMAL_LENGTH = 0.015  # metres that a unit normal counts as, to tell apart cloth that touches face to face


@dataclass(frozen=True, eq=False)
class Patches:
    points: Array  # [M, 3]
    normals: Array  # [M, 3] as the triangles are wound
    links: Array  # [L, 2] each pair of neighbours, both ways round
    to_vertices: sparse.csr_array  # [V, M] interpolates smoothly, for all the meshes' vertices in order

    def diffused(self, values: Array, rounds: int) -> Array:
        """Values [M] or [M, D], averaged among neighbours."""
        mean = _means(_adjacency(self.links, len(self.points)))
        for _ in range(rounds):
            values = mean @ values
        return values


def subdivided(meshes: Sequence[TexturedMesh], longest: float) -> list[TexturedMesh]:
    """With no side longer than that. The vertices that their triangles use come first, and the unused are gone."""
    finer: list[TexturedMesh] = []
    for mesh in meshes:
        finer.append(_subdivided(mesh, longest, MAX_TRIANGLES - sum(len(each.faces) for each in finer)))
    return finer


def patches_of(meshes: Sequence[TexturedMesh]) -> Patches:
    """Of meshes that have no unused vertices."""
    finer = subdivided(meshes, _LONGEST_SIDE)
    vertices = np.concatenate([mesh.vertices for mesh in finer])
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in finer)])
    own = np.concatenate([start + np.arange(len(mesh.vertices)) for mesh, start in zip(meshes, starts)])
    _, firsts, welded = np.unique(cell_numbers(vertices, _WELD), return_index=True, return_inverse=True)
    faces = welded[np.concatenate([mesh.faces + start for mesh, start in zip(finer, starts)])]
    places = vertices[firsts]
    sides = edges(faces)
    cells = cell_numbers(places, _PATCH)[sides]
    members = parts(sides[cells[:, 0] == cells[:, 1]], len(places))
    membership = sparse.csr_array((np.ones(len(places)), (np.arange(len(places)), members)))
    points = _means(membership.T) @ places
    normals = normalized(membership.T @ vertex_normals(places, faces))
    links = members[sides]
    links = np.vstack([links, _attachments(links, features(points, normals))])
    adjacency = _adjacency(np.vstack([links, links[:, ::-1]]), len(points))

    rows, columns = (membership @ adjacency).nonzero()
    gaps = (places[rows] - points[columns]) / _PATCH
    nearness = sparse.csr_array((1 / (1 + dot(gaps, gaps)) ** 3, (rows, columns)), (len(places), len(points)))
    return Patches(points, normals, np.column_stack(adjacency.nonzero()), _means(nearness)[welded[own]])


def features(points: Array, normals: Array) -> Array:
    """[N, 6] which are near each other for places on one sheet of cloth."""
    return np.column_stack([points, _NORMAL_LENGTH * normals])


def parts(links: Array, count: int) -> Array:
    """[count] the number of the connected part that each is in."""
    return connected_components(_adjacency(links, count), directed=False)[1]


def _adjacency(links: Array, count: int) -> sparse.csr_array:
    """Each is its own neighbour too."""
    linked = sparse.csr_array((np.ones(len(links), bool), tuple(links.T)), (count, count))
    return (linked + sparse.eye_array(count, dtype=bool)).astype(np.float32)


def _means(weights: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / weights.sum(axis=1)) @ weights)


def _attachments(links: Array, places: Array) -> Array:
    """[L, 2] from each patch of a small part to the nearest of a large one."""
    numbers = parts(links, len(places))
    sizes = np.bincount(numbers)[numbers]
    is_small = sizes < min(_SMALL_PART, sizes.max())
    small = np.flatnonzero(is_small)
    large = np.flatnonzero(~is_small)
    return np.column_stack([small, large[nearest_points(places[large], places[small])]])


def _subdivided(mesh: TexturedMesh, longest: float, most: int) -> TexturedMesh:
    """Longest sides are halved first, so the triangles on both sides of an edge cut it at the same places."""
    used, faces = np.unique(mesh.faces, return_inverse=True)
    faces = faces.reshape(-1, 3)
    columns = {name: each[used] for name in ("vertices", "uvs", "colors") if (each := getattr(mesh, name)) is not None}
    finished: list[Array] = []
    while len(faces):
        if len(faces) + sum(map(len, finished)) > most:
            raise ShellsplatError(f"it has more than {MAX_TRIANGLES:,} triangles, counting large ones as several")
        corners = columns["vertices"][faces]
        lengths = np.linalg.norm(np.roll(corners, -1, axis=1) - corners, axis=2)
        is_long = lengths.max(axis=1) > longest
        finished.append(faces[~is_long])
        order = (lengths[is_long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(faces[is_long], order, axis=1).T
        middles = len(columns["vertices"]) + np.arange(len(a))
        columns = {name: np.concatenate([each, (each[a] + each[b]) / 2]) for name, each in columns.items()}
        faces = np.vstack([np.column_stack([a, middles, c]), np.column_stack([middles, b, c])])
    return replace(mesh, faces=np.concatenate(finished).astype(np.int32), skin_weights=None, **columns)
