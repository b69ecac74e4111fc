"""Pictures with gradients, for training: through gsplat on a GPU, and through our own kernel on the CPU."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import each_in_parallel
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import BLUR, MAX_PEAK, MIN_ALPHA
from shellsplat.rendering.renderers import composite_backward as blending

_HALF_LOG2_E = 0.5 / math.log(2)


class Batch(NamedTuple):
    """The columns of `Gaussians` for several pictures, with the Gaussians last, which keeps sums over axes quick."""

    means: Tensor  # [B, 3, N]
    quats: Tensor  # [B, 4, N]
    scales: Tensor  # [B, 3, N]
    opacities: Tensor  # [B, N]
    colors: Tensor  # [B, 3, N]


def multiply(a: Tensor, b: Tensor) -> Tensor:
    """As `rotations.multiply`, for quaternions [..., 4, N]."""
    (aw, ax, ay, az), (w, x, y, z) = a.unbind(-2), b.unbind(-2)
    parts = (
        aw * w - ax * x - ay * y - az * z,
        aw * x + ax * w + ay * z - az * y,
        aw * y + ay * w + az * x - ax * z,
        aw * z + az * w + ax * y - ay * x,
    )
    return torch.stack(parts, dim=-2)


def draw(batch: Batch, cameras: Sequence[Camera], antialiased: bool) -> Tensor:
    """Premultiplied RGBA, [B, 4, height, width], through pinhole cameras of one size."""
    if batch.means.is_cuda:
        from shellsplat.rendering.renderers import cuda

        pictures = [
            torch.cat(cuda.summed([column[b].t() for column in batch], camera, antialiased), dim=-1)[..., [0, 1, 2, 4]]
            for b, camera in enumerate(cameras)
        ]
        return torch.stack(pictures).permute(0, 3, 1, 2)
    return _Blend.apply(*projected(batch, cameras, antialiased), cameras[0].size)


def projected(batch: Batch, cameras: Sequence[Camera], antialiased: bool) -> tuple[Tensor, list[Array], Array]:
    """The splats, their order from the front, and their boxes of pixels."""
    views = batch.means.new_tensor(np.array([camera.view[:3] for camera in cameras]))
    lenses = batch.means.new_tensor([(*each.focal, *each.center, *each.slope_limits(), each.near) for each in cameras])
    fx, fy, cx, cy, left, right, top, bottom, near = lenses.T[..., None]
    x, y, depths = torch.baddbmm(views[..., 3:], views[..., :3], batch.means).unbind(1)
    shrink = depths.maximum(near).reciprocal()
    x, y = x * shrink, y * shrink

    def spans(row: int, slope: Tensor, focal: Tensor) -> Tensor:
        """How far each of a Gaussian's axes reaches along one of the picture's."""
        along = (views[:, row, :3, None] - views[:, 2, :3, None] * slope[:, None]) * (focal * shrink)[:, None]
        return unturned(batch.quats, along) * batch.scales

    u, v = spans(0, x.clamp(left, right), fx), spans(1, y.clamp(top, bottom), fy)
    uu, uv, vv = (u * u).sum(1), (u * v).sum(1), (v * v).sum(1)
    sharp = (uu * vv - uv * uv).clamp(min=1e-12)
    inverse = (sharp + BLUR * (uu + vv + BLUR)).reciprocal()
    peaks = (batch.opacities * (sharp * inverse).sqrt() + MIN_ALPHA if antialiased else batch.opacities).clamp(
        max=MAX_PEAK
    )
    x, y, uu, vv, k = x * fx + cx, y * fy + cy, uu + BLUR, vv + BLUR, inverse * -_HALF_LOG2_E
    splats = torch.stack([x, y, k * vv, -2 * k * uv, k * uu, peaks, *batch.colors.unbind(1)], dim=1)
    with torch.no_grad():
        reach = 2 * (peaks / MIN_ALPHA).log()
        rx, ry, (width, height) = (reach * uu).sqrt(), (reach * vv).sqrt(), cameras[0].size
        edges = (x - rx, width), (y - ry, height), (x + rx, width), (y + ry, height)
        boxes = torch.stack([(edge + 0.5).nan_to_num().clamp(0, side).int() for edge, side in edges], dim=1)
        seen = (boxes[:, 0] < boxes[:, 2]) & (boxes[:, 1] < boxes[:, 3]) & (depths > near)
        orders = [np.flatnonzero(own)[np.argsort(z[own])] for z, own in zip(depths.detach().numpy(), seen.numpy())]
    return splats, orders, boxes.numpy()


def unturned(quats: Tensor, vectors: Tensor) -> Tensor:
    """Vectors [B, 3, N] in the Gaussians' own axes."""
    (w, x, y, z), (a, b, c) = quats.unbind(1), vectors.unbind(1)
    p, q, r = b * z - c * y, c * x - a * z, a * y - b * x
    return torch.stack([w * p + q * z - r * y, w * q + r * x - p * z, w * r + p * y - q * x], dim=1).mul(2).add(vectors)


class _Blend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, splats: Tensor, orders: list[Array], boxes: Array, size: tuple[int, int]) -> Tensor:
        ctx.inputs = list(zip(splats.detach().numpy(), orders, boxes))
        ctx.pictures = np.stack(each_in_parallel(lambda own: blending.blend(size, *own), ctx.inputs))
        return torch.tensor(ctx.pictures)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        jobs = [(*own, *pictures) for own, *pictures in zip(ctx.inputs, ctx.pictures, upstream.numpy())]
        return (
            torch.from_numpy(np.stack(each_in_parallel(lambda own: blending.gradients(*own), jobs))),
            None,
            None,
            None,
        )
