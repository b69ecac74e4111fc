"""A model's folder: model.json, generator.safetensors, body.safetensors and CREDITS.txt."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from shellsplat.body.joints import LAYOUTS, SMPL
from shellsplat.body.linear_model import LinearBodyModel, bare_body, origin_under
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.validation import check_array, check_body, check_table, read_table
from shellsplat.core.arrays import check_indices
from shellsplat.core.credits import credits_text, read_credits
from shellsplat.core.files import reading, write_bytes
from shellsplat.gsm.anchoring import ANCHORINGS, ShellAnchors
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.network import Config, ShellGenerator
from shellsplat.gsm.weights import with_weights
from shellsplat.wardrobe.model_description import VERSION

_SMPL_NOTICE = "This model holds SMPL's data: do not redistribute it.\n"
_WEIGHTS = "network/"


def write_whole_model(folder: Path, model: GsmModel) -> None:
    proxy, skeleton = model.body.default.proxy, model.body.default.skeleton
    body = {"template": proxy.template, "faces": proxy.faces, "directions": model.body.directions}
    body |= {"parents": skeleton.parents, "rest_joints": skeleton.joints, "origin": model.body.origin}
    body |= proxy.skin_weights.columns() | model.anchors.columns()
    description = {
        "format_version": VERSION,
        **{key: getattr(model, key) for key in ("antialiased", "turned", "anchoring", "credits")},
        "body": model.body.kind,
        "network": asdict(model.network.config),
    }
    weights = {name: tensor.cpu().contiguous().numpy() for name, tensor in model.network.state_dict().items()}
    notices = [_SMPL_NOTICE] * (model.body.kind == "smpl") + [credits_text(model.credits)] * bool(model.credits)
    contents = {
        "body.safetensors": save({name: np.ascontiguousarray(array) for name, array in body.items()}),
        "generator.safetensors": save(weights),
        "CREDITS.txt": "\n".join(notices).encode(),
        "model.json": json.dumps(description, indent=1).encode(),
    }
    _write(folder, contents)


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    for name, content in contents.items():
        write_bytes(folder / name, content)


def read_gsm_model(folder: Path, config: Config, description: dict[str, Any], name: str) -> GsmModel:
    with reading(folder / "body.safetensors", "a model's body"):
        stored = load_file(folder / "body.safetensors")
        if description["format_version"] == 1:  # all of which came from checkpoints
            description = description | {"anchoring": "triangles", "body": "smpl", "credits": []}
            stored |= {"depths": np.zeros(len(stored["uvs"]), "f"), "origin": origin_under(stored["rest_joints"][0])}
        template, faces = stored["template"].astype("f"), stored["faces"].astype(np.int32)
        skeleton = Skeleton(LAYOUTS.get(len(stored["parents"]), SMPL), stored["parents"], stored["rest_joints"])
        figure = bare_body(template, faces, read_table(SkinWeights, stored), skeleton)
        anchors = read_table(ShellAnchors, stored)
        check_body(figure)
        check_table(anchors, max(len(anchors) // config.shells, 1) * config.shells)
        check_indices("triangles", anchors.triangles, len(faces))
        check_array(
            "directions", stored["directions"], len(stored["directions"]), len(template) + len(skeleton.names), 3
        )
        check_array("origin", stored["origin"], 3)
    with reading(folder / "generator.safetensors", "a model's generator"):
        network = with_weights(lambda: ShellGenerator(config), load_file(folder / "generator.safetensors"))
    with reading(folder / "model.json", "a model"):
        if (anchoring := description["anchoring"]) not in ANCHORINGS or (anchoring == "box" and config.shells != 3):
            raise ValueError(f"its anchoring cannot be {anchoring!r}")
        body = LinearBodyModel(figure, stored["directions"].astype("f"), stored["origin"], str(description["body"]))
        rules = bool(description["antialiased"]), bool(description["turned"])
        return GsmModel(network, body, anchors, name, anchoring, *rules, read_credits(description["credits"]))
