"""Skin that a garment's author hides. Shoes with heels, for one, are modelled for feet that are not there."""

from collections.abc import Iterable

import numpy as np

from shellsplat.avatar.layer_fields import LayerFields
from shellsplat.avatar.piece import Piece
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.core.arrays import Array, nearest_points

_COVER = "skin/cover"
_BARELY_COVERED = 0.001  # so that a triangle with a visible corner stays, as it does in MakeHuman


def with_skin_hidden(fields: LayerFields, proxy: ProxyMesh, pieces: Iterable[Piece]) -> LayerFields:
    hidden = [_hidden_vertices(piece, proxy) for piece in pieces if piece.hidden_skin and not piece.inactive]
    if not hidden:
        return fields
    vertices = np.concatenate(hidden)
    cover = np.array(fields.values.get(_COVER, np.full(len(proxy.vertices), -1, np.float32)))
    cover[vertices] = np.maximum(cover[vertices], _BARELY_COVERED)
    return LayerFields({**fields.values, _COVER: cover})


def _hidden_vertices(piece: Piece, proxy: ProxyMesh) -> Array:
    """Where the piece has been cut away, the skin is back."""
    skin = np.flatnonzero(proxy.vertices_in(Part.SKIN))
    vertices = np.concatenate([skin[first : last + 1] for first, last in piece.hidden_skin])
    if piece.present.all() or not len(vertices):
        return vertices
    return vertices[piece.present[nearest_points(piece.sites(proxy), proxy.template[vertices])]]
