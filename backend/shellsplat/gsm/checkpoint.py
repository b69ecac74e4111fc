"""Converts a snapshot of the GSM authors' training code into a model. Nothing in the snapshot is run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from shellsplat.body.joints import SMPL
from shellsplat.body.linear_model import UPRIGHT, LinearBodyModel, bare_body
from shellsplat.body.skeleton import Skeleton
from shellsplat.body.skinning import SkinWeights
from shellsplat.body.validation import check_body
from shellsplat.core import rotations
from shellsplat.core.arrays import normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading
from shellsplat.formats.pickles import attributes, load, number, tensor
from shellsplat.gsm.anchoring import ShellAnchors
from shellsplat.gsm.model import GsmModel
from shellsplat.gsm.network import Config, ShellGenerator
from shellsplat.gsm.stylegan import Dense
from shellsplat.gsm.weights import Unfilled, with_weights
from shellsplat.wardrobe.model_file import write_whole_model

_HEADS = {"colors": "color", "opacities": "opacity", "scales": "scaling", "quats": "rotation"}
# The label of a front view, for networks that are conditioned on the camera: its pose, then its intrinsics.
_FRONT = np.array([1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, -11.4, 0, 0, 0, 1, 4.89, 0, 0.5, 0, 4.89, 0.5, 0, 0, 1])
Attributes = dict[str, Any]


def import_checkpoint(path: PathLike, folder: PathLike) -> GsmModel:
    """The folder will hold SMPL's data, as the snapshot does, so it may not be redistributed."""
    if Path(folder, "model.json").exists():
        raise ShellsplatError(f"{folder} already holds a model; choose another folder")
    with reading(path, "a GSM checkpoint"):
        snapshot = load(Path(path))
        if not isinstance(snapshot, dict) or snapshot.get("G_ema") is None:
            raise KeyError("G_ema generator")
        generator = attributes(snapshot["G_ema"])
        _check_supported(generator)
        shells = attributes(generator["gaussians"])
        parts, turned = (_network(generator, shells), *_body(shells)), bool(shells["_rotate_gaussians"])
        model = GsmModel(*parts, Path(folder).resolve().name, antialiased=False, turned=turned)
    write_whole_model(Path(folder), model)
    return model


def _check_supported(generator: Attributes) -> None:
    usual = {"decode_first": "all", "_template_type": "smpl"} | dict.fromkeys(
        ("progressive_tex", "scale_downsample", "opacity_downsample", "use_base_shell_for_correspondence"), False
    )
    chosen = attributes(generator["gaussians"]) | generator
    for option, value in usual.items():
        if (chosen.get(option) or value) != value:
            raise ValueError(f"it was trained with {option}={chosen[option]!r}, which is not supported")
    if (kind := generator["gaussians"].arguments[0]["class_name"]) != "ShellGaussianModel":
        raise ValueError(f"its Gaussians are a {kind}, not a ShellGaussianModel")


def _network(generator: Attributes, shells: Attributes) -> ShellGenerator:
    backbone, resolution = attributes(generator["backbone"]), int(generator["tex_final_res"])
    mapping, synthesis = attributes(backbone["mapping"]), attributes(backbone["synthesis"])
    blocks = [attributes(synthesis[f"b{4 << block}"]) for block in range(resolution.bit_length() - 2)]
    widths, clamp = (
        [len(tensor(attributes(block["conv1"])["bias"])) for block in blocks],
        attributes(blocks[0]["conv1"]).get("conv_clamp"),
    )
    config = Config(
        shells=int(generator["num_shells"]),
        resolution=resolution,
        z_size=int(generator["z_dim"]),
        w_size=int(generator["w_dim"]),
        label_size=int(generator["c_dim"]),
        mapping_depth=int(mapping["num_layers"]),
        channel_base=max(width * (4 << block) for block, width in enumerate(widths)),
        channel_max=widths[0],
        features=len(tensor(attributes(blocks[0]["torgb"])["bias"])),
        conv_clamp=None if clamp is None else number(clamp),
        max_scale=number(shells["max_scaling"]),
        scale_activation=str(shells.get("_init_kwargs", {}).get("scale_act", "exp")),
    )
    with Unfilled():
        network = ShellGenerator(config)
    state = {"mapping.w_avg": tensor(mapping["w_avg"]), "synthesis.const": tensor(blocks[0]["const"])}
    for name, theirs in _layers(mapping, blocks):
        ours = network.get_submodule(name)
        for key in (key for key in ours.state_dict() if "." not in key):
            gain = number(theirs[f"{key}_gain"]) / getattr(ours, f"{key}_gain") if isinstance(ours, Dense) else 1
            state[f"{name}.{key}"] = tensor(theirs[key]) * gain
    options = generator["rendering_kwargs"]
    if config.label_size and not options.get("c_gen_conditioning_zero", True):
        label = number(options.get("c_scale", 1)) * _FRONT
        state["mapping.embed.bias"] += state["mapping.embed.weight"] @ label / np.sqrt(config.label_size)
    return with_weights(lambda: network, state)


def _layers(mapping: Attributes, blocks: list[Attributes]) -> Iterator[tuple[str, Attributes]]:
    """Our name for each of their layers."""
    if mapping.get("embed") is not None:
        yield "mapping.embed", attributes(mapping["embed"])
    yield from (
        (f"mapping.layers.{index}", attributes(mapping[f"fc{index}"])) for index in range(mapping["num_layers"])
    )
    for index, block in enumerate(blocks):
        names = {"conv1": f"convs.{2 * index}", "torgb": f"outputs.{index}"} | (
            {"conv0": f"convs.{2 * index - 1}"} if index else {}
        )
        for theirs, ours in names.items():
            yield f"synthesis.{ours}", attributes(block[theirs])
            yield f"synthesis.{ours}.affine", attributes(attributes(block[theirs])["affine"])
    for ours, theirs in _HEADS.items():
        for layer in ("layer1", "layer2"):
            yield f"heads.{ours}.{layer}", attributes(attributes(blocks[-1][f"torgb_{theirs}"])[layer])


def _body(shells: Attributes) -> tuple[LinearBodyModel, ShellAnchors]:
    """All shells as one scaffold, with the joints of the one on the body's surface."""
    smpl, ties = attributes(attributes(shells["deformer"])["smplx_model"]), shells["shells_correspondence"]
    inflated, shapes, regressor = (
        tensor(shells["smpl_shell_verts"]),
        tensor(smpl["shapedirs"]),
        tensor(smpl["J_regressor"]),
    )
    ties, count = ties if ties.keys() else attributes(ties), len(inflated)
    corners, barys = tensor(smpl["faces_tensor"])[tensor(ties["face_idxs"])], tensor(ties["bary_coords"])
    triangles = inflated[np.arange(count)[:, None, None], corners]
    normals = normalized(np.cross(triangles[:, :, 1] - triangles[:, :, 0], triangles[:, :, 2] - triangles[:, :, 0]))
    vertices = np.einsum("svc,svcd->svd", barys, triangles) + tensor(ties["offset_len"])[..., None] * normals
    points = np.vstack([vertices.reshape(-1, 3), regressor @ inflated[count // 2]])
    moves = np.einsum("svc,svcdk->ksvd", barys, shapes[corners]).reshape(shapes.shape[2], -1, 3)
    directions = np.hstack([moves, np.einsum("jv,vdk->kjd", regressor, shapes)])
    points, directions = (rotations.rotate(UPRIGHT, each).astype(np.float32) for each in (points, directions))
    origin = np.array([0, 0, -inflated[count // 2, :, 1].min()], "f")
    points += origin

    nearest = (
        np.broadcast_to(tensor(shells[f"point_verts_{name}"]), (*vertices.shape[:2], 5)) for name in ("idxs", "weights")
    )
    weights = np.einsum("svnj,svn->svj", tensor(smpl["lbs_weights"])[next(nearest)], next(nearest)).reshape(
        -1, len(SMPL)
    )
    faces = tensor(shells["shell_faces"] if "shell_faces" in shells else shells["_shell_faces"])
    faces = (faces + vertices.shape[1] * np.arange(count)[:, None, None]).reshape(-1, 3).astype(np.int32)
    template, joints = np.split(points, [len(weights)])
    figure = bare_body(template, faces, SkinWeights.strongest(weights), Skeleton(SMPL, tensor(smpl["parents"]), joints))
    check_body(figure)

    numbers, mix = {tuple(face): index for index, face in enumerate(faces.tolist())}, tensor(shells["bari"])[..., 0]
    owners = np.array([numbers[tuple(face)] for face in tensor(shells["faces"]).tolist()], np.int32)
    columns = mix[:, 1:], tensor(shells["point_uv"])[..., 0], np.zeros_like(mix), np.zeros(len(owners))
    return LinearBodyModel(figure, directions, origin, "smpl"), ShellAnchors(
        owners, *(column.astype(np.float32) for column in columns)
    )
