"""`shellsplat evaluate --dataset`: generates people for a dataset's labels, and compares the two sets."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.core.arrays import Array
from shellsplat.core.colors import premultiplied
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.default_body import open_body
from shellsplat.gsm.labels import Label
from shellsplat.gsm.metrics import keypoints
from shellsplat.gsm.metrics.distances import distances, feature_network
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.posed_renderer import PosedRenderer, as_labelled
from shellsplat.rendering.devices import choose
from shellsplat.wardrobe.model import Model

_BATCH = 16
_FIRST_SEED = 1_000_000  # past those that datasets are rendered from
Painter = Callable[[int, Label, tuple[int, int]], Array]


@torch.no_grad()
def score(
    model: Model | GsmModel,
    data: PathLike,
    samples: int | None = None,
    size: tuple[int, int] | None = None,
    features: str = "inception",
    detector: str | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Generated pictures take the dataset's labels in turn, in a shuffled order."""
    device, detect = choose(device).name, keypoints.named_detector(detector) if detector else None
    network, (body, paint) = feature_network(features).to(device), _painter(model, device)
    dataset, matches = Dataset(data, size, body.kind), list[bool]()
    order = np.resize(np.random.default_rng(0).permutation(len(dataset)), samples or len(dataset))
    if min(len(order), len(dataset)) < 2:
        raise ShellsplatError("comparing needs at least two real and two generated pictures")

    def real(index: int) -> Array:
        return _over_white(dataset.pictures(np.array([index]))[0])

    def fakes() -> Iterator[Array]:
        for seed, index in enumerate(tqdm(order, "Generating", unit="picture", delay=1), _FIRST_SEED):
            label = dataset.labels[index]
            yield (fake := _over_white(paint(seed, label, dataset.size)))
            if detect:
                head = keypoints.head_size(body, label.camera(dataset.size))
                matches.extend(keypoints.matches(detect, real(index), fake, head))

    found = [_features(network, pictures, device) for pictures in (map(real, range(len(dataset))), fakes())]
    if detect and not matches:
        raise ShellsplatError(f"{detector} was sure of no keypoint in both a real and a generated picture")
    method = {
        "features": features,
        "size": "{}x{}".format(*dataset.size),
        "real": len(dataset),
        "generated": len(order),
    }
    pck = {"pck": round(100 * float(np.mean(matches)), 2), "keypoints": len(matches)} if detect else {}
    return method | distances(*found) | pck


def _features(network: nn.Module, pictures: Iterable[Array], device: str) -> Tensor:
    stream, found = iter(pictures), []
    while batch := list(islice(stream, _BATCH)):
        found.append(network(torch.from_numpy(np.stack(batch)).permute(0, 3, 1, 2).to(device)).cpu())
    return torch.cat(found)


def _painter(model: Model | GsmModel, device: str) -> tuple[LinearBodyModel, Painter]:
    """Draws a seed as it was trained: premultiplied, [4, H, W]."""
    if isinstance(model, GsmModel):
        stage = PosedRenderer(model)

        def whole(seed: int, label: Label, size: tuple[int, int]) -> Array:
            values = model.values(model.styles(seed, 1.0)).to(device)
            return stage.draw(model.attributes(values), [label], size)[0].cpu().numpy()

        return model.body, whole
    body = open_body().bare

    def layered(seed: int, label: Label, size: tuple[int, int]) -> Array:
        frame = choose(device).rasterize(as_labelled(model.generate(seed), body, label), label.camera(size))
        return premultiplied(frame.rgba).transpose(2, 0, 1)

    return body, layered


def _over_white(picture: Array) -> Array:
    """8-bit RGB, [H, W, 3]."""
    return ((picture[:3] - picture[3:] + 1) * 255).round().clip(0, 255).astype(np.uint8).transpose(1, 2, 0)
