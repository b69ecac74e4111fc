"""Pictures with gradients, for training: through gsplat on a GPU, and through our own kernels on the CPU."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from shellsplat.core.arrays import Array
from shellsplat.core.kernels import each_in_parallel
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import BLUR, HALF_LOG2_E, MAX_PEAK, MIN_ALPHA
from shellsplat.rendering.renderers import composite_backward

_MIN_DETERMINANT = 1e-12  # its square root has no gradient at zero


class Batch(NamedTuple):
    """The columns of `Gaussians` for several pictures, with the Gaussians last, which keeps sums over axes quick."""

    means: Tensor  # [B, 3, N]
    quats: Tensor  # [B, 4, N]
    scales: Tensor  # [B, 3, N]
    opacities: Tensor  # [B, N]
    colors: Tensor  # [B, 3, N]


def multiply(a: Tensor, b: Tensor) -> Tensor:
    """As `rotations.multiply`, for quaternions [..., 4, N]."""
    aw, ax, ay, az = a.unbind(-2)
    bw, bx, by, bz = b.unbind(-2)
    parts = (
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by + ay * bw + az * bx - ax * bz,
        aw * bz + az * bw + ax * by - ay * bx,
    )
    return torch.stack(parts, dim=-2)


def unturned(quats: Tensor, vectors: Tensor) -> Tensor:
    """Vectors [B, 3, N] rotated by the inverse of quaternions [B, 4, N], which takes them into the Gaussians' axes."""
    w, *imaginary = quats.unbind(1)
    once = _cross(vectors.unbind(1), imaginary)
    twice = _cross(once, imaginary)
    return torch.stack([w * a + b for a, b in zip(once, twice)], dim=1).mul(2).add(vectors)


def _cross(a: Sequence[Tensor], b: Sequence[Tensor]) -> list[Tensor]:
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def draw(batch: Batch, cameras: Sequence[Camera], antialiased: bool) -> Tensor:
    """Premultiplied RGBA, [B, 4, height, width]. The cameras must share one size and one kind of projection."""
    if len({(tuple(camera.size), camera.orthographic) for camera in cameras}) != 1:
        raise ValueError("the cameras of a batch must share one size and one kind of projection")
    if not batch.means.is_cuda:
        return _Composite.apply(*projected(batch, cameras, antialiased), cameras[0].size)
    from shellsplat.rendering.renderers import cuda

    pictures = []
    for index, camera in enumerate(cameras):
        sums, alpha = cuda.summed([column[index].t() for column in batch], camera, antialiased)
        pictures.append(torch.cat([sums[..., :3], alpha], dim=-1))
    return torch.stack(pictures).permute(0, 3, 1, 2)


def projected(batch: Batch, cameras: Sequence[Camera], antialiased: bool) -> tuple[Tensor, list[Array], Array]:
    """The splats [B, 9, N], each picture's order from the front, and the boxes [B, 4, N], as the kernels take them."""
    views = batch.means.new_tensor(np.array([camera.view[:3] for camera in cameras]))
    settings = [(*camera.focal, *camera.center, *camera.slope_limits(), camera.near, camera.far) for camera in cameras]
    fx, fy, cx, cy, min_x, max_x, min_y, max_y, near, far = batch.means.new_tensor(settings).T[..., None]
    orthographic = cameras[0].orthographic
    x, y, depths = torch.baddbmm(views[..., 3:], views[..., :3], batch.means).unbind(1)
    perspective = torch.ones_like(depths) if orthographic else depths.maximum(near).reciprocal()
    x = x * perspective
    y = y * perspective

    def extents(axis: int, slope: Tensor, focal: Tensor) -> Tensor:
        """How far each of a Gaussian's scaled axes reaches along one axis of the picture, [B, 3, N]."""
        direction = views[:, axis, :3, None]
        if not orthographic:
            direction = direction - views[:, 2, :3, None] * slope[:, None]
        return unturned(batch.quats, direction * (focal * perspective)[:, None]) * batch.scales

    across = extents(0, x.clamp(min_x, max_x), fx)
    down = extents(1, y.clamp(min_y, max_y), fy)
    variance_x = (across * across).sum(1)
    covariance = (across * down).sum(1)
    variance_y = (down * down).sum(1)
    determinant = (variance_x * variance_y - covariance * covariance).clamp(min=_MIN_DETERMINANT)
    inverse_blurred_determinant = (determinant + BLUR * (variance_x + variance_y + BLUR)).reciprocal()
    variance_x = variance_x + BLUR
    variance_y = variance_y + BLUR

    peaks = batch.opacities
    if antialiased:
        peaks = peaks * (determinant * inverse_blurred_determinant).sqrt() + MIN_ALPHA
    peaks = peaks.clamp(max=MAX_PEAK)
    x = x * fx + cx
    y = y * fy + cy
    k = inverse_blurred_determinant * -HALF_LOG2_E
    conic = k * variance_y, -2 * k * covariance, k * variance_x
    splats = torch.stack([x, y, *conic, peaks, *batch.colors.unbind(1)], dim=1)

    with torch.no_grad():
        width, height = cameras[0].size
        reach = 2 * (peaks / MIN_ALPHA).log()  # squared, in standard deviations, to where alpha is negligible
        left, right = _pixel_range(x, (reach * variance_x).sqrt(), width)
        top, bottom = _pixel_range(y, (reach * variance_y).sqrt(), height)
        in_view = (left < right) & (top < bottom) & (depths > near) & (depths <= far)
        orders = [_from_the_front(*pair) for pair in zip(depths.detach().numpy(), in_view.numpy())]
    return splats, orders, torch.stack([left, top, right, bottom], dim=1).numpy()


def _pixel_range(center: Tensor, radius: Tensor, size: int) -> list[Tensor]:
    return [(edge + 0.5).nan_to_num().clamp(0, size).int() for edge in (center - radius, center + radius)]


def _from_the_front(depths: Array, in_view: Array) -> Array:
    return np.flatnonzero(in_view)[np.argsort(depths[in_view])]


class _Composite(torch.autograd.Function):
    """Each picture of the batch takes a thread."""

    @staticmethod
    def forward(ctx: Any, splats: Tensor, orders: list[Array], boxes: Array, size: tuple[int, int]) -> Tensor:
        ctx.inputs = list(zip(splats.detach().numpy(), orders, boxes))
        ctx.pictures = np.stack(each_in_parallel(lambda inputs: composite_backward.forward(size, *inputs), ctx.inputs))
        return torch.tensor(ctx.pictures)

    @staticmethod
    def backward(ctx: Any, picture_gradients: Tensor) -> tuple[Tensor | None, ...]:
        jobs = [(*inputs, *pair) for inputs, *pair in zip(ctx.inputs, ctx.pictures, picture_gradients.numpy())]
        gradients = each_in_parallel(lambda job: composite_backward.backward(*job), jobs)
        return torch.from_numpy(np.stack(gradients)), None, None, None
