"""The network in a snapshot of the GSM authors' training code."""

from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any

import numpy as np

from shellsplat.formats.pickled_values import Attributes, attributes, number, tensor
from shellsplat.gsm.network import Config, ShellGenerator, block_sides
from shellsplat.gsm.stylegan import FIRST_SIDE, Dense
from shellsplat.gsm.weights import Unfilled, with_weights

_THEIR_HEADS = {"colors": "color", "opacities": "opacity", "scales": "scaling", "quats": "rotation"}
# The label of a front view, for networks that are conditioned on the camera: its pose, then its intrinsics.
_FRONT_VIEW = np.array([1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, -11.4, 0, 0, 0, 1, 4.89, 0, 0.5, 0, 4.89, 0.5, 0, 0, 1])


def read_network(generator: Attributes, gaussians: Attributes) -> ShellGenerator:
    """Their layers store their gains, which are folded into the weights here."""
    backbone = attributes(generator["backbone"])
    mapping = attributes(backbone["mapping"])
    synthesis = attributes(backbone["synthesis"])
    sides = takewhile(lambda side: f"b{side}" in synthesis, (FIRST_SIDE << block for block in count()))
    blocks = [attributes(synthesis[f"b{side}"]) for side in sides]
    if not blocks:
        raise ValueError("its network has no synthesis blocks")
    config = _config(generator, gaussians, mapping, blocks)
    with Unfilled():
        network = ShellGenerator(config)
    state = {"mapping.w_avg": tensor(mapping, "w_avg"), "synthesis.const": tensor(blocks[0], "const")}
    for name, theirs in _layers(mapping, blocks, config):
        ours = network.get_submodule(name)
        for key in (key for key in ours.state_dict() if "." not in key):
            gain = number(theirs[f"{key}_gain"]) / getattr(ours, f"{key}_gain") if isinstance(ours, Dense) else 1
            state[f"{name}.{key}"] = tensor(theirs, key) * float(gain)
    options = attributes(generator["rendering_kwargs"])
    if config.label_size and not options.get("c_gen_conditioning_zero", True):
        label = number(options.get("c_scale", 1)) * _FRONT_VIEW
        weight = tensor(state, "mapping.embed.weight", config.w_size, len(label))
        state["mapping.embed.bias"] = (
            tensor(state, "mapping.embed.bias", len(weight)) + weight @ label / len(label) ** 0.5
        )
    return with_weights(lambda: network, state)


def option(module: Attributes, name: str, default: Any) -> Any:
    """A constructor's argument. Older versions of their code kept fewer of them as attributes."""
    arguments = attributes(module.get("_init_kwargs", {}))
    return module.get(f"_{name}", arguments.get(name, default))


def _config(generator: Attributes, gaussians: Attributes, mapping: Attributes, blocks: list[Attributes]) -> Config:
    """The sizes of the maps come from the tensors, since older versions of their code did not store them."""
    resolution = FIRST_SIDE << (len(blocks) - 1)
    widths = [len(tensor(attributes(block["conv1"]), "bias", None)) for block in blocks]
    clamp = attributes(blocks[0]["conv1"]).get("conv_clamp")
    return Config(
        shells=len(tensor(gaussians, "smpl_shell_verts", None, None, 3)),
        resolution=resolution,
        z_size=int(number(generator["z_dim"])),
        w_size=int(number(generator["w_dim"])),
        label_size=int(number(generator["c_dim"])),
        mapping_depth=int(number(mapping["num_layers"])),
        channel_base=max(width * side for width, side in zip(widths, block_sides(resolution))),
        channel_max=widths[0],
        features=len(tensor(attributes(blocks[0]["torgb"]), "bias", None)),
        conv_clamp=None if clamp is None else number(clamp),
        max_scale=number(gaussians["max_scaling"]),
        scale_activation=str(option(gaussians, "scale_act", "exp")),
    )


def _layers(mapping: Attributes, blocks: list[Attributes], config: Config) -> Iterator[tuple[str, Attributes]]:
    """Our name for each of their layers."""
    if config.label_size:
        yield "mapping.embed", attributes(mapping["embed"])
    for index in range(config.mapping_depth):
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
