"""`shellsplat train` on a dataset: sets a run up, keeps its records, and resumes it."""

import math
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from tqdm import tqdm

from shellsplat.avatar.model import Model
from shellsplat.core.arrays import Array
from shellsplat.core.colors import straight
from shellsplat.core.errors import ShellsplatError, needing
from shellsplat.core.files import PathLike
from shellsplat.formats.images import write_image
from shellsplat.formats.smpl_file import load_smpl
from shellsplat.gsm.blank import blank_model
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.training.config import TrainingConfig
from shellsplat.gsm.training.generators import GanGenerator, ShellMapGenerator
from shellsplat.gsm.training.ranks import process_group
from shellsplat.gsm.training.resuming import Checkpoint
from shellsplat.gsm.training.trainer import Trainer
from shellsplat.gsm.training.wardrobe_colors import WardrobeGenerator
from shellsplat.rendering.sheets import grid
from shellsplat.wardrobe.model import WardrobeModel

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter

_SAVE_EVERY = 60  # seconds
_PLOT_EVERY = 25  # steps
_SHEET_ROWS = 2  # of generated people
_SHEET_COLUMNS = 8
_WHITE = np.ones(3)


def train(
    data: PathLike,
    output: PathLike,
    config: TrainingConfig,
    start: Model | None = None,
    body: PathLike | None = None,
    uv_mesh: PathLike | None = None,
    device: str = "auto",
) -> None:
    """Writes a model to `output`, and again with each sample sheet. `start` is a model to fine-tune."""
    with needing("train"):
        from torch.utils.tensorboard import SummaryWriter
    settings = repr((replace(config, images=1), start and start.name, body and Path(body).name))
    with process_group(device) as ranks:
        if config.batch % ranks.count:
            raise ShellsplatError(f"a batch of {config.batch} cannot be shared among {ranks.count} processes")
        torch.manual_seed(config.seed)
        generator = gan_generator(start or new_model(config, body, uv_mesh), ranks.device)
        dataset = Dataset(data, config.size, generator.body.kind)
        trainer = Trainer(generator, dataset, config, ranks)
        checkpoint = Checkpoint(Path(output), settings + dataset.fingerprint)
        if state := ranks.broadcast(checkpoint.load() if ranks.rank == 0 else None):
            trainer.restore(state)
        if ranks.rank == 0:
            with SummaryWriter(checkpoint.path.parent, purge_step=trainer.images + 1) as plots:
                _train_and_record(trainer, checkpoint, plots)
        while trainer.images < config.images:
            trainer.step()


def new_model(config: TrainingConfig, body: PathLike | None = None, uv_mesh: PathLike | None = None) -> GsmModel:
    """Untrained, on an SMPL file's body or else on the default one."""
    if body:
        smpl = load_smpl(body, uv_mesh)
        linear = smpl.linear
        uvs = smpl.face_uvs
    elif uv_mesh:
        raise ShellsplatError("a UV mesh needs the body file that it belongs to")
    else:
        linear = default_body().linear
        uvs = default_body().folded_uvs if config.folded else default_body().face_uvs
    return blank_model(linear, uvs, config.network, config.gaussians, config.anchoring, config.reach)


def gan_generator(model: Model, device: str) -> GanGenerator:
    if isinstance(model, WardrobeModel):
        return WardrobeGenerator(model, device)
    assert isinstance(model, GsmModel)
    return ShellMapGenerator(model, device)


def _train_and_record(trainer: Trainer, checkpoint: Checkpoint, plots: "SummaryWriter") -> None:
    config = trainer.config
    saved_at = -math.inf
    losses = defaultdict(list)
    with tqdm(None, "Training", config.images, initial=trainer.images, unit="image") as progress:
        while trainer.images < config.images:
            for name, loss in trainer.step().items():
                losses[name].append(loss)
            progress.update(config.batch)
            last = trainer.images >= config.images
            if last or trainer.steps % _PLOT_EVERY == 0:
                for name in list(losses):
                    plots.add_scalar(name, torch.stack(losses.pop(name)).mean(), trainer.images)
            if time.monotonic() > saved_at + _SAVE_EVERY and not last:
                checkpoint.save(trainer.state())
                saved_at = time.monotonic()
            if last or trainer.images % config.sheet_every < config.batch:
                sheet = _sheet(trainer)
                write_image(checkpoint.path.with_name(f"images-{trainer.images:08}.png"), sheet, _WHITE)
                plots.add_image("samples", sheet, trainer.images, dataformats="HWC")
                trainer.generator.write(trainer.average, checkpoint.folder, trainer.dataset.credits)
    checkpoint.save(trainer.state())  # only after the model, which a finished run does not write again


@torch.no_grad()
def _sheet(trainer: Trainer) -> Array:
    """The first seeds without truncation, each row over the real pictures whose labels it has."""
    dataset = trainer.dataset
    all_seeds = np.arange(_SHEET_ROWS * _SHEET_COLUMNS)
    cells = []
    for seeds in np.split(all_seeds, _SHEET_ROWS):
        indices = seeds * len(dataset) // len(all_seeds)
        labels = [dataset.labels[index] for index in indices]
        fakes = trainer.generator.draw(trainer.average, labels, dataset.size, seeds.tolist()).pictures.cpu().numpy()
        cells += [straight(picture.transpose(1, 2, 0)) for picture in (*fakes, *dataset.pictures(indices))]
    return grid(cells, _SHEET_COLUMNS)
