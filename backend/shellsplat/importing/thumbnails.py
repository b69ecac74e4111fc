"""A small picture of one piece by itself."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.overrides import overridden
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.placement import place
from shellsplat.core.arrays import Array, normalized
from shellsplat.importing.asset_folder import DATA
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose
from shellsplat.wardrobe.body_file import read_body
from shellsplat.wardrobe.model_description import BODY_FILE

SIDE = 256  # pixels
_TO_CAMERA = normalized(np.array([0.35, -1, 0.15]))
_FOV = 10.0
_ROOM = 1.12  # times the piece's size
_STRAYS = 0.001  # the share of Gaussians that may lie outside the picture on each side
_SMALLEST = 0.02  # metres


def thumbnail(piece: Piece) -> Array:
    """[SIDE, SIDE, RGBA], as the default body wears it, with its dye, prints and the artist's edits."""
    proxy = read_body(DATA / "default" / BODY_FILE)[0].default.proxy
    piece = piece.on(proxy)
    rows = np.flatnonzero(piece.present)
    placed = place(piece.gaussians[rows], proxy)
    looks = {"albedo": piece.albedo(proxy)[rows], "occlusion": piece.gaussians.occlusion[rows]}
    edited = overridden(replace(placed, attributes={**placed.attributes, **looks}), piece, rows)
    colors = edited.attributes["albedo"] * edited.attributes["occlusion"][:, None]

    axes = Camera.look_at(_TO_CAMERA, (0, 0, 0), (SIDE, SIDE)).view[:3, :3]
    low, high = np.quantile(edited.means @ axes.T, (_STRAYS, 1 - _STRAYS), axis=0)
    target = (low + high) / 2 @ axes
    distance = _ROOM * max(*(high - low)[:2], _SMALLEST) / 2 / np.tan(np.radians(_FOV / 2))
    camera = Camera.look_at(target + distance * _TO_CAMERA, target, (SIDE, SIDE), _FOV)
    return choose("cpu").rasterize(replace(edited, colors=colors.clip(0, 1).astype(np.float32)), camera).rgba
