"""From a file with a person in it to an avatar."""

import zlib
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import CLOTHES, SLOTS
from shellsplat.body.joints import HANDS, SIDES, SMPL_H, Role
from shellsplat.body.proxy import Part
from shellsplat.body.skinning import SkinWeights
from shellsplat.core.arrays import Array, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.importing.person.figure import Figure
from shellsplat.importing.person.fitted import Fitted
from shellsplat.importing.person.fitting import fit_figure
from shellsplat.importing.person.limbs import find_footing
from shellsplat.importing.person.markers import hand_middles, keypoint_markers, rig_markers
from shellsplat.importing.person.nodes import Nodes, nodes_of
from shellsplat.importing.person.pieces import Surveyed, make_pieces, spares
from shellsplat.importing.person.props import gripped_skin, holding_bone, on_bone, prop_numbers, with_grips
from shellsplat.importing.person.record import KEY, Record
from shellsplat.importing.person.scan import Scan
from shellsplat.importing.person.split import split_slots
from shellsplat.importing.person.taming import tamed
from shellsplat.wardrobe.model import WardrobeModel

# Metres.
_HEAD_REACH = 0.3
_LOST_FACE = 0.018
_LOST_LEG = 0.15
_MOST_HASHED = 10_000  # Gaussians that a capture's number is made from


def avatar_of(scan: Scan, model: WardrobeModel) -> Avatar:
    surveyed, figure = survey(scan, model)
    slots = with_grips(split_slots(surveyed.nodes, surveyed.footing, surveyed.fitted).astype(np.uint8), surveyed)
    if not _is_mesh(scan):
        surveyed = tamed(surveyed, slots == SLOTS.index("prop"))
    pieces, bones = pieces_and_props(surveyed, slots[surveyed.owners], model)
    added = spares({piece.slot: piece for piece in pieces}, model)
    notes = [
        *scan.notes,
        *surveyed.notes,
        *(f"Found no {piece.slot}, so {piece.name} is worn." for piece in added if not piece.inactive),
        *(f"Found {name}, and kept it on {bone}." for name, bone in bones.items()),
    ]
    pinned = list(scan.rig.joints) if scan.rig else []
    record = record_of(surveyed, pieces, bones, figure.proportions.tolist(), pinned, notes)
    origin = {"model": model.name, "edits": [], KEY: record.plain()}
    return Avatar(surveyed.fitted.body, (*pieces, *added), origin, rig_edits=surveyed.fitted.rig_edits)


def survey(scan: Scan, model: WardrobeModel) -> tuple[Surveyed, Figure]:
    """Fits the body, and finds where on it everything is."""
    markers = rig_markers(scan.rig.joints) if scan.rig else keypoint_markers(scan.keypoints, model.body_model.default)
    nodes = nodes_of(scan.gaussians, hand_middles(markers))
    figure, lumps = fit_figure(model, nodes, markers)
    fitted = Fitted.of(figure, model)
    if not scan.rig:
        _check_whole(scan.name, nodes, fitted)
    lumps = [] if scan.rig and set(HANDS) & scan.rig.joints.keys() else lumps
    notes = [
        f"The fingers of the {side} hand are closed or could not be made out, so it keeps its shape." for side in lumps
    ]
    node_weights = None
    if scan.rig:
        node_weights = _node_weights(nodes, scan.rig.skin_weights)
        fitted = fitted.rerigged(scan.rig.joints, fitted.transferred(nodes, node_weights))
    if lumps:
        fitted = fitted.rerigged({}, fitted.without_fingers(lumps))
    gaussians = scan.gaussians
    if not scan.antialiased and not _is_mesh(scan):
        flags = np.ones(len(gaussians), np.uint8)
        gaussians = replace(gaussians, attributes={**gaussians.attributes, "uncompensated": flags})
    capture = zlib.crc32(gaussians.colors[:_MOST_HASHED].tobytes() + gaussians.means[:_MOST_HASHED].tobytes()) >> 1 | 1
    footing = find_footing(nodes, fitted, node_weights)
    surveyed = Surveyed(
        scan.name, capture, scan.credits, gaussians, nodes.owners(gaussians), nodes, footing, fitted, notes=tuple(notes)
    )
    return surveyed, figure


def pieces_and_props(
    scan: Surveyed, slots: Array, model: WardrobeModel, earlier: dict[str, tuple[Array, str]] | None = None
) -> tuple[list[Piece], dict[str, str]]:
    """All the scan's pieces, and the bone of each prop. `earlier` holds the rows and bones of props that are named."""
    props = dict(earlier or {})
    unnamed = slots == SLOTS.index("prop")
    for rows, _ in props.values():
        unnamed[rows] = False
    if len(loose := np.flatnonzero(unnamed)):
        numbers = prop_numbers(scan, loose)
        names = (f"prop{number}" for number in range(1, len(loose) + len(props) + 1) if f"prop{number}" not in props)
        bones = np.array([holding_bone(scan, loose[numbers == number]) for number in range(numbers.max() + 1)])
        for bone, name in zip(dict.fromkeys(bones.tolist()), names):  # a hand cuts a stick into two lumps
            props[name] = loose[bones[numbers] == bone], bone
    pieces = make_pieces(scan, slots, model)
    skin = next(piece for piece in pieces if piece.slot == "skin")
    for name, (rows, bone) in props.items():
        prop = scan.piece("prop", name, on_bone(scan.seen(rows), bone, scan.fitted))
        pieces.append(replace(prop, hidden_skin=gripped_skin(bone, skin.gaussians, scan.fitted)))
    return pieces, {name: bone for name, (_, bone) in props.items()}


def record_of(
    scan: Surveyed,
    pieces: list[Piece],
    bones: dict[str, str],
    proportions: list[float],
    pinned: list[str],
    notes: list[str],
) -> Record:
    pose = scan.fitted.pose
    return Record(
        name=scan.name,
        capture=scan.capture,
        notes=notes,
        clothes=[piece.slot for piece in pieces if piece.slot in CLOTHES],
        props=bones,
        quats={name: tuple(quat.tolist()) for name, quat in pose.quats.items()},
        root_motion=tuple(pose.root_motion.tolist()),
        proportions=proportions,
        joint_moves=dict(scan.fitted.rig_edits.joint_moves),
        pinned=pinned,
    )


def _check_whole(name: str, nodes: Nodes, fitted: Fitted) -> None:
    """Hair, hats and gowns only add to a person, so the scan must reach about as far as the body does."""
    joints = dict(zip(fitted.body.skeleton.names, fitted.joints))
    head = fitted.posed.vertices[fitted.body.proxy.vertices_in(Part.SKIN) & (fitted.share(Role.HEAD) > 0.5)]
    up = normalized(head.mean(axis=0) - joints["neck"])
    around_head = nodes.points[np.linalg.norm(nodes.points - head.mean(axis=0), axis=1) < _HEAD_REACH]
    has_crown = (around_head @ up).max(initial=-np.inf) > (head @ up).max()
    if not has_crown and np.median(KDTree(around_head).query(head)[0]) > _LOST_FACE:
        raise ShellsplatError(f"found only part of a person in {name}: their head is missing")
    if min(joints[f"{side}_ankle"][2] for side in SIDES) < nodes.points[:, 2].min() - _LOST_LEG:
        raise ShellsplatError(f"found only part of a person in {name}: their legs are cut off")


def _is_mesh(scan: Scan) -> bool:
    return "albedo" in scan.gaussians.attributes


def _node_weights(nodes: Nodes, skin_weights: SkinWeights) -> Array:
    """[M, J] the mean of its Gaussians' weights."""
    rows = nodes.members.repeat(skin_weights.joints.shape[1])
    entries = (skin_weights.weights.ravel(), (rows, skin_weights.joints.ravel()))
    totals = sparse.coo_array(entries, (len(nodes), len(SMPL_H))).toarray()
    return totals / totals.sum(axis=1, keepdims=True).clip(1e-9)
