"""`shellsplat evaluate --dataset`: generates people for a dataset's labels, and compares the two sets."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from shellsplat.avatar.model import Model
from shellsplat.body.linear_model import LinearBodyModel
from shellsplat.core.arrays import Array
from shellsplat.core.colors import premultiplied
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.gsm.dataset import Dataset
from shellsplat.gsm.default_body import default_body
from shellsplat.gsm.labels import Label
from shellsplat.gsm.metrics import keypoints
from shellsplat.gsm.metrics.distances import distances, feature_network
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.posed_renderer import PosedRenderer, as_labelled
from shellsplat.rendering.devices import choose, compute_device

_BATCH = 16
_FIRST_SEED = 1_000_000  # past those that datasets are rendered from
Draw = Callable[[int, Label, tuple[int, int]], Array]  # from a seed, a label and a size to premultiplied [4, H, W]


@torch.no_grad()
def score(
    model: Model,
    data: PathLike,
    samples: int | None = None,
    size: tuple[int, int] | None = None,
    features: str = "inception",
    detector: str | None = None,
    device: str = "auto",
) -> dict[str, str | float]:
    """Generated pictures take the dataset's labels in turn, in a shuffled order."""
    device = compute_device(device)
    detect = keypoints.named_detector(detector) if detector else None
    network = feature_network(features).to(device)
    body = model.body_model if isinstance(model, GsmModel) else default_body().linear
    draw = _drawing(model, body, device)
    dataset = Dataset(data, size, body.kind)
    order = np.resize(np.random.default_rng(0).permutation(len(dataset)), samples or len(dataset))
    if min(len(order), len(dataset)) < 2:
        raise ShellsplatError("comparing needs at least two real and two generated pictures")
    matches: list[bool] = []

    def real(index: int) -> Array:
        return _over_white(dataset.pictures(np.array([index]))[0])

    def fakes() -> Iterator[Array]:
        for seed, index in enumerate(tqdm(order, "Generating", unit="picture", delay=1), _FIRST_SEED):
            label = dataset.labels[index]
            fake = _over_white(draw(seed, label, dataset.size))
            if detect:
                head = keypoints.head_size(body, label.camera(dataset.size))
                matches.extend(keypoints.matches(detect, real(index), fake, head))
            yield fake

    real_features = _features(network, map(real, range(len(dataset))), device)
    fake_features = _features(network, fakes(), device)
    if detect and not matches:
        raise ShellsplatError(f"{detector} was sure of no keypoint in both a real and a generated picture")
    width, height = dataset.size
    return {
        "features": features,
        "size": f"{width}x{height}",
        "real": len(dataset),
        "generated": len(order),
        **distances(real_features, fake_features),
        **({"pck": round(100 * float(np.mean(matches)), 2), "keypoints": len(matches)} if detect else {}),
    }


def _features(network: nn.Module, pictures: Iterable[Array], device: str) -> Tensor:
    stream = iter(pictures)
    features = []
    while batch := list(islice(stream, _BATCH)):
        features.append(network(torch.from_numpy(np.stack(batch)).permute(0, 3, 1, 2).to(device)).cpu())
    return torch.cat(features)


def _drawing(model: Model, body: LinearBodyModel, device: str) -> Draw:
    """Draws a model's people as training does."""
    if isinstance(model, GsmModel):
        renderer = PosedRenderer(model)

        def draw_values(seed: int, label: Label, size: tuple[int, int]) -> Array:
            values = model.values(model.styles(seed, 1.0)).to(device)
            return renderer.draw(model.attributes(values), [label], size)[0].cpu().numpy()

        return draw_values

    def draw_avatar(seed: int, label: Label, size: tuple[int, int]) -> Array:
        frame = choose(device).rasterize(as_labelled(model.generate(seed), body, label), label.camera(size))
        return premultiplied(frame.rgba).transpose(2, 0, 1)

    return draw_avatar


def _over_white(picture: Array) -> Array:
    """8-bit RGB, [H, W, 3]."""
    return ((picture[:3] - picture[3:] + 1) * 255).round().clip(0, 255).astype(np.uint8).transpose(1, 2, 0)
