"""`shellsplat train` on a dataset: sets a run up, keeps its records, and resumes it."""

import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from shellsplat.core.colors import straight
from shellsplat.core.errors import ShellsplatError, needing
from shellsplat.core.files import PathLike
from shellsplat.formats.images import write_image
from shellsplat.formats.smpl_file import load_smpl
from shellsplat.gsm.blank import blank_model
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.default_body import OpenBody, open_body
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.training.config import PRESETS, Recipe
from shellsplat.gsm.training.generators import LayeredStudent, Student, WholeStudent
from shellsplat.gsm.training.ranks import joined
from shellsplat.gsm.training.resuming import Checkpoint
from shellsplat.gsm.training.trainer import Trainer
from shellsplat.loading import load_model
from shellsplat.rendering.sheets import grid

_SAVE_EVERY = 60  # seconds
_PLOT_EVERY = 25  # steps
_SAMPLES = 16


def train(
    data: PathLike,
    output: PathLike,
    recipe: Recipe = PRESETS["small"],
    start: PathLike | None = None,
    body: PathLike | None = None,
    uv_mesh: PathLike | None = None,
    device: str = "auto",
) -> None:
    """Writes a model to `output`, and again with each sample sheet. `start` is a model to fine-tune."""
    with needing("train"):
        from torch.utils.tensorboard import SummaryWriter
    folder = Path(output)
    job = repr((replace(recipe, images=1), *(path and Path(path).name for path in (start, body))))
    with joined(device) as peers:
        if recipe.batch % peers.count:
            raise ShellsplatError(f"a batch of {recipe.batch} cannot be shared among {peers.count} processes")
        torch.manual_seed(recipe.seed)
        student = new_student(recipe, start, body, uv_mesh, peers.device)
        dataset = Dataset(data, recipe.size, student.body.kind)
        trainer, checkpoint = Trainer(student, dataset, recipe, peers), Checkpoint(folder, job + dataset.fingerprint)
        if state := peers.from_first(peers.rank == 0 and checkpoint.load()):
            trainer.restore(state)
        if peers.rank == 0:
            with SummaryWriter(checkpoint.path.parent, purge_step=trainer.images + 1) as plotter:
                _train_and_record(trainer, checkpoint, plotter)
        while trainer.images < recipe.images:
            trainer.step()


def _train_and_record(trainer: Trainer, checkpoint: Checkpoint, plotter: Any) -> None:
    recipe, saved, curves = trainer.recipe, -np.inf, defaultdict(list)
    with tqdm(None, "Training", recipe.images, initial=trainer.images, unit="image") as progress:
        while trainer.images < recipe.images:
            for name, value in trainer.step().items():
                curves[name].append(value)
            progress.update(recipe.batch)
            last = trainer.images >= recipe.images
            for name in list(curves) if last or trainer.steps % _PLOT_EVERY == 0 else ():
                plotter.add_scalar(name, torch.stack(curves.pop(name)).mean(), trainer.images)
            if time.monotonic() > saved + _SAVE_EVERY and not last:
                checkpoint.save(trainer.state())
                saved = time.monotonic()
            if last or trainer.images % recipe.sheet_every < recipe.batch:
                sheet = _sheet(trainer)
                write_image(checkpoint.path.with_name(f"images-{trainer.images:08}.png"), sheet, np.ones(3))
                plotter.add_image("samples", sheet, trainer.images, dataformats="HWC")
                trainer.student.write(trainer.average, checkpoint.folder, trainer.dataset.credits)
    checkpoint.save(trainer.state())  # only after the model, which a finished run does not write again


def new_student(
    recipe: Recipe,
    start: PathLike | None = None,
    body: PathLike | None = None,
    uv_mesh: PathLike | None = None,
    device: str = "cpu",
) -> Student:
    if start is not None:
        model = load_model(start)
        return (
            WholeStudent(model, device) if isinstance(model, GsmModel) else LayeredStudent(model, Path(start), device)
        )
    if uv_mesh and not body:
        raise ShellsplatError("a UV mesh needs the body file that it belongs to")
    source = load_smpl(body, uv_mesh) if body else open_body()
    uvs = source.folded_uvs if isinstance(source, OpenBody) and recipe.folded else source.face_uvs
    settings = recipe.config, recipe.gaussians, recipe.anchoring, recipe.reach
    return WholeStudent(blank_model(source.bare, uvs, *settings), device)


@torch.no_grad()
def _sheet(trainer: Trainer) -> np.ndarray:
    """The first seeds without truncation, each row over the real pictures whose labels it has."""
    dataset, cells = trainer.dataset, []
    for seeds in np.arange(_SAMPLES).reshape(2, -1).tolist():
        indices = np.array(seeds) * len(dataset) // _SAMPLES
        fakes = trainer.student.draw(
            trainer.average, [dataset.labels[index] for index in indices], dataset.size, seeds
        )[0]
        cells += [
            straight(picture.transpose(1, 2, 0)) for picture in (*fakes.cpu().numpy(), *dataset.pictures(indices))
        ]
    return grid(cells, _SAMPLES // 2)
