"""Detail that shell maps are too coarse for: a few small integers per anchor, and the networks that read them.

An item has two sets. Its *form* gives everything but colour, and is shared by items that differ in colour alone, as
skins do. Its *paint* gives colour. What they decode to is added to the sampled maps before activation.
"""

import numpy as np
import torch
from torch import Tensor, nn

from shellsplat.gsm.network import Config, ShellGenerator, sample
from shellsplat.gsm.stylegan import Dense, leaky

SPANS = {"paint": slice(0, 3), "form": slice(3, 15)}  # of the maps' channels

# Codes count in steps about as large as the least change that shows. Slots that are seen close up get finer ones.
FINENESS = {
    "form": {"skin": 4.0, "eyes": 3.0, "brows": 2.0, "lashes": 2.0, "glasses": 2.0, "beard": 1.5, "hair": 0.8},
    "paint": {"skin": 1.3, "eyes": 1.5, "hair": 0.6},
}


def steps(kind: str) -> Tensor:
    """What one step of each code adds to each channel before any training, [codes, channels]."""
    if kind == "paint":  # lightness, red against blue, and green against both
        return torch.tensor([[0.055, 0.055, 0.055], [0.045, 0, -0.045], [-0.022, 0.045, -0.022]])
    sizes = np.array([0.3, 0.085, 0.085, 0, 0, 0.06, 0.06, 0.09, 0.1, 0.1, 0.085, 0.02], np.float32)
    matrix = np.diag(sizes)
    matrix[1:3, 3] = sizes[1] / 2  # thickness follows the other two scales
    return torch.from_numpy(matrix[sizes > 0])


class DetailDecoder(nn.Module):
    basis: Tensor

    def __init__(self, kind: str, width: int = 16) -> None:
        super().__init__()
        self.register_buffer("basis", steps(kind))
        codes, channels = self.basis.shape
        self.hidden, self.output = Dense(codes, width), Dense(width, channels)
        nn.init.zeros_(self.output.weight)

    def forward(self, codes: Tensor) -> Tensor:
        return torch.addmm(0.2 * self.output(leaky(self.hidden(codes / 8))), codes, self.basis)


class LayerGenerator(nn.Module):
    """Makes one layer at a time, from a learned latent and detail codes."""

    def __init__(self, config: Config, items: int) -> None:
        super().__init__()
        self.shell_maps = ShellGenerator(config)
        self.latents = nn.ParameterDict({kind: torch.randn(items, config.z_size) for kind in SPANS})
        self.decoders = nn.ModuleDict({kind: DetailDecoder(kind) for kind in SPANS})

    def maps(self, z: Tensor) -> Tensor:
        return self.shell_maps(self.shell_maps.styles(z))

    def values(self, kind: str, maps: Tensor, shells: Tensor, uvs: Tensor, codes: Tensor | None) -> Tensor:
        """From the `maps` of one kind's channels to their values at some anchors, before activation."""
        coarse = sample(maps, shells, uvs)
        return coarse if codes is None else self.decoders[kind](codes) + coarse
