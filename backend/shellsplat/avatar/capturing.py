"""Takes up what an artist did to an avatar's drawn Gaussians: deleting, moving, painting, duplicating, adding data."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dressing import Dressed, Labels, dress
from shellsplat.avatar.overrides import with_covered_rows_alike, with_differences
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import CLOTHES
from shellsplat.core.arrays import Array, nearest_points, normalized
from shellsplat.core.gaussians import Gaussians, for_drawing, turned_attributes


def captured(avatar: Avatar, edited: Gaussians, pieces: Array, rows: Array, full: Dressed | None = None) -> Avatar:
    """The avatar that draws `edited`, which are at life size and in the bind pose.

    `pieces` and `rows` are their labels. A label that repeats marks a duplicate, and an unknown one a Gaussian from
    elsewhere, which joins the piece that is nearest. `full` is the avatar's own dressing, if that is known already.
    """
    full = full or dress(avatar)
    shown, owners = avatar.at_detail(full)
    sources = matching_rows(shown.labels, pieces, rows)
    foreign = sources < 0
    if foreign.any():
        sources[foreign] = nearest_points(shown.gaussians.means, edited.means[foreign])
    # Of the Gaussians with one source, the one that moved least is the source itself.
    distances = np.where(foreign, np.inf, np.square(edited.means - shown.gaussians.means[sources]).sum(axis=1))
    order = np.lexsort((distances, sources))
    is_copy = foreign.copy()
    is_copy[order[1:]] |= sources[order[1:]] == sources[order[:-1]]
    points, members = _members(owners, sources)
    deleted = ~np.isin(owners, sources[~is_copy])

    changed = []
    for index, piece in enumerate(avatar.pieces):
        mine = full.labels.pieces[members] == index
        piece, piece_rows = _with_copies(piece, full.labels.rows[members[mine]], is_copy[points[mine]])
        if shown is full:  # the members of a merged Gaussian do not share its frame
            piece = _with_looks(piece, piece_rows[is_copy[points[mine]]], edited[points[mine & is_copy[points]]])
        before = shown.gaussians[sources[points[mine]]]
        piece = with_differences(piece, piece_rows, before, edited[points[mine]], full.gaussians.quats[members[mine]])
        drawn = full.labels.pieces == index
        piece = _without_rows(piece, full.labels.rows[deleted & drawn])
        changed.append(with_covered_rows_alike(piece, avatar.pieces[index], full.labels.rows[drawn], full.proxy))
    uncovers = any(avatar.pieces[index].slot in (*CLOTHES, "hat") for index in np.unique(full.labels.pieces[deleted]))
    return replace(avatar, pieces=tuple(changed), known_layers=None if uncovers else avatar.layers, known_merge=None)


def matching_rows(labels: Labels, pieces: Array, rows: Array) -> Array:
    """For each piece and row, the drawn Gaussian that has those labels, or -1."""
    if not len(labels):
        return np.full(len(rows), -1)
    known = labels.pieces.astype(np.int64) << 32 | labels.rows
    wanted = pieces.astype(np.int64) << 32 | rows
    order = np.argsort(known, kind="stable")
    candidates = order[np.searchsorted(known, wanted, sorter=order).clip(None, len(known) - 1)]
    return np.where(known[candidates] == wanted, candidates, -1)


def _members(owners: Array, sources: Array) -> tuple[Array, Array]:
    """Pairs each edited Gaussian with every full-detail one that its source stands for. Returns both sides."""
    counts = np.bincount(owners, minlength=sources.max(initial=0) + 1)
    points = np.repeat(np.arange(len(sources)), counts[sources])
    within = np.arange(len(points)) - (counts[sources].cumsum() - counts[sources])[points]
    return points, np.argsort(owners, kind="stable")[(counts.cumsum() - counts)[sources[points]] + within]


def _with_copies(piece: Piece, rows: Array, is_copy: Array) -> tuple[Piece, Array]:
    """Appends a row for each copy. Returns the piece, and `rows` with the copies' own."""
    if not is_copy.any():
        return piece, rows
    copied = rows[is_copy]
    rows = rows.copy()
    rows[is_copy] = len(piece.gaussians) + np.arange(len(copied))
    gaussians = BoundGaussians.concatenate([piece.gaussians, piece.gaussians[copied]])
    overrides = {name: np.concatenate([values, values[copied]]) for name, values in piece.overrides.items()}
    return replace(piece, gaussians=gaussians, overrides=overrides), rows


def _with_looks(piece: Piece, rows: Array, copies: Gaussians) -> Piece:
    """Copies may come from another avatar, so those rows take their harmonics, normals and `uncompensated`."""
    if not len(rows):
        return piece
    bound = piece.gaussians
    looks = turned_attributes(for_drawing(copies, "normal").attributes, normalized(copies.quats), bound.quats[rows])
    attributes = dict(bound.attributes)
    for name, values in looks.items():
        if name in attributes or values.any():
            attributes[name] = attributes.get(name, bound.default(name)).copy()
            attributes[name][rows] = values
    return replace(piece, gaussians=replace(bound, attributes=attributes))


def _without_rows(piece: Piece, rows: Array) -> Piece:
    if not len(rows):
        return piece
    deleted = piece.override("deleted").copy()
    deleted[rows] = 1
    return replace(piece, overrides={**piece.overrides, "deleted": deleted})
