import pytest
import torch

from shellsplat.gsm.network import Config, ShellGenerator, sample
from shellsplat.gsm.winograd import values_at


def test_the_default_configuration_is_the_papers_network():
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in ShellGenerator(Config()).parameters()) == 29_182_439


@pytest.mark.parametrize("clamp", [None, 1.5])
def test_the_sparse_path_matches_the_dense_one(clamp):
    torch.manual_seed(0)
    config = Config(
        shells=3, resolution=64, z_size=16, w_size=16, channel_base=1024, channel_max=40, features=16, conv_clamp=clamp
    )
    network = ShellGenerator(config).requires_grad_(False)
    for name, parameter in network.named_parameters():
        parameter += 0.1 * torch.randn_like(parameter) * name.endswith(("bias", "strength"))
    ws, shells, uvs = (
        network.styles(torch.randn(1, 16), 0.7, 6),
        torch.randint(3, (2000,)),
        1.1 * torch.rand(2000, 2) - 0.05,
    )
    assert (values_at(network, ws[0], shells, uvs) - sample(network(ws)[0], shells, uvs)).abs().max() < 3e-4
