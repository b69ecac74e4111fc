"""Commands that make and measure models. Each imports what it needs, since some need extras."""

import json
from argparse import Namespace
from dataclasses import fields, replace

from shellsplat.cli.progress import counted
from shellsplat.core.errors import ShellsplatError
from shellsplat.gsm.labels import check_count
from shellsplat.gsm.training.config import PRESETS, Recipe
from shellsplat.importing.bake import Bake
from shellsplat.importing.bake import bake as bake_wardrobe
from shellsplat.loading import DEFAULT_MODEL, load_model
from shellsplat.wardrobe.model import Model


def convert(options: Namespace) -> None:
    from shellsplat.gsm.checkpoint import import_checkpoint

    model = import_checkpoint(options.checkpoint, options.output)
    print(f"{len(model.anchors):,} Gaussians in {options.output}. It holds SMPL's data, so do not redistribute it.")


def bake(options: Namespace) -> None:
    baked = bake_wardrobe(options.wardrobe, options.output, None if options.new_body else DEFAULT_MODEL)
    print(f"{len(baked.items)} items in {options.output}")


def dataset(options: Namespace) -> None:
    from shellsplat.gsm.dataset_rendering import write_dataset

    check_count(len(options.seeds) * options.views)
    model = Model((baked := Bake(options.bake)).body, baked, "bake") if options.bake else load_model()
    people = (model.generate(seed) for seed in counted(options.seeds, len(options.seeds), "Rendering"))
    print(f"{write_dataset(options.output, people, options.views, options.size):,} pictures in {options.output}")


def train(options: Namespace) -> None:
    given = {name: value for name, value in vars(options).items() if value is not None}
    changes = {field.name: given[field.name] for field in fields(Recipe) if field.name in given}
    if (options.data / "bake.json").exists():
        from shellsplat.wardrobe.encoder import train as train_on_bake

        if unused := [*changes, *given.keys() & {"preset", "start", "body", "uv_mesh"}]:
            raise ShellsplatError(f"--{unused[0].replace('_', '-')} is for datasets, and {options.data} is a bake")
        train_on_bake(options.data, options.output, given.get("epochs", 24))
    else:
        from shellsplat.gsm.training.run import train as train_on_dataset

        if "epochs" in given:
            raise ShellsplatError(f"--epochs is for bakes, and {options.data} has no bake.json; use --images")
        start = DEFAULT_MODEL if options.start == "default" else options.start
        if start and (unused := [*given.keys() & {"shells", "gaussians", "anchoring", "body", "uv_mesh"}]):
            raise ShellsplatError(f"--{min(unused).replace('_', '-')} is for new models, so it cannot go with --start")
        if "shells" in changes and changes.setdefault("anchoring", "triangles") in ("offsets", "box"):
            raise ShellsplatError(f"--anchoring {options.anchoring} has its own number of shells; leave --shells out")
        recipe = replace(PRESETS[given.get("preset", "small")], **changes)
        train_on_dataset(options.data, options.output, recipe, start, options.body, options.uv_mesh, options.device)
    print(f"The model is in {options.output}, and sample sheets are in its training folder.")


def evaluate(options: Namespace) -> None:
    model = load_model(options.model)
    if options.dataset:
        from shellsplat.gsm.metrics.scores import score

        settings = options.samples, options.size, options.features, options.detector, options.device
        figures = score(model, options.dataset, *settings)
    elif options.detector:
        raise ShellsplatError("--detector needs a --dataset to compare with")
    else:
        from shellsplat.importing.evaluate import evaluate as evaluate_alone

        figures = evaluate_alone(model, options.seeds, options.bake, options.wardrobe, options.mesh_renderer)
    print(json.dumps(figures, indent=1))


def fit(options: Namespace) -> None:
    from shellsplat.gsm.fitting import fit as fit_avatar

    model = options.model and load_model(options.model)
    avatar, decibels = fit_avatar(options.dataset, model, options.size, options.steps, options.device)
    avatar.save(options.output)
    print(f"{options.output} matches its pictures to {decibels:.1f} dB on the figure")
