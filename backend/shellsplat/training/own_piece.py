"""Bakes one of a user's own MakeHuman assets, to wear at once."""

from pathlib import Path

from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import check_slot
from shellsplat.errors import ShellsplatError
from shellsplat.files import PathLike
from shellsplat.generator.model import Model
from shellsplat.generator.whole import WholeModel
from shellsplat.training.bake import bake_asset
from shellsplat.training.baker import Baker
from shellsplat.training.wardrobe import header_credit


def bake_piece(path: PathLike, slot: str, model: Model | WholeModel) -> Piece:
    """From a .mhclo file, or a .mhmat for a skin. The piece fits every avatar of `model`."""
    if isinstance(model, WholeModel):
        model.piece(slot)
    asset, suffix = Path(path), ".mhmat" if check_slot(slot) == "skin" else ".mhclo"
    if asset.suffix.lower() != suffix:
        raise ShellsplatError(f"a {slot} is baked from a MakeHuman {suffix} file, not {asset.name}")
    credit, anchors = header_credit(asset), model.layers.anchors
    gaussians = bake_asset(asset, slot, Baker(model.body, anchors), model.body).rounded()
    return Piece(
        slot, asset.stem, gaussians, model.body.template.scaffold.fingerprint, len(anchors.triangles), (credit,)
    )
