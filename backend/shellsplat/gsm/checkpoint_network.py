"""The network in a snapshot of the GSM authors' training code."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shellsplat.formats.pickles import attributes, number, tensor
from shellsplat.gsm.network import Config, ShellGenerator, block_sides
from shellsplat.gsm.stylegan import Dense
from shellsplat.gsm.weights import Unfilled, with_weights

Attributes = dict[str, Any]  # of one of the snapshot's modules
_THEIR_HEADS = {"colors": "color", "opacities": "opacity", "scales": "scaling", "quats": "rotation"}
# The label of a front view, for networks that are conditioned on the camera: its pose, then its intrinsics.
_FRONT_VIEW = np.array([1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, -11.4, 0, 0, 0, 1, 4.89, 0, 0.5, 0, 4.89, 0.5, 0, 0, 1])


def read_network(generator: Attributes, gaussians: Attributes) -> ShellGenerator:
    """Their layers store their gains, which are folded into the weights here."""
    backbone = attributes(generator["backbone"])
    mapping = attributes(backbone["mapping"])
    synthesis = attributes(backbone["synthesis"])
    blocks = [attributes(synthesis[f"b{side}"]) for side in block_sides(int(generator["tex_final_res"]))]
    config = _config(generator, gaussians, mapping, blocks)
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
        label = number(options.get("c_scale", 1)) * _FRONT_VIEW
        state["mapping.embed.bias"] += state["mapping.embed.weight"] @ label / np.sqrt(config.label_size)
    return with_weights(lambda: network, state)


def _config(generator: Attributes, gaussians: Attributes, mapping: Attributes, blocks: list[Attributes]) -> Config:
    resolution = int(generator["tex_final_res"])
    widths = [len(tensor(attributes(block["conv1"])["bias"])) for block in blocks]
    clamp = attributes(blocks[0]["conv1"]).get("conv_clamp")
    return Config(
        shells=int(generator["num_shells"]),
        resolution=resolution,
        z_size=int(generator["z_dim"]),
        w_size=int(generator["w_dim"]),
        label_size=int(generator["c_dim"]),
        mapping_depth=int(mapping["num_layers"]),
        channel_base=max(width * side for width, side in zip(widths, block_sides(resolution))),
        channel_max=widths[0],
        features=len(tensor(attributes(blocks[0]["torgb"])["bias"])),
        conv_clamp=None if clamp is None else number(clamp),
        max_scale=number(gaussians["max_scaling"]),
        scale_activation=str(gaussians.get("_init_kwargs", {}).get("scale_act", "exp")),
    )


def _layers(mapping: Attributes, blocks: list[Attributes]) -> Iterator[tuple[str, Attributes]]:
    """Our name for each of their layers."""
    if mapping.get("embed") is not None:
        yield "mapping.embed", attributes(mapping["embed"])
    for index in range(mapping["num_layers"]):
        yield f"mapping.layers.{index}", attributes(mapping[f"fc{index}"])
    for index, block in enumerate(blocks):
        names = {"conv1": f"convs.{2 * index}", "torgb": f"outputs.{index}"}
        if index > 0:
            names["conv0"] = f"convs.{2 * index - 1}"
        for theirs, ours in names.items():
            layer = attributes(block[theirs])
            yield f"synthesis.{ours}", layer
            yield f"synthesis.{ours}.affine", attributes(layer["affine"])
    for ours, theirs in _THEIR_HEADS.items():
        head = attributes(blocks[-1][f"torgb_{theirs}"])
        for name in ("layer1", "layer2"):
            yield f"heads.{ours}.{name}", attributes(head[name])
