"""The StyleGAN2 backbone: a mapping network, and a synthesis network with skip connections."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

GAIN = math.sqrt(2)  # after a leaky ReLU
LEAKY_SLOPE = 0.2
EPSILON = 1e-8  # under a square root
FIRST_SIDE = 4  # of the learned constant, in texels
_MAPPING_LR_MULTIPLIER = 0.01


def leaky(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, LEAKY_SLOPE)


def _second_moment_normalized(x: Tensor) -> Tensor:
    return x * (x.square().mean(dim=-1, keepdim=True) + EPSILON).rsqrt()


def _fir(x: Tensor) -> Tensor:
    """The (1, 3, 3, 1) low-pass filter for each channel of x, with the gain that doubling a size needs."""
    taps = x.new_tensor([1, 3, 3, 1]) / 4
    return torch.outer(taps, taps).expand(x.shape[1], 1, 4, 4)


def _upsampled(image: Tensor) -> Tensor:
    return functional.conv_transpose2d(image, _fir(image), stride=2, padding=1, groups=image.shape[1])


class Dense(nn.Module):
    """Weights are kept at unit variance and scaled when used, which equalises the layers' learning rates."""

    def __init__(self, inputs: int, outputs: int, lr_multiplier: float = 1.0, bias: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs).div_(lr_multiplier))
        self.bias = nn.Parameter(torch.full((outputs,), bias))
        self.weight_gain = lr_multiplier / math.sqrt(inputs)
        self.bias_gain = lr_multiplier

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, *self.scaled())

    def scaled(self) -> tuple[Tensor, Tensor]:
        """The weight and the bias, as they are used."""
        return self.weight * self.weight_gain, self.bias * self.bias_gain


class Mapping(nn.Module):
    w_avg: Tensor

    def __init__(self, z_size: int, label_size: int, w_size: int, depth: int) -> None:
        super().__init__()
        self.embed = Dense(label_size, w_size) if label_size else None
        sizes = [z_size + w_size if label_size else z_size, *[w_size] * depth]
        self.layers = nn.ModuleList(Dense(a, b, _MAPPING_LR_MULTIPLIER) for a, b in zip(sizes, sizes[1:]))
        self.register_buffer("w_avg", torch.zeros(w_size))

    def forward(self, z: Tensor) -> Tensor:
        x = _second_moment_normalized(z)
        if self.embed is not None:  # the label is zeroed, but its layer's bias still counts
            label = z.new_zeros(len(z), self.embed.weight.shape[1])
            x = torch.cat([x, _second_moment_normalized(self.embed(label))], dim=1)
        for layer in self.layers:
            x = GAIN * leaky(layer(x))
        return x


class StyledConv(nn.Module):
    """A modulated, demodulated 3x3 convolution. Scaling activations rather than weights lets a batch share one."""

    noise_const: Tensor

    def __init__(self, inputs: int, outputs: int, w_size: int, resolution: int, up: bool) -> None:
        super().__init__()
        self.affine = Dense(w_size, inputs, bias=1.0)
        self.up = up
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.noise_strength = nn.Parameter(torch.zeros(()))
        self.register_buffer("noise_const", torch.randn(resolution, resolution))

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        styles = self.affine(w)
        gains = (styles.square() @ self.weight.square().sum(dim=(2, 3)).T + EPSILON).rsqrt()
        x = x * styles[..., None, None]
        if self.up:
            x = functional.conv_transpose2d(x, self.weight.transpose(0, 1), stride=2)
            x = functional.conv2d(x, _fir(x), padding=1, groups=x.shape[1])
        else:
            x = functional.conv2d(x, self.weight, padding=1)
        shift = self.noise_const * self.noise_strength + self.bias[:, None, None]
        return leaky(torch.addcmul(GAIN * shift, x, GAIN * gains[..., None, None]))


class ToFeatures(nn.Module):
    def __init__(self, inputs: int, outputs: int, w_size: int) -> None:
        super().__init__()
        self.affine = Dense(w_size, inputs, bias=1.0)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 1, 1))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        styles = self.affine(w) / math.sqrt(x.shape[1])
        return functional.conv2d(x * styles[..., None, None], self.weight, self.bias)


class Synthesis(nn.Module):
    """From one w per layer, [B, rows, W], to a feature image. `widths` are the blocks' channels, from 4x4 upwards."""

    def __init__(self, widths: list[int], features: int, w_size: int, clamp: float | None) -> None:
        super().__init__()
        self.const = nn.Parameter(torch.randn(widths[0], FIRST_SIDE, FIRST_SIDE))
        self.limit = clamp
        self.convs = nn.ModuleList([StyledConv(widths[0], widths[0], w_size, FIRST_SIDE, up=False)])
        for block, (before, width) in enumerate(zip(widths, widths[1:]), 1):
            self.convs.append(StyledConv(before, width, w_size, FIRST_SIDE << block, up=True))
            self.convs.append(StyledConv(width, width, w_size, FIRST_SIDE << block, up=False))
        self.outputs = nn.ModuleList(ToFeatures(width, features, w_size) for width in widths)

    def forward(self, ws: Tensor) -> Tensor:
        x = self.const.expand(len(ws), -1, -1, -1)
        image = None
        for row, conv in enumerate(self.convs):
            x = self._clamped(conv(x, ws[:, row]))
            if row % 2 == 0:
                detail = self._clamped(self.outputs[row // 2](x, ws[:, row + 1]))
                image = detail if image is None else detail + _upsampled(image)
        assert image is not None
        return image

    def _clamped(self, x: Tensor) -> Tensor:
        return x if self.limit is None else x.clamp(-self.limit, self.limit)
