"""Commands that make and measure models. Each imports what it needs, since some need extras."""

import json
from argparse import Namespace
from collections.abc import Collection
from dataclasses import fields, replace

from shellsplat.cli import wardrobe
from shellsplat.cli.progress import counted
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.kinds import check_avatar_target
from shellsplat.core.writing import check_writable
from shellsplat.gsm.labels import check_count
from shellsplat.gsm.training.config import PRESETS, TrainingConfig
from shellsplat.loading import load_model

_DATASET_OPTIONS = {"preset", "start", "body", "uv_mesh"}  # beside the fields of TrainingConfig
_NEW_MODEL_OPTIONS = {"shells", "gaussians", "anchoring", "body", "uv_mesh"}


def convert(options: Namespace) -> None:
    from shellsplat.gsm.checkpoint import import_checkpoint

    model = import_checkpoint(options.checkpoint, options.output)
    print(f"{len(model.anchors):,} Gaussians in {options.output}. It holds SMPL's data, so do not redistribute it.")


def dataset(options: Namespace) -> None:
    from shellsplat.gsm.dataset_rendering import write_dataset
    from shellsplat.importing.bake import Bake

    check_count(len(options.seeds) * options.views)
    model = Bake(options.bake).model() if options.bake else load_model()
    people = (model.generate(seed) for seed in counted(options.seeds, len(options.seeds), "Rendering"))
    print(f"{write_dataset(options.output, people, options.views, options.size):,} pictures in {options.output}")


def train(options: Namespace) -> None:
    given = {name: value for name, value in vars(options).items() if value is not None}
    changes = {field.name: given[field.name] for field in fields(TrainingConfig) if field.name in given}
    if (options.data / "bake.json").exists():
        _refuse(given.keys() & {*changes, *_DATASET_OPTIONS}, f"is for datasets, and {options.data} is a bake")
        wardrobe.train_on_bake(options)
        return
    from shellsplat.gsm.training.run import train as train_on_dataset

    _refuse(given.keys() & {"epochs"}, f"is for bakes, and {options.data} has no bake.json; use --images")
    start = None
    if options.start:
        _refuse(given.keys() & _NEW_MODEL_OPTIONS, "is for new models, so it cannot go with --start")
        start = load_model(None if options.start == "default" else options.start)
    if "shells" in changes and changes.setdefault("anchoring", "triangles") in ("offsets", "box"):
        raise ShellsplatError(f"--anchoring {options.anchoring} has its own number of shells; leave --shells out")
    config = replace(PRESETS[given.get("preset", "small")], **changes)
    train_on_dataset(options.data, options.output, config, start, options.body, options.uv_mesh, options.device)
    print(f"The model is in {options.output}, and sample sheets are in its training folder.")


def _refuse(names: Collection[str], reason: str) -> None:
    if names:
        raise ShellsplatError(f"--{min(names).replace('_', '-')} {reason}")


def evaluate(options: Namespace) -> None:
    if options.dataset:
        from shellsplat.gsm.metrics.scores import score

        model = load_model(options.model)
        figures = score(
            model, options.dataset, options.samples, options.size, options.features, options.detector, options.device
        )
    elif options.detector:
        raise ShellsplatError("--detector needs a --dataset to compare with")
    else:
        figures = {**wardrobe.evaluate_alone(options)}
    print(json.dumps(figures, indent=1))


def fit(options: Namespace) -> None:
    from shellsplat.gsm.fitting import fit as fit_avatar

    check_writable(options.output)
    check_avatar_target(options.output)
    model = load_model(options.model) if options.model else None
    avatar, decibels = fit_avatar(options.dataset, model, options.size, options.steps, options.device)
    avatar.save(options.output)
    print(f"{options.output} matches its pictures to {decibels:.1f} dB on the figure")
