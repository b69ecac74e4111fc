"""The avatar file. docs/formats.md lists its arrays, and `migrations` reads its older versions."""

import dataclasses
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dye import Dye
from shellsplat.avatar.layer_fields import FIELD, LayerFields
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.rig_edits import AddedJoint, Point, RigEdits
from shellsplat.avatar.state import AvatarState, Merged
from shellsplat.body.body import Body
from shellsplat.body.proxy import Layout, ProxyMesh, ProxyPart, VertexRanges
from shellsplat.body.shape import complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.validation import FARTHEST, check_body, check_skeleton, check_skin_weights
from shellsplat.core.archives import write_archive
from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.attributes import Attribute, attribute
from shellsplat.core.credits import read_credits
from shellsplat.core.files import PathLike
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kernels import each_in_parallel
from shellsplat.core.kinds import check_avatar_target
from shellsplat.core.packing import pack, unpack
from shellsplat.core.validation import check_array, check_shape, row_count

VERSION = 2
MAX_SIZE = 1000.0  # times life size, or that many times smaller
_COMPRESSION = 3  # Zstandard's level: a tenth larger than its best, and thirty times as fast
_POINTS = Attribute(3, "f4")
_FACES = Attribute(3, "i4")
_WIDTHS = {"means": (3,), "quats": (4,), "scales": (3,), "opacities": (), "colors": (3,)}

_packed: WeakKeyDictionary[BoundGaussians, list[Array]] = WeakKeyDictionary()  # most pieces outlive an edit


class PieceEntry(msgspec.Struct):
    slot: str
    name: str
    credits: list[dict[str, Any]]
    dye: Dye | None
    clothed: bool
    inactive: bool
    columns: list[str]
    overrides: list[str]
    hidden_skin: VertexRanges = ()


class _Rig(msgspec.Struct):
    joint_moves: dict[str, Point]
    added_joints: list[AddedJoint]
    bone_names: dict[str, str]
    size: Annotated[float, msgspec.Meta(ge=1 / MAX_SIZE, le=MAX_SIZE)]


class _Description(msgspec.Struct):
    origin: dict[str, Any]
    antialiased: bool
    detail: Annotated[int, msgspec.Meta(ge=1)] | None
    shape: dict[str, float]
    t_posed: bool
    parts: list[ProxyPart]
    joints: list[str]
    helpers: dict[str, str]
    pieces: list[PieceEntry]
    fields: list[str]
    rig: _Rig


def write_avatar(path: PathLike, avatar: AvatarState) -> None:
    check_avatar_target(path)
    write_archive(path, to_arrays(avatar))


def to_arrays(avatar: AvatarState) -> dict[str, Array]:
    proxy = avatar.body.proxy
    edits = avatar.rig_edits
    arrays = {
        "format_version": np.array(VERSION),
        "description": np.frombuffer(msgspec.json.encode(_describe(avatar)), np.uint8),
        "skeleton/joints": avatar.body.skeleton.joints,
        "skeleton/parents": avatar.body.skeleton.parents,
        "proxy/template": _pack(_POINTS, proxy.template),
        "proxy/vertices": _pack(_POINTS, proxy.vertices),
        "proxy/faces": _pack(_FACES, proxy.faces),
        **_skin_weight_arrays("proxy", proxy.skin_weights),
    }
    if edits.vertex_moves is not None:
        arrays["rig/vertex_moves"] = _pack(_POINTS, edits.vertex_moves)
    if edits.skin_weights is not None:
        arrays |= _skin_weight_arrays("rig", edits.skin_weights)
    if merged := avatar.known_merge:
        arrays |= {f"merged/{name}": column for name, column in merged.gaussians.columns().items()}
        arrays["merged/nearest"] = merged.nearest
    arrays |= {f"fields/{index}": _pack(FIELD, values) for index, values in enumerate(avatar.layers.values.values())}
    for index, piece in enumerate(avatar.pieces):
        arrays |= piece_arrays(piece, f"pieces/{index}")
    return arrays


def from_arrays(arrays: Mapping[str, Array]) -> AvatarState:
    """What is damaged is refused. Kernels do not check bounds, so all is checked here."""
    description = msgspec.json.decode(arrays["description"].tobytes(), type=_Description)
    geometry = (_unpack(_POINTS, arrays[f"proxy/{name}"]) for name in ("template", "vertices"))
    faces = _unpack(_FACES, arrays["proxy/faces"])
    proxy = ProxyMesh(next(geometry), next(geometry), faces, tuple(description.parts), _skin_weights("proxy", arrays))
    joints = arrays["skeleton/joints"].astype(float)
    skeleton = Skeleton(tuple(description.joints), arrays["skeleton/parents"], joints, description.helpers)
    body = Body(complete(description.shape), proxy, skeleton, description.t_posed)
    check_body(body)
    fields = {name: _unpack(FIELD, arrays[f"fields/{index}"]) for index, name in enumerate(description.fields)}
    for values in fields.values():
        check_shape("layer fields", values, len(proxy.vertices))
    return AvatarState(
        body,
        tuple(read_piece(entry, f"pieces/{i}", arrays, proxy.parts) for i, entry in enumerate(description.pieces)),
        description.origin | {"edits": msgspec.convert(description.origin.get("edits"), list[str])},
        description.antialiased,
        _rig_edits(description.rig, arrays, body),
        description.detail,
        LayerFields(fields),
        _merged(arrays) if "merged/nearest" in arrays else None,
    )


def read_gaussians(arrays: Mapping[str, Array], prefix: str = "") -> Gaussians:
    """From five plain arrays that have the names of its fields."""
    columns = {name: arrays[prefix + name].astype(np.float32) for name in _WIDTHS}
    for name, width in _WIDTHS.items():
        check_array(f"points' {name}", columns[name], row_count(columns["means"]), *width)
    return Gaussians.from_columns(columns)


def check_bound(gaussians: BoundGaussians, parts: Layout) -> None:
    for name, column in gaussians.columns().items():
        check_array(name, column, *attribute(name).shape(len(gaussians)))
    check_indices("triangles", gaussians.triangles, sum(part.face_count for part in parts))
    if len(gaussians) and not (np.abs(gaussians.barys).max() < 2 and np.abs(gaussians.offsets).max() < FARTHEST):
        raise ValueError("a piece of its lies far from its body")


def _describe(avatar: AvatarState) -> _Description:
    body = avatar.body
    edits = avatar.rig_edits
    return _Description(
        origin=dict(avatar.origin),
        antialiased=avatar.antialiased,
        detail=avatar.detail,
        shape=body.shape,
        t_posed=body.t_posed,
        parts=list(body.proxy.parts),
        joints=list(body.skeleton.names),
        helpers=dict(body.skeleton.helpers),
        pieces=[piece_entry(piece) for piece in avatar.pieces],
        fields=list(avatar.layers.values),
        rig=_Rig(dict(edits.joint_moves), list(edits.added_joints), dict(edits.bone_names), edits.size),
    )


def piece_entry(piece: Piece) -> PieceEntry:
    return PieceEntry(
        slot=piece.slot,
        name=piece.name,
        credits=list(piece.credits),
        dye=piece.dye,
        clothed=piece.clothed,
        inactive=piece.inactive,
        columns=list(piece.gaussians.columns()),
        overrides=list(piece.overrides),
        hidden_skin=piece.hidden_skin,
    )


def piece_arrays(piece: Piece, prefix: str) -> dict[str, Array]:
    if piece.gaussians not in _packed:
        _packed[piece.gaussians] = _pack_all(piece.gaussians.columns())
    columns = [*_packed[piece.gaussians], *_pack_all(piece.overrides)]
    return {f"{prefix}/{number}": column for number, column in enumerate(columns)}


def read_piece(entry: PieceEntry, prefix: str, arrays: Mapping[str, Array], parts: Layout) -> Piece:
    if missing := {field.name for field in dataclasses.fields(BoundGaussians)} - {"attributes", *entry.columns}:
        raise ValueError(f"its {entry.slot} has no {min(missing)}")
    names = [*entry.columns, *entry.overrides]
    packed = [arrays[f"{prefix}/{number}"] for number in range(len(names))]
    stored = each_in_parallel(lambda pair: _unpack_stored(attribute(pair[0]), pair[1]), zip(names, packed))
    gaussians = BoundGaussians.decode(dict(zip(entry.columns, stored)))
    check_bound(gaussians, parts)
    if not len(gaussians):
        raise ValueError(f"its {entry.slot} has no Gaussians")
    if list(gaussians.columns()) == entry.columns:
        _packed[gaussians] = packed[: len(entry.columns)]
    overrides = {
        name: attribute(name).decode(values) for name, values in zip(entry.overrides, stored[len(entry.columns) :])
    }
    for name, values in overrides.items():
        check_shape(name, values, *attribute(name).shape(len(gaussians)))
    if "added_by_print" in overrides and overrides["added_by_print"].all():
        raise ValueError(f"its {entry.slot} has prints and no cloth")
    credits = read_credits(entry.credits)
    piece = Piece(entry.slot, entry.name, gaussians, parts, credits, entry.dye, entry.clothed, entry.inactive)
    return replace(piece, overrides=overrides, hidden_skin=entry.hidden_skin)


def _rig_edits(entry: _Rig, arrays: Mapping[str, Array], body: Body) -> RigEdits:
    count = len(body.proxy.vertices)
    moves = _unpack(_POINTS, arrays["rig/vertex_moves"]) if "rig/vertex_moves" in arrays else None
    if moves is not None:
        check_array("moves of vertices", moves, count, 3)
    skin_weights = _skin_weights("rig", arrays) if "rig/joints" in arrays else None
    edits = RigEdits(entry.joint_moves, tuple(entry.added_joints), entry.bone_names, moves, skin_weights, entry.size)
    rig = edits.rig(body)
    check_skeleton(rig.skeleton)
    check_skin_weights(rig.skin_weights, count, len(rig.skeleton.names))
    return edits


def _merged(arrays: Mapping[str, Array]) -> Merged:
    merged = Merged(read_gaussians(arrays, "merged/"), arrays["merged/nearest"].astype(np.int32))
    check_shape("merged Gaussians", merged.nearest, max(len(merged.gaussians), 1))
    return merged


def _skin_weight_arrays(prefix: str, skin_weights: SkinWeights) -> dict[str, Array]:
    width = skin_weights.joints.shape[1]
    return {
        f"{prefix}/joints_per_vertex": np.array(width),
        f"{prefix}/joints": _pack(Attribute(width, "u2"), skin_weights.joints),
        f"{prefix}/weights": _pack(Attribute(width, "f4"), skin_weights.weights),
    }


def _skin_weights(prefix: str, arrays: Mapping[str, Array]) -> SkinWeights:
    check_array("joints per vertex", arrays[f"{prefix}/joints_per_vertex"])
    width = int(arrays[f"{prefix}/joints_per_vertex"])
    joints = _unpack(Attribute(width, "u2"), arrays[f"{prefix}/joints"]).reshape(-1, width)
    return SkinWeights(joints, _unpack(Attribute(width, "f4"), arrays[f"{prefix}/weights"]).reshape(-1, width))


def _pack_all(columns: Mapping[str, Array]) -> list[Array]:
    return each_in_parallel(lambda name: _pack(attribute(name), columns[name]), columns)


def _pack(kind: Attribute, values: Array) -> Array:
    """Floats are packed as the integers that have their bits."""
    stored = np.ascontiguousarray(kind.encode(values).reshape(len(values), kind.width).T)
    return pack(stored.view(f"i{stored.itemsize}"), _COMPRESSION)


def _unpack_stored(kind: Attribute, packed: Array) -> Array:
    stored = unpack(packed, f"i{np.dtype(kind.stored).itemsize}", kind.width).view(kind.stored)
    return stored.T.reshape(kind.shape(stored.shape[1]))


def _unpack(kind: Attribute, packed: Array) -> Array:
    return kind.decode(_unpack_stored(kind, packed))
