"""`shellsplat train` on a bake: encodes it as a model."""

from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.formats.images import write_image
from shellsplat.importing.bake import Bake
from shellsplat.rendering.sheets import contact_sheet
from shellsplat.wardrobe.encoder import PASSES, encode
from shellsplat.wardrobe.model import WardrobeModel
from shellsplat.wardrobe.model_description import check_model_target
from shellsplat.wardrobe.model_file import read_wardrobe_model, write_wardrobe_model

_SHEET_SEEDS = range(8)


def train(bake: PathLike, output: PathLike, epochs: int = PASSES) -> WardrobeModel:
    """Writes a model to `output`, and a sample sheet to its `training` folder.

    `epochs` is the most passes of rate-distortion optimisation that a channel gets.
    """
    folder = Path(output)
    if epochs < 0:
        raise ShellsplatError(f"there cannot be {epochs} epochs")
    check_model_target(folder, Path(bake))
    baked = Bake(bake)
    model = replace(baked.model(), wardrobe=encode(baked, epochs, lambda names: tqdm(names, "Encoding", unit="item")))
    write_wardrobe_model(folder, model)
    write_image(folder / "training" / "samples.jpg", contact_sheet(map(model.generate, _SHEET_SEEDS)))
    return read_wardrobe_model(folder)
