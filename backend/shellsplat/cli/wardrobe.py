"""Commands that bake a wardrobe, encode it as a model, and measure that model."""

from argparse import Namespace

from shellsplat.loading import DEFAULT_MODEL, load_model
from shellsplat.wardrobe.encoder import PASSES


def bake(options: Namespace) -> None:
    from shellsplat.importing.bake import bake as bake_wardrobe

    baked = bake_wardrobe(options.wardrobe, options.output, None if options.new_body else DEFAULT_MODEL)
    print(f"{len(baked.items)} items in {options.output}")


def train_on_bake(options: Namespace) -> None:
    """`shellsplat train`, when its data is a bake."""
    from shellsplat.importing.encoding import train

    train(options.data, options.output, PASSES if options.epochs is None else options.epochs)
    print(f"The model is in {options.output}, and a sample sheet is in its training folder.")


def evaluate_alone(options: Namespace) -> dict[str, float]:
    """`shellsplat evaluate`, when it has no dataset."""
    from shellsplat.importing.evaluate import evaluate

    return evaluate(load_model(options.model), options.seeds, options.bake, options.wardrobe, options.mesh_renderer)
