"""`shellsplat evaluate --dataset`: generates people for a dataset's labels, and compares the two sets."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from shellsplat.body.bare import BareBody
from shellsplat.errors import ShellsplatError
from shellsplat.formats.dataset import Dataset
from shellsplat.formats.files import PathLike
from shellsplat.formats.labels import Label
from shellsplat.generator.model import Model
from shellsplat.generator.whole import WholeModel
from shellsplat.render.devices import choose
from shellsplat.render.measures import premultiplied
from shellsplat.training.metrics import keypoints
from shellsplat.training.metrics.distances import distances, feature_network
from shellsplat.training.open_body import open_body
from shellsplat.training.staging import Stage, as_labelled

_BATCH = 16
_FIRST_SEED = 1_000_000  # past those that datasets are rendered from
Painter = Callable[[int, Label, tuple[int, int]], Tensor]


@torch.no_grad()
def score(
    model: Model | WholeModel,
    data: PathLike,
    samples: int | None = None,
    size: tuple[int, int] | None = None,
    features: str = "inception",
    detector: str | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Generated pictures take the dataset's labels in turn, in a shuffled order."""
    detect, network = detector and keypoints.named_detector(detector), feature_network(features).to(choose(device).name)
    body, paint = _painter(model, device)
    dataset = Dataset(data, size, body.kind)
    samples, order = samples or len(dataset), np.random.default_rng(0).permutation(len(dataset))
    if min(samples, len(dataset)) < 2:
        raise ShellsplatError("comparing needs at least two real and two generated pictures")
    found: dict[str, list[Any]] = {"real": [], "fake": [], "matches": []}
    total = max(samples, len(dataset))
    for first in tqdm(range(0, total, _BATCH), "Comparing", unit="batch", delay=1):
        indices = order[np.arange(first, min(first + _BATCH, total)) % len(order)]
        labels = [dataset.labels[index] for index in indices[: max(samples - first, 0)]]
        pictures = {
            "real": _over_white(torch.from_numpy(dataset.pictures(indices))),
            "fake": _over_white(
                [paint(_FIRST_SEED + first + k, label, dataset.size) for k, label in enumerate(labels)]
            ),
        }
        for kind, count in (("real", len(dataset)), ("fake", samples)):
            if first < count:
                found[kind].append(network(torch.stack(pictures[kind][: count - first]).to(choose(device).name)).cpu())
        for label, *pair in zip(labels if detect else (), *pictures.values()):
            camera = label.camera(dataset.size)
            head = (
                keypoints.HEAD * camera.focal[1] / camera.project(body.template.skeleton.joints[:1] - body.origin)[0, 2]
            )
            found["matches"] += list(keypoints.matches(detect, *(own.permute(1, 2, 0).numpy() for own in pair), head))
    if detect and not found["matches"]:
        raise ShellsplatError(f"{detector} was sure of no keypoint in both a real and a generated picture")
    figures = {"features": features, "size": "{}x{}".format(*dataset.size), "real": len(dataset), "generated": samples}
    pck = (
        {"pck": round(100 * float(np.mean(found["matches"])), 2), "keypoints": len(found["matches"])} if detect else {}
    )
    return figures | distances(torch.cat(found["real"]), torch.cat(found["fake"])) | pck


def _painter(model: Model | WholeModel, device: str) -> tuple[BareBody, Painter]:
    """Draws a seed as it was trained: premultiplied, [4, H, W]."""
    if isinstance(model, WholeModel):
        stage, name = Stage(model), choose(device).name

        def whole(seed: int, label: Label, size: tuple[int, int]) -> Tensor:
            values = model.values(model.styles(seed, 1.0)).to(name)
            return stage.draw(model.attributes(values), [label], size)[0].cpu()

        return model.body, whole
    body = open_body().bare

    def layered(seed: int, label: Label, size: tuple[int, int]) -> Tensor:
        frame = choose(device).rasterize(as_labelled(model.generate(seed), body, label), label.camera(size))
        return torch.from_numpy(premultiplied(frame.rgba)).permute(2, 0, 1)

    return body, layered


def _over_white(pictures: Tensor | Sequence[Tensor]) -> list[Tensor]:
    return [((own[:3] - own[3:] + 1) * 255).round().clamp(0, 255).byte() for own in pictures]
