"""The artist's edits to single Gaussians, as overrides on a piece.

They are held in each Gaussian's own frame, so they stay with it on any body and under any other clothes.
"""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.piece import Piece
from shellsplat.body.proxy import ProxyMesh
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, nearest_points, normalized
from shellsplat.core.attributes import attribute
from shellsplat.core.gaussians import Gaussians

NEARLY_ALL = 0.9
_PAINT = ("painted", "paint")
# Smaller differences come from rounding on the way through Blender or a file.
_LEAST_MOVE = 1e-4  # metres
_LEAST_TURN = 1e-4  # one less the cosine of half the angle
_LEAST_RESIZE = 5e-3  # of the size
_LEAST_COLOR = 1.2 / 255
_SMALLEST_SCALE = 1e-9


def overridden(gaussians: Gaussians, piece: Piece, rows: Array) -> Gaussians:
    """`gaussians` are those rows of the piece, placed, with `albedo` and `occlusion` among their attributes."""
    edits = {name: values.take(rows, axis=0) for name, values in piece.overrides.items()}
    means = gaussians.means
    quats = gaussians.quats
    if "move" in edits:
        means = means + rotations.rotate(quats, edits["move"])
    if "turn" in edits:
        quats = normalized(rotations.multiply(quats, edits["turn"]))
    gaussians = gaussians.moved(means, quats)
    attributes = {**gaussians.attributes, **{name: values for name, values in edits.items() if attribute(name).blender}}
    if "painted" in edits and "paint" in edits:  # the artist painted what they saw, so nothing darkens it
        attributes["albedo"] = np.where(edits["painted"][:, None], edits["paint"], attributes["albedo"])
        attributes["occlusion"] = np.where(edits["painted"], np.float32(1), attributes["occlusion"])
    scales = gaussians.scales * edits.get("resize", 1)
    opacities = (gaussians.opacities + edits.get("fade", 0)).clip(0, 1)
    return replace(gaussians, scales=scales, opacities=opacities, attributes=attributes)


def with_differences(piece: Piece, rows: Array, before: Gaussians, after: Gaussians, quats: Array) -> Piece:
    """With overrides that change those rows as `before` was changed to `after`.

    `quats` [N, 4] are the rows' present orientations. They differ from `before`'s only in a simplified avatar.
    """
    overrides = dict(piece.overrides)

    def update(name: str, changed: Array, values: Array) -> None:
        if changed.any():
            column = piece.override(name).copy()
            column[rows[changed]] = values[changed]
            overrides[name] = attribute(name).decode(attribute(name).encode(column))

    to_own_frame = rotations.multiply(piece.override("turn")[rows], rotations.inverse(quats))
    move = after.means - before.means
    moves = piece.override("move")[rows] + rotations.rotate(to_own_frame, move)
    update("move", dot(move, move) > _LEAST_MOVE**2, moves)
    turn = rotations.multiply(normalized(after.quats), rotations.inverse(before.quats))
    update(
        "turn", 1 - np.abs(turn[:, 0]) > _LEAST_TURN, rotations.multiply(rotations.multiply(to_own_frame, turn), quats)
    )
    ratio = np.abs(after.scales).clip(_SMALLEST_SCALE) / before.scales.clip(_SMALLEST_SCALE)
    update("resize", np.abs(ratio - 1).max(axis=1) > _LEAST_RESIZE, piece.override("resize")[rows] * ratio)
    fade = after.opacities - before.opacities
    update("fade", np.abs(fade) > _LEAST_COLOR, piece.override("fade")[rows] + fade)
    repainted = color_differs(before.colors, after.colors)
    update("painted", repainted, np.ones(len(rows)))
    update("paint", repainted, after.colors)
    for name in [name for name in overrides if attribute(name).blender and name not in after.attributes]:
        del overrides[name]
    for name, values in after.attributes.items():
        if attribute(name).blender:
            update(name, np.ones(len(rows), bool), values)
    return replace(piece, overrides=overrides)


def with_covered_rows_alike(piece: Piece, before: Piece, drawn: Array, proxy: ProxyMesh) -> Piece:
    """An edit of nearly all the `drawn` rows means the whole piece, so each covered row takes the nearest one's.

    Moves and turns are left out, since neighbours do not share a frame.
    """
    covered = np.setdiff1d(np.flatnonzero(before.present), drawn, assume_unique=True)
    if not len(drawn) or not len(covered):
        return piece

    def is_whole(*names: str) -> bool:
        changes = (piece.override(name)[drawn] != before.override(name)[drawn] for name in names)
        return bool(np.column_stack(list(changes)).any(axis=1).mean() > NEARLY_ALL)

    names = [name for name in piece.overrides if name not in ("cut", "move", "turn", *_PAINT) and is_whole(name)]
    if "paint" in piece.overrides and is_whole(*_PAINT):
        names += _PAINT
    if not names:
        return piece
    sites = piece.sites(proxy)
    sources = np.arange(len(sites))
    sources[covered] = drawn[nearest_points(sites[drawn], sites[covered])]
    return replace(piece, overrides={**piece.overrides, **{name: piece.overrides[name][sources] for name in names}})


def is_painted_over(piece: Piece) -> bool:
    present = piece.present
    return bool(piece.override("painted")[present].sum() > NEARLY_ALL * present.sum())


def color_differs(a: Array, b: Array) -> Array:
    """[N] whether two sets of colours differ by more than rounding."""
    return np.abs(a - b).max(axis=1) > _LEAST_COLOR
