"""A model's folder: model.json, generator.safetensors, body.safetensors and CREDITS.txt."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors.numpy import load_file, save

from shellsplat.core.arrays import Array
from shellsplat.core.credits import credits_text
from shellsplat.core.files import reading, write_bytes
from shellsplat.gsm.network import CHANNELS, Config
from shellsplat.gsm.weights import with_weights
from shellsplat.wardrobe.body_file import read_body
from shellsplat.wardrobe.codec import LayerGenerator
from shellsplat.wardrobe.decoder import Layers
from shellsplat.wardrobe.model import WardrobeModel
from shellsplat.wardrobe.model_description import VERSION, read_description, read_items

_SMPL_NOTICE = "This model holds SMPL's data: do not redistribute it.\n"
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
    _write(folder, contents)


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    for name, content in contents.items():
        write_bytes(folder / name, content)


def read_model(folder: Path) -> WardrobeModel:
    with reading(folder / "model.json", "a model"):
        description = read_description(folder)
        config, name = Config(**description["network"]), folder.resolve().name
        items, antialiased = read_items(description["items"]), bool(description["antialiased"])
        if any(item.form not in items for item in items.values()) or config.heads != len(CHANNELS):
            raise ValueError("its items do not suit its network")
    body, anchors = read_body(folder / "body.safetensors")
    with reading(folder / "generator.safetensors", "a model's generator"):
        details = load_file(folder / "generator.safetensors")
        weights = {key.removeprefix(_WEIGHTS): details.pop(key) for key in list(details) if key.startswith(_WEIGHTS)}
        network = with_weights(lambda: LayerGenerator(config, len(items)), weights)
        needed = {key for item in items.values() for key in (f"paint/{item.name}", f"form/{item.form}")}
        if missing := needed - details.keys():
            raise KeyError(min(missing))
    return WardrobeModel(body, Layers(network, anchors, items, details), name, antialiased)
