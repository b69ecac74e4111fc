"""A model's folder: model.json, generator.safetensors, body.safetensors and CREDITS.txt."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save

from shellsplat.arrays import Array
from shellsplat.body.body import Figure
from shellsplat.body.joints import SMPL
from shellsplat.body.shape import complete
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import Influences
from shellsplat.formats.body_file import read_body
from shellsplat.formats.credits import credits_text
from shellsplat.formats.files import reading, writing
from shellsplat.formats.validation import check_array, check_figure, check_indices, check_table, check_version
from shellsplat.generator.catalog import Item
from shellsplat.generator.details import LayerGenerator
from shellsplat.generator.layers import Layers
from shellsplat.generator.model import Model
from shellsplat.generator.network import Config, ShellGenerator
from shellsplat.generator.whole import WholeAnchors, WholeModel
from shellsplat.shells.scaffold import Scaffold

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
    _write(folder, contents)


def write_whole_model(folder: Path, model: WholeModel) -> None:
    scaffold, skeleton = model.template.scaffold, model.template.skeleton
    body = {"template": scaffold.template, "faces": scaffold.faces, "directions": model.directions}
    body |= {
        "parents": skeleton.parents,
        "rest_joints": skeleton.joints,
        **scaffold.influences.columns(),
        **model.anchors.columns(),
    }
    description = {
        "format_version": VERSION,
        "antialiased": False,
        "turned": model.turned,
        "network": asdict(model.network.config),
    }
    contents = {
        "body.safetensors": save({name: np.ascontiguousarray(array) for name, array in body.items()}),
        "generator.safetensors": save({name: tensor.numpy() for name, tensor in model.network.state_dict().items()}),
        "CREDITS.txt": b"Converted from a GSM checkpoint. It holds SMPL's data: do not redistribute it.\n",
        "model.json": json.dumps(description, indent=1).encode(),
    }
    _write(folder, contents)


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    for name, content in contents.items():
        with writing(folder / name) as partial:
            partial.write_bytes(content)


def read_model(folder: Path) -> Model | WholeModel:
    with reading(folder / "model.json", "a model"):
        description = json.loads((folder / "model.json").read_bytes())
        check_version(description["format_version"], VERSION)
        config, name = Config(**description["network"]), folder.resolve().name
        if "items" not in description:
            return _whole_model(folder, config, bool(description["turned"]), name)
        items = {entry["name"]: Item(**entry | {"tags": tuple(entry["tags"])}) for entry in description["items"]}
        antialiased = bool(description["antialiased"])
    body, anchors = read_body(folder / "body.safetensors")
    with reading(folder / "generator.safetensors", "a model's generator"):
        details = load_file(folder / "generator.safetensors")
        with torch.random.fork_rng(devices=[]):
            network = LayerGenerator(config, len(items))
        for key, tensor in network.state_dict().items():
            stored = np.asarray_chkfinite(details.pop(_WEIGHTS + key))
            tensor.copy_(torch.from_numpy(stored.reshape(tensor.shape)))
        needed = {key for item in items.values() for key in (f"paint/{item.name}", f"form/{item.form}")}
        if missing := needed - details.keys():
            raise KeyError(min(missing))
    return Model(body, Layers(network.requires_grad_(False), anchors, items, details), name, antialiased)


def _whole_model(folder: Path, config: Config, turned: bool, name: str) -> WholeModel:
    with reading(folder / "body.safetensors", "a model's body"):
        body = load_file(folder / "body.safetensors")
        template, influences = body["template"], Influences(body["joints"], body["weights"])
        scaffold = Scaffold(template, template, body["faces"], np.zeros(len(template), np.uint8), influences)
        figure = Figure(complete({}), scaffold, Skeleton(SMPL, body["parents"], body["rest_joints"]))
        anchors = WholeAnchors(body["triangles"], body["barys"], body["uvs"], body["offsets"])
        check_figure(figure)
        check_table(anchors, len(anchors) // config.shells * config.shells)
        check_indices("triangles", anchors.triangles, len(scaffold.faces))
        check_array("directions", body["directions"], len(body["directions"]), len(template) + len(SMPL), 3)
    with reading(folder / "generator.safetensors", "a model's generator"):
        with torch.device("meta"):
            network = ShellGenerator(config)
        network.with_weights(load_file(folder / "generator.safetensors"))
    return WholeModel(network, figure, body["directions"], anchors, turned, name)
