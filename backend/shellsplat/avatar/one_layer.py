"""Avatars whose clothes and skin are one layer. They redress by region of the body, Gaussian by Gaussian."""

from dataclasses import replace

import numpy as np

from shellsplat.avatar.dressing import Dressed, Labels
from shellsplat.avatar.patches import BODY_PARTS
from shellsplat.avatar.piece import Piece
from shellsplat.body.body import Body
from shellsplat.body.joints import FINGERS
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians

_UPPER, _LOWER, _HANDS = (
    ("spine", "collar", "shoulder", "elbow"),
    ("pelvis", "hip", "knee"),
    ("wrist", "hand", *FINGERS),
)
_HEAD = ("head", "jaw", "eye")
_REGIONS = BODY_PARTS | {
    "upper": _UPPER,
    "lower": _LOWER,
    "shoes": BODY_PARTS["feet"],
    "outfit": (*_UPPER, *_LOWER, *BODY_PARTS["feet"]),
    "head": _HEAD,
    "body": (*_HEAD, "neck", *_HANDS),
}


def dress(figure: Body, piece: Piece) -> Dressed:
    """Here offsets and orientations are the body's own, not those of the anchors' frames."""
    own, proxy = piece.gaussians, figure.proxy
    means, colors = proxy.at(proxy.vertices, own.triangles, own.barys), piece.colors(proxy).astype(np.float32)
    labels = Labels(
        np.zeros(len(own), np.uint8),
        np.arange(len(own), dtype=np.int32),
        (own.anchors // piece.columns).astype(np.uint8),
    )
    gaussians = Gaussians(means + own.offsets, own.quats, own.scales, own.opacities, colors)
    return Dressed(figure.skeleton, gaussians, proxy.skin_weights_at(own.triangles, own.barys), labels)


def in_region(dressed: Dressed, region: str) -> Array:
    if region not in _REGIONS:
        raise ShellsplatError(f"an avatar of one layer has no {region}; choose from {', '.join(_REGIONS)}")
    names = dressed.skeleton.names
    return (
        dressed.skin_weights.share(
            [j for j, name in enumerate(names) if any(word in name for word in _REGIONS[region])]
        )
        > 0.5
    )


def on_triangles(figure: Body, piece: Piece, triangles: Array) -> Array:
    """Which Gaussians lie on those triangles of the shell mesh, on any shell."""
    faces = len(figure.proxy.faces) // max(len(piece.gaussians) // piece.columns, 1)
    if not len(triangles) or not 0 <= triangles.min() <= triangles.max() < faces:
        raise ShellsplatError(f"a selection lists triangles of the shell mesh, numbered from 0 to {faces - 1}")
    return np.isin(piece.gaussians.triangles % faces, triangles)


def redressed(piece: Piece, donor: Piece, mask: Array) -> Piece:
    own, theirs = piece.gaussians, donor.gaussians
    if len(own) != len(theirs) or not np.array_equal(own.triangles, theirs.triangles):
        raise ShellsplatError("these avatars come from models with different anchors, so their clothes do not swap")
    if np.shape(mask) != (len(own),):
        raise ShellsplatError(f"a selection must have an entry for each of the avatar's {len(own)} Gaussians")
    return replace(
        piece, gaussians=type(own).concatenate([own, theirs])[np.arange(len(own)) + len(own) * np.asarray(mask, bool)]
    )
