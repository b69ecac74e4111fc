"""Bakes one of a user's own MakeHuman assets, to wear at once."""

from pathlib import Path

from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import check_slot
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.gsm.model import GsmModel
from shellsplat.importing.asset_folder import header_credit
from shellsplat.importing.bake import bake_asset
from shellsplat.importing.baker import Baker
from shellsplat.wardrobe.model import Model


def bake_piece(path: PathLike, slot: str, model: Model | GsmModel) -> Piece:
    """From a .mhclo file, or a .mhmat for a skin. The piece fits every avatar of `model`."""
    if isinstance(model, GsmModel):
        model.piece(slot)
    asset, suffix = Path(path), ".mhmat" if check_slot(slot) == "skin" else ".mhclo"
    if asset.suffix.lower() != suffix:
        raise ShellsplatError(f"a {slot} is baked from a MakeHuman {suffix} file, not {asset.name}")
    credit, anchors = header_credit(asset), model.layers.anchors
    gaussians = bake_asset(asset, slot, Baker(model.body, anchors), model.body).rounded()
    return Piece(slot, asset.stem, gaussians, model.body.default.proxy.fingerprint, len(anchors.triangles), (credit,))
