"""Trains the splitting network on people from the wardrobe. It needs torch, and takes half an hour of one core.

    python -m shellsplat.importing.person.split_training FOLDER

Examples and checkpoints are kept in the folder, and a run that was stopped goes on from them. The result is
FOLDER/split.safetensors, which belongs in shellsplat/data. It is made from the assets in data/default/CREDITS.txt.
"""

import argparse
import multiprocessing
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from numpy.random import Generator
from torch import Tensor
from tqdm import tqdm

from shellsplat.core.kernels import THREADS
from shellsplat.core.writing import write_bytes, writing
from shellsplat.importing.person.split_examples import random_example
from shellsplat.importing.person.split_levels import RINGS, SHADES, SPACINGS, Colors, Levels, Shapes
from shellsplat.importing.person.split_network import KINDS, Network
from shellsplat.wardrobe.model import WardrobeModel
from shellsplat.wardrobe.model_file import read_wardrobe_model

_DEFAULT_MODEL = Path(__file__).parents[2] / "data" / "default"
_CREDITS = "Trained on people made from the assets in default/CREDITS.txt, and on nothing else."
_LOOKS = 8  # for each example
_FIRST_BATCHES = 4  # worth of examples, at the first step
_STEPS_PER_EXAMPLE = 8
_RESIDUAL_SCALE = 0.3  # of a block's last weights at the start
_RATE = 0.009
_WEIGHT_DECAY = 0.02
_WARM_UP = 0.02  # of the steps
_CHECKPOINT_STEPS = 100
_KIND_WEIGHTS = {"hair": 2.0, "hat": 2.0, "skin": 1.5, "shoes": 1.5}  # in the loss; others have 1
_PLAIN = 0.2  # the spread of tints at which a look is drawn half as often as a gray one, which is harder
_PURE = 0.95  # the share of one kind, from which a patch has no border
_PATCH_CHANCES = (0.5, 0.06)  # of being trained on in a step, with a border and without
_BORDER_WEIGHT = 3  # added, for nodes beside another kind


class TorchNetwork(Network):
    """A weight that it lacks is made when first needed."""

    library = torch
    weights: dict[str, Tensor]

    def linear(self, name: str, values: Any, width: int) -> Any:
        if name not in self.weights:
            scale = (_RESIDUAL_SCALE if name.endswith("add") else 1) / values.shape[-1] ** 0.5
            self.weights[name] = (
                scale * torch.randn(values.shape[-1] + 1, width, device=values.device)
            ).requires_grad_()
        matrix, bias = self.weights[name].split(values.shape[-1])
        return torch.addmm(bias, values.flatten(0, -2), matrix).unflatten(0, values.shape[:-1])

    def take(self, values: Any, rows: Any) -> Any:
        return values.index_select(0, rows.flatten()).unflatten(0, rows.shape)

    def sums(self, values: Any, groups: Any, weights: Any, count: int) -> Any:
        return values.new_zeros(count, values.shape[1]).index_add(0, groups, values * weights[:, None])

    def spread(self, values: Any, neighbors: Any, gates: Any) -> Any:
        return (self.take(values, neighbors).unflatten(2, (gates.shape[2], -1)) * gates[..., None]).sum(1).flatten(1)


def train(folder: Path, steps: int, batch_size: int, device: str) -> None:
    """Other processes make examples meanwhile, and the steps draw from ever more of them."""
    folder.mkdir(parents=True, exist_ok=True)
    with multiprocessing.get_context("spawn").Pool(max(1, THREADS - 1)) as pool:
        paths = pool.imap(partial(_write_example, folder), range(_example_count(steps, batch_size)))
        _optimize((safetensors.torch.load_file(path, device) for path in paths), folder, steps, batch_size)


def _example_count(step: int, batch_size: int) -> int:
    return _FIRST_BATCHES * batch_size + step // _STEPS_PER_EXAMPLE


def _optimize(supply: Iterator[dict[str, Tensor]], folder: Path, steps: int, batch_size: int) -> None:
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    network = TorchNetwork({})
    examples = [next(supply)]
    _loss(network, [_sampled(examples[0], np.random.default_rng(0))])
    parameters = list(network.weights.values())
    optimizer = torch.optim.Muon(parameters, _RATE, _WEIGHT_DECAY, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    checkpoint = folder / "checkpoint.pt"
    start = 0
    if checkpoint.exists():
        start, values, state = torch.load(checkpoint, parameters[0].device, weights_only=True)
        optimizer.load_state_dict(state)
        for parameter, value in zip(parameters, values):
            parameter.data.copy_(value)
    losses = []
    for step in (progress := tqdm(range(start, steps), "steps")):
        examples += islice(supply, _example_count(step, batch_size) - len(examples))
        random = np.random.default_rng(step)
        optimizer.param_groups[0]["lr"] = _RATE * min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
        seeds = random.integers(len(examples), size=batch_size)
        loss = _loss(network, [_sampled(examples[seed], random) for seed in seeds])
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        losses.append(loss.detach())
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
            progress.set_postfix(loss=float(torch.stack(losses[-_CHECKPOINT_STEPS:]).mean()))
            with writing(checkpoint) as path:
                torch.save((step + 1, [each.detach() for each in parameters], optimizer.state_dict()), path)
            weights = {name: weight.detach().half().cpu() for name, weight in network.weights.items()}
            write_bytes(folder / "split.safetensors", safetensors.torch.save(weights, {"credits": _CREDITS}))


@cache
def _model() -> WardrobeModel:
    return read_wardrobe_model(_DEFAULT_MODEL)


def _write_example(folder: Path, seed: int) -> Path:
    path = folder / f"example{seed}.safetensors"
    if path.exists():
        return path
    nodes, footing, fitted, truth, looks = random_example(_model(), seed, _LOOKS)
    levels = Levels.of(nodes, footing, fitted)
    kinds = truth.argmax(axis=1)
    borders = (kinds[nodes.neighbors] != kinds[:, None]).any(axis=1)
    importance = levels.shapes[0].weights * (truth @ [_KIND_WEIGHTS.get(kind, 1) for kind in KINDS])
    arrays = {"truth": truth, "importance": importance * (1 + _BORDER_WEIGHT * borders)}
    looked: list[tuple[Any, Any]] = [("", levels.shapes), *enumerate(map(levels.colored, looks))]
    for prefix, tables in looked:
        for level, table in enumerate(tables):
            arrays |= {f"{prefix}/{level}/{name}": column for name, column in table._asdict().items()}
    for name, array in arrays.items():
        floats = np.float32 if name.endswith(("points", "places")) else np.float16
        arrays[name] = np.ascontiguousarray(array, floats if array.dtype.kind == "f" else np.int32)
    write_bytes(path, safetensors.numpy.save(arrays))
    return path


def _sampled(example: dict[str, Tensor], random: Generator) -> dict[str, Tensor]:
    """In one of its looks, and with only some patches of the finest level, most of them where two kinds meet."""
    varieties = np.array([float(example[f"{look}/2/tints"].float().std(0).mean()) for look in range(_LOOKS)])
    odds = 1 / (_PLAIN + varieties)
    look = f"{random.choice(_LOOKS, p=odds / odds.sum())}/"
    sample = {name[1:]: array for name, array in example.items() if name.startswith("/")}
    sample |= {f"{name.removeprefix(look)}/look": array for name, array in example.items() if name.startswith(look)}
    truth = example["truth"].float()
    importance = example["importance"].float()
    parents = sample["0/parents"]
    totals = truth.new_zeros(len(sample["1/limbs"]), len(KINDS)).index_add(0, parents, truth * importance[:, None])
    patches = sample["1/parents"][parents]
    kinds = truth.new_zeros(len(sample["2/limbs"]), len(KINDS)).index_add(0, patches, truth * importance[:, None])
    chances = torch.where(kinds.amax(1) < _PURE * kinds.sum(1), *_PATCH_CHANCES)
    kept = (torch.as_tensor(random.random(len(chances)), device=chances.device) < chances)[patches]
    rows = kept.nonzero()[:, 0]
    sample |= {name: array[rows] for name, array in sample.items() if name.startswith("0/")}
    neighbors = torch.where(kept[sample["0/neighbors"]], sample["0/neighbors"], rows[:, None])
    sample["0/neighbors"] = (kept.cumsum(0) - 1)[neighbors]
    return sample | {"0/truth": (truth * importance[:, None])[rows], "1/truth": totals}


def _loss(network: Network, batch: list[dict[str, Tensor]]) -> Tensor:
    """The examples are joined into one graph, in which each has rings and shades of its own."""
    shapes = []
    colors = []

    def joined(name: str, strides: list[int] | None = None) -> Any:
        columns = [example[name] for example in batch]
        if strides:
            columns = [column + start for column, start in zip(columns, np.cumsum([0, *strides]).tolist())]
        whole = torch.cat(columns)
        return whole.float() if whole.is_floating_point() else whole.long()

    sizes = [[len(example[f"{level}/limbs"]) for example in batch] for level in range(len(SPACINGS))]
    for level, (own, coarser) in enumerate(zip(sizes, [*sizes[1:], [1] * len(batch)])):
        strides = {"neighbors": own, "parents": coarser, "rings": [RINGS] * len(batch), "shades": [SHADES] * len(batch)}
        shapes.append(Shapes(*(joined(f"{level}/{name}", strides.get(name)) for name in Shapes._fields)))
        colors.append(Colors(*(joined(f"{level}/{name}/look", strides.get(name)) for name in Colors._fields)))
    losses = []
    for level, logits in enumerate(network(shapes, colors)):
        truth = joined(f"{level}/truth")
        losses.append(-(torch.as_tensor(logits).log_softmax(1) * truth).sum() / truth.sum())
    return torch.stack(losses).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--batch-size", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    train(arguments.folder, arguments.steps, arguments.batch_size, arguments.device)


if __name__ == "__main__":
    main()
