import pytest
import torch

from shellsplat.gsm import winograd
from shellsplat.gsm.network import Config, ShellGenerator, sample


@pytest.mark.parametrize("clamp", [None, 1.5])
def test_the_winograd_path_matches_the_plain_one(clamp):
    torch.manual_seed(0)
    config = Config(
        shells=3, resolution=64, z_size=16, w_size=16, channel_base=1024, channel_max=40, features=16, conv_clamp=clamp
    )
    network = ShellGenerator(config).requires_grad_(False)
    for name, parameter in network.named_parameters():
        if name.endswith(("bias", "strength")):
            parameter += 0.1 * torch.randn_like(parameter)
    ws = network.styles(torch.randn(1, 16), 0.7, 6)
    shells = torch.randint(3, (2000,))
    uvs = 1.1 * torch.rand(2000, 2) - 0.05
    wanted = sample(network(ws)[0], shells, uvs)
    assert (winograd.values_at(network, ws[0], shells, uvs) - wanted).abs().max() < 3e-4
