"""A model's folder: model.json, generator.safetensors, body.safetensors and CREDITS.txt."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save

from shellsplat.arrays import Array
from shellsplat.body.body import Body
from shellsplat.formats.body_file import read_body
from shellsplat.formats.credits import credits_text
from shellsplat.formats.files import reading, writing
from shellsplat.formats.validation import check_version
from shellsplat.generator.catalog import Item
from shellsplat.generator.details import LayerGenerator
from shellsplat.generator.layers import Layers
from shellsplat.generator.network import Config

VERSION = 1
_WEIGHTS = "network/"


def write_model(folder: Path, layers: Layers, body_file: Path) -> None:
    weights = {_WEIGHTS + name: tensor.numpy() for name, tensor in layers.network.state_dict().items()}
    tensors: dict[str, Array] = {**weights, **layers.details}
    description = {
        "format_version": VERSION,
        "antialiased": True,
        "network": asdict(layers.network.shell_maps.config),
        "items": [asdict(item) for item in layers.items.values()],
    }
    contents = {
        "body.safetensors": body_file.read_bytes(),
        "generator.safetensors": save(tensors),
        "CREDITS.txt": credits_text(item.credit for item in layers.items.values()).encode(),
        "model.json": json.dumps(description, indent=1, ensure_ascii=False).encode(),
    }
    for name, content in contents.items():
        with writing(folder / name) as partial:
            partial.write_bytes(content)


def read_model(folder: Path) -> tuple[Body, Layers, bool]:
    """The body, the generator, and whether its Gaussians are drawn antialiased."""
    with reading(folder / "model.json", "a model"):
        description = json.loads((folder / "model.json").read_bytes())
        check_version(description["format_version"], VERSION)
        items = {entry["name"]: Item(**entry | {"tags": tuple(entry["tags"])}) for entry in description["items"]}
        config, antialiased = Config(**description["network"]), bool(description["antialiased"])
    body, anchors = read_body(folder / "body.safetensors")
    with reading(folder / "generator.safetensors", "a model's generator"):
        details = load_file(folder / "generator.safetensors")
        with torch.random.fork_rng(devices=[]):
            network = LayerGenerator(config, len(items))
        for name, tensor in network.state_dict().items():
            stored = np.asarray_chkfinite(details.pop(_WEIGHTS + name))
            tensor.copy_(torch.from_numpy(stored.reshape(tensor.shape)))
        needed = {key for item in items.values() for key in (f"paint/{item.name}", f"form/{item.form}")}
        if missing := needed - details.keys():
            raise KeyError(min(missing))
    return body, Layers(network.requires_grad_(False), anchors, items, details), antialiased
