"""Version 1 avatars, from files and from .blend data."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.capturing import matching_rows
from shellsplat.avatar.deforming import Deformer
from shellsplat.avatar.dressing import Dressed, dress
from shellsplat.avatar.dye import Dye
from shellsplat.avatar.layer_fields import LayerFields
from shellsplat.avatar.model import Model
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.placement import bind
from shellsplat.avatar.slots import REQUIRED, SLOT, SLOTS
from shellsplat.avatar.state import Merged
from shellsplat.avatar.storage import check_bound, read_gaussians
from shellsplat.body.body import Body
from shellsplat.body.landmarks import CROTCH
from shellsplat.body.pose import Pose
from shellsplat.body.proxy import DEFAULT_PARTS, Part, ProxyMesh, layout_of
from shellsplat.body.shape import complete
from shellsplat.body.shoulders import with_smooth_armpits
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights, skin
from shellsplat.body.validation import check_body
from shellsplat.core.arrays import Array, check_indices, nearest_points
from shellsplat.core.credits import read_credits
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.validation import check_shape, row_count
from shellsplat.gsm.transfer import on_default_proxy
from shellsplat.migrations.layering_v1 import layer_v1

_MOST_GAUSSIANS = 250_000  # beyond which the faintest were left out
_FULL_DETAIL = 0.98  # a file that draws a smaller share than this of its visible Gaussians was simplified
_MERGED = 0.1  # in a simplified avatar, more than this share of the Gaussians have grown
_GROWN = 1.15  # times their size
_GOWN_LENGTH = 0.08  # metres below the crotch, which no top reaches
_HIPS_RADIUS = 0.03  # metres
_SAME_PLACE = 0.006  # metres
_WORTH_RESTORING = 0.2  # of a garment
_ARMPIT_ROUNDS = 6  # which remove the spikes, and hardly change a picture with the arms down
_COLUMNS = ("triangles", "barys", "offsets", "quats", "scales", "opacities", "colors", "shades")


class _Piece(msgspec.Struct):
    name: str
    columns: int  # anchors on each shell
    credits: list[dict[str, Any]]
    dye: Dye | None


class _Description(msgspec.Struct):
    origin: dict[str, Any]
    antialiased: bool
    shape: dict[str, float]
    joints: list[str]
    pieces: dict[str, _Piece]


def read(arrays: Mapping[str, Array]) -> Avatar:
    """The avatar exactly as it was, layered by the rules of its time. It needs `repaired` before it is used."""
    description = msgspec.json.decode(arrays["description"].tobytes(), type=_Description)
    body = _body(description, arrays)
    inactive = SLOT["dress"].hides if "dress" in description.pieces else ()
    pieces = [_piece(slot, entry, arrays, body, slot in inactive) for slot, entry in description.pieces.items()]
    origin = description.origin | {"edits": msgspec.convert(description.origin.get("edits"), list[str])}
    avatar = Avatar(body, tuple(pieces), origin, description.antialiased)
    if not body.t_posed:
        avatar = replace(avatar, known_layers=layer_v1(body, avatar.worn_gaussians()).rounded())
    if "rows" in arrays and row_count(arrays["rows"]) < _FULL_DETAIL * min(_visible_count(avatar), _MOST_GAUSSIANS):
        points = read_gaussians(arrays)
        check_shape("rows", arrays["rows"], len(points))
        check_shape("layers", arrays["layers"], len(points))
        check_indices("layers", arrays["layers"], len(SLOTS))
        return with_merged(avatar, points, arrays["layers"], arrays["rows"].astype(np.int32))
    return avatar


def with_merged(avatar: Avatar, points: Gaussians, layers: Array, rows: Array) -> Avatar:
    """The avatar drawn with the merged Gaussians that were stored for it, in the T-pose."""
    full = dress(avatar)
    nearest = matching_rows(replace(full.labels, pieces=full.labels.layers), layers, rows)
    strays = nearest < 0
    for layer in np.unique(layers[strays]):
        candidates = np.flatnonzero((full.labels.layers == layer) | (layer not in full.labels.layers))
        mine = strays & (layers == layer)
        nearest[mine] = candidates[nearest_points(full.posed(Pose()).means[candidates], points.means[mine])]
    deformer = Deformer(replace(points, attributes={}), full.binding[nearest], full.proxy.faces, full.rig.vertices)
    in_bind_pose = deformer(full.proxy.vertices)
    return replace(avatar, detail=len(points), known_merge=Merged(in_bind_pose, nearest))


def repaired(avatar: Avatar, default_model: Callable[[], Model]) -> Avatar:
    """Cutting a dress once put it among the tops, and left little or nothing of the trousers. Those are made whole.

    They show at once if the wearer is bare, and otherwise when the dress comes off. Fits and GSM people that were
    made on the default body move to its proxy mesh.
    """
    proxy = avatar.body.proxy
    pieces = [piece for piece in avatar.pieces if len(piece.gaussians)]
    clothes = [piece for piece in pieces if piece.slot in ("bottom", "top", "dress") and not piece.inactive]
    bare = not any(_covers_hips(piece, proxy) for piece in clothes)
    gowned = any(piece.slot == "top" and piece.sites(proxy)[:, 2].min() < CROTCH - _GOWN_LENGTH for piece in clothes)
    layers: LayerFields | None = avatar.layers
    for piece in (piece for piece in avatar.pieces if piece.slot in REQUIRED):
        trousers = piece.slot == "bottom"
        if not len(piece.gaussians) or (trousers and (gowned or not _covers_hips(piece, proxy))):
            rest = _rest_of(piece, proxy, default_model())
            if rest.present.mean() > _WORTH_RESTORING:
                pieces.append(replace(rest, inactive=piece.inactive or (trousers and not bare)))
                layers = layers if pieces[-1].inactive else None
    merged = None if layers is None else avatar.known_merge
    whole = replace(avatar, body=posable(avatar.body), pieces=tuple(pieces), known_layers=layers, known_merge=merged)
    return on_default_proxy(whole)


def posable(body: Body) -> Body:
    """Gaussians did not stretch in version 1. Now that they do, its armpits need some smoothing."""
    return body if body.t_posed else with_smooth_armpits(body, _ARMPIT_ROUNDS)


def _covers_hips(piece: Piece, proxy: ProxyMesh) -> bool:
    sites = piece.sites(proxy)
    return bool((np.hypot(sites[:, 0], sites[:, 2] - CROTCH) < _HIPS_RADIUS).any())


def _rest_of(remnant: Piece, proxy: ProxyMesh, model: Model) -> Piece:
    """The garment that it was cut from, or another if the model has none of that name, less what is left."""
    names = [item.name for item in model.items.values() if item.slot == remnant.slot]
    whole = model.piece(next(name for name in [*remnant.name.split("+"), *names] if name in names)).on(proxy)
    if not len(remnant.gaussians):
        return whole
    left = remnant.sites(proxy)
    sites = whole.sites(proxy)
    distances = np.linalg.norm(left[nearest_points(left, sites)] - sites, axis=1)
    return replace(whole, overrides={"cut": distances < _SAME_PLACE})


def old_points(avatar: Avatar, points: Gaussians, layers: Array, rows: Array) -> tuple[Gaussians, Array, Dressed]:
    """Brings the points of version 1 .blend data, which were skinned directly, from the T-pose to the bind pose.

    Also returns the piece of each, and the Gaussians that they were before the artist touched them.
    """
    proxy = avatar.body.proxy
    pieces = np.full(len(points), -1)
    triangles = np.zeros(len(points), np.int32)
    barys = np.zeros((len(points), 2), np.float32)
    for index, piece in enumerate(avatar.pieces):
        mine = (layers == SLOTS.index(piece.slot)) & (rows >= 0) & (rows < len(piece.gaussians))
        pieces[mine] = index
        triangles[mine] = piece.gaussians.triangles[rows[mine]]
        barys[mine] = piece.gaussians.barys[rows[mine]]
    in_bind_pose = skin(points, proxy.skin_weights_at(triangles, barys), avatar.body.rest.to_bind)
    return in_bind_pose, pieces, dress(avatar, underwear=False)


def was_simplified(points: Gaussians, untouched: Gaussians) -> bool:
    """Whether points of .blend data are merged ones. `untouched` are the Gaussians whose labels they have."""
    grown = points.scales.max(axis=1) > _GROWN * untouched.scales.max(axis=1)
    faithful = np.square(points.means - untouched.means).sum(axis=1) < np.square(points.scales.max(axis=1)) / 1e4
    return bool((grown & ~faithful).mean() > _MERGED)


def _body(description: _Description, arrays: Mapping[str, Array]) -> Body:
    template = arrays["figure/template"].astype(np.float32)
    faces = arrays["figure/faces"].astype(np.int32)
    counts = np.bincount(arrays["figure/parts"].astype(np.uint8)).tolist()
    if len(counts) not in (1, len(DEFAULT_PARTS)):
        raise ValueError("its proxy mesh has unknown parts")
    parts = layout_of(template, faces, dict(zip(DEFAULT_PARTS if len(counts) > 1 else [Part.SHELLS], counts)))
    skin_weights = SkinWeights(arrays["figure/joints"].astype(np.uint8), arrays["figure/weights"].astype(np.float32))
    proxy = ProxyMesh(template, arrays["figure/vertices"], faces, parts, skin_weights)
    skeleton = Skeleton(
        tuple(description.joints), arrays["skeleton/parents"], arrays["figure/bind_joints"].astype(float)
    )
    body = Body(complete(description.shape), proxy, skeleton, t_posed=len(counts) == 1)
    check_body(body)
    return body


def _piece(slot: str, entry: _Piece, arrays: Mapping[str, Array], body: Body, inactive: bool) -> Piece:
    anchors = arrays[f"pieces/{slot}/anchors"].astype(np.int32)
    shells = anchors // max(entry.columns, 1)
    # A GSM model's anchors are not the wardrobe's, and its shells were numbered from the outside.
    attributes = {"shells": shells.max(initial=0) - shells} if body.t_posed else {"anchors": anchors, "shells": shells}
    triangles, barys, offsets, quats, scales, opacities, albedo, occlusion = (
        arrays[f"pieces/{slot}/{name}"] for name in _COLUMNS
    )
    bound = BoundGaussians(triangles, barys, offsets, quats, scales, opacities, albedo, occlusion, attributes)
    check_bound(bound, body.proxy.parts)
    if body.t_posed:  # one-layer avatars kept offsets and orientations in the world's axes
        means = body.proxy.at(body.proxy.vertices, bound.triangles, bound.barys) + bound.offsets
        world = Gaussians(means, bound.quats, bound.scales, bound.opacities, bound.albedo, bound.attributes)
        bound = bind(world, body.proxy, bound.triangles, bound.barys)
    credits = read_credits(entry.credits)
    dye = entry.dye if len(bound) else None
    return Piece(slot, entry.name, bound, body.proxy.parts, credits, dye, body.t_posed, inactive)


def _visible_count(avatar: Avatar) -> int:
    worn = avatar.worn_gaussians().items()
    return sum(int(avatar.layers.uncovered(slot, avatar.body.proxy, bound).sum()) for slot, bound in worn)
