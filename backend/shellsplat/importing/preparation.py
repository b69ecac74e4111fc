"""Prepares a source asset for the bake."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.body import mesh as geometry
from shellsplat.body.body import Body, BodyModel
from shellsplat.body.proxy import Part
from shellsplat.body.landmarks import SOLE
from shellsplat.core.arrays import Array, smoothstep
from shellsplat.core.errors import ShellsplatError
from shellsplat.formats.makehuman import Mesh, read_asset

_UNDERWEAR = np.array([0.17, 0.17, 0.19], np.float32)


def fitted(path: Path, slot: str, body: BodyModel, half: bool = False) -> tuple[Mesh, Array]:
    """An asset on the default body, and its texture. With `half`, only the top or the bottom of a two-piece outfit."""
    mesh, texture = read_asset(path, body.fitting_mesh)
    if half:
        mesh = mesh.only(_is_bottom(mesh, body.default) == (slot == "bottom"))
        if not len(mesh.faces):
            raise ShellsplatError(f"{path} has no separate {slot}")
    if slot == "shoes":  # every sole ends on the floor, so changing shoes does not move the body
        vertices = mesh.vertices.copy()
        vertices[:, 2] -= vertices[:, 2].min() * np.clip(
            (SOLE + 0.05 - vertices[:, 2]) / (SOLE + 0.05 - vertices[:, 2].min()), 0, 1
        )
        mesh = replace(mesh, vertices=vertices)
    return mesh, texture


def _is_bottom(mesh: Mesh, figure: Body) -> Array:
    """For each face. Buttons, belts and pockets go with the nearest large panel."""
    count, edges = len(mesh.vertices), geometry.edges(mesh.faces)
    panels = connected_components(sparse.coo_array((np.ones(len(edges)), edges.T), shape=(count, count)))[1]
    of_face = panels[mesh.faces[:, 0]]
    areas = np.linalg.norm(geometry.face_normals(mesh.vertices, mesh.faces), axis=1)
    sizes = np.bincount(of_face, areas, panels.max() + 1)
    heights = np.bincount(of_face, areas * mesh.vertices[mesh.faces, 2].mean(axis=1), len(sizes)) / (sizes + 1e-12)
    large = np.flatnonzero(sizes[panels] > 0.06)
    low = (heights < figure.skeleton.joint("spine1")[2] - 0.03)[panels[large]]
    votes = low[KDTree(mesh.vertices[large]).query(mesh.vertices)[1]]
    return (np.bincount(panels, votes) / np.bincount(panels) > 0.5)[of_face]


def made_modest(skin: BoundGaussians, figure: Body) -> BoundGaussians:
    """Source skins are nude. Paints on briefs and smooths the chest, so that no gap or hidden layer can show more."""
    proxy = figure.proxy
    points = proxy.at(proxy.template, skin.triangles, skin.barys)
    x, z = np.abs(points[:, 0]), points[:, 2]
    bare = proxy.template[proxy.parts == Part.SKIN]
    crotch = bare[np.abs(bare[:, 0]) < 0.004, 2].min()
    briefs = smoothstep(0.098, 0.092, z - crotch) * smoothstep(-0.02, -0.014, z - crotch - 0.5 * x) * (x < 0.3)
    colors = skin.colors + briefs[:, None] * (_UNDERWEAR - skin.colors)

    chest = np.flatnonzero((np.abs(z - figure.skeleton.joint("spine3")[2]) < 0.08) & (x > 0.05) & (x < 0.12))
    tip = points[chest[points[chest, 1].argmin()]]
    distance = np.hypot(np.hypot(x - abs(tip[0]), z - tip[2]), points[:, 1] - tip[1])
    around = colors[(distance > 0.035) & (distance < 0.05)].mean(axis=0)
    return replace(skin, colors=colors + smoothstep(0.045, 0.028, distance)[:, None] * (around - colors))
