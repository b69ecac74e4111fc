"""Logos and prints: an image on a garment. docs/clothes.md describes them."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import REGIONS, SLOT, Material, check_slot
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.importing.fitting_in import posed_joints
from shellsplat.importing.inking import inked, worn_cloth
from shellsplat.importing.projector import projected, read_print
from shellsplat.motion.presets import POSES
from shellsplat.rendering.framing import VIEWS

_OVERRIDES = ("ink", "added_by_print", "replaced_by_print")
_CHEST_DROP = 0.1  # metres below the shoulder joints


def print_image(
    avatar: Avatar,
    slot: str,
    image: PathLike,
    side: str = "front",
    width: float = 0.2,
    offset: tuple[float, float] = (0, 0),
    rotation: float = 0,
) -> Avatar:
    """The avatar with an image on the chest, or on the middle of a garment that has none, as seen from one side.

    `width` and `offset`, to the viewer's right and up, are metres at life size. `rotation` is degrees anticlockwise.
    """
    _check_printable(avatar, slot)
    if side not in VIEWS:
        raise ShellsplatError(f"there is no side named {side!r}; choose from {', '.join(VIEWS)}")
    if not (width > 0 and np.isfinite([width, *offset, rotation]).all()):
        raise ShellsplatError("a print needs a positive width, and a finite offset and rotation")
    picture = read_print(image)
    pose = POSES["a_pose" if side in ("front", "back") else "relaxed"]  # arms clear of the trunk, or facing outwards
    facing = rotations.multiply(rotations.about(2, VIEWS[side]), rotations.about(0, 90))
    projector = np.eye(4)
    projector[:3, :3] = rotations.to_matrices(rotations.multiply(facing, rotations.about(2, rotation)))
    projector[:3, :3] *= width * max(picture.size) / picture.width
    projector[:3, 3] = _middle(avatar, slot, pose) + rotations.to_matrices(facing)[:, :2] @ offset
    return _printed(avatar, slot, inked(avatar, slot, projected(picture, projector, 1), pose))


def project_image(avatar: Avatar, slot: str, image: PathLike, projector: ArrayLike, pose: Pose | None = None) -> Avatar:
    """The avatar with an image on a garment, cast along the -Z of `projector` [4, 4] while it stands in `pose`.

    The projector is in the space of `avatar.posed(pose)`. The image is centred in its XY plane, with Y up and its
    longer side one unit long, as a Blender image Empty of size 1 shows it. How far away that plane is does not matter.
    """
    _check_printable(avatar, slot)
    projection = projected(read_print(image), projector, avatar.rig_edits.size)
    return _printed(avatar, slot, inked(avatar, slot, projection, pose or Pose()))


def without_prints(avatar: Avatar, slot: str | None = None) -> Avatar:
    """With the cloth of one slot, or of all, as it was before any print."""
    printed = [piece for piece in avatar.pieces if "ink" in piece.overrides and slot in (None, piece.slot)]
    if not printed:
        raise ShellsplatError(f"the {check_slot(slot) if slot else 'avatar'} has no prints to remove")
    pieces = [_unprinted(piece) if piece in printed else piece for piece in avatar.pieces]
    return avatar.edited(f"unprint {slot or 'all'}", pieces, known_layers=avatar.known_layers)


def _check_printable(avatar: Avatar, slot: str) -> None:
    garments = [name for name in avatar.outfit if SLOT[name].material is Material.FABRIC]
    if check_slot(slot) not in garments:
        raise ShellsplatError(f"prints go on a garment that the avatar wears ({', '.join(garments)}), not on {slot}")


def _printed(avatar: Avatar, slot: str, changed: dict[Piece, Piece]) -> Avatar:
    pieces = [changed.get(piece, piece) for piece in avatar.pieces]
    return avatar.edited(f"print {slot}", pieces, known_layers=avatar.layers)


def _unprinted(piece: Piece) -> Piece:
    own = piece.override("added_by_print") == 0
    overrides = {name: values[own] for name, values in piece.overrides.items() if name not in _OVERRIDES}
    return replace(piece, gaussians=piece.gaussians[own], overrides=overrides)


def _middle(avatar: Avatar, slot: str, pose: Pose) -> Array:
    """[3] where a print goes, at life size."""
    joints = posed_joints(avatar, pose)
    if slot in REGIONS["upper"]:
        return (joints["left_shoulder"] + joints["right_shoulder"]) / 2 - (0, 0, _CHEST_DROP)
    if slot in REGIONS["lower"]:
        return (joints["left_hip"] + joints["right_hip"]) / 2
    means = worn_cloth(avatar, slot, pose).gaussians.means
    return (means.min(axis=0) + means.max(axis=0)) / 2
