"""StyleGAN2's residual discriminator, with projection conditioning and a second input at half the size."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from shellsplat.gsm.stylegan import GAIN, Dense, Mapping, leaky

_GROUP = 4  # pictures whose spread it is shown


class _Conv(nn.Module):
    """Scaled when used, like `Dense`. Activations' gains are folded into the weights, which saves a pass."""

    def __init__(self, inputs: int, outputs: int, side: int, stride: int = 1, gain: float = GAIN) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, side, side))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.gain, self.stride, self.padding = gain, stride, (side - 1) // 2

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight * (self.gain / math.sqrt(self.weight[0].numel()))
        return functional.conv2d(x, weight, self.bias * self.gain, self.stride, self.padding)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.same, self.down = _Conv(inputs, inputs, 3), _Conv(inputs, outputs, 4, 2, 1)
        self.skip = _Conv(inputs, outputs, 1, gain=1 / GAIN)

    def forward(self, x: Tensor) -> Tensor:
        return leaky(self.down(leaky(self.same(x)))) + self.skip(functional.avg_pool2d(x, 2))


class Discriminator(nn.Module):
    def __init__(self, size: tuple[int, int], channels: int, widths: tuple[int, int], labels: int, depth: int) -> None:
        """`labels` is how many values it is conditioned on, through `depth` layers."""
        super().__init__()
        halvings = min(size).bit_length() - 3
        counts = [max(min(widths[0] // (max(size) >> step), widths[1]), 4) for step in range(halvings + 1)]
        self.inputs = nn.ModuleList(_Conv(channels, count, 1) for count in counts[:2])
        self.blocks = nn.ModuleList(_Block(a, b) for a, b in zip(counts, counts[1:]))
        last = counts[-1]
        self.conv, self.dense = _Conv(last + 1, last, 3), Dense(last * (size[0] * size[1] >> 2 * halvings), last)
        self.output = Dense(last, last if labels else 1)
        self.mapping = Mapping(labels, 0, last, depth) if labels else None

    def forward(self, pictures: Tensor, labels: Tensor | None = None, grown: float = 1, batches: int = 1) -> Tensor:
        """A score for each picture of that many equal `batches`. While `grown` is 0, it sees them at half size."""
        pictures = pictures.contiguous(memory_format=torch.channels_last)
        paths = [self.blocks[0](leaky(self.inputs[0](pictures)))] if grown > 0 else []
        paths += [leaky(self.inputs[1](functional.avg_pool2d(pictures, 2)))] if grown < 1 else []
        x = paths[1].lerp(paths[0], grown) if len(paths) == 2 else paths[0]
        for block in list(self.blocks)[1:]:
            x = block(x)
        group = math.gcd(_GROUP, len(x) // batches)
        spread = (x.float().unflatten(0, (-1, group)).var(dim=1, correction=0) + 1e-8).sqrt().mean(dim=(1, 2, 3))
        x = torch.cat([x, spread.repeat_interleave(group)[:, None, None, None].expand_as(x[:, :1]).to(x.dtype)], dim=1)
        x = self.output(GAIN * leaky(self.dense(leaky(self.conv(x)).flatten(1))))
        scores = x if self.mapping is None else x * self.mapping(labels) / math.sqrt(x.shape[1])
        return scores.float().sum(dim=1)
