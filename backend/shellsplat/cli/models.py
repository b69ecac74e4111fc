"""Commands that check, build and measure models."""

import json
from argparse import Namespace

from shellsplat.doctor import check
from shellsplat.formats.checkpoint import import_checkpoint
from shellsplat.loading import DEFAULT_MODEL, load_model
from shellsplat.training.bake import bake as bake_wardrobe
from shellsplat.training.evaluate import evaluate as evaluate_model
from shellsplat.training.train import train as train_model


def doctor(_: Namespace) -> None:
    for topic, finding in check():
        print(f"{topic:12}{finding}", flush=True)


def convert(options: Namespace) -> None:
    model = import_checkpoint(options.checkpoint, options.output)
    print(f"{len(model.anchors):,} Gaussians in {options.output}. It holds SMPL's data, so do not redistribute it.")


def bake(options: Namespace) -> None:
    baked = bake_wardrobe(options.wardrobe, options.output, None if options.new_body else DEFAULT_MODEL)
    print(f"{len(baked.items)} items in {options.output}")


def train(options: Namespace) -> None:
    model = train_model(options.bake, options.output, options.epochs)
    print(f"{len(model.items)} items in {options.output}; sample sheets are in its training folder")


def evaluate(options: Namespace) -> None:
    comparisons = options.bake, options.wardrobe, options.mesh_renderer
    print(json.dumps(evaluate_model(load_model(options.model), options.seeds, *comparisons), indent=1))
