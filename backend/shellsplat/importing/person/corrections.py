"""Corrects an imported avatar. In its scanned pose it is the scan, so the steps of the import are run on that again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.captures import capture_of, is_filled
from shellsplat.avatar.deforming import Binding, Deformer
from shellsplat.avatar.dressing import dress
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.placement import place_on
from shellsplat.avatar.slots import SLOT, SLOTS, check_slot
from shellsplat.body.joints import SIDES
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.gaussians import Gaussians
from shellsplat.importing.person.figure import FITTED_SLIDERS, Figure
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.fitting import fit_figure
from shellsplat.importing.person.importer import pieces_and_props, record_of
from shellsplat.importing.person.limbs import find_footing
from shellsplat.importing.person.markers import joint_marker
from shellsplat.importing.person.nodes import Nodes, nodes_of
from shellsplat.importing.person.pieces import Surveyed, spares
from shellsplat.importing.person.pose_prior import to_rotvecs
from shellsplat.importing.person.props import on_bone
from shellsplat.importing.person.record import KEY, Record
from shellsplat.importing.person.taming import with_needles_placed
from shellsplat.wardrobe.model import WardrobeModel

# Metres.
_LEAST_MOVE = 1e-3
_MOST_MOVE = 0.4
_PINNED_ERROR = 0.003
_FREE_ERROR = 0.06


class _Recovered(NamedTuple):
    record: Record
    fitted: Fitted
    pieces: list[Piece]  # the scan's own
    gaussians: Gaussians  # those that were seen, piece by piece, with their overrides among their attributes
    sources: Array  # [N] places in `pieces`
    nodes: Nodes

    @property
    def slots(self) -> Array:
        return np.array([SLOTS.index(piece.slot) for piece in self.pieces], np.uint8)[self.sources]


def reassigned(avatar: Avatar, mask: Array, slot: str, model: WardrobeModel) -> Avatar:
    """With the drawn Gaussians that `mask` picks in another slot."""
    if SLOT[check_slot(slot)].painted_on or slot == "eyes":
        raise ShellsplatError(f"a scan's {slot} are a part of its skin; choose another slot")
    if np.shape(mask) != (len(avatar.dressed.gaussians),):
        raise ShellsplatError(f"a selection needs an entry for each of the {len(avatar.dressed.gaussians)} Gaussians")
    scan = _recovered(avatar)
    labels = avatar.dressed.labels
    picked = np.asarray(mask, bool)
    if avatar.detail is not None:
        full = dress(avatar)
        labels = full.labels
        picked = picked[avatar.at_detail(full)[1]]
    chosen = []
    for piece in scan.pieces:
        rows = np.zeros(len(piece.gaussians), bool)
        rows[labels.rows[picked & (labels.pieces == avatar.pieces.index(piece))]] = True
        chosen.append(rows[~is_filled(piece.gaussians)])
    if not any(rows.any() for rows in chosen):
        raise ShellsplatError("the selection holds none of the Gaussians that were scanned")
    slots = np.where(np.concatenate(chosen), SLOTS.index(slot), scan.slots).astype(np.uint8)
    return _rebuilt(avatar, f"reassign to {slot}", scan, scan.fitted, slots, scan.record, model)


def refitted(avatar: Avatar, joints: Mapping[str, ArrayLike], model: WardrobeModel) -> Avatar:
    """Fitted again, with those joints, and any that the artist has moved, held where they now are in the T-pose."""
    scan = _recovered(avatar)
    before = scan.fitted
    skeleton = before.rig.skeleton
    names = avatar.body.skeleton.names
    if unknown := joints.keys() - set(names):
        raise ShellsplatError(f"there is no joint named {min(unknown)!r}; joints have SMPL's names")
    turns = skeleton.transforms(before.pose).quats
    posed = dict(zip(names, before.joints))
    moved = {}
    for joint, name in enumerate(names):
        place = np.asarray(joints.get(name, avatar.skeleton.joint(name)), float)
        move = place / avatar.rig_edits.size - skeleton.joints[joint] if place.shape == (3,) else np.full(3, np.nan)
        if not np.linalg.norm(move) < _MOST_MOVE:
            raise ShellsplatError(f"{name} must be put at a point within {_MOST_MOVE} m of where it was fitted")
        if np.linalg.norm(move) > _LEAST_MOVE:
            moved[name] = posed[name] + rotations.rotate(turns[max(skeleton.parents[joint], 0)], move)
    if not moved:
        raise ShellsplatError("no joint has been moved; put one where it belongs, and then refit")
    pinned = {name: posed[name] for name in scan.record.pinned if name in posed} | moved
    markers = [
        joint_marker(name, pinned.get(name, posed[name]), _PINNED_ERROR if name in moved else _FREE_ERROR)
        for name in names
    ]
    figure, _ = fit_figure(model, scan.nodes, markers, _figure(scan))
    fitted = Fitted.of(figure, model)
    artists = replace(avatar.rig_edits, joint_moves=fitted.rig_edits.joint_moves)
    fitted = replace(fitted, rig_edits=replace(artists, vertex_moves=fitted.rig_edits.vertex_moves)).rerigged(pinned)
    record = msgspec.structs.replace(scan.record, proportions=figure.proportions.tolist(), pinned=list(pinned))
    return _rebuilt(replace(avatar, rig_edits=fitted.rig_edits), "refit", scan, fitted, scan.slots, record, model)


def place_prop(avatar: Avatar, name: str, bone: str | None) -> Avatar:
    """With a prop moving with another bone, from where it was scanned, or dropped if `bone` is None."""
    props = {piece.name: piece for piece in avatar.worn("prop")}
    if name not in props:
        raise ShellsplatError(f"the avatar has no prop named {name!r}; it has {', '.join(props) or 'none'}")
    record = Record.of(avatar)
    pieces = [piece for piece in avatar.pieces if piece is not props[name]]
    stays = record.props.pop(name, None) == bone
    if bone is not None:
        fitted = _fitted(avatar, record)
        gaussians = on_bone(_as_scanned(props[name], fitted), bone, fitted).rounded()
        pieces.append(replace(props[name], gaussians=gaussians, hidden_skin=props[name].hidden_skin if stays else ()))
        record.props[name] = bone
    return _noting(avatar.edited(f"put {name} on {bone}" if bone else f"drop {name}", pieces), record)


def _fitted(avatar: Avatar, record: Record) -> Fitted:
    return Fitted(avatar.body, replace(avatar.rig_edits, joint_moves=record.joint_moves), record.pose)


def _as_scanned(piece: Piece, fitted: Fitted) -> Gaussians:
    proxy = fitted.body.proxy
    bound = piece.gaussians
    placed = place_on(bound, proxy, proxy.vertices, proxy.template_normals if SLOT[piece.slot].stiff else proxy.normals)
    binding = Binding.of(placed.means, proxy.vertices, proxy.normals, proxy.faces, bound.triangles, bound.barys)
    posed = Deformer(placed, binding, proxy.faces, proxy.vertices)(fitted.posed.vertices)
    return replace(posed, attributes={**posed.attributes, "albedo": bound.albedo, "occlusion": bound.occlusion})


def _recovered(avatar: Avatar) -> _Recovered:
    record = Record.of(avatar)
    own = [piece for piece in avatar.pieces if capture_of(piece.gaussians) == record.capture]
    whole = {piece.slot for piece in own if not piece.inactive and "cut" not in piece.overrides}
    if lost := [slot for slot in ("skin", *record.clothes) if slot not in whole]:
        raise ShellsplatError(f"a correction needs the whole scan, and its {lost[0]} is swapped; put that back first")
    fitted = _fitted(avatar, record)
    parts = []
    for piece in own:
        gaussians = _as_scanned(piece, fitted)
        parts.append(
            replace(gaussians, attributes={**gaussians.attributes, **piece.overrides})[~is_filled(piece.gaussians)]
        )
    sources = np.repeat(np.arange(len(own)), [len(part) for part in parts])
    gaussians = Gaussians.concatenate(parts)
    hands = [fitted.joints[avatar.body.skeleton.names.index(f"{side}_middle1")] for side in SIDES]
    return _Recovered(record, fitted, own, gaussians, sources, nodes_of(gaussians, hands))


def _figure(scan: _Recovered) -> Figure:
    body = scan.fitted.body
    pose = scan.fitted.pose
    sliders = np.array([body.shape[name] for name in FITTED_SLIDERS])
    rotvecs = to_rotvecs(np.array([pose.quats.get(name, rotations.IDENTITY) for name in body.skeleton.names]))
    return Figure(
        sliders, np.array(scan.record.proportions), rotvecs, pose.root_motion * scan.fitted.rig.skeleton.hip_height
    )


def _rebuilt(
    avatar: Avatar, edit: str, scan: _Recovered, fitted: Fitted, slots: Array, record: Record, model: WardrobeModel
) -> Avatar:
    """Each slot takes the dye that most of it had, and what the scan had no part in stays on."""
    skin = next(piece for piece in scan.pieces if piece.slot == "skin")
    credits = tuple(credit for credit in skin.credits if all(credit in piece.credits for piece in scan.pieces))
    overrides = frozenset(name for piece in scan.pieces for name in piece.overrides)
    owners = scan.nodes.owners(scan.gaussians)
    footing = find_footing(scan.nodes, fitted)
    surveyed = Surveyed(
        record.name, record.capture, credits, scan.gaussians, owners, scan.nodes, footing, fitted, overrides
    )
    surveyed = with_needles_placed(surveyed, footing.limbs)
    props = {}
    for number, piece in enumerate(scan.pieces):
        rows = np.flatnonzero((scan.sources == number) & (slots == SLOTS.index("prop")))
        if piece.name in record.props and len(rows):
            props[piece.name] = rows, record.props[piece.name]
    made, bones = pieces_and_props(surveyed, slots, model, props)
    sources = {SLOTS[slot]: np.bincount(scan.sources[slots == slot]).argmax() for slot in np.unique(slots)}
    dyes = {slot: scan.pieces[source].dye for slot, source in sources.items()}
    made = [replace(piece, dye=dyes.get(piece.slot)) for piece in made]
    taken = {slot for piece in made for slot in (piece.slot, *SLOT[piece.slot].hides)} - {"prop"}
    kept = [piece for piece in avatar.pieces if piece not in scan.pieces and piece.slot not in taken]
    pieces = made + [piece for piece in kept if not piece.inactive]
    pieces += spares({piece.slot: piece for piece in pieces}, model)
    record = record_of(surveyed, made, bones, record.proportions, record.pinned, record.notes)
    return _noting(avatar.edited(edit, pieces, body=fitted.body), record)


def _noting(avatar: Avatar, record: Record) -> Avatar:
    return replace(avatar, origin={**avatar.origin, KEY: record.plain()})
