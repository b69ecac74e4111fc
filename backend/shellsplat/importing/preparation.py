"""Prepares a source asset for the bake."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shellsplat.avatar.dye import parse_color
from shellsplat.avatar.slots import SLOT, Seat
from shellsplat.body.body import Body, BodyModel
from shellsplat.body.build.scattering import face_areas
from shellsplat.body.build.smoothing import adjacency
from shellsplat.body.landmarks import SOLE
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.formats.makehuman import Mesh, read_asset
from shellsplat.importing.asset_folder import DATA, read_table

_SOLE_REACH = SOLE + 0.05  # the height up to which a shoe is stretched
_LARGE_PANEL = 0.06  # square metres
_WAIST_DROP = 0.03  # below the lowest spine joint


def prepare_asset(path: Path, slot: str, body: BodyModel, tags: Collection[str] = ()) -> tuple[Mesh, Array]:
    """An asset on the default body, and its texture. With the tag `half`, only one garment of a two-piece outfit."""
    mesh, texture = read_asset(path, body.fitting_mesh)
    if "half" in tags:
        mesh = mesh.only(_is_lower(mesh, body.default) == ("lower" in SLOT[slot].regions))
        if not len(mesh.faces):
            raise ShellsplatError(f"{path} has no separate {slot}")
    if SLOT[slot].seat is Seat.FLOOR:
        mesh = _on_floor(mesh)
    for box, color in retouches(path):
        texture = retouched(texture, box, color)
    return mesh, texture


def retouches(path: Path) -> list[tuple[list[float], str]]:
    """The boxes and colours that data/retouches.csv has for an asset."""
    rows = (row for row in read_table(DATA / "retouches.csv") if row["asset"] == path.stem)
    return [([float(row[side]) for side in ("left", "top", "right", "bottom")], row["color"]) for row in rows]


def retouched(texture: Array, box: list[float], color: str) -> Array:
    """Fills a box, in shares of the texture's size, with a colour, or else with a blend of its first and last rows."""
    height, width = texture.shape[:2]
    left, top, right, bottom = np.rint(np.multiply(box, (width, height, width, height))).astype(int)
    texture = texture.copy()
    patch = texture[top:bottom, left:right, :3]
    if patch.size:
        patch[:] = parse_color(color) if color else np.linspace(patch[0], patch[-1], len(patch))
    return texture


def _on_floor(mesh: Mesh) -> Mesh:
    """Every sole ends on the floor, so changing shoes does not move the body."""
    vertices = mesh.vertices.copy()
    lowest = vertices[:, 2].min()
    vertices[:, 2] -= lowest * np.clip((_SOLE_REACH - vertices[:, 2]) / (_SOLE_REACH - lowest), 0, 1)
    return replace(mesh, vertices=vertices)


def _is_lower(mesh: Mesh, body: Body) -> Array:
    """[F] whether each face is the lower garment's. Buttons, belts and pockets go with the nearest large panel."""
    count, panels = connected_components(adjacency(mesh.faces, len(mesh.vertices)))
    face_panels = panels[mesh.faces[:, 0]]
    areas = face_areas(mesh.vertices, mesh.faces)
    sizes = np.bincount(face_panels, areas, count)
    heights = np.bincount(face_panels, areas * mesh.vertices[mesh.faces, 2].mean(axis=1), count) / (sizes + 1e-12)
    large = np.flatnonzero(sizes[panels] > _LARGE_PANEL)
    low = (heights < body.skeleton.joint("spine1")[2] - _WAIST_DROP)[panels[large]]
    votes = low[KDTree(mesh.vertices[large]).query(mesh.vertices)[1]]
    return (np.bincount(panels, votes) / np.bincount(panels) > 0.5)[face_panels]
