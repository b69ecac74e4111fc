"""StyleGAN2's residual discriminator, with projection conditioning and a second input at half the size."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from shellsplat.gsm.stylegan import EPSILON, FIRST_SIDE, GAIN, Dense, Mapping, leaky
from shellsplat.gsm.training.config import Widths

_GROUP = 4  # pictures in each minibatch standard deviation
_LEAST_CHANNELS = 4


class _Conv(nn.Module):
    """Scaled when used, like `Dense`. Activations' gains are folded into the weights, which saves a pass."""

    def __init__(self, inputs: int, outputs: int, side: int, stride: int = 1, gain: float = GAIN) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, side, side))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.gain = gain
        self.stride = stride
        self.padding = (side - 1) // 2

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight * (self.gain / math.sqrt(self.weight[0].numel()))
        return functional.conv2d(x, weight, self.bias * self.gain, self.stride, self.padding)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.same = _Conv(inputs, inputs, 3)
        self.down = _Conv(inputs, outputs, 4, stride=2, gain=1)
        self.skip = _Conv(inputs, outputs, 1, gain=1 / GAIN)

    def forward(self, x: Tensor) -> Tensor:
        return leaky(self.down(leaky(self.same(x)))) + self.skip(functional.avg_pool2d(x, 2))


class Discriminator(nn.Module):
    def __init__(self, size: tuple[int, int], channels: int, widths: Widths, labels: int = 0, depth: int = 0) -> None:
        """`labels` is how many values it is conditioned on, through `depth` layers."""
        super().__init__()
        halvings = (min(size) // FIRST_SIDE).bit_length() - 1
        sides = [max(size) >> step for step in range(halvings + 1)]
        counts = [max(min(widths.base // side, widths.most), _LEAST_CHANNELS) for side in sides]
        last = counts[-1]
        last_pixels = (size[0] >> halvings) * (size[1] >> halvings)
        self.inputs = nn.ModuleList(_Conv(channels, count, 1) for count in counts[:2])
        self.blocks = nn.ModuleList(_Block(inputs, outputs) for inputs, outputs in pairwise(counts))
        self.conv = _Conv(last + 1, last, 3)
        self.dense = Dense(last * last_pixels, last)
        self.output = Dense(last, last if labels else 1)
        self.mapping = Mapping(labels, 0, last, depth) if labels else None

    def forward(self, pictures: Tensor, labels: Tensor | None = None, fade_in: float = 1, batches: int = 1) -> Tensor:
        """A logit for each picture of that many equal `batches`. While `fade_in` is 0, it sees them at half size."""
        x = self._halved(pictures.contiguous(memory_format=torch.channels_last), fade_in)
        for block in list(self.blocks)[1:]:
            x = block(x)
        x = _with_minibatch_std(x, math.gcd(_GROUP, len(x) // batches))
        x = self.output(GAIN * leaky(self.dense(leaky(self.conv(x)).flatten(1))))
        if self.mapping is not None:
            x = x * self.mapping(labels) / math.sqrt(x.shape[1])
        return x.float().sum(dim=1)

    def _halved(self, pictures: Tensor, fade_in: float) -> Tensor:
        """Features at half the size: from the first block, from averaged pixels, or a blend of the two."""
        paths = []
        if fade_in < 1:
            paths.append(leaky(self.inputs[1](functional.avg_pool2d(pictures, 2))))
        if fade_in > 0:
            paths.append(self.blocks[0](leaky(self.inputs[0](pictures))))
        return paths[0].lerp(paths[1], fade_in) if len(paths) == 2 else paths[0]


def _with_minibatch_std(x: Tensor, group: int) -> Tensor:
    """Adds a channel that holds the features' spread over each group of pictures."""
    spread = (x.float().unflatten(0, (-1, group)).var(dim=1, correction=0) + EPSILON).sqrt().mean(dim=(1, 2, 3))
    channel = spread.repeat_interleave(group)[:, None, None, None].expand_as(x[:, :1])
    return torch.cat([x, channel.to(x.dtype)], dim=1)
