"""Commands that make and measure models. Each imports what it needs, since some need extras."""

import json
from argparse import Namespace
from dataclasses import fields, replace

from shellsplat.cli import wardrobe
from shellsplat.cli.progress import counted
from shellsplat.core.errors import ShellsplatError
from shellsplat.gsm.labels import check_count
from shellsplat.gsm.training.config import PRESETS, Recipe
from shellsplat.importing.bake import Bake
from shellsplat.loading import DEFAULT_MODEL, load_model
from shellsplat.wardrobe.model import Model


def convert(options: Namespace) -> None:
    from shellsplat.gsm.checkpoint import import_checkpoint

    model = import_checkpoint(options.checkpoint, options.output)
    print(f"{len(model.anchors):,} Gaussians in {options.output}. It holds SMPL's data, so do not redistribute it.")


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
        if unused := [*changes, *given.keys() & {"preset", "start", "body", "uv_mesh"}]:
            raise ShellsplatError(f"--{unused[0].replace('_', '-')} is for datasets, and {options.data} is a bake")
        wardrobe.train_on_bake(options)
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
    if options.dataset:
        from shellsplat.gsm.metrics.scores import score

        settings = options.samples, options.size, options.features, options.detector, options.device
        figures = score(load_model(options.model), options.dataset, *settings)
    elif options.detector:
        raise ShellsplatError("--detector needs a --dataset to compare with")
    else:
        figures = wardrobe.evaluate_alone(options)
    print(json.dumps(figures, indent=1))


def fit(options: Namespace) -> None:
    from shellsplat.gsm.fitting import fit as fit_avatar

    model = options.model and load_model(options.model)
    avatar, decibels = fit_avatar(options.dataset, model, options.size, options.steps, options.device)
    avatar.save(options.output)
    print(f"{options.output} matches its pictures to {decibels:.1f} dB on the figure")
