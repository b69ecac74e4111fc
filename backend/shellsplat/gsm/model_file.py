"""A GSM model's folder: model.json, generator.safetensors, body.safetensors and CREDITS.txt."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from safetensors.numpy import save

from shellsplat.body.linear_model import BodyKind, LinearBodyModel, Ties, t_posed_body
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.validation import check_body
from shellsplat.core.archives import read_tensors
from shellsplat.core.arrays import Array, check_indices
from shellsplat.core.credits import credits_text, read_credits
from shellsplat.core.files import reading
from shellsplat.core.validation import check_array, check_shape
from shellsplat.core.writing import write_bytes
from shellsplat.gsm.anchoring import BOX_PLANES, VOLUME_ANCHORINGS, Anchoring, ShellAnchors
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.network import CHANNELS, Config, ShellGenerator
from shellsplat.gsm.weights import with_weights
from shellsplat.wardrobe.model_description import BODY_FILE, DESCRIPTION_FILE, VERSION, read_description

_WEIGHTS_FILE = "generator.safetensors"
_SMPL_NOTICE = "This model holds SMPL's data: do not redistribute it.\n"


class Description(msgspec.Struct, kw_only=True):
    """What model.json holds."""

    format_version: int = VERSION
    kind: Literal["gsm"] = "gsm"
    antialiased: bool
    pose_first: bool
    anchoring: Anchoring
    body: BodyKind
    credits: list[dict[str, Any]]
    network: Config
    joints: list[str]
    helpers: dict[str, str]


def write_gsm_model(folder: Path, model: GsmModel) -> None:
    """model.json comes last, so a folder that has it is whole."""
    skeleton = model.body_model.default.skeleton
    description = Description(
        antialiased=model.antialiased,
        pose_first=model.pose_first,
        anchoring=model.anchors.anchoring,
        body=model.body_model.kind,
        credits=list(model.credits),
        network=model.network.config,
        joints=list(skeleton.names),
        helpers=dict(skeleton.helpers),
    )
    notices = [_SMPL_NOTICE] if model.body_model.kind == "smpl" else []
    if model.credits:
        notices.append(credits_text(model.credits))
    weights = {name: tensor.cpu().contiguous().numpy() for name, tensor in model.network.state_dict().items()}
    write_bytes(folder / BODY_FILE, save(_body_arrays(model)))
    write_bytes(folder / _WEIGHTS_FILE, save(weights))
    write_bytes(folder / "CREDITS.txt", "\n".join(notices).encode())
    write_bytes(folder / DESCRIPTION_FILE, msgspec.json.format(msgspec.json.encode(description), indent=1))


def read_gsm_model(folder: Path) -> GsmModel:
    """`migrations` reads the older versions."""
    description = read_description(folder, Description)
    with reading(folder / BODY_FILE, "a model's body"):
        arrays = read_tensors(folder / BODY_FILE)
    return assemble(folder, description, arrays)


def assemble(folder: Path, description: Description, arrays: Mapping[str, Array]) -> GsmModel:
    """Checks a model's description and the arrays of its body, and reads its weights."""
    config = description.network
    with reading(folder / DESCRIPTION_FILE, "a model"):
        credits = read_credits(description.credits)
        if description.anchoring == "box" and config.shells != len(BOX_PLANES):
            raise ValueError(f"a box has {len(BOX_PLANES)} maps, and its network makes {config.shells}")
        if config.heads > list(CHANNELS).index("offsets") + 1:
            raise ValueError("its network has more heads than a GSM model's")
    with reading(folder / BODY_FILE, "a model's body"):
        body = _body_model(description, arrays)
        anchors = _anchors(description, arrays)
    with reading(folder / _WEIGHTS_FILE, "a model's generator"):
        network = with_weights(lambda: ShellGenerator(config), read_tensors(folder / _WEIGHTS_FILE))
    name = folder.resolve().name
    return GsmModel(network, body, anchors, name, description.antialiased, description.pose_first, credits)


def _body_arrays(model: GsmModel) -> dict[str, Array]:
    body = model.body_model.default
    arrays = {
        "template": body.proxy.template,
        "faces": body.proxy.faces,
        **body.proxy.skin_weights.columns(),
        "parents": body.skeleton.parents,
        "rest_joints": body.skeleton.joints,
        "directions": model.body_model.directions,
        "origin": model.body_model.origin,
        "triangles": model.anchors.triangles,
        "barys": model.anchors.barys,
        "offsets": model.anchors.offsets,
        "uvs": model.anchors.uvs,
        "depths": model.anchors.depths,
    }
    if model.body_model.ties is not None:
        arrays |= {f"ties/{name}": array for name, array in model.body_model.ties._asdict().items()}
    return {name: np.ascontiguousarray(array) for name, array in arrays.items() if array is not None}


def _body_model(description: Description, arrays: Mapping[str, Array]) -> LinearBodyModel:
    template = arrays["template"].astype(np.float32)
    faces = arrays["faces"].astype(np.int32)
    skeleton = Skeleton(tuple(description.joints), arrays["parents"], arrays["rest_joints"], description.helpers)
    body = t_posed_body(template, faces, SkinWeights(arrays["joints"], arrays["weights"]), skeleton)
    check_body(body)
    directions = arrays["directions"].astype(np.float32)
    check_array("directions", directions, len(directions), len(template) + len(skeleton.names), 3)
    check_array("origin", arrays["origin"], 3)
    ties = _ties(arrays, len(template), len(directions)) if "ties/heights" in arrays else None
    return LinearBodyModel(body, directions, arrays["origin"], description.body, ties)


def _ties(arrays: Mapping[str, Array], vertex_count: int, beta_count: int) -> Ties:
    ties = Ties(*(arrays[f"ties/{name}"].astype(np.float32) for name in Ties._fields))
    check_array("heights of ties", ties.heights, vertex_count)
    check_array("edges of ties", ties.edges, vertex_count, 2, 3)
    check_array("directions of ties", ties.edge_directions, beta_count, vertex_count, 2, 3)
    return ties


def _anchors(description: Description, arrays: Mapping[str, Array]) -> ShellAnchors:
    shells = description.network.shells
    count = max(len(arrays["triangles"]) // shells, 1) * shells
    shapes: dict[str, tuple[int, ...]] = {"barys": (count, 2), "offsets": (count, 3), "uvs": (count, 2)}
    if description.anchoring in VOLUME_ANCHORINGS:
        shapes["depths"] = (count,)
    columns = {name: arrays[name].astype(np.float32) for name in shapes}
    for name, shape in shapes.items():
        check_array(name, columns[name], *shape)
    check_shape("triangles", arrays["triangles"], count)
    check_indices("triangles", arrays["triangles"], len(arrays["faces"]))
    return ShellAnchors(description.anchoring, arrays["triangles"].astype(np.int32), **columns)
