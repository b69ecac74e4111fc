"""Bakes one of a user's MakeHuman assets, to wear at once."""

from pathlib import Path

from shellsplat.avatar.model import Model
from shellsplat.avatar.piece import Piece
from shellsplat.avatar.slots import check_slot
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.formats.makehuman import read_hidden_skin
from shellsplat.importing.asset_folder import asset_suffix, header_credit
from shellsplat.importing.baker import Baker
from shellsplat.wardrobe.model import WardrobeModel


def bake_piece(path: PathLike, slot: str, model: Model) -> Piece:
    """From a .mhclo file, or a .mhmat for a skin. The piece fits every avatar of `model`."""
    asset = Path(path)
    suffix = asset_suffix(check_slot(slot))
    if not isinstance(model, WardrobeModel):
        raise ShellsplatError(
            f"the model {model.name!r} makes whole people and has no wardrobe; bake the {slot} with the default model"
        )
    if asset.suffix.lower() != suffix:
        raise ShellsplatError(f"a {slot} is baked from a MakeHuman {suffix} file, not {asset.name}")
    credit = header_credit(asset)
    gaussians = Baker(model.body_model, model.wardrobe.anchors).bake_asset(asset, slot).rounded()
    return Piece(
        slot,
        asset.stem,
        gaussians,
        model.body_model.default.proxy.parts,
        (credit,),
        hidden_skin=read_hidden_skin(asset),
    )
