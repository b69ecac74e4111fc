"""Rasterising on NVIDIA GPUs, through gsplat's stages."""

import math
import os
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import redirect_stdout

import gsplat
import torch
from torch import Tensor

from shellsplat.avatar.dressing import Dressed
from shellsplat.body.pose import Pose
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.frame import BLUR, MIN_ALPHA, Frame
from shellsplat.rendering.instances import Instances
from shellsplat.rendering.renderers import cpu, torch_deforming, torch_looks, torch_skinning

_TILE = 16


def prepare() -> str:
    """Has gsplat compile its kernels, which takes minutes the first time. Returns the GPU's name."""
    if not torch.cuda.is_available():
        raise RuntimeError("torch finds no NVIDIA GPU")
    # Torch looks for ninja on the PATH alone, and Blender starts us without activating our environment.
    os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])
    with redirect_stdout(sys.stderr):
        from gsplat.cuda._backend import _C
    if _C is None:
        raise RuntimeError("gsplat finds no CUDA compiler (nvcc)")
    return torch.cuda.get_device_name()


def draw(scene: Sequence[Instances], camera: Camera, antialiased: bool = True) -> Frame:
    if not any(len(instances.skinned.gaussians) for instances in scene):
        return cpu.draw([], camera)
    sources = [(instances.skinned.gaussians, len(instances.tables)) for instances in scene]
    return _downloaded(torch_skinning.posed(scene, "cuda"), sources, camera, antialiased)


def draw_avatar(dressed: Dressed, pose: Pose, camera: Camera, antialiased: bool = True) -> Frame:
    if not len(dressed.gaussians):
        return cpu.draw([], camera)
    return _downloaded(torch_deforming.posed(dressed, pose, "cuda"), [(dressed.gaussians, 1)], camera, antialiased)


def _downloaded(columns: Sequence[Tensor], sources: torch_looks.Sources, camera: Camera, antialiased: bool) -> Frame:
    seen = torch_looks.seen_by(columns, sources, camera)
    images = draw_on_device(seen, camera, antialiased, torch_looks.uncompensated(sources, seen[0].device))
    return Frame(*(image.cpu().numpy() for image in images))


@torch.inference_mode()
def draw_on_device(
    columns: Sequence[Tensor], camera: Camera, antialiased: bool, uncompensated: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Straight RGBA and depth, left on the GPU, from the columns of `Gaussians`."""
    sums, alphas = summed(columns, camera, antialiased, uncompensated)
    straight = sums / alphas.clamp(min=1e-12)
    return torch.cat([straight[..., :3].clamp(max=1), alphas], dim=-1), straight[..., 3].contiguous()


def summed(
    columns: Sequence[Tensor], camera: Camera, antialiased: bool, uncompensated: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Premultiplied RGB and depth, [H, W, 4], and alpha, [H, W, 1], from the columns of `Gaussians`, with gradients."""
    means, quats, scales, opacities, colors = columns
    fx, fy = camera.focal
    cx, cy = camera.center
    width, height = camera.size
    # Both matrices in one upload.
    view, intrinsics = means.new_tensor([*camera.view.flat, fx, 0, cx, 0, fy, cy, 0, 0, 1]).split([16, 9])
    radii, centers, depths, conics, compensations = gsplat.fully_fused_projection(
        means=means,
        covars=None,
        quats=quats,
        scales=scales,
        viewmats=view.view(1, 4, 4),
        Ks=intrinsics.view(1, 3, 3),
        width=width,
        height=height,
        eps2d=BLUR,
        near_plane=camera.near,
        far_plane=camera.far,
        calc_compensations=antialiased,
        camera_model="ortho" if camera.orthographic else "pinhole",
    )
    peaks = opacities * compensations + MIN_ALPHA if antialiased else opacities[None]
    if uncompensated is not None:
        peaks = torch.where(uncompensated, opacities, peaks)
    tile_counts = math.ceil(width / _TILE), math.ceil(height / _TILE)
    _, keys, members = gsplat.isect_tiles(centers, radii, depths, _TILE, *tile_counts)
    offsets = gsplat.isect_offset_encode(keys, 1, *tile_counts)
    features = torch.cat([colors[None], depths[..., None]], dim=-1)
    sums, alphas = gsplat.rasterize_to_pixels(centers, conics, features, peaks, width, height, _TILE, offsets, members)
    return sums[0], alphas[0]
